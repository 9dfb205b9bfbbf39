"""Which sessions a running Claude Code is writing."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from fleetglass.core.files.documents import UNREADABLE, read_json
from fleetglass.core.files.stamps import modified_at
from fleetglass.core.records.clock import SECOND
from fleetglass.features.coding.clients.invocation import Invocation, Peers


class _Status(msgspec.Struct, rename="camel"):
    session_id: str


class ClaudeInvocation(Invocation):
    @property
    def home(self) -> Path:
        return self.home_in("CLAUDE_CONFIG_DIR", ".claude")

    def current_sessions(self, peers: Peers) -> Iterator[str]:
        """It keeps a file named after its process id, which follows a resume, fork or `/clear`."""
        for process in self.processes:
            path = self.home / "sessions" / f"{process.pid}.json"
            with suppress(*UNREADABLE):
                # A client that was killed leaves its file, and process ids are used again.
                if modified_at(path.stat().st_mtime_ns) >= self.since - SECOND:
                    yield read_json(path, _Status).session_id
