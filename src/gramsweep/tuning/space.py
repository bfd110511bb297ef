"""The default search space of each model, and the keys of a space that affect a setting."""

from collections.abc import Iterator, Mapping
from typing import Any

from gramsweep.errors import SettingsError
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import Range, Space, list_extreme_values

_DISCARD = Range(1e-5, 1e-2, log=True)
_COMMON_SPACE: Space = {"lr": Range(0.02, 0.5, log=True), "ns": Range(2, 15, log=True), "discard": _DISCARD}
DEFAULT_SPACES: dict[str, Space] = {
    "skipgram": _COMMON_SPACE | {"context": Range(2, 20, log=True)},
    "dirgram": _COMMON_SPACE | {"context": Range(2, 20, log=True)},
    # Each offset has its own output rows, so a wide window costs memory.
    "structgram": _COMMON_SPACE | {"context": Range(1, 12)},
    "cbow": _COMMON_SPACE | {"lr": Range(0.02, 1.0, log=True), "context": Range(2, 20, log=True)},
    "deps": _COMMON_SPACE | {"context_discard": _DISCARD},
}
ADAM_LR, WARM_START_LR = Range(0.0005, 0.03, log=True), Range(0.002, 0.1, log=True)


def get_default_space(settings: TrainSettings) -> Space:
    space = dict(DEFAULT_SPACES[settings.model])
    if settings.optimizer == "adam":
        space["lr"] = ADAM_LR
    elif settings.init_from:
        space["lr"] = WARM_START_LR
    return space


def apply_values(point: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the train keys `point` overridden by a trial's `values`, in which None unsets a key."""
    return {key: value for key, value in {**point, **values}.items() if value is not None}


def iterate_extreme_points(point: Mapping[str, Any], space: Space) -> Iterator[dict[str, Any]]:
    """Yield the valid points in which one or two keys of `space` are at a bound or a choice."""
    assignments = [{key: value} for key, domain in space.items() for value in list_extreme_values(domain)]
    bounds = [{key: list_extreme_values(domain)[index]} for key, domain in space.items() for index in (0, -1)]
    for assignment in assignments:
        for bound in bounds:
            candidate = apply_values(point, bound | assignment)
            if is_valid_point(candidate):
                yield candidate


def is_valid_point(point: Mapping[str, Any]) -> bool:
    try:
        TrainSettings.parse_variant(point)
    except SettingsError:
        return False
    return True


def select_effective_keys(point: Mapping[str, Any], space: Space) -> Space:
    """Return the part of `space` that affects training somewhere, given the fixed train keys `point`."""
    effective_keys = set()
    for candidate in iterate_extreme_points(point, space):
        settings = TrainSettings.parse_variant(candidate)
        effective_keys |= {key for key in space if key in candidate and settings.has_effect(key)}
    return {key: domain for key, domain in space.items() if key in effective_keys}
