from fleetglass.core.records.clock import HOUR, MINUTE
from fleetglass.features.gardens.demo import GardenDemo
from fleetglass.features.work.records.items import FinishedWork
from tests.gardens import NOW, GardenObserver


def test_the_demo_garden_is_readable_and_keeps_moving(tmp_path):
    garden = GardenDemo(tmp_path / "garden", seed=1)
    garden.write(NOW)
    with GardenObserver(tmp_path / "state", garden.folder) as seen:
        state, before = seen.read().garden, len(seen.records(FinishedWork))
        assert (state.name, state.cycle, len(state.conversations)) == ("orchard", "active", 2)
        assert {"unassigned", "dependency", "not_before"} <= {each.blocked for each in state.goals}
        assert seen.flaws("gardens") == {}
        assert state.garden.coordinator == "up"
        ended = [(NOW - work.at) // HOUR for work in seen.records(FinishedWork)]
        assert ended.count(0) < 4 * ended.count(3)
        for minutes in range(1, 11):
            garden.advance(NOW + minutes * MINUTE)
            assert seen.read(NOW + minutes * MINUTE).garden.cycle == "active"
            assert "critical" not in {alert.severity for alert in seen.alerts}
        assert len(seen.records(FinishedWork)) > before + 10


def test_the_same_seed_gives_the_same_garden_however_often_it_advances(tmp_path):
    def written(name, step):
        garden = GardenDemo(tmp_path / name, seed=2)
        garden.write(NOW)
        for minutes in range(step, 7, step):
            garden.advance(NOW + minutes * MINUTE)
        return (garden.folder / ".runtime/events/coordinator.jsonl").read_text()

    assert written("a", 1) == written("b", 6)
