"""Secrets in addresses and in HTTP headers."""

from collections.abc import Iterator
from re import Match

from fleetglass.core.privacy.redaction.rules import Rule, Span, line_before, regex, shape
from fleetglass.core.privacy.redaction.values import (
    CLOSING_QUOTE,
    QUOTE,
    SCHEME,
    is_placeholder,
    is_prose,
    read_value,
)

_SLASHES = r":(?:\\{0,4}/){2}"
# A password may hold `/` and `@`. It ends at the last `@` before the host's own slash.
_USER_AND_PASSWORD = (
    rf"{_SLASHES}(?P<user>[^\s/:\"'\[]{{0,200}}+|\[redacted\]):"
    r"(?P<password>[^\s@\"]{0,2000}+(?:@[^\s/@\"]{0,200}+(?=@)){0,9}+)(?P<at>@|\Z)"
)
_USER_ALONE = (
    rf"{_SLASHES}([^\s/:@\"'?#,]{{1,2000}}+)(?::(?:x-oauth-basic|x)?)?@"
    # Not an e-mail address that a password follows.
    r"(?=[\w\[$<{])(?![\w.-]{1,99}:[^\d\s]\S{0,99}@)"
)
# Elsewhere, as in ssh:// or postgres://, what stands alone before the `@` is a user's name.
_TAKES_A_TOKEN = ("http", "https", "ws", "wss", "redis", "rediss", "nats")


def _user_info(text: str, clue: int) -> Iterator[Span]:
    takes_a_token = text[max(0, clue - 6) : clue].lower().endswith(_TAKES_A_TOKEN)
    login = regex(_USER_AND_PASSWORD).match(text, clue)
    if login and _is_password(login, takes_a_token):
        yield login.span("password")
        return
    user = regex(_USER_ALONE).match(text, clue) if takes_a_token else None
    if user and user[1] != "git" and not is_placeholder(user[1]):
        yield user.span(1)


def _is_password(login: Match[str], is_web: bool) -> bool:
    user, password = login["user"], login["password"]
    if not login["at"]:
        # Only a long one is taken for a password that the end of the text cut off.
        return bool(regex(r"(?!\d+\b)\w.{15}").match(password))
    if port := regex(r"(\d{1,5})[/?#,\\]").match(password):
        is_usual = is_web and (len(port[1]) > 3 or port[1] in ("80", "443"))
        if is_usual or "." in user or user == "localhost":
            return False
    is_digest = login.string.startswith("sha256:", login.end())
    return not (is_digest or password in ("", "x", "x-oauth-basic") or is_placeholder(password))


def _login_without_scheme(text: str, clue: int) -> Iterator[Span]:
    """Go's `user:password@tcp(host)`."""
    before = line_before(text, clue)
    match = regex(r"(?<![\w.-])[\w.-]+:(?!//)([^\s\"']+)$").search(before)
    if match and not is_placeholder(match[1]):
        yield clue - len(match[1]), clue


_HEADER = (
    rf"(?i)authorization{CLOSING_QUOTE}?\]?[ \t]{{0,9}}(?:=>|[:=,]| (?={QUOTE}))[ \t\[]{{0,9}}"
    # After a scheme that is not known, only what has a digit is taken for a credential.
    rf"{QUOTE}?(?:{SCHEME}"
    rf"|[\w-]{{2,30}}(?= (?=[^\s($]{{8}})[^\s($]{{0,40}}\d[^\s(]{{0,99}}+(?!\()))"
    r" {1,9}"
)
_FIELD = r"""\w{1,40}=(?:\\*"[^"\n]{0,500}"|[^\s"',=]{1,500})"""


def _authorization(text: str, clue: int) -> Iterator[Span]:
    if not (header := regex(_HEADER).match(text, clue)):
        return
    if fields := regex(rf"{_FIELD}(?:, ?{_FIELD})++").match(text, header.end()):
        yield fields.span()
        return
    value = read_value(text, header.end())
    if value and not (value.quote or is_placeholder(value.text) or is_prose(value.text)):
        yield value.span(text)


RULES = (
    Rule(["://", ":\\/", ":\\\\/"], _user_info),
    Rule(["@tcp(", "@unix("], _login_without_scheme),
    # Oracle's `user/password@database`.
    shape(
        "jdbc:oracle: sqlplus expdp impdp",
        r"(?:jdbc:oracle:\w{1,9}:|\w{5,7}(?: -\w{1,9}){0,3} [\"']?)\w{1,99}/(?![$%{<])"
        r"([^\s@\"']{1,200})",
    ),
    shape(
        "hooks.slack.com discord.com/api discordapp.com/api webhook.office.com hooks.zapier.com",
        r"(?:hooks\.(?:slack|zapier)\.com/\w{1,20}|discord(?:app)?\.com/api/webhooks"
        r"|webhook\.office\.com/webhookb2)/([\w/@-]+)",
    ),
    shape(
        "?sig= &sig= signature= ?key= &key=",
        r"(?i)(?:[?&](?:sig|key)|(?<=[?&-])signature)=(?![$%{<]|value\b)([^\s&\"'\\]+)",
    ),
    Rule(["authorization"], _authorization),
    shape(
        "cookie",
        rf"(?im)cookie{CLOSING_QUOTE}?(?:: ?| ?=? ?(?={QUOTE})){QUOTE}?"
        r"""(?=[\w.-]{1,99}=(?![$%{<]|["'](?!\w)))"""
        r"""((?:="[^\n"]{1,2000}"(?=[;,]|$)|[^\n"'\\])++)""",
    ),
    shape("bearer", r"(?i)\bbearer {1,9}((?=[\w.~+/-]{0,40}\d|[\w.~+/-]{20})[\w.~+/=-]{8,})"),
)
