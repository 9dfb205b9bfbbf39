"""What the user can set, and the state folder."""

from fleetglass.core.settings.fields import Port, Price, Settings, Word
from fleetglass.core.settings.folder import private_folder
from fleetglass.core.settings.loading import (
    MAX_CONFIG_BYTES,
    expire_hook_events,
    load,
    state_folder,
)

__all__ = [
    "MAX_CONFIG_BYTES",
    "Port",
    "Price",
    "Settings",
    "Word",
    "expire_hook_events",
    "load",
    "private_folder",
    "state_folder",
]
