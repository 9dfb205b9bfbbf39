"""The pages and API that belong to no one feature."""

from fleetglass.sidecar.routes import alerts, browsers, home

SECTIONS = (alerts.section, browsers.section, home.section)
