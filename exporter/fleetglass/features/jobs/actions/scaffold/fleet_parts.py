"""The scripts and agent specs for an agents directory."""

import os
import re
import shlex
from importlib.resources import files
from pathlib import Path

from fleetglass.core.files import frontmatter, json_edits
from fleetglass.core.settings import Settings
from fleetglass.features.jobs.actions.runners import RUNNERS
from fleetglass.features.jobs.actions.scaffold.environment import PYTHON, carried
from fleetglass.features.jobs.actions.scaffold.placing import EXECUTABLE, ScaffoldFile
from fleetglass.features.jobs.actions.scaffold.starter_jobs import JOBS
from fleetglass.features.jobs.sources.agents_directory import agents_folder

# Each agent, and the one script that it may run without asking.
AGENTS = {"failure-triage": "recent-failures.sh", "fleetglass-support": "doctor.sh"}


def runners(settings: Settings) -> list[ScaffoldFile]:
    return [_environment(settings), *(_script(settings, name) for name in RUNNERS.values())]


def job_scripts(settings: Settings) -> list[ScaffoldFile]:
    return [_environment(settings), *(_script(settings, job.script) for job in JOBS)]


def agents(settings: Settings) -> list[ScaffoldFile]:
    found = [_environment(settings)]
    for name, script_name in AGENTS.items():
        script = _script(settings, script_name)
        command = shlex.quote(str(script.path))
        spec = _template(f"{name}.md", command=command)
        config = {
            "name": name,
            "description": frontmatter.fields(spec)["description"],
            "prompt": f"file://./{name}.md",
            "tools": ["shell"],
            "allowedTools": [],
            "toolsSettings": {"shell": {"allowedCommands": [f"^{_literally(command)}$"]}},
        }
        folder = agents_folder(settings)
        found += [script, ScaffoldFile(folder / f"{name}.md", os.fsencode(spec))]
        found += [ScaffoldFile(folder / f"{name}.json", json_edits.fresh(config))]
    return found


def _environment(settings: Settings) -> ScaffoldFile:
    """The only script that knows this machine's paths."""
    defaults = (
        f'[ -n "${{{name}:-}}" ] || export {name}={shlex.quote(value)}'
        for name, value in carried(settings).items()
    )
    name = "fleetglass-env.sh"
    text = _template(name, defaults="\n".join(defaults), python=shlex.join(PYTHON))
    return ScaffoldFile(_scripts(settings) / name, os.fsencode(text))


def _script(settings: Settings, name: str) -> ScaffoldFile:
    return ScaffoldFile(_scripts(settings) / name, _template(name).encode(), EXECUTABLE)


def _scripts(settings: Settings) -> Path:
    return agents_folder(settings) / "scripts"


def _template(name: str, **values: str) -> str:
    text = (files(__package__) / "templates" / name).read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda blank: values[blank[1]], text)


def _literally(text: str) -> str:
    """`re.escape` also escapes spaces, which not every dialect accepts."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
