"""The coding clients. Each is one package here, and one line below."""

from importlib import import_module

from fleetglass.features.coding.clients.client import Client

PACKAGES = (
    "claude_code",
    "codex",
    "gemini",
)

ALL: tuple[Client, ...] = tuple(import_module(f"{__name__}.{each}").CLIENT for each in PACKAGES)
BY_NAME = {client.name: client for client in ALL}
BY_PROGRAM = {program: client for client in ALL for program in client.programs}
NAMES = tuple(BY_NAME)


def provider_of(name: str) -> str:
    return (name in BY_NAME and BY_NAME[name].provider) or name
