"""What a garden's facts mean at one moment, for the metrics, the alerts and `top` alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter

from fleetglass.core.ledger.view import View
from fleetglass.core.records.base import Fact
from fleetglass.core.records.clock import Millis
from fleetglass.core.settings import Settings
from fleetglass.features.gardens.records.garden import (
    Garden,
    GardenConversation,
    GardenEvent,
    GardenRun,
    Goal,
)
from fleetglass.features.gardens.rules.state import Facts, GardenState

_GARDEN_OF: dict[type, Callable[[Fact], str]] = {
    Garden: attrgetter("name"),
    Goal: attrgetter("place"),
    **dict.fromkeys((GardenRun, GardenConversation, GardenEvent), attrgetter("garden")),
}


def gardens(view: View) -> list[GardenState]:
    """By name. Use it through `view.derived`, so that it is worked out once."""
    return states(view.facts_from("gardens", Fact), view.settings, view.now)


def states(facts: Iterable[Fact], settings: Settings, now: Millis) -> list[GardenState]:
    own = defaultdict[str, Facts](lambda: defaultdict(list))
    for fact in facts:
        if garden_of := _GARDEN_OF.get(kind := type(fact)):
            own[garden_of(fact)][kind].append(fact)
    return [GardenState(own[name], settings, now) for name in sorted(own) if own[name][Garden]]
