"""`fleetglass metrics`."""

import argparse
import sys

from fleetglass.cli.one_shot import caught_up
from fleetglass.core import settings
from fleetglass.core.pipeline.refresh import Refresher
from fleetglass.core.records.clock import wall_clock


def run(args: argparse.Namespace) -> int:
    chosen = settings.load(vars(args))
    with caught_up(chosen) as ledger:
        refresher = Refresher(chosen, ledger)
        refresher.refresh(wall_clock())
        sys.stdout.buffer.write(refresher.state.exposition())
        return int(any(reading.error for reading in ledger.read_status.values()))
