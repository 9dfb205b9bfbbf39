"""Secrets that their own shape gives away."""

import re
import string

from fleetglass.core.privacy.redaction.rules import Span, regex, shape

# The start of a word, which may follow an escaped line end or an encoded `=`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[23][0-9A-F]))"

_VENDOR_PREFIXES = """
    sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ gsk_ xai- pplx- hf_ r8_ nvapi- tvly- lsv2_ pcsk_
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- gloas- ATATT3 ATCTT3
    glsa_ glc_ NRAK- sntrys_ sntryu_ dt0c01. PMAK- lin_api_ figd_ ntn_ sqp_ squ_ sqa_
    xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- xkeysib- npm_ pypi- rubygems_ dckr_pat_ AKCp
    AIza ya29. GOCSPX- dop_v1_ doo_v1_ dor_v1_ hvs. hvb. hvr. dp.pt. dp.st. dp.ct. dp.sa. ops_eyJ
    shpat_ shpca_ shppa_ shpss_ sq0atp- sq0csp- pscale_pw_ pscale_tkn_ sbp_ sb_secret_ tskey-
    glft- glimt- glagent- glsoat- glffct- glrtr- glwt- GR1348941 dckr_oat_ SWMTKN-1- SWMKEY-1- HRKU-
    dp.scim. dp.audit. pscale_oauth_ NRAA- nfp_ llx- akab- AGE-SECRET-KEY-
"""
_VENDOR = "|".join(map(re.escape, _VENDOR_PREFIXES.split()))

RULES = (
    shape(
        "-----begin",
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"((?:[ \t\n]|\\++[nr]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*"
        r"|(?:[A-Za-z0-9+/=]|\\/){16,}+|[A-Za-z0-9+/=]++(?=(?:\\++[nr]|\s)*+(?:-----END|=\w{4}\s)))++)",
    ),
    # `npm_config_registry` has neither a capital nor a digit, and `NPM_…` is no prefix.
    shape(
        _VENDOR_PREFIXES.lower(),
        rf"{_START}((?:{_VENDOR})(?=[\w-]{{0,60}}[A-Z0-9])(?:[\w-]{{1,12}}\.)?[\w-]{{16,}}+"
        r"(?:\.[\w-]{16,}+)*+)",
    ),
    shape("akia asia", rf"{_START}((?:AKIA|ASIA)[A-Z0-9]{{16}})\b"),
    # SendGrid and Databricks, whose prefixes alone are too common.
    shape("sg. dapi", rf"{_START}(SG\.[\w-]{{20,24}}\.[\w-]{{39,}}|dapi[0-9a-f]{{32}}\b)"),
    # A JSON web token, whole or cut off by the end of the text.
    shape(
        "eyj",
        rf"{_START}(?<![_-])(eyJ[\w-]{{8,}}+(?:\.[\w-]{{8,}}+\.[\w-]*+|(?:\.[\w-]*+|(?<=.{{99}}))\Z))",
    ),
    # A PEM file in base64, unless it is a certificate or a public key.
    shape("ls0tls1crudjti", r"(LS0tLS1CRUdJTi(?!BDRVJU|BQVUJM)[A-Za-z0-9+/=]{16,})"),
    # A password's hash, as in /etc/shadow.
    shape(
        "$1$ $2a$ $2b$ $2y$ $5$ $6$ $y$ $apr1$ $argon2",
        r"\$\w{1,9}\$((?:[\w./=,+]{1,40}+\$){1,3}[\w./+]{22,})",
    ),
    # A Telegram bot's token, after the bot's number.
    shape(":aa", r"(?<=\d{8}):(AA[\w-]{32,})"),
    # A line of .pgpass.
    shape(
        ":5432: :6432:",
        r"(?m):\d+:[\w*-]{1,63}:[\w*.@-]{1,63}:(?!\$)(\S{1,200}?)(?=$|\\n|\"(?!\w))",
    ),
)

_BASE64 = (string.ascii_lowercase + string.digits + "+/").encode()
_AS_X = bytes.maketrans(_BASE64, b"x" * len(_BASE64))
_KEY_LINE = (
    r"(?m)(?<!\S)(?=[A-Za-z0-9+/]{64,76}$)(?=.{0,75}[a-z])(?=.{0,75}[A-Z])(?=.{0,75}\d)"
    # Not a path, which has a long run of small letters between two slashes.
    r"(?!/[a-z]{3,20}/|.{0,75}/[a-z]{6,20}/).+"
)


def key_lines(text: str, lowered: bytes) -> list[Span]:
    """Lines from inside a private key, whose first line may have come in an earlier batch."""
    if len(text) < 64 or b"x" * 64 not in lowered.translate(_AS_X):
        return []
    return [match.span() for match in regex(_KEY_LINE).finditer(text)]
