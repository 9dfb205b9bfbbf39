"""`python -m fleetglass.top` writes the JSON Schemas again after a tree has changed."""

import msgspec

from fleetglass.features.gardens.records.invocations import InvocationFile
from fleetglass.features.gardens.top.trees import GardenSnapshot
from fleetglass.top.fleet_trees import FleetSnapshot
from fleetglass.top.trees import RenderTree
from fleetglass.top.validators import SCHEMAS

_TREES = {
    "garden-snapshot": GardenSnapshot,
    "fleet-snapshot": FleetSnapshot,
    "render": RenderTree,
    "invocation": InvocationFile,
}


def schemas() -> dict[str, bytes]:
    """By file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    found = {name: dialect | msgspec.json.schema(tree) for name, tree in _TREES.items()}
    return {
        f"{name}.schema.json": msgspec.json.format(msgspec.json.encode(schema)) + b"\n"
        for name, schema in found.items()
    }


if __name__ == "__main__":
    for file, content in schemas().items():
        (SCHEMAS / file).write_bytes(content)
