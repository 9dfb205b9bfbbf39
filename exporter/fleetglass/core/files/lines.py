"""Old names, until the hooks and Forge import the new ones."""

from fleetglass.core.files.foreign_json import Count, Time, millis, without_lone_surrogates

__all__ = ["Count", "Time", "millis", "without_lone_surrogates"]
