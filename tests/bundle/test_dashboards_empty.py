"""The dashboards as they open on backends that hold nothing."""

import time

import pytest

from tests import backends
from tests.bundle.panel_queries import ask, since, targets, trace_query

TRACE = "0af7651916cd43dd8448eb211c80319c"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with backends.prometheus(tmp_path_factory.mktemp("empty")) as server:
        yield server


def test_every_metric_query_runs_and_invents_no_row(prometheus):
    found = {name for name, target in targets("prometheus") if ask(prometheus, target, since(1))}
    assert not found


def test_every_log_query_runs_and_finds_nothing(tmp_path):
    with backends.loki(tmp_path) as loki:
        assert not {name for name, target in targets("loki") if ask(loki, target, since(1))}


@pytest.mark.parametrize("page", ["run", "session"])
@pytest.mark.parametrize(
    ("entered", "sent"),
    [
        (TRACE, TRACE),
        (f" {TRACE.upper()} ", TRACE.upper()),
        *((text, "{ false }") for text in ("", " ", "0af7", '"(', "{}", "$1")),
    ],
)
def test_only_a_trace_id_is_looked_up(prometheus, page, entered, sent):
    assert trace_query(prometheus, page, entered) == sent


def test_tempo_answers_the_query_for_no_trace(prometheus, tmp_path):
    search = {"q": trace_query(prometheus, "run", ""), "start": since(1), "end": int(time.time())}
    with backends.tempo(tmp_path) as tempo:
        reply = backends.CLIENT.get(f"{tempo.url}/api/search", params=search)
    assert (reply.status_code, reply.json().get("traces", [])) == (200, [])
