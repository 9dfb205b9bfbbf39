"""Which logs deserve a look."""

from heapq import nlargest
from typing import NamedTuple

from fleetglass.fleet import roster
from fleetglass.fleet.view import View
from fleetglass.records.runs import LogFile

NEWEST = 30
MIB = 1 << 20


class Logs(NamedTuple):
    newest: list[LogFile]
    large: list[LogFile]


def logs(view: View) -> Logs:
    files, settings, declared = (
        view.facts_from("logs", LogFile),
        view.settings,
        view.ledger.declared,
    )

    def pick() -> Logs:
        jobs = {job for job in {log.job for log in files} if roster.owner(job, declared, settings)}
        shown = [log for log in files if log.job in jobs]
        large = [log for log in shown if log.size > settings.big_log_mb * MIB]
        return Logs(nlargest(NEWEST, shown, key=lambda log: log.modified), large)

    return view.remembered(Logs, (files, len(declared)), pick)
