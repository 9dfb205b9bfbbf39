"""Results that outlive a view, because their facts change far less often than the clock."""

from collections.abc import Callable
from typing import TypeVar

from fleetglass.core.ledger.view import View
from fleetglass.core.records.base import Fact

T = TypeVar("T")


def recalled(view: View, work: Callable[[View], T], *kinds: type[Fact], also: object = None) -> T:
    """The result of `work`, done again only when facts of some kinds or `also` have changed."""
    # A source's list of one kind stays the same object until one of its facts changes. The lists
    # are kept with the result, so that no new one can take an old one's id.
    lists = [view.facts_from(source, kind) for source in view.ledger.readings for kind in kinds]
    version = view.settings, also, list(map(id, lists))
    return view.remembered(work, version, lambda: (work(view), lists))[0]
