from collections import Counter

from tests.fleets import Fleet, Observer, row


def test_ten_thousand_jobs_stay_under_the_cap_and_totals_hold(tmp_path):
    fleet = Fleet(tmp_path / "agents")
    fleet.spec("sync")
    fleet.insert(*(row(f"sync-{n}") for n in range(10_000)), *(row(f"job{n}") for n in range(300)))
    with Observer(tmp_path / "state", agents_dir=fleet.folder, series_cap=50) as seen:
        before = seen.read().samples("runs_total")
        fleet.insert(row("aaa"), row("sync-0"))
        after = seen.restart().read().samples("runs_total")
        folded = seen.samples("folded_series")
        series = Counter(metric.name for metric, _ in seen.state.values)
    assert sum(before.values()) == 10_300
    assert sum(runs for labels, runs in before.items() if labels[0] == "sync") == 10_000
    assert {
        labels: runs - before[labels] for labels, runs in after.items() if runs != before[labels]
    } == {
        ("sync", "sync-0", "success"): 1,
        ("other", "other", "success"): 1,
    }
    # One allowance for whole series, one for those whose job is folded, and the remainder.
    assert series["fleetglass_runs_total"] == 50 + 50 + 1
    assert series["fleetglass_agent_info"] == 50
    assert folded["fleetglass_runs_total"] == 10_301 - 50
