"""One laptop's transcripts, copied to a second."""

import json
import shutil
import time

import pytest

from tests import backends, receivers
from tests.fleets import Observer
from tests.machine import DAY, Machine, writing_to
from tests.programs import eventually
from tests.transcripts import SONNET, Transcript


def laptop(folder, name, *environments):
    own = {"FLEETGLASS_MACHINE": name, "CLAUDE_CONFIG_DIR": folder / name / "claude"}
    return Machine(folder / name, *environments, own)


def session(machine, name, seconds_ago, dollars):
    at = round((time.time() - seconds_ago) * 1000)
    lead = Transcript(machine.folder / "claude", name, at=at).prompt()
    return lead.use(f"{name}-call", output=0).result(f"{name}-call").reply(dollars=dollars)


def local_cost(machine):
    return json.loads(machine.run("cost", "--json").stdout)["totals"]["cost_usd"]


def test_a_copy_counts_locally_and_goes_to_a_teams_backend_only_when_asked(tmp_path):
    with backends.prometheus(tmp_path) as server:
        first, second = (laptop(tmp_path, name, writing_to(server)) for name in ("first", "second"))

        def in_prometheus():
            queries = "sum_over_time(fleetglass_cost_usd_amount[9d])", "fleetglass_cost_usd_total"
            return [float(server.query(f"sum({query})")[0]["value"][1]) for query in queries]

        session(first, "theirs", DAY, 3).exit(4)
        first.run("export", "--history")
        # An earlier request for history does not cover a later copy.
        second.run("export", "--history")
        shutil.copytree(
            first.folder / "claude", second.folder / "claude", copy_function=shutil.copy
        )
        session(second, "own", 600, 1.5)
        assert "copied from another machine" in second.run("export").stderr
        assert in_prometheus() == [5.5, 5.5]
        assert local_cost(second) == second.stored("cost_usd_total") == 5.5
        assert second.stored("cost_usd_total", copied="true") == 4
        assert "a copy from another machine: 1, at $4.00" in second.run("doctor").stdout

        assert "copied" not in second.run("export", "--history").stderr
        second.run("export", "--history")
        assert in_prometheus() == [9.5, 9.5]


def test_only_what_a_copy_does_here_is_sent(tmp_path):
    with receivers.http() as backend:
        machine = laptop(tmp_path, "second", backend.environment)
        with machine.serving():
            copy = session(machine, "theirs", 2 * DAY, 3)
            eventually(lambda: machine.metric("cost_usd_total") == 3)
            # It is copied again after more work there, and then resumed here.
            copy.at += DAY * 1000
            copy.prompt().reply(dollars=6)
            eventually(lambda: machine.metric("cost_usd_total") == 9)
            copy.at = round((time.time() - 600) * 1000)
            copy.prompt().reply(dollars=1.5)
            eventually(lambda: len(backend.spans) >= 3 and len(backend.entries) >= 2)
            eventually(lambda: backend.total("fleetglass_cost_usd_amount"))
        assert backend.total("fleetglass_cost_usd_amount") == 1.5
        assert (len(backend.spans), len(backend.entries)) == (3, 2)


def test_the_bundled_stack_gets_copies(tmp_path):
    with receivers.http() as stack:
        url = stack.environment["OTEL_EXPORTER_OTLP_ENDPOINT"]
        machine = laptop(tmp_path, "second", {"FLEETGLASS_STACK_URL": url})
        machine.run("export")
        session(machine, "theirs", DAY, 3)
        machine.run("export")
    assert stack.total("fleetglass_cost_usd_amount") == 3
    assert len(stack.spans) == 5


@pytest.mark.parametrize("moved", [False, True], ids=["while stopped", "in a new folder"])
def test_a_session_that_nobody_could_have_seen_is_no_copy(tmp_path, moved):
    now = round(time.time() * 1000)
    with Observer(tmp_path / "state", claude_config_dir=tmp_path / "first") as seen:
        seen.read(now if moved else now - 3 * DAY * 1000)
        folder = tmp_path / ("second" if moved else "first")
        Transcript(folder, at=now - DAY * 1000).prompt().reply(dollars=3)
        seen.restart(claude_config_dir=folder).read(now)
        assert seen.samples("cost_usd_total") == {("shop", SONNET): 3}


def test_a_reading_by_a_clock_that_was_ahead_makes_no_copies(tmp_path):
    now = round(time.time() * 1000)
    with Observer(tmp_path / "state", claude_config_dir=tmp_path) as seen:
        seen.read(now + DAY * 1000)
        Transcript(tmp_path, at=now - 600_000).prompt().reply(dollars=3)
        seen.restart(claude_config_dir=tmp_path).read(now)
        assert seen.samples("cost_usd_total") == {("shop", SONNET): 3}
