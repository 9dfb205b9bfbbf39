"""An old name, until the tasks' actions import the new one."""

from fleetglass.features.jobs.actions.headless import Caller

__all__ = ["Caller"]
