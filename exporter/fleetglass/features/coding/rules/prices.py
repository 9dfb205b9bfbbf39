"""What usage costs: the user's own price for a model, or else its list price on that day."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from importlib.util import find_spec
from operator import mul
from typing import Any, NamedTuple

from fleetglass import __version__
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.processes import preloading
from fleetglass.core.records.clock import DAY, Millis
from fleetglass.core.settings import Price
from fleetglass.features.coding import PRICE_LIST
from fleetglass.features.coding.records.activity import Basis, ModelCall
from fleetglass.features.coding.records.charges import charge
from fleetglass.features.coding.records.usage import Nanos, Rates, Usage

# How much more each mode costs, which the price list does not say. The first match counts.
_FAST = (
    (r"opus-4[-.][67]|4[-.][67]-opus", 6),
    (r"opus-(4[-.]8|5)|(4[-.]8|5([-.]\d)?)-opus", 2),
    (r"gpt-5\.5", 2.5),
    (r"gpt-", 2),
)
_IN_US = 1.1
# Claude Code marks the variant with a longer context as `model[1m]`.
_VARIANT = re.compile(r"\[\w+\]$")


def plain_name(model: str) -> str:
    return _VARIANT.sub("", model)


class _Changes(NamedTuple):
    # On which a model's prices change. None if any may.
    days: list[int] | None


class _Unkept(dict[str, Any]):
    """In place of a store, for those that do not write the ledger."""

    def put(self, updates: Mapping[str, Any]) -> None:
        self.update(updates)


class Prices:
    """List prices are kept in the ledger: loading the list takes longer than a whole report."""

    def __init__(self, own: Mapping[str, Price], ledger: Ledger | None = None) -> None:
        self._own = own
        self._kept = ledger.store("rates", tuple[Rates, ...]) if ledger else _Unkept()
        self._changes = ledger.store("price_changes", _Changes) if ledger else _Unkept()
        self._days: dict[tuple[str, str, int, int], tuple[Rates, ...]] = {}

    @property
    def edition(self) -> str:
        """Changes whenever a price may have."""
        library = find_spec("genai_prices")
        installed = os.stat(library.origin).st_mtime_ns if library and library.origin else 0
        return f"{__version__} {installed} {self._own}"

    def forget(self) -> None:
        self._kept.put(dict.fromkeys(self._kept))
        self._changes.put(dict.fromkeys(self._changes))
        self._days.clear()

    def is_list_price(self, model: str, at: Millis) -> bool:
        return not self._own_price(model) and self.of(model, "", 0, at, Usage(input=1)) is not None

    def of(
        self, model: str, mode: str, band: int, at: Millis, usage: Usage
    ) -> tuple[Nanos, Nanos] | None:
        """The cost, and what caching saved; None if the model has no price."""
        rates = self.rates(model, mode, band, at)
        return charge(rates, usage) if rates else None

    def rates(self, model: str, mode: str, band: int, at: Millis) -> Rates | None:
        """They are the same throughout a quarter of an hour."""
        key = model, mode, band, at // DAY
        if (day := self._days.get(key)) is None:
            day = self._days[key] = self._day(*key)
        return day[at % DAY * len(day) // DAY] if day else None

    def priced(self, call: ModelCall) -> ModelCall:
        """In place. A price that the source states is used for a sum, or for want of any other."""
        found = self.of(call.model, call.mode, call.band, call.at or 0, call.usage)
        call.cost, call.saved = found or (call.stated, 0)
        if call.stated is not None and call.basis is not Basis.ITEMISED:
            call.cost = (
                call.cost if self._own_price(call.model) and any(call.usage) else call.stated
            )
        return call

    def _day(self, model: str, mode: str, band: int, day: int) -> tuple[Rates, ...]:
        """In billionths of a dollar for one token or search."""
        factor = 1000 * (_IN_US if "us" in mode.split() else 1)
        if "fast" in mode:
            factor *= next((times for name, times in _FAST if re.search(name, model.lower())), 1)
        price = self._own_price(model)
        listed = self._listed(plain_name(model), band, day)
        found = (_own_rates(price, listed[0].searches if listed else 0),) if price else listed
        # No mode changes the price of a search.
        factors = Rates(*[factor] * len(Rates._fields))._replace(searches=1000)
        return tuple(Rates._make(map(mul, rates, factors)) for rates in found)

    def _listed(self, model: str, band: int, day: int) -> tuple[Rates, ...]:
        """Kept under the day since which they hold, so that a new day needs no price list."""
        if model not in self._changes:
            self._changes.put({model: _Changes(preloading.call(PRICE_LIST, "change_days", model))})
        if (changes := self._changes[model].days) is not None:
            day = max((change for change in changes if change <= day), default=0)
        if (name := f"{model} {band} {day}") not in self._kept:
            self._kept.put({name: preloading.call(PRICE_LIST, "day_rates", model, band, day)})
        listed: tuple[Rates, ...] = self._kept[name]
        return listed

    def _own_price(self, model: str) -> Price | None:
        own, plain = self._own, plain_name(model)
        matching = (own[glob] for glob in own if fnmatchcase(plain, glob))
        return own.get(model) or own.get(plain) or next(matching, None)


def _own_rates(price: Price, search: float) -> Rates:
    read = price.input if price.cache_read is None else price.cache_read
    short = price.input if price.cache_write is None else price.cache_write
    long = short if price.cache_write_1h is None else price.cache_write_1h
    return Rates(price.input, price.output, read, write_5m=short, write_1h=long, searches=search)
