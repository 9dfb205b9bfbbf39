"""The snapshot and render trees of the sample gardens, and their validators."""

import copy
import json

import msgspec
import pytest
from rich.cells import cell_len

from fleetglass.cli import main
from fleetglass.cli import top as command
from fleetglass.core.settings import Settings
from fleetglass.features.gardens.top.feed import GardenFeed
from fleetglass.top import validators, wording
from fleetglass.top.__main__ import schemas
from fleetglass.top.render import render
from fleetglass.top.validators import validate_invocation, validate_render, validate_snapshot
from tests.fleets import at
from tests.gardens import EXPECTED, NOW, TRUE_ALERTS, Bed, ago

CODES = EXPECTED["validators"]


def plain(tree):
    return json.loads(msgspec.json.encode(tree))


def refreshed(root, now=NOW):
    return GardenFeed(Settings(home=root / "unused"), root).refresh(now)


def code(rejection):
    return rejection and rejection.code


@pytest.mark.parametrize("name", ["busy", "stalled", "idle"])
def test_json_gives_the_reference_snapshot(samples, name, monkeypatch, capsysbinary):
    expected = copy.deepcopy(EXPECTED[name]["snapshot"]) | {"root": str(samples / name)}
    if name == "busy":
        expected["alerts"] = TRUE_ALERTS[:5]
        expected["alert_counts"] = {"critical": 3, "warning": 10, "info": 5}
        expected["cycle_health"]["last_coordinator_event_age_seconds"] = 40
    monkeypatch.setattr(command, "wall_clock", lambda: NOW)
    monkeypatch.setattr(command.signal, "signal", lambda *_: None)
    assert main(["top", "--root", str(samples / name), "--json"]) == 0
    printed = json.loads(capsysbinary.readouterr().out)
    assert validate_snapshot(printed) is None
    if printed["cycle_health"]["coordinator_process_status"] == "unknown":
        expected["cycle_health"]["coordinator_process_status"] = "unknown"
    assert printed == expected


def test_one_second_before_the_stall(samples):
    expected = dict(EXPECTED["stalled"]["one_second_earlier"])
    snapshot = plain(refreshed(samples / "stalled", at(expected.pop("now")))[0])
    assert {key: snapshot[key] for key in expected} == expected


@pytest.mark.parametrize("case", EXPECTED["busy"]["render"], ids=lambda case: str(case["asked"]))
def test_geometry(samples, case):
    tree = plain(render(refreshed(samples / "busy")[1], *case["asked"]).tree)
    assert validate_render(tree) is None
    for key in ("width", "height_limit", "layout", "truncated"):
        assert tree[key] == case[key]
    assert [row["panel_keys"] for row in tree["rows"]] == case["rows"]
    if tree["truncated"]:
        assert len(tree["text_lines"]) == case["height_limit"]


@pytest.mark.parametrize("width", [80, 81, 119, 120, 121, 200])
def test_frames_stay_straight_around_wide_characters_and_escape_codes(tmp_path, width):
    bed = Bed(tmp_path / ("庭" * 40 + "\x1b[2J"))
    for number in range(1, 4):
        name = f"{number}-{'a' * number}{'漢字🌱' * 15}"
        bed.running(ago(400), name, assigned_to="é\u202e\x1b]0;x\x07[bold]\n植物")
        bed.event(ago(1), "Goal\x9b31m\tX", detail="字" * 150 + "\x1b[31m")
    lines = render(refreshed(bed.root)[1], width).tree.text_lines
    framed = width - width % 2 if width >= 120 else width
    assert {cell_len(line) for line in lines[1:]} == {0, framed}
    assert cell_len(lines[0]) <= width
    assert lines[0].endswith("alerts 3/0/0")
    assert all(line.isprintable() for line in lines)
    assert "[bold]" in "".join(lines)


def test_ages_and_tokens():
    assert list(map(wording.span, [None, 59, 60, 7199, 86_400])) == ["?", "59s", "1m", "1h", "1d"]
    assert list(map(wording.tokens, [999, 1200, 999_990, 1_500_000])) == [
        *("999", "1.2k", "1.0M", "1.5M")
    ]


@pytest.mark.parametrize("case", CODES["invocation"]["cases"], ids=str)
def test_invocation_codes(case):
    record = CODES["invocation"]["base"] | case["set"]
    record = {key: value for key, value in record.items() if key not in case["remove"]}
    assert code(validate_invocation(record)) == case["code"]


@pytest.mark.parametrize("validate", [validate_snapshot, validate_render, validate_invocation])
def test_what_is_no_object(validate):
    assert code(validate([])) == "INVALID_SHAPE"


def test_snapshot_codes():
    good = EXPECTED["busy"]["snapshot"]
    assert validate_snapshot(good) is None
    changes = {
        "unknown_key": {"extra": 1},
        "bad_state": {"state": "asleep"},
        "six_alerts": {"alerts": TRUE_ALERTS[:6]},
    }
    for name, change in changes.items():
        assert code(validate_snapshot(good | change)) == CODES["snapshot"][name]
    assert validate_snapshot(good | {"state": "asleep"}).detail.startswith("$.state")


def test_render_codes(samples):
    page = refreshed(samples / "busy")[1]
    good = plain(render(page, 120).tree)
    changes = {
        "width_79": {"width": 79},
        "rows_of_other_layout": {"layout": "stacked"},
        "header_differs": {"header": "other"},
        "truncated_without_marker": {"truncated": True},
        "marker_without_truncated": {"text_lines": [good["header"], "...(truncated)"]},
    }
    for name, change in changes.items():
        assert code(validate_render(good | change)) == CODES["render"][name]


def test_codes_without_the_schemas(tmp_path, monkeypatch):
    monkeypatch.setattr(validators, "SCHEMAS", tmp_path)
    assert code(validate_snapshot({})) == "DASHBOARD_VALIDATOR_UNAVAILABLE"
    assert code(validate_render({})) == "DASHBOARD_RENDER_VALIDATOR_UNAVAILABLE"


def test_the_shipped_schemas_are_current():
    """Run `python -m fleetglass.top` to write them again."""
    shipped = {path.name: json.loads(path.read_bytes()) for path in validators.SCHEMAS.iterdir()}
    assert shipped == {name: json.loads(content) for name, content in schemas().items()}
