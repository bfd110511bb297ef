"""Reads YAML without the implicit typing of YAML 1.1.

Scalars stay strings until a setting's type converts them, so `no`, `007` and `3:6` keep their meaning.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from gramsweep.errors import SettingsError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000
NULLS = ("", "~", "null", "Null", "NULL")
_SCIENTIFIC_NOTATION = re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d{1,2}")


def read_yaml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise SettingsError(f"{path}: is over {MAX_BYTES:,} bytes; is this the config file?")
    try:
        _check_depth(content)
        root = yaml.compose(content, yaml.BaseLoader)
        if not isinstance(root, yaml.MappingNode):
            raise SettingsError(f"{path}: should hold keys and values, such as `corpora:`")
        return _ValueBuilder().build_mapping(root, 0)
    except _NodeError as error:
        raise SettingsError(f"{path}: {error}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SettingsError(
            f"{path}: line {line}: {error.problem}; check colons and quotes, and indent with plain spaces"
        ) from None
    except yaml.reader.ReaderError as error:
        raise SettingsError(f"{path}: byte {error.position}: {error.reason}; save it as UTF-8") from None


class _NodeError(Exception):
    def __init__(self, problem: str, node: Any) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def _check_depth(content: bytes) -> None:
    """Check the nesting depth on the event stream, because `yaml.compose` is recursive."""
    depth = 0
    for event in yaml.parse(content, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _NodeError(f"nested more than {MAX_DEPTH} deep; flatten it", event)


class _ValueBuilder:
    def __init__(self) -> None:
        self.value_count = 0

    def build_value(self, node: yaml.Node, depth: int) -> Any:
        self.value_count += 1
        if self.value_count > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise _NodeError(f"with its aliases the file has over {limits}; use fewer", node)
        if isinstance(node, yaml.MappingNode):
            return self.build_mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.build_value(item, depth + 1) for item in node.value]
        return (
            float(node.value)
            if _is_plain_scalar(node) and _SCIENTIFIC_NOTATION.fullmatch(node.value)
            else node.value
        )

    def build_mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _NodeError("a key should be a name; quote a value that starts with { or [", key)
            if key.value in mapping:
                raise _NodeError(f"{key.value!r} is given twice; keep one", key)
            mapping[key.value] = (
                None
                if _is_plain_scalar(value) and value.value in NULLS
                else self.build_value(value, depth + 1)
            )
        parents = mapping.pop("<<", [])
        for parent in parents if isinstance(parents, list) else [parents]:
            if not isinstance(parent, dict):
                raise _NodeError("`<<` takes an alias of keys and values", node)
            mapping = parent | mapping
        return mapping


def _is_plain_scalar(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style
