"""What is done once to a ledger that an earlier release wrote, before any source is read.

A migration lists the steps on the shelf `upgrades`. Each can be repeated after a crash.
"""

import logging

from fleetglass.fleet.prices import Prices
from fleetglass.ledger.ledger import Ledger
from fleetglass.records.clock import Millis
from fleetglass.settings import Settings

log = logging.getLogger("fleetglass")


def upgrade(settings: Settings, ledger: Ledger, prices: Prices, now: Millis) -> None:
    pending = ledger.shelf("upgrades", bool)
    if "scrub" in pending:
        from fleetglass.pipeline.upgrade.scrub import scrub

        log.info("Upgrading the ledger, which happens once.")
        scrub(ledger, settings.content)
        pending.put({"scrub": None})
    if "recount" in pending:
        from fleetglass.pipeline.upgrade.recount import recount

        with ledger.db.transaction():
            recount(settings, ledger, prices, now)
            pending.put({"recount": None})
