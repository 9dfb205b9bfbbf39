"""What `/openapi.json` says beyond what FastAPI finds by itself."""

from typing import Any

import msgspec
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

# Where Python's patterns differ from JSON Schema's, whose texts hold no half of a surrogate pair.
_SPELLINGS = {r"\A": "^", r"\Z": "$", r"\ud800-\udfff": ""}


class DescribedBearer(HTTPBearer):
    """Only documents the token. The guard has already checked it."""

    def __init__(self) -> None:
        super().__init__(scheme_name="token", description="The `token` file of the state folder.")

    async def __call__(self, request: HTTPConnection) -> None:
        return None


def body_of(kind: type, required: bool = True) -> dict[str, Any]:
    """The `openapi_extra` of a route that decodes its own body with msgspec."""
    [root], parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(parts[node["$ref"]])
        if isinstance(node.get("pattern"), str):
            for python, portable in _SPELLINGS.items():
                node = node | {"pattern": node["pattern"].replace(python, portable)}
        return {key: inlined(value) for key, value in node.items()}

    content = {"application/json": {"schema": inlined(root)}}
    return {"requestBody": {"required": required, "content": content}}
