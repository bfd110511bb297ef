"""The interface that every task implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.evaluation.matching import Matcher
from gramsweep.evaluation.readers.documents import Source
from gramsweep.evaluation.result import Result
from gramsweep.settings.benchmark import BenchmarkSettings

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
type KeyFilter = Callable[[Sequence[str]], bool]

_UNKNOWN_WORD_POLICIES = {"subwords": "built from subwords", "skip": "skipped", "zero": "score zero"}


class Task[Item = Any](ABC):
    """The items of a benchmark, and how a model is scored on them.

    A subclass sets the class attributes and implements the abstract methods. By default a score is the mean
    of the per-item values, and each item is its own resampling unit.
    """

    name: ClassVar[str]  # the value of the `task` setting
    title: ClassVar[str]
    description: ClassVar[str]
    item_noun: ClassVar[str] = "items"
    unit_noun: ClassVar[str] = "items"
    metrics: ClassVar[tuple[str, ...]]  # Verdicts use the first.
    controls: ClassVar[tuple[str, ...]] = ()  # Baselines that do not use the vectors.
    labels: ClassVar[Mapping[str, str]] = {}  # The display text of metrics and controls.
    item_columns: ClassVar[
        Mapping[str, str]
    ] = {}  # What a per-item value is, if it is not the metric itself.
    lowest_score: ClassVar[float] = 0
    highest_score: ClassVar[float] = 1
    # The benchmark settings that the task uses, with their defaults. Setting any other is an error.
    default_settings: ClassVar[Mapping[str, Any]] = {
        "encoding": "utf-8",
        "case": "fold",
        "unknown": "subwords",
    }
    has_fixed_items: ClassVar[bool] = True  # If False, each Result lists its own `item_ids`.

    def __init__(self, items: Sequence[Item], columns: Mapping[str, str] | None = None) -> None:
        self.items = items
        self.columns = columns or {}  # For each field of an item, the file column that it was read from.
        # Shape (results, units per result): the indices of the resampling units that each result depends on.
        self.units: Indices = np.arange(len(items))[:, None]

    @classmethod
    @abstractmethod
    def read(cls, source: Source, settings: BenchmarkSettings) -> Self: ...

    @abstractmethod
    def evaluate(self, matcher: Matcher, settings: BenchmarkSettings, threads: int) -> Result:
        """Return one array of per-item values for each of `metrics` and `controls`."""

    @abstractmethod
    def describe_items(self) -> dict[str, Any]:
        """Return the columns that identify the items, each with one value per item."""

    @abstractmethod
    def get_split_keys(self, item: Item) -> Sequence[str]:
        """Return the keys, from `create_split_key`, that validation and test items must not share."""

    @classmethod
    def list_code_files(cls, settings: BenchmarkSettings) -> list[Path]:
        """Return the files that results depend on, besides those under `path`."""
        return []

    @classmethod
    def needs_output_rows(cls, settings: BenchmarkSettings) -> bool:
        return False

    def __len__(self) -> int:
        return len(self.units)

    def get_label(self, metric: str) -> str:
        return self.labels.get(metric, metric)

    def get_item_column(self, metric: str) -> str:
        return self.item_columns.get(metric, metric)

    def get_categories(self) -> dict[str, Indices]:
        return {}

    def describe_policy(self, settings: BenchmarkSettings, has_subwords: bool) -> str:
        unknown = (
            "skip" if settings.unknown == "subwords" and not has_subwords else settings.unknown or "skip"
        )
        case = "case folded" if settings.case == "fold" else "exact case"
        return f"{case}; unknown words {_UNKNOWN_WORD_POLICIES[unknown]}"

    def describe_first_item(self) -> str:
        return ", ".join(
            f"{name}={values[0]!s:.60}" for name, values in self.describe_items().items() if values[0] != ""
        )

    def select_items(self, accepts_keys: KeyFilter) -> Self:
        """Return a task with only the items whose split keys are accepted."""
        return type(self)(
            [item for item in self.items if accepts_keys(self.get_split_keys(item))], self.columns
        )

    def has_split_key(self, key: str) -> bool:
        return key in self._split_keys

    @cached_property
    def _split_keys(self) -> set[str]:
        return {key for item in self.items for key in self.get_split_keys(item)}

    def align_results(self, results: Sequence[Result]) -> tuple[Self, list[Result]]:
        """Return a task and `results` that all have the same items in the same order."""
        return self, list(results)

    def compute_score(self, values: NDArray[Any], selection: Mask | Indices) -> float:
        selected_values = values[selection]
        return float(selected_values.mean(dtype=np.float64)) if len(selected_values) else np.nan

    def restrict_to_mask(self, mask: Mask) -> Self:
        """Return a task whose `compute_validation_score` takes the values of the items in `mask`."""
        return self

    def compute_validation_score(self, values: NDArray[Any], is_covered: Mask) -> float:
        """Return a score on all items that can only decrease when an item becomes uncovered."""
        return float(np.where(is_covered, values, self.lowest_score).mean(dtype=np.float64))

    def compute_jackknife_effects(self, values: NDArray[Any], mask: Mask) -> Floats:
        """Return, for each unit of the selected items, the decrease in score when that unit is left out."""
        selected_values, units = values[mask].astype(np.float64), self.units[mask]
        unit_sizes = np.bincount(units.ravel())
        residuals = np.repeat(selected_values - selected_values.mean(), units.shape[1])
        effects = np.bincount(units.ravel(), residuals) / np.maximum(len(selected_values) - unit_sizes, 1)
        return np.asarray(effects)[unit_sizes > 0]


def factorize_values[Value: Hashable](values: Iterable[Value]) -> tuple[list[Value], Indices]:
    """Return the distinct values in order of appearance, and the index of each value among them."""
    index_by_value: dict[Value, int] = {}
    indices = np.array([index_by_value.setdefault(value, len(index_by_value)) for value in values], np.intp)
    return list(index_by_value), indices


def group_indices(names: Sequence[str], codes: Indices) -> dict[str, Indices]:
    """Return, for each non-empty name, the positions in `codes` that hold the index of that name."""
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())
    return {name: group for name, group in zip(names, groups, strict=False) if name}
