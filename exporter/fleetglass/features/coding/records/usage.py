"""Tokens and money."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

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


class Spend(NamedTuple):
    """What some requests used and cost. These are the columns of `usage_totals`."""

    requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    write_5m: int = 0
    write_1h: int = 0
    searches: int = 0
    # With the remainder.
    cost: Nanos = 0
    remainder: Nanos = 0
    # Tokens of models that have no price.
    unpriced: int = 0
    # What caching saved, less what writing to the cache cost extra.
    saved: Nanos = 0

    @property
    def usage(self) -> Usage:
        return Usage._make(self[1 : 1 + len(Usage._fields)])

    @property
    def cache_write(self) -> int:
        return self.write_5m + self.write_1h

    def __neg__(self) -> "Spend":
        return Spend._make(-value for value in self)

    @classmethod
    def total(cls, spends: Iterable[Sequence[int]]) -> "Spend":
        return cls(*map(sum, zip(*spends, strict=True)))


class Rates(NamedTuple):
    """The price of each part of a Usage."""

    input: float
    output: float
    cache_read: float
    write_5m: float
    write_1h: float
    searches: float
