"""The fleet at one moment: what every rule and gauge is a function of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.base import Fact
from fleetglass.core.records.clock import Millis
from fleetglass.core.settings import Settings

F = TypeVar("F", bound=Fact)
T = TypeVar("T")


@dataclass(frozen=True)
class View:
    settings: Settings
    ledger: Ledger
    now: Millis
    # The version of results that hold for this view alone.
    _token: object = field(default_factory=object, init=False)

    def facts(self, kind: type[F]) -> list[F]:
        """The facts of a kind, or of any kind derived from it, from all sources."""
        return [
            fact for source in self.ledger.read_status for fact in self.facts_from(source, kind)
        ]

    def facts_from(self, source: str, kind: type[F]) -> list[F]:
        return self.ledger.facts_from(source, kind)

    def derived(self, compute: Callable[["View"], T], *kinds: type[Fact], also: object = None) -> T:
        """The result of `compute`, through the ledger's cache.

        It is computed once for this view. If it depends only on some `kinds` of facts and on
        `also`, name them, and it is kept until one of those or the settings change.
        """
        version = self._token
        if kinds or also is not None:
            stores = map(self.ledger.facts, self.ledger.read_status)
            version = self.settings, also, [s.version(kind) for s in stores for kind in kinds]
        return self.ledger.cache.get(compute, version, lambda: compute(self))
