"""The sidecar's pages and API for terminals, pipes and spoken updates."""

from fleetglass.features.console.routes import console, pipes, voice

SECTIONS = (console.section, pipes.section, voice.section)
