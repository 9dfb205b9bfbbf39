"""How deep JSON goes, told without parsing it."""

import re
from itertools import accumulate

# Real documents stay within ten. Each level costs a parser's stack, and an indent on every line.
MAX_NESTING = 64

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])', re.DOTALL)
_STEPS = {"open": 1, "close": -1, None: 0}


def too_deep(document: bytes) -> bool:
    if document.count(b"[") + document.count(b"{") <= MAX_NESTING:
        return False
    steps = (_STEPS[token.lastgroup] for token in _TOKEN.finditer(document))
    return any(depth > MAX_NESTING for depth in accumulate(steps))
