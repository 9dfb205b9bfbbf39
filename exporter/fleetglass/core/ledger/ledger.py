"""The ledger's parts, opened together."""

import secrets
from typing import Any, Self

import msgspec

from fleetglass.errors import Problem, explain
from fleetglass.ledger import machine_name
from fleetglass.ledger.database import Database
from fleetglass.ledger.deliveries import Delivery, Takeover
from fleetglass.ledger.outbox import Outbox
from fleetglass.ledger.records import Records
from fleetglass.ledger.runs import Runs
from fleetglass.ledger.sessions import Sessions
from fleetglass.ledger.shelf import Shelf
from fleetglass.ledger.slots import Slots
from fleetglass.ledger.totals import Sums
from fleetglass.ledger.usage import Spending
from fleetglass.records.clock import RETENTION, Millis
from fleetglass.records.flaws import Flaw
from fleetglass.records.kinds import AnyFact
from fleetglass.settings import Settings, private_folder


class Reading(msgspec.Struct, frozen=True):
    """How reading one source has gone."""

    finished: Millis = 0
    errors: int = 0
    error: str = ""
    # Until it has been read to its end once since the exporter started.
    importing: bool = True
    # The identities of the folders that it covered, if known.
    folders: frozenset[int] | None = None


class Ledger:
    def __init__(self, settings: Settings) -> None:
        try:
            self.db = Database(private_folder(settings.home) / "ledger.db")
        except OSError as error:
            cause = explain(error)
            raise Problem(f"{cause}. Set FLEETGLASS_HOME to a folder you can write to.") from None
        self._shelves: dict[str, Shelf[Any]] = {}
        self.outbox = Outbox(self.db)
        self.sums = Sums(self.db)
        self.runs = Runs(self.db, self.outbox)
        self.records = Records(self.db, self.outbox, self.sums, self.runs)
        self.sessions = Sessions(self.db)
        self.spending = Spending(self.db)
        self.slots = Slots(self.db, self.shelf("generation", int))
        self.readings: Shelf[Reading] = self.shelf("readings", Reading)
        self.deliveries: Shelf[Delivery] = self.shelf("deliveries", Delivery)
        self.takeovers: Shelf[Takeover] = self.shelf("takeovers", Takeover)
        self.skipped: Shelf[int] = self.shelf("skipped", int)
        # The agent that each job's runs are booked to; empty for an excluded one.
        self.owners: Shelf[str] = self.shelf("owners", str)
        # Every agent ever declared: removing a spec does not take an agent's runs from it.
        self.declared: Shelf[bool] = self.shelf("declared", bool)
        about: Shelf[str] = self.shelf("about", str)
        if not about and self.db.writable:
            # A laptop's host name changes with its network, and its series must not.
            about.put({"id": secrets.token_hex(4), "machine": machine_name.default(settings.home)})
        if self.db.writable:
            machine_name.keep(settings.home, about["machine"])
        self.id = about.get("id", "")
        self.default_machine = about.get("machine", "")
        self.machine = settings.machine or self.default_machine

    def shelf(self, name: str, kind: Any) -> Shelf[Any]:
        if name not in self._shelves:
            self._shelves[name] = Shelf(self.db, name, kind)
        return self._shelves[name]

    def positions(self, source: str, kind: Any = Any) -> Shelf[Any]:
        """The first call for a source gives the type of its positions."""
        return self.shelf(f"positions/{source}", kind)

    def facts(self, source: str) -> Shelf[AnyFact]:
        return self.shelf(f"facts/{source}", AnyFact)

    def flaws(self, source: str) -> list[Flaw]:
        return self.facts(source).of_kind(Flaw)

    @property
    def importing(self) -> bool:
        return any(reading.importing for reading in self.readings.values())

    def prune(self, now: Millis) -> None:
        """Drop old detail. Totals and identities stay, so nothing is ever counted twice."""
        with self.db.transaction():
            for part in (self.outbox, self.runs, self.slots):
                part.prune(now - RETENTION)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.db.require_sound()
        finally:
            self.db.close()
