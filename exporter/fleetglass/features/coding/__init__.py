"""Coding clients: their sessions, projects, spend and live state."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fleetglass.core.pipeline.listing import Listed, Stage
from fleetglass.features.coding import clients

if TYPE_CHECKING:
    from fleetglass.core.settings import Settings

# The source of what the OTLP receiver has accepted, and its folder in the spool.
TELEMETRY = "telemetry"
# The same for what Claude Code hands to its status line.
STATUS_LINE = "status-line"
# It is slow to import, so it is called by name.
PRICE_LIST = f"{__name__}.rules.price_list"


def _processes(client: str, path: str, folder: str) -> Listed:
    """What a client keeps about itself while it runs, in a folder beside its transcripts'."""

    def folders(settings: "Settings") -> list[Path]:
        return sorted({root.with_name(folder) for root in clients.folders_of(client, settings)})

    return Listed(f"{client}-processes", f"clients.{path}", Stage.TRANSCRIPTS, folders=folders)


SOURCES = (
    Listed("hooks", "sources.hooks.Hooks", Stage.SPOOL, spending=True),
    Listed(
        STATUS_LINE,
        "sources.status_line.StatusLines",
        Stage.SPOOL,
        folders=lambda settings: [settings.spool / STATUS_LINE],
    ),
    *(
        Listed(
            client.name,
            f"{client.package}.{client.source}".removeprefix(f"{__name__}."),
            Stage.TRANSCRIPTS,
            spending=True,
            folders=partial(clients.folders_of, client.name),
        )
        for client in clients.ALL
    ),
    # After the transcripts, which know where a session began.
    _processes("claude-code", "claude_code.processes.ClaudeProcesses", "sessions"),
    _processes("codex", "codex.processes.CodexProcesses", "thread-writer-locks"),
    # After the transcripts, which say more about a request that both report.
    Listed(
        TELEMETRY,
        "sources.telemetry.Telemetry",
        Stage.TRANSCRIPTS,
        spending=True,
        folders=lambda settings: [settings.spool / TELEMETRY],
    ),
)
