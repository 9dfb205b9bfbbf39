"""Claude Code."""

from fleetglass.features.coding.clients.client import Client

NAME = "claude-code"
CLIENT = Client(
    NAME,
    __name__,
    source="source.ClaudeCode",
    provider="anthropic",
    launcher="output.LAUNCHER",
    programs=("claude", "claude-code"),
    harmless_options=(
        "-r --resume --from-pr --tools --allowedTools --disallowedTools --permission-prompts"
    ),
    invocation="invocation.ClaudeInvocation",
    accounts="output.ClaudeAccounts",
    garden_driver="claude",
)
