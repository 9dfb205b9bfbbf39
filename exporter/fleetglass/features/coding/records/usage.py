"""Tokens and money."""

from typing import TYPE_CHECKING, Any, NamedTuple

# Money is whole billionths of a dollar, so that sums are exact.
Nanos = int
DOLLAR = 1_000_000_000


class Usage(NamedTuple):
    """What a request used, or several together.

    Build it with keywords, as `Usage(input=12, output=3)`, and read it by name. It is a tuple,
    stored in this order, so `sum`, `any` and unpacking work too.
    """

    # Without what was read from the cache or written to it.
    input: int = 0
    output: int = 0
    cache_read: int = 0
    # Written to the cache, to be kept for five minutes or for an hour.
    write_5m: int = 0
    write_1h: int = 0
    # Of the web. The only count that is not of tokens.
    searches: int = 0

    @property
    def cache_write(self) -> int:
        return self.write_5m + self.write_1h

    @property
    def context(self) -> int:
        """All the tokens that were sent, cached or not."""
        return self.input + self.cache_read + self.write_5m + self.write_1h

    @property
    def tokens(self) -> int:
        return self.context + self.output


NO_USAGE = Usage()

# A Usage, or the plain tuple that some readers still give in its place.
if TYPE_CHECKING:
    LooseUsage = Any
else:
    LooseUsage = Usage


def named(usage: LooseUsage) -> Usage:
    return usage if usage.__class__ is Usage else tuple.__new__(Usage, usage)
