"""Why a spend report is not whole."""

from fleetglass.fleet.spend_report import dated_ahead
from fleetglass.ledger.ledger import Ledger
from fleetglass.pipeline.gaps import BEHIND, failed, flaws_in_words, is_behind
from fleetglass.sources.registry import SPENDING


def spend_gaps(ledger: Ledger) -> list[str]:
    behind = is_behind(ledger, SPENDING) or ledger.sessions.any_marked
    found = [BEHIND if behind else "", flaws_in_words(ledger, SPENDING), dated_ahead(ledger)]
    found += (f"Nothing new could be read from {name}." for name in failed(ledger, SPENDING))
    return [words for words in found if words]
