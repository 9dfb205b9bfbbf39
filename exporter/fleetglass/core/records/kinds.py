"""Every kind of record and fact that the ledger holds: each tagged class of a `records` part."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Union

import msgspec

from fleetglass.core.records import alerts, audit, flaws  # noqa: F401 - the core's own kinds
from fleetglass.core.records.base import Fact, Record
from fleetglass.core.records.clock import Millis
from fleetglass.features import modules


def _tagged(base: Any) -> Iterator[type]:
    for kind in base.__subclasses__():
        if kind.__struct_config__.tag:
            yield kind
        yield from _tagged(kind)


modules("records")

if TYPE_CHECKING:
    AnyRecord = Record
    AnyFact = Fact
else:
    AnyRecord = Union[*_tagged(Record)]
    AnyFact = Union[*_tagged(Fact)]


class Change(msgspec.Struct, array_like=True, gc=False):
    """A record entering the ledger, or replacing an earlier version of itself."""

    # When it became known. Before a destination was added, it is history to that destination.
    moment: Millis
    new: AnyRecord
    old: AnyRecord | None = None

    @property
    def became_ready(self) -> bool:
        return self.new.ready and not (self.old and self.old.ready)
