"""What the user can set, and the state folder."""

from fleetglass.core.settings.fields import Port, Price, Settings, Word
from fleetglass.core.settings.folder import LEDGER, private_folder
from fleetglass.core.settings.loading import (
    MAX_CONFIG_BYTES,
    home_of,
    load,
    private_home,
    state_folder,
)

__all__ = [
    "LEDGER",
    "MAX_CONFIG_BYTES",
    "Port",
    "Price",
    "Settings",
    "Word",
    "home_of",
    "load",
    "private_folder",
    "private_home",
    "state_folder",
]
