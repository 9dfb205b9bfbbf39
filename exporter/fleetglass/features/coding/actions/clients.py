"""Old names, until the console's routes import the new ones."""

from fleetglass.features.coding.actions.launching import missing
from fleetglass.features.coding.clients.launcher import Launcher as Client
from fleetglass.features.console.actions.agents import known_client
from fleetglass.features.console.actions.agents import startable as clients

__all__ = ["Client", "chat", "clients", "known_client", "missing"]

chat = Client.chat
