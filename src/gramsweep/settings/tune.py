"""The `tune:` section of a config, and the search space that it declares."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter

from gramsweep.errors import SettingsError
from gramsweep.settings.base import Settings
from gramsweep.settings.corpus import ensure_list
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.yaml_file import NULLS

DEFAULT_TRIAL_COUNT, MAX_TRIAL_COUNT = 30, 1000
UNTUNABLE_KEYS = (
    *("seed", "backend", "device", "init_from", "keep_context"),
    *("holdout", "watch", "watch_neighbours", "early_stopping"),
)
_MIN_STARTUP_TRIALS = 6
_SIGNIFICANT_DIGITS = 3


class TuneSettings(Settings):
    trials: Annotated[
        int | None,
        Field(
            ge=1,
            le=MAX_TRIAL_COUNT,
            description=f"Trials for each setting. By default {DEFAULT_TRIAL_COUNT}, unless tokens is set.",
        ),
    ] = None
    tokens: Annotated[
        int | None,
        Field(ge=1, description="Training tokens (corpus tokens x epochs) for the trials of each setting."),
    ] = None
    objective: Annotated[
        tuple[str, ...],
        BeforeValidator(ensure_list),
        Field(description="The benchmarks whose mean validation score is maximised. By default all."),
    ] = ()
    space: Annotated[
        dict[str, Any] | None,
        Field(
            description="Train keys, each with a list of values or a range. By default it follows the model."
        ),
    ] = None
    generation_size: Annotated[
        int, Field(ge=1, le=MAX_TRIAL_COUNT, description="Trials of one setting that can run concurrently.")
    ] = 6
    prune: Annotated[bool, Field(description="Stop a trial early if its validation score is poor.")] = True
    seed: Annotated[int, Field(ge=0, lt=2**31, description="Seed of the sampler and of the trials.")] = 0

    @property
    def max_trial_count(self) -> int:
        return self.trials or (MAX_TRIAL_COUNT if self.tokens else DEFAULT_TRIAL_COUNT)

    @property
    def startup_trial_count(self) -> int:
        """The trials, in whole generations, that are proposed without regard to any score."""
        return math.ceil(_MIN_STARTUP_TRIALS / self.generation_size) * self.generation_size

    @property
    def trial_seed(self) -> int:
        """The train key `seed` of every trial. A shared seed reduces the noise between two trials."""
        return 2**48 + self.seed


class RangeSettings(Settings):
    low: Annotated[float, Field(description="The minimum value.")]
    high: Annotated[float, Field(description="The maximum value.")]
    log: Annotated[bool, Field(description="Sample on a logarithmic scale.")] = False

    def check(self) -> None:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        if self.log and self.low <= 0:
            raise ValueError(f"`log: true` needs a low above 0, not {self.low:g}")


@dataclass(frozen=True)
class Range:
    """A closed interval. It holds integers if its bounds are integers."""

    low: float
    high: float
    log: bool = False

    def __contains__(self, value: Any) -> bool:
        return value is not None and self.low <= value <= self.high

    @property
    def is_integer(self) -> bool:
        return isinstance(self.low, int)

    def compute_fraction(self, value: float) -> float:
        """Return 0 for `low`, 1 for `high`, and a linear function of the sampling scale between them."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def interpolate_value(self, fraction: float) -> float:
        """The inverse of `compute_fraction`, rounded."""
        if self.log:
            return self.round_value(self.low * math.pow(self.high / self.low, fraction))
        return self.round_value(self.low + fraction * (self.high - self.low))

    def round_value(self, value: float) -> float:
        """Round to a value that is short in a config, with more digits if the range is narrow."""
        if self.is_integer:
            return round(value)
        magnitude_ratio = max(abs(self.low), abs(self.high)) / (self.high - self.low)
        digits = _SIGNIFICANT_DIGITS + max(0, math.floor(math.log10(magnitude_ratio)))
        return min(max(float(f"{value:.{digits}g}"), self.low), self.high)


type Domain = Range | tuple[Any, ...]  # In a tuple of choices, None leaves the key unset.
type Space = dict[str, Domain]


def parse_space(values: Mapping[str, Any]) -> Space:
    """Validate `tune.space`, and convert each value to the type of its train key."""
    try:
        return {key: _parse_domain(key, domain) for key, domain in values.items()}
    except SettingsError as error:
        raise SettingsError(f"tune.space.{error}") from None


def dump_space(space: Space) -> dict[str, Any]:
    """Return the JSON values that `parse_space` reads."""
    return {
        key: asdict(domain) if isinstance(domain, Range) else list(domain) for key, domain in space.items()
    }


def is_ordered(domain: Domain) -> bool:
    """Return True for a range or a list of numbers. `parse_space` sorts such a list."""
    return isinstance(domain, Range) or all(type(value) in (int, float) for value in domain)


def list_extreme_values(domain: Domain) -> tuple[Any, ...]:
    """Return the bounds of a range, or all choices."""
    return (domain.low, domain.high) if isinstance(domain, Range) else domain


def convert_value(key: str, value: Any) -> Any:
    """Return `value` in the type of the train key `key`. A conflict with another key is not an error."""
    if value is None or value in NULLS:
        return None
    try:
        TrainSettings.parse_variant({key: value})
    except SettingsError as error:
        if str(error).startswith(f"{key}: "):
            raise
    annotation: Any = TrainSettings.model_fields[key].annotation
    return TypeAdapter(annotation).validate_python(value.lower() if isinstance(value, str) else value)


def _parse_domain(key: str, values: Any) -> Domain:
    if key in (*UNTUNABLE_KEYS, "threads", "checkpoint_seconds"):
        raise SettingsError(f"{key}: cannot be tuned; remove it from the space")
    if key not in TrainSettings.model_fields:
        raise SettingsError(f"{key}: no such setting; {TrainSettings.suggest_key(key)}")
    if isinstance(values, Mapping):
        bounds = RangeSettings.parse(values, key)
        if TrainSettings.model_fields[key].annotation not in (int, float, int | None):
            raise SettingsError(f"{key}: is not a number, so it takes a list of values and no range")
        return Range(convert_value(key, bounds.low), convert_value(key, bounds.high), bounds.log)
    choices = tuple(dict.fromkeys(convert_value(key, value) for value in ensure_list(values)))
    if len(choices) < 2:
        raise SettingsError(
            f"{key}: needs two or more values, or a range such as {{low: 1, high: 5}}; "
            "set a single value under `train:`"
        )
    return tuple(sorted(choices)) if is_ordered(choices) else choices
