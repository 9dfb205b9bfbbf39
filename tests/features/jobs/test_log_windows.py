from tests.fleets import framed, row

STAMP = "2026-03-10 08:00:00"


def failure(started=STAMP):
    return row(started=started, code=1, log="logs/sync.log")


def causes(seen):
    return [run.causes for run in seen.read().runs]


def test_twins_each_get_their_own_output(seen, fleet):
    for said in ("HTTP 429", "timed out"):
        fleet.log("sync.log", framed("sync", STAMP, said, code=1))
        fleet.insert(failure())
    assert causes(seen) == [("rate_limit",), ("step_timeout",)]


def test_a_run_with_no_end_marker_ends_where_the_next_begins(seen, fleet):
    fleet.log("sync.log", framed("sync", STAMP, "timed out").rpartition("[")[0])
    fleet.log("sync.log", framed("sync", "2026-03-10 08:00:30", "HTTP 429", code=1))
    fleet.insert(failure())
    assert causes(seen) == [("step_timeout",)]


def test_without_markers_a_window_ends_where_the_next_run_begins(seen, fleet):
    fleet.log("sync.log", f"[{STAMP}] timed out\n[2026-03-10 08:00:30] HTTP 429\n")
    fleet.insert(failure(), failure("2026-03-10 08:00:30"))
    assert causes(seen) == [("step_timeout",), ("rate_limit",)]


def test_a_run_whose_lines_were_rotated_away_does_not_get_anothers(seen, fleet):
    fleet.log("sync.log", framed("sync", "2026-03-10 09:00:00", "HTTP 429", code=1))
    fleet.insert(failure())
    assert causes(seen) == [()]


def test_a_cause_is_found_far_above_the_lines_that_are_kept(seen, fleet):
    fleet.log("sync.log", framed("sync", STAMP, "timed out", *range(20_000), code=1))
    fleet.insert(failure())
    [run] = seen.read().runs
    assert (run.causes, run.error_lines) == (("step_timeout",), "timed out")
    assert run.log_tail.split("\n")[:-1] == [str(n) for n in range(19_961, 20_000)]
