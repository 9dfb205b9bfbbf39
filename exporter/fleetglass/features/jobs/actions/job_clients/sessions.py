"""Which sessions a running client is writing."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from fleetglass.core.files.documents import UNREADABLE, read_json
from fleetglass.core.files.stamps import modified_at
from fleetglass.core.records.clock import SECOND
from fleetglass.features.jobs.actions.job_clients.invocation import Invocation
from fleetglass.features.jobs.actions.job_clients.processes import UNAVAILABLE

_ROLLOUT = re.compile(r"/rollout-[\dT-]{19}-([\da-f-]{36})[^/]*\.jsonl$")


class _Status(msgspec.Struct, rename="camel"):
    session_id: str


def claude_sessions(claude: Invocation) -> Iterator[str]:
    """It keeps a file named after its process id, which follows a resume, fork or `/clear`."""
    for process in claude.processes:
        path = claude.home / "sessions" / f"{process.pid}.json"
        with suppress(*UNREADABLE):
            # A client that was killed leaves its file, and process ids are used again.
            if modified_at(path.stat().st_mtime_ns) >= claude.since - SECOND:
                yield read_json(path, _Status).session_id


def codex_sessions(codex: Invocation) -> Iterator[str]:
    """It holds its rollouts open for writing. A fork only reads its parent's."""
    for process in codex.processes:
        with suppress(*UNAVAILABLE):
            for file in process.open_files():
                # Only Linux tells how a file was opened.
                if getattr(file, "mode", "a") != "r" and (name := _ROLLOUT.search(file.path)):
                    yield name[1]
