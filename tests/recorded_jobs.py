"""What became of jobs that ran a real client. `ran` has the `backend` and fleetglass's `env`."""

import json
from collections import Counter

from tests.programs import fleetglass

TURN = "invoke_workflow turn"


def trace_of(ran, job):
    """How often each span is found under each, with "!" after the name of one that failed."""
    spans = ran.backend.spans
    [run] = [span for span in spans if span["name"] == f"RUN {job}"]
    trace = [span for span in spans if span["trace_id"] == run["trace_id"]]
    names = {span["span_id"]: span["name"] for span in trace} | {"": None}
    assert len(names) == len(trace) + 1
    return Counter(
        (
            names[span["parent_id"]],
            ("chat" if span["kind"] == "CLIENT" else span["name"])
            + "!" * ("error.type" in span["attributes"]),
        )
        for span in trace
    )


def under_run(job, lead, failed=""):
    run = f"RUN {job}"
    return {(None, run + failed): 1, (run, TURN + failed): 1, (TURN, lead + failed): 1}


def report(ran, group):
    return json.loads(fleetglass("cost", "--by", group, "--json", env=ran.env).stdout)["rows"]


def usage_in(row):
    return row["requests"], row["input_tokens"], row["cache_read_tokens"], row["output_tokens"]
