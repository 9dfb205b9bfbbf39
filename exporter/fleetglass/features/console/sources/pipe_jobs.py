"""An agents directory's `pipe-jobs/*.json`: pipes that the fleet's own dashboard ran."""

from pathlib import Path
from typing import Annotated

import msgspec

from fleetglass.core.files.documents import read_json
from fleetglass.core.files.stamps import modified_at
from fleetglass.core.records.clock import MINUTE, SECOND, Millis
from fleetglass.core.settings import Settings
from fleetglass.features.console.records import Pipe, Status, Step
from fleetglass.features.jobs.sources.agents_directory import agents_folder

# That dashboard gives a step ten minutes, so one that runs for longer has lost its server.
LONGEST_STEP = 11 * MINUTE


class _Step(msgspec.Struct):
    agent: str
    status: Status
    output: str = ""
    received: str = ""
    started: Annotated[float, msgspec.Meta(ge=0, le=10**10)] | None = None


class _Job(msgspec.Struct):
    status: Status
    steps: list[_Step]
    prompt: str = ""


def jobs_folder(settings: Settings) -> Path:
    return agents_folder(settings) / "pipe-jobs"


def read_job(path: Path, now: Millis) -> Pipe:
    """Its text is as written, not yet redacted."""
    job: _Job = read_json(path, _Job)
    steps = [
        Step(
            f"kiro:{step.agent}",
            step.agent,
            status=step.status,
            started=round((step.started or 0) * SECOND),
            received=step.received,
            output=step.output,
        )
        for step in job.steps
    ]
    written = modified_at(path.stat().st_mtime_ns)
    starts = [step.started for step in steps if step.started] or [written]
    pipe = Pipe(path.stem, job.prompt, steps, starts[0], starts[-1], status=job.status)
    if pipe.status is Status.RUNNING and now - pipe.seen > LONGEST_STEP:
        pipe.lose()
    return pipe
