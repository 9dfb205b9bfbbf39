"""Codex CLI."""

from fleetglass.features.coding.clients.client import Client

NAME = "codex"
CLIENT = Client(
    NAME,
    __name__,
    source="source.Codex",
    provider="openai",
    launcher="output.LAUNCHER",
    programs=("codex",),
    harmless_options="-m -s --sandbox -a -p -C -o -i --image --color --enable --disable --base"
    " --commit",
    setting_options="-c --config",
    invocation="invocation.CodexInvocation",
    accounts="output.CodexAccounts",
    garden_driver="codex",
)


def mode_of(tier: object) -> str:
    return "fast" if tier in ("fast", "priority") else ""
