"""The fleet at one moment: what every rule and gauge is a function of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.base import Fact
from fleetglass.core.records.clock import Millis
from fleetglass.core.settings import Settings

F = TypeVar("F", bound=Fact)
T = TypeVar("T")

_REMEMBERED: WeakKeyDictionary[Ledger, dict[object, tuple[object, Any]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class View:
    settings: Settings
    ledger: Ledger
    now: Millis
    _derived: dict[object, Any] = field(default_factory=dict)

    def facts(self, kind: type[F]) -> list[F]:
        """The facts of a kind, or of any kind derived from it, from all sources."""
        return [fact for source in self.ledger.readings for fact in self.facts_from(source, kind)]

    def facts_from(self, source: str, kind: type[F]) -> list[F]:
        return self.ledger.facts(source).of_kind(kind)

    def derived(self, function: Callable[["View"], T]) -> T:
        """A result that gauges, alerts and pages share, worked out once."""
        if function not in self._derived:
            self._derived[function] = function(self)
        result: T = self._derived[function]
        return result

    def remembered(self, name: object, version: object, work_out: Callable[[], T]) -> T:
        """A slow result, kept from one view to the next until its version changes."""
        memory = _REMEMBERED.setdefault(self.ledger, {})
        if name not in memory or memory[name][0] != version:
            memory[name] = version, work_out()
        result: T = memory[name][1]
        return result
