"""The ledger's parts, opened together."""

import os
from collections.abc import Callable
from typing import Any, Self, TypeVar

import msgspec

from fleetglass.core.errors import Problem, explain
from fleetglass.core.ledger import machine_name
from fleetglass.core.ledger.cache import Cache
from fleetglass.core.ledger.database import Database
from fleetglass.core.ledger.deliveries import Delivery, Takeover
from fleetglass.core.ledger.outbox import Outbox
from fleetglass.core.ledger.records import Index, Records
from fleetglass.core.ledger.slots import SampleSlots
from fleetglass.core.ledger.store import Store
from fleetglass.core.ledger.totals import Sums
from fleetglass.core.records.clock import MINUTE, RETENTION, Millis
from fleetglass.core.records.flaws import Flaw
from fleetglass.core.records.kinds import AnyFact
from fleetglass.core.settings import LEDGER, Settings, private_folder
from fleetglass.features import modules

T = TypeVar("T")

# The time of a success that changed nothing is saved at most this often, to spare an idle disk.
SAVE_INTERVAL = MINUTE


def is_save_due(saved: Millis, now: Millis) -> bool:
    return abs(now - saved) >= SAVE_INTERVAL


class ReadStatus(msgspec.Struct, frozen=True):
    """How reading one source has gone."""

    finished: Millis = 0
    errors: int = 0
    error: str = ""
    # Until it has been read to its end once since the exporter started.
    importing: bool = True
    # The identities of the folders that it covered, if known.
    folders: frozenset[int] | None = None
    # None of its folders was there, so it was not read, and it has no metrics.
    absent: bool = False
    # While its usage has been read further than its detail: the `finished` of the detail.
    detail_finished: Millis | None = None


class Ledger:
    def __init__(self, settings: Settings) -> None:
        try:
            self.db = Database(private_folder(settings.home) / LEDGER)
        except OSError as error:
            cause = explain(error)
            raise Problem(f"{cause}. Set FLEETGLASS_HOME to a folder you can write to.") from None
        self._stores: dict[str, Store[Any]] = {}
        self._parts: dict[object, Any] = {}
        self.cache = Cache()
        self.db.on_rollback.append(self.cache.clear)
        self.outbox = Outbox(self.db)
        self.sums = Sums(self.db)
        indexes = (module.INDEX for module in modules("ledger") if hasattr(module, "INDEX"))
        self._indexes: list[Index] = [self.part(index) for index in indexes]
        self.records = Records(self.db, self.outbox, self.sums, self._indexes)
        self.slots = SampleSlots(self.db, self.store("generation", int))
        self.read_status: Store[ReadStatus] = self.store("readings", ReadStatus)
        self.deliveries: Store[Delivery] = self.store("deliveries", Delivery)
        self.takeovers: Store[Takeover] = self.store("takeovers", Takeover)
        self.skipped: Store[int] = self.store("skipped", int)
        # The steps that a migration has left for the first start. Each can be repeated.
        self.upgrades: Store[bool] = self.store("upgrades", bool)
        about: Store[str] = self.store("about", str)
        if not about and self.db.writable:
            # A laptop's host name changes with its network, and its series must not.
            about.put({"id": os.urandom(4).hex(), "machine": machine_name.default(settings.home)})
        if self.db.writable:
            machine_name.keep(settings.home, about["machine"])
        self.id = about.get("id", "")
        self.default_machine = about.get("machine", "")
        self.machine = settings.machine or self.default_machine

    def part(self, kind: Callable[[Self], T]) -> T:
        """The one object through which a feature keeps tables of its own here."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        found: T = self._parts[kind]
        return found

    def store(self, name: str, kind: Any) -> Store[Any]:
        if name not in self._stores:
            self._stores[name] = Store(self.db, name, kind)
        return self._stores[name]

    def positions(self, source: str, kind: Any = Any) -> Store[Any]:
        """The first call for a source gives the type of its positions."""
        return self.store(f"positions/{source}", kind)

    def usage_positions(self, source: str, kind: Any = Any) -> Store[Any]:
        """Those of the readings that took only usage, since the last full one."""
        return self.store(f"usage positions/{source}", kind)

    def facts(self, source: str) -> Store[AnyFact]:
        return self.store(f"facts/{source}", AnyFact)

    def facts_from(self, source: str, kind: type[T]) -> list[T]:
        facts = self.facts(source)
        return self.cache.get((source, kind), facts.version(kind), lambda: facts.of_kind(kind))

    def flaws(self, source: str) -> list[Flaw]:
        return self.facts_from(source, Flaw)

    @property
    def importing(self) -> bool:
        return any(status.importing for status in self.read_status.values())

    def prune(self, now: Millis) -> None:
        """Drop old detail. Totals and identities stay, so nothing is ever counted twice."""
        with self.db.transaction():
            self.outbox.prune(now - RETENTION)
            self.slots.prune(now - RETENTION)
            for part in self._indexes:
                part.prune(now - RETENTION)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.db.require_sound()
        finally:
            self.db.close()
