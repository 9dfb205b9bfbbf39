"""Why a spend report is not whole."""

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.gaps import BEHIND, failed, flaws_in_words, is_behind
from fleetglass.core.pipeline.registry import SPENDING
from fleetglass.features.coding.ledger.sessions import Sessions
from fleetglass.features.coding.rules.spend_report import dated_ahead


def spend_gaps(ledger: Ledger) -> list[str]:
    behind = is_behind(ledger, SPENDING) or ledger.part(Sessions).any_marked
    found = [BEHIND if behind else "", flaws_in_words(ledger, SPENDING), dated_ahead(ledger)]
    found += (f"Nothing new could be read from {name}." for name in failed(ledger, SPENDING))
    return [words for words in found if words]
