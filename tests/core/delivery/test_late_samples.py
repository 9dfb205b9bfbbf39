"""Real Prometheus with no window for late samples, or a short one."""

import time

import cramjam
import pytest

from tests import backends, receivers
from tests.backends import CLIENT
from tests.machine import DAY, HOUR, Machine, runs_in, writing_to
from tests.programs import eventually
from tests.receivers import Answer


@pytest.fixture
def stock(tmp_path):
    with backends.prometheus(tmp_path, shipped=False) as server:
        yield server


def set_window(server, window):
    server.stop()
    config = f"storage: {{tsdb: {{out_of_order_time_window: {window}}}}}"
    (server.folder / "prometheus.yaml").write_text(config)
    server.start()


@pytest.fixture
def relay(stock):
    """Passes requests on. `after` may replace the answer to one that holds amounts."""

    def answer(request):
        body = bytes(cramjam.snappy.compress_raw(request.body))
        reply = CLIENT.post(f"{stock.url}/api/v1/write", content=body)
        has_amounts = any(sample.name.endswith("_amount") for sample in request.items)
        return (has_amounts and relay.after()) or Answer(reply.status_code, reply.content)

    with receivers.http() as relay:
        relay.answer, relay.after = answer, lambda: None
        yield relay


def test_live_amounts_arrive_at_once_and_history_when_the_window_is_set(tmp_path, stock):
    machine = Machine(tmp_path, writing_to(stock))
    machine.ran("old", ago=DAY, count=5)
    machine.run("export")
    machine.ran("new", ago=3 * HOUR, duration=3 * HOUR + 5, count=2)
    assert "out_of_order_time_window" in machine.run("export", "--history", status=1).stdout
    assert runs_in(stock, "5m") == runs_in(stock) == {"new": 2}
    assert "stamped on delivery and history is kept back" in machine.run("doctor").stdout

    set_window(stock, "100d")
    machine.run("export")
    assert runs_in(stock) == {"new": 2, "old": 5}
    assert runs_in(stock, "5m") == {"new": 2}
    assert "out_of_order" not in machine.run("doctor").stdout


@pytest.mark.parametrize("window_meanwhile", [None, "100d"])
def test_a_crash_before_the_answer_counts_nothing_twice(tmp_path, stock, relay, window_meanwhile):
    machine = Machine(tmp_path, writing_to(relay))
    machine.run("export")
    machine.ran(ago=60, duration=100, count=30)
    with machine.started("export") as process:
        relay.after = lambda: process.kill() or Answer(503)
        assert process.wait(60) < 0
    relay.after = lambda: None
    if window_meanwhile:
        set_window(stock, window_meanwhile)
    machine.ran(ago=30, duration=100, count=5)
    machine.run("export")
    assert runs_in(stock) == {"sync": 35}


def test_a_resend_in_smaller_parts_counts_nothing_twice(tmp_path, stock, relay):
    machine = Machine(tmp_path, writing_to(relay))
    machine.run("export")
    machine.ran(ago=60, duration=HOUR, count=1500)
    lost_answers = [Answer(504), Answer(504)]
    relay.after = lambda: lost_answers and lost_answers.pop()
    machine.run("export")
    assert runs_in(stock) == {"sync": 1500}


def test_a_short_window_refuses_only_older_history_and_loses_nothing_live(tmp_path, stock):
    set_window(stock, "1d")
    machine = Machine(tmp_path, writing_to(stock))
    machine.ran("ancient", ago=5 * DAY, count=100)
    machine.ran("recent", ago=5 * HOUR, count=7)
    assert "14 sent, 200 refused for good" in machine.run("export", "--history").stdout

    machine.ran("marathon", ago=2 * DAY, duration=2 * DAY)
    machine.ran("long", ago=2 * HOUR, duration=2 * HOUR)
    machine.run("export")
    assert runs_in(stock) == {"recent": 7, "marathon": 1, "long": 1}
    assert runs_in(stock, "5m") == {"marathon": 1}
    assert "window for late samples is short" in machine.run("doctor").stdout


def test_a_window_that_closes_under_a_running_exporter_loses_nothing(tmp_path, stock):
    set_window(stock, "1d")
    machine = Machine(tmp_path, writing_to(stock))
    with machine.serving():
        machine.ran(ago=4 * HOUR)
        eventually(lambda: machine.metric("delivery_sent_total", signal="amounts") == 2)
        set_window(stock, "0s")
        machine.ran("late", ago=3 * HOUR)
        eventually(lambda: runs_in(stock, "5m") == {"late": 1})


BEYOND_MIMIRS_WINDOW = [
    "this sample is beyond the out-of-order time window of 2h (err-mimir-sample-timestamp-too-old)",
    "received a sample whose timestamp is too far in the past (err-mimir-too-far-in-past)",
]


@pytest.mark.parametrize("words", BEYOND_MIMIRS_WINDOW)
def test_a_stamp_that_grew_too_old_in_an_outage_is_not_taken_for_delivered(tmp_path, words):
    def answer(request):
        stamps = {sample.at for sample in request.items if sample.name.endswith("_amount")}
        if stamps and not expired:
            expired.update(stamps)
            return Answer(503)
        old = any(sample.at < (time.time() - HOUR) * 1000 for sample in request.items)
        return Answer(400, words) if old or stamps & expired else None

    with receivers.http() as backend:
        machine, expired = Machine(tmp_path, writing_to(backend)), set()
        machine.run("export")
        backend.answer = answer
        machine.ran(ago=3 * HOUR, duration=3 * HOUR)
        machine.run("export")
        assert expired
        assert backend.total("fleetglass_runs_amount") == 1


def test_a_clock_ahead_of_the_backends_drops_nothing(tmp_path):
    with receivers.http() as backend:
        machine = Machine(tmp_path, writing_to(backend))
        machine.ran(ago=HOUR)
        refusal = Answer(400, "out of bounds: timestamp is too far in the future")
        backend.answer = lambda _: refusal if len(backend.requests) < 4 else None
        machine.run("export", "--history")
        [sample] = backend.samples("fleetglass_runs_amount")
        assert sample.at < (time.time() - HOUR + 1) * 1000
