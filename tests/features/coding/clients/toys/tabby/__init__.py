"""A client that keeps a row for each request in SQLite."""

from fleetglass.features.coding.clients.client import Client

CLIENT = Client("tabby", __name__, source="source.Tabby", programs=("tabby",))
