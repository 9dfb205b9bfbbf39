"""YAML as dicts, lists and text. No scalar is given a type, since `no` and `007` may be names."""

from itertools import count
from typing import Any

import yaml

# Both are far above any real file. Aliases count as what they stand for, because a few lines of
# them can stand for billions of values.
MAX_VALUES = 50_000
MAX_DEPTH = 50

_MERGE = "<<"


class _Loader(yaml.BaseLoader):
    """Counts as it parses, so that a refusal does not wait for the end of the file."""

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self._parsed, self._built, self._depth = count(1), count(1), 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._depth += 1
        _require_room(next(self._parsed), self._depth, self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def build(self, node: yaml.Node, depth: int = 1) -> Any:
        _require_room(next(self._built), depth, node.start_mark)
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.build(each, depth + 1) for each in node.value]
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(name := self.build(key, depth + 1), str):
                raise _error("a name must be text", key.start_mark)
            if name in own:
                raise _error(f"{name[:40]!r} is given twice", key.start_mark)
            own[name] = self.build(value, depth + 1)
        merged = own.pop(_MERGE, [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise _error(f"{_MERGE} needs `name: value` lines", node.start_mark)
            own |= {name: value for name, value in base.items() if name not in own}
        return own


def mapping(text: str | bytes) -> dict[str, Any]:
    """Raises a ValueError that names the line."""
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        found = (node and loader.build(node)) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line}: {error.problem}") from None
    except (yaml.YAMLError, OverflowError):
        raise ValueError("it is not UTF-8 text without control codes") from None
    if not isinstance(found, dict):
        raise ValueError("it must hold `name: value` lines")
    return found


def _require_room(values: int, depth: int, mark: Any) -> None:
    if values > MAX_VALUES:
        raise _error(f"more than {MAX_VALUES:,} values, counting each use of an alias", mark)
    if depth > MAX_DEPTH:
        raise _error(f"nested more than {MAX_DEPTH} deep", mark)


def _error(problem: str, mark: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
