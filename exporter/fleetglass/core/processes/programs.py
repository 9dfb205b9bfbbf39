"""What a program is called, however it is started."""

import re

_SCRIPT = r"/@[\w-]+/([\w-]+)/(?:bin/|dist/|bundle/)?\w+\.m?js$"
_ENDING = r"[@:]|==|\.(?:exe|cmd|m?js)$|-(?:x86_64|aarch64)-"


def program_name(word: str) -> str:
    """Of a path, a package with its version, or an npm package's own script."""
    if word.endswith("js") and (script := re.search(_SCRIPT, word)):
        return script[1]
    return re.split(_ENDING, word.rpartition("/")[2], maxsplit=1)[0]
