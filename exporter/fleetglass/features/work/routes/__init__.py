"""The sidecar's pages and API for work items, and for what agents tell each other."""

from fleetglass.features.work.routes import backlog, messages, queue, work

SECTIONS = (backlog.section, messages.section, queue.section, work.section)
