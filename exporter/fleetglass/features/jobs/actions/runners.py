"""Starting agents and jobs through the fleet's runner scripts."""

import math
import os
import subprocess
from pathlib import Path
from threading import BoundedSemaphore, Thread
from typing import Literal

from fleetglass.core.errors import Conflict, Invalid, NotFound, Unavailable, explain
from fleetglass.core.files.fleet_files import within
from fleetglass.core.files.private_files import PRIVATE
from fleetglass.core.ledger.access import ActionContext
from fleetglass.core.records.clock import SECOND
from fleetglass.core.settings import Settings, private_folder
from fleetglass.features.jobs.actions.arguments import known_agent, known_job
from fleetglass.features.jobs.records.runs import Running
from fleetglass.features.jobs.sources.agents_directory import agents_folder, state_root

Kind = Literal["agent", "job"]

RUNNERS: dict[Kind, str] = {"agent": "run-agent.sh", "job": "run-scheduled.sh"}
# Started from here and not yet ended. A script in a loop must not fill the machine with agents.
MAX_STARTED = 32

_FREE_SLOTS = BoundedSemaphore(MAX_STARTED)


def missing_runner(settings: Settings, kind: Kind) -> Path | None:
    """The script without which this kind of run cannot be started, if it is not there."""
    script = _runner(settings, kind)
    return None if script.is_file() else script


def run_agent(context: ActionContext, name: str) -> str:
    """Returns the name of the log that its output goes to."""
    spec = known_agent(context, name).spec
    script = _require(context.settings, "agent")
    if not spec.name:
        raise NotFound(f"{name!r} has runs, but no spec to start it from. Run its job instead.")
    logs = state_root(context.settings) / "logs"
    log = within(logs, f"adhoc-{name}-{context.local_time:%Y%m%d-%H%M}.log")
    private_folder(logs)
    # A log's name says whose it is, so two runs of one minute share one, and both append.
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, PRIVATE)
    told = {"AGENT_CLI_NAME": spec.cli_name, "AGENT_ADHOC_LOG": str(log)}
    try:
        _detach(context.settings, [str(script), name, "run", "--no-interactive"], told, output)
    finally:
        os.close(output)
    return log.name


def run_job(context: ActionContext, id: str) -> None:
    job = known_job(context, id)
    script = _require(context.settings, "job")
    if not job.script:
        raise Invalid(f"The job {id!r} names no script. Add one to the schedule.")
    if Path(job.script).is_absolute() or ".." in Path(job.script).parts:
        raise Invalid(f"The script of {id!r} is not in {script.parent}. Move it there.")
    with context.view() as view:
        if any(running.job == id for running in view.facts(Running)):
            raise Conflict(f"The job {id!r} is already running. Wait until it has ended.")
    timeout = str(math.ceil(job.timeout / SECOND))
    _detach(context.settings, [str(script), id, job.script, timeout], {}, subprocess.DEVNULL)


def _runner(settings: Settings, kind: Kind) -> Path:
    return agents_folder(settings) / "scripts" / RUNNERS[kind]


def _require(settings: Settings, kind: Kind) -> Path:
    if script := missing_runner(settings, kind):
        raise Unavailable(f"{script} is missing. Add it with `fleetglass init --runners`.")
    return _runner(settings, kind)


def _detach(settings: Settings, command: list[str], variables: dict[str, str], output: int) -> None:
    """The run outlives the sidecar."""
    # These may have come from flags, which a runner that calls `fleetglass` would not see.
    chosen = {
        "FLEETGLASS_HOME": str(settings.home),
        "FLEETGLASS_CONTENT": str(settings.content),
        "FLEETGLASS_PORT": str(settings.port),
        "FLEETGLASS_TRUST_ALL_TOOLS": str(settings.trust_all_tools).lower(),
    }
    if not _FREE_SLOTS.acquire(blocking=False):
        raise Conflict(f"{MAX_STARTED} runs started from here are still going. Wait for one.")
    try:
        process = subprocess.Popen(
            command,
            cwd=agents_folder(settings),
            env={**os.environ, **chosen, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    except (ValueError, OSError) as error:
        _FREE_SLOTS.release()
        if isinstance(error, ValueError):
            raise Invalid("A name holds a NUL, which no command can take. Rename it.") from None
        advice = "Check that it is executable and has a working #! line"
        raise Unavailable(f"{explain(error)}. {advice}.") from None

    def reap() -> None:
        process.wait()
        _FREE_SLOTS.release()

    Thread(target=reap, name="runner", daemon=True).start()
