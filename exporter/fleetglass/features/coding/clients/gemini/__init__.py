"""Gemini CLI."""

from fleetglass.features.coding.clients.client import Client

NAME = "gemini-cli"
CLIENT = Client(
    NAME,
    __name__,
    source="source.Gemini",
    provider="gcp.gemini",
    programs=("gemini", "gemini-cli"),
    harmless_options="-m -o -r --resume -e --extensions",
    invocation="invocation.GeminiInvocation",
    accounts="output.GeminiAccounts",
    usage_restarts=True,
)
