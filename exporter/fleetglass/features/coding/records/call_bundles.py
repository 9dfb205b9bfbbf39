"""Model calls that await their detail, in bundles that are priced and added up as one."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from fleetglass.core.records.base import Record, Tally
from fleetglass.core.records.bundles import KEYS, Bundle, identities_of
from fleetglass.core.records.clock import QUARTER, Millis
from fleetglass.features.coding.records.activity import Basis, ModelCall
from fleetglass.features.coding.records.activity.model_calls import USAGE_TOTALS
from fleetglass.features.coding.records.charges import charge
from fleetglass.features.coding.records.settling import AWAITS_DETAIL
from fleetglass.features.coding.records.usage import NO_USAGE, Nanos, Rates, Usage

# With fewer records in all, a call is quicker to book as it is.
MIN_RECORDS = 2
# In one bundle. This keeps a page of the outbox near its size.
MAX_CALLS = 1000

# What each call has to itself, in the order in which `_bundle` stores it.
_ROWS = msgspec.msgpack.Decoder(
    list[tuple[Millis, Millis, Usage, str, int, int, int, int, Nanos | None]]
)


class CallBundle(Bundle, tag="calls"):
    totals = USAGE_TOTALS

    # One call that stands for them all. Intake cleans, attributes and prices it like any other.
    whole: ModelCall
    rows: bytes
    # Set on intake, if their model has a price.
    rates: Rates | None = None

    def tally(self) -> Tally | None:
        return self.whole.tally()

    def unpacked(self) -> list[Record]:
        calls: list[Record] = []
        whole, rates = replace(self.whole, requests=1), self.rates
        for key, row in zip(array(KEYS, self.keys), _ROWS.decode(self.rows), strict=True):
            calls.append(call := replace(whole, key=key))
            call.at, call.ended, call.usage, call.response_id, call.request = row[:5]
            call.line, call.context, call.reasoning, call.stated = row[5:]
            call.cost, call.saved = charge(rates, call.usage) if rates else (None, 0)
        return calls


def await_detail(call: ModelCall) -> ModelCall:
    """In place. If its transcript is deleted first, it is sent without a turn."""
    if call.basis is Basis.ITEMISED:
        call.settles, call.parent, call.sent = AWAITS_DETAIL, 0, 0
    return call


def bundled(records: Sequence[Record]) -> list[Record]:
    """With bundles in place of the model calls that can go in one."""
    if len(records) < MIN_RECORDS:
        return list(records)
    # Which report of a request comes first can matter, so those keep their order.
    repeated = _repeated([record.key for record in records])
    found: list[Record] = []
    calls: list[ModelCall] = []
    for record in records:
        if type(record) is ModelCall and record.key not in repeated and record.usage != NO_USAGE:
            calls.append(record)
        else:
            found.append(record)
    for group in _by_row_of_totals(calls):
        first = group[0]
        if len(group) <= MAX_CALLS and first.requests == 1 and not first.basis:
            found.append(_bundle(group))
        else:
            found += group
    return found


def _repeated(keys: list[int]) -> set[int]:
    if len(set(keys)) == len(keys):
        return set()
    return {key for key, times in Counter(keys).items() if times > 1}


def _by_row_of_totals(calls: list[ModelCall]) -> Iterable[list[ModelCall]]:
    alike: dict[object, dict[object, list[ModelCall]]] = defaultdict(lambda: defaultdict(list))
    latest, groups = None, {}
    for call in calls:
        # All but its own fields and its detail. Naming each is thrice as quick as `attrgetter`.
        shared = (
            call.client, call.session, call.project, call.repository, call.actor, call.job,
            call.model, call.provider, call.mode, call.segment, call.basis, call.requests,
            call.error, call.cost, call.saved, call.traced, call.copied, call.span,
            call.prompt, call.reply, call.branch, call.skill, call.mcp_server, call.subagent,
        )  # fmt: skip
        # Comparing is quicker than hashing, and a call is usually like the last.
        if shared != latest:
            latest, groups = shared, alike[shared]
        groups[(call.at or 0) // QUARTER, call.band].append(call)
    return [group for groups in alike.values() for group in groups.values()]


def _bundle(calls: list[ModelCall]) -> CallBundle:
    rows = [
        (c.at, c.ended, c.usage, c.response_id, c.request, c.line, c.context, c.reasoning, c.stated)
        for c in calls
    ]
    starts, ends, usages, *_, stated = zip(*rows, strict=True)
    first = calls[0]
    whole = replace(first, key=0, response_id="", stop_reason="", requests=len(calls))
    whole.usage = Usage._make(map(sum, zip(*usages, strict=True)))
    whole.context, whole.stated = first.band + 1, None if stated.count(None) == len(calls) else 0
    packed = msgspec.msgpack.encode(rows)
    return CallBundle(0, min(starts), max(ends), *identities_of(calls), await_detail(whole), packed)
