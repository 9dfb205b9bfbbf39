"""Mistakes that make a panel show an error when it has nothing to show."""

import re
from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]


def panels(board: Node) -> Iterator[Node]:
    """A collapsed row holds its panels."""
    return (panel for top in board["panels"] for panel in (top, *top.get("panels", ())))


def faults(board: Node) -> Iterator[str]:
    boxes = [each["name"] for each in board["templating"]["list"] if each["type"] == "textbox"]
    for panel in panels(board):
        for target in panel.get("targets", ()):
            # Under these names a result is kept though it is empty, and so has no `id` field.
            if panel["type"] == "nodeGraph" and target["refId"] in ("nodes", "edges"):
                yield f"{panel['title']} throws when its query {target['refId']} finds nothing"
            # An empty query counts as a trace id, and a missing one.
            if panel["type"] == "traces" and not _emptied(target["query"], boxes).strip():
                yield f"{panel['title']} shows an error until a trace id is entered"


def _emptied(query: str, variables: list[str]) -> str:
    for name in variables:
        query = re.sub(rf"\${name}\b|\$\{{{name}(:\w+)?\}}", "", query)
    return query
