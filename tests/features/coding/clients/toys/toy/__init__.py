from fleetglass.features.coding.clients.client import Client

CLIENT = Client("toy", __name__, source="source.Toy", provider="anthropic")
