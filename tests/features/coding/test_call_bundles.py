"""Model calls go into bundles, and come out as they went in."""

from random import Random

import pytest
from msgspec.structs import replace

from fleetglass.core.records.clock import QUARTER
from fleetglass.features.coding.records.activity import Basis, ModelCall
from fleetglass.features.coding.records.call_bundles import CallBundle, await_detail, bundled
from fleetglass.features.coding.records.usage import Usage

CALL = await_detail(ModelCall(1, 5, 5, "codex", "s", "shop", "", b"", 0, 0, "", "m", Usage(3, 7)))
# A full reading gives these, and intake the last two.
LEFT_OUT = {"trace_id", "parent", "sent", "settles", "stop_reason", "cost", "saved"}


def unbundled(records):
    calls = [c for r in records for c in (r.unpacked() if isinstance(r, CallBundle) else [r])]
    return {call.key: call for call in calls}


def another(value):
    match value:
        case Basis():
            return Basis.REPORTED
        case Usage():
            return Usage(4, 8)
        case bool():
            return not value
        case str():
            return "other"
        case bytes():
            return b"other"
    return (value or 0) + 1


@pytest.mark.parametrize("field", sorted(set(ModelCall.__struct_fields__) - LEFT_OUT))
def test_a_call_keeps_each_field_in_which_it_differs_from_its_neighbour(field):
    second = replace(CALL, key=2)
    setattr(second, field, another(getattr(second, field)))
    records = bundled([replace(CALL), replace(second)])
    assert isinstance(records[0], CallBundle)
    assert unbundled(records) == {1: CALL, second.key: second}


@pytest.mark.parametrize("seed", range(5))
def test_a_bundle_adds_to_one_row_of_totals_what_its_calls_would(seed):
    random = Random(seed)
    calls = [
        replace(
            CALL,
            key=random.getrandbits(64) - 2**63,
            at=random.randrange(3 * QUARTER),
            usage=Usage(random.randrange(1, 50), random.randrange(900), random.randrange(150_000)),
            model=random.choice("ab"),
        )
        for _ in range(300)
    ]
    bundles = bundled(calls)
    assert unbundled(bundles) == {call.key: call for call in calls}
    assert len(bundles) == len({(call.labels, call.at // QUARTER) for call in calls})
    for bundle in bundles:
        labels, values = zip(*(call.tally() for call in bundle.unpacked()), strict=True)
        assert {bundle.tally()[0]} == set(labels)
        assert bundle.tally()[1] == tuple(map(sum, zip(*values, strict=True)))
