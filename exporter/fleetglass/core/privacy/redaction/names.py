"""Which names say that their value is a secret."""

import string
from enum import Enum, auto
from functools import lru_cache

from fleetglass.core.privacy.redaction.rules import regex, word_set

CLUES = word_set("auth bearer cookie cred key pass psk pw secret securestring swd token")
MAX_CHARS = 80


class Kind(Enum):
    # Chosen by a person, so it may look like anything.
    PASSWORD = auto()
    TOKEN = auto()
    # A name such as `key`, whose value is masked only if it looks random.
    DOUBTFUL = auto()


_PASSWORD = (
    r"\w*pass(?:words?|wd|phrase|code)|pa?swd|psk|(?:db|root|admin|user|bind)?pwd?"
    r"|(?!\w*(?:by|com|sur|tres|over|under|get|ask|low|high|band|multi|sub|render)pass)\w*pass"
)
_KEY_OWNERS = (
    "access|account|admin|aes|api|app|application|auth|client|consumer|deploy|encryption|hmac|jwt"
    "|licen[cs]e|master|priv|private|secret|service|shared|signing|ssh|subscription"
)
_TOKEN = (
    r"\w*(?:secret|token|credentials?)|creds|bearer"
    rf"|(?:{_KEY_OWNERS})keys?|(?:master)?auth|securestring"
)
# Before a word, these make it something else: `has_password`, `sort_key`, `first_pass`.
_NOT_AFTER = {
    "": word_set("ask has hide is max min no num prompt show skip use with without"),
    "token": word_set("bos cancellation continuation eos next pad page per start starting unk"),
    "key": word_set("""
        cache foreign host idempotency object partition primary pub public publishable routing row
        sort
    """),
    "pass": word_set("""
        by each fastcgi final first grpc high last low multi one proxy render second should single
        test tests two uwsgi
    """),
}
# After it, these name a fact about the secret: `PASSWORD_FILE`, `token_url`.
_FACTS = word_set("""
    address age alg algorithm arn at attempts auth authentication budget cache changed chars class
    cmd command complexity cost count created days dir directory disabled domain enable enabled
    encoding encryption endpoint env error errors expiration expired expires expiry field file
    filename fingerprint flag format header helper hint host id ids in index issuer kind label len
    length lifetime limit location manager max message method min mode ms name names param path
    pattern policy port prefix prompt provider rate re ref regex region required reset resource
    rounds scheme scope seconds size source status stdin store strength suffix time timeout ttl type
    uri url usage used user username validity var version within
    c conf css go h html java js json log md pem php py rb rs sh toml ts tsx txt xml yaml yml
""")
# And these only say which one it is: `api_key_prod`, `SecretString`.
_QUALIFIERS = word_set("""
    admin b backup base binary ci confirm confirmation current data dev development hex key live
    local new old plain plaintext primary prod production raw read readonly ro rw secondary stage
    staging str string test text v value write
""")
_NAME_CHARS = string.ascii_letters + string.digits + "_.-"


def around(text: str, clue: int) -> tuple[int, int]:
    """The start and end of the name that holds a clue."""
    before, after = text[max(0, clue - MAX_CHARS) : clue], text[clue : clue + MAX_CHARS]
    start = clue - len(before) + len(before.rstrip(_NAME_CHARS))
    if text[start - 1 : start + 1] in ("\\n", "\\t"):
        start += 1
    if start == clue and after[:3].lower() == "key":
        # In a sentence, the name is two words: `API key`.
        owner = regex(r"(?i)\b(?:api|access|secret|private|license) $").search(before[-9:])
        start -= len(owner[0]) if owner else 0
    return start, clue + len(after) - len(after.lstrip(_NAME_CHARS))


def words_of(name: str) -> list[str]:
    return [word.lower() for word in regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name)]


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    # Letters in odd case, as in `PassWord`, are one word.
    whole = regex(r"(?i)pass(?:word|wd|phrase)|secret|token").sub(lambda m: m[0].title(), name)
    words = words_of(whole)
    kinds = {_kind_at(name, words, index) for index in range(len(words))}
    return next((kind for kind in Kind if kind in kinds), None)


def _kind_at(name: str, words: list[str], index: int) -> Kind | None:
    word, previous, rest = words[index], words[index - 1] if index else "", words[index + 1 :]
    if previous in _NOT_AFTER[""] or previous in _NOT_AFTER.get(word, ()):
        return None
    is_password = regex(_PASSWORD).fullmatch(word)
    # `PASSWORD_ADMIN_USER` says whose password it is.
    if _FACTS.intersection(rest) - ({"user"} if is_password and name.isupper() else set()):
        return None
    if is_password:
        kind = Kind.PASSWORD
    elif regex(_TOKEN).fullmatch(previous + word if word in ("key", "keys", "string") else word):
        kind = Kind.TOKEN
    elif word in ("authorization", "cookie") and not rest:
        return Kind.TOKEN
    else:
        return Kind.DOUBTFUL if word.endswith("key") or word == "secrets" else None
    if _QUALIFIERS.issuperset(rest):
        return kind
    # An unknown ending is a deployment's name in `API_TOKEN_ACME`, but not in `pass_context`.
    if word == "auth" or (word in ("pass", "pw", "pwd") and not previous):
        return Kind.DOUBTFUL
    is_member = "." in name and not name.islower()
    return kind if name.isupper() or (previous and not is_member) else Kind.DOUBTFUL
