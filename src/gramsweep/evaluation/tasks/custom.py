"""A user's Python function that takes a model and returns a score per item."""

import copy
import math
import numbers
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.embeddings import Status
from gramsweep.errors import InputError, SettingsError
from gramsweep.evaluation.matching import Matcher
from gramsweep.evaluation.readers.documents import Source
from gramsweep.evaluation.readers.functions import list_source_files, load_function, translate_exceptions
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.splits import create_split_key
from gramsweep.evaluation.task import KeyFilter, Mask, Task
from gramsweep.settings.benchmark import BenchmarkSettings


class Custom(Task[str]):
    """`items` is empty until `align_results` collects the ids that the function returned."""

    name, title = "custom", "Custom metric"
    description = "The mean of the per-item scores that a user-defined function returns. Higher is better."
    metrics, lowest_score, highest_score = ("score",), -math.inf, math.inf
    labels: ClassVar = {"score": "Mean score"}
    default_settings: ClassVar = {"function": None}
    has_fixed_items = False

    function: Callable[..., Any]
    source_files: list[Path]
    key_filters: tuple[KeyFilter, ...] = ()
    lowest_value = math.nan  # among the aligned results

    @classmethod
    def list_code_files(cls, settings: BenchmarkSettings) -> list[Path]:
        if settings.function is None:
            raise SettingsError("function: is required with `task: custom`, as in `metric.py:score_items`")
        return list_source_files(settings.function)

    @classmethod
    def read(cls, source: Source, settings: BenchmarkSettings) -> Self:
        task = cls([])
        task.source_files = cls.list_code_files(settings)
        task.function = load_function(str(settings.function), task.source_files)
        return task

    def evaluate(self, matcher: Matcher, settings: BenchmarkSettings, threads: int) -> Result:
        with translate_exceptions(self.source_files):
            returned = self.function(matcher.model)
        scores = _validate_scores(returned, str(settings.function))
        item_ids = [item_id for item_id in sorted(scores) if self._accepts_keys(self.get_split_keys(item_id))]
        return _create_result(item_ids, scores)

    def describe_items(self) -> dict[str, Any]:
        return {"item": self.items}

    def describe_policy(self, settings: BenchmarkSettings, has_subwords: bool) -> str:
        return f"scored by {settings.function}; items without a score skipped"

    def get_split_keys(self, item: str) -> Sequence[str]:
        return [create_split_key(self.name, item)]

    def select_items(self, accepts_keys: KeyFilter) -> Self:
        task = copy.copy(self)
        task.key_filters = (*self.key_filters, accepts_keys)
        return task

    def has_split_key(self, key: str) -> bool:
        """Return True for every id that the function may return and the filters accept."""
        return key.startswith(create_split_key(self.name, "")) and self._accepts_keys([key])

    def _accepts_keys(self, keys: Sequence[str]) -> bool:
        return all(accepts_keys(keys) for accepts_keys in self.key_filters)

    def align_results(self, results: Sequence[Result]) -> tuple[Self, list[Result]]:
        run_scores = [
            dict(
                zip(
                    result.item_ids or [],
                    np.where(result.status, result.values["score"], np.nan),
                    strict=True,
                )
            )
            for result in results
        ]
        item_ids = sorted(set().union(*run_scores))
        aligned = [_create_result(item_ids, scores) for scores in run_scores]
        task = copy.copy(self)
        Task.__init__(task, item_ids)
        covered_values = (result.values["score"][result.status > 0] for result in aligned)
        task.lowest_value = min((values.min() for values in covered_values if len(values)), default=math.nan)
        return task, aligned

    def compute_validation_score(self, values: NDArray[Any], is_covered: Mask) -> float:
        """The scale has no lower bound, so an uncovered item gets the lowest value in any aligned result."""
        return float(np.where(is_covered, values, self.lowest_value).mean()) if len(values) else math.nan


def _validate_scores(returned: Any, function: str) -> dict[str, float]:
    """Convert the function's return value. None and NaN mark an item as not covered."""
    if not hasattr(returned, "items"):
        raise InputError(f"{function} returned {returned!r:.60}; return a mapping from item id to score")
    scores: dict[str, float] = {}
    for key, score in returned.items():
        item_id = " ".join(map(str, key)) if isinstance(key, tuple) else str(key)
        if item_id in scores:
            raise InputError(f"{function} returned the item id {item_id!r:.60} twice; use distinct ids")
        if score is not None and (not isinstance(score, numbers.Real | np.bool_) or math.isinf(score)):
            raise InputError(
                f"{function} returned {score!r:.60} for item {item_id!r:.60}; return a finite number, or None"
            )
        scores[item_id] = math.nan if score is None else float(score)
    if not scores:
        raise InputError(f"{function} returned no items; return a score, or None, for each item id")
    return scores


def _create_result(item_ids: list[str], scores: dict[str, float]) -> Result:
    values = np.array([scores.get(item_id, math.nan) for item_id in item_ids], np.float64)
    status = np.where(np.isnan(values), Status.MISSING, Status.KNOWN).astype(np.uint8)
    return Result(status, {"score": np.nan_to_num(values)}, item_ids=item_ids)
