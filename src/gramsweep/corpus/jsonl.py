"""Reads the text field of JSON Lines."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gramsweep.errors import InputError, suggest_choice


def iterate_json_fields(lines: Iterable[tuple[int, str]], name: str, field: str) -> Iterator[str | list[str]]:
    for line_number, line in lines:
        if line and not line.isspace():
            try:
                yield get_json_field(json.loads(line), field)
            except json.JSONDecodeError, RecursionError:
                raise InputError(
                    f"{name}: line {line_number}: not JSON; put one object on each line"
                ) from None
            except ValueError as error:
                raise InputError(f"{name}: line {line_number}: {error}") from None


def get_json_field(value: Any, field: str) -> str | list[str]:
    """Returns the text or the tokens at `field`, a key or a dotted path of keys. Null gives an empty text."""
    for key in [field] if isinstance(value, dict | Mapping) and field in value else field.split("."):
        if not isinstance(value, dict | Mapping):
            raise ValueError(
                f"no object contains {key!r}; put one object on each line, and check `json_field`"
            )
        if key not in value:
            raise ValueError(f"no field {key!r} (`json_field`); {suggest_choice(key, map(str, value)):.200}")
        value = value[key]
    if isinstance(value, str | None):
        return value or ""
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        tokens = list(value)
        if all(isinstance(token, str) for token in tokens):
            return tokens
    raise ValueError(f"{field!r} is {value!r:.40}; set `json_field` to a field that contains text")
