"""The sidecar's pages and API for coding sessions and their spend."""

from fleetglass.features.coding.routes import agent_status, sessions, spend

SECTIONS = (agent_status.section, sessions.section, spend.section)
