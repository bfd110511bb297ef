"""A benchmark that has been read, with the settings that it is scored under."""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gramsweep import __version__
from gramsweep.embeddings import Status
from gramsweep.evaluation.catalogue import CatalogueEntry
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.task import Indices, Mask, Task
from gramsweep.settings.benchmark import BenchmarkSettings


@dataclass(frozen=True)
class Dataset:
    """A benchmark that has been read, as `Benchmark.load` returns it.

    Attributes
    ----------
    name : str
    known : CatalogueEntry or None
        The title and credit of a known benchmark.
    settings : BenchmarkSettings
        The settings, with the defaults of the task filled in.
    task : Task
        The items, and the metrics that are computed on them.
    digest : str
        A digest of the contents of all input files.
    """

    name: str
    known: CatalogueEntry | None
    settings: BenchmarkSettings
    task: Task
    digest: str

    @property
    def filename(self) -> str:
        """The name of a result file. It depends on contents and settings, but not on paths or dates."""
        settings = self.settings.model_dump(exclude={"path", "function", "exclude_validation"})
        function_name = (self.settings.function or "").rpartition(":")[2]
        key = hashlib.sha256(json.dumps([self.digest, settings, function_name, __version__]).encode())
        return f"{re.sub(r'[^A-Za-z0-9_-]', '_', self.name)[:60]}-{key.hexdigest()[:12]}.npz"

    def get_scored_mask(self, result: Result, items: Indices | slice = np.s_[:]) -> Mask:
        """Return which of `items` count in the score: those covered, or all with `unknown: zero`."""
        return np.asarray((result.status[items] != Status.MISSING) | (self.settings.unknown == "zero"))

    def score(self, result: Result, metric: str | None = None, items: Indices | None = None) -> float:
        """Aggregate per-item results into a score.

        Parameters
        ----------
        result : Result
            What `evaluate` returned for this dataset.
        metric : str, optional
            A metric or control of the task. The default is its first metric.
        items : ndarray of int, optional
            The indices of the items to use. The default is all items.

        Returns
        -------
        float
            The score, or NaN if too few items are covered.

        Examples
        --------
        >>> dataset = Benchmark.of("google").load()  # doctest: +SKIP
        >>> dataset.score(evaluate(model, [dataset])[0], "3cosmul")  # doctest: +SKIP
        """
        selection = (
            self.get_scored_mask(result) if items is None else items[self.get_scored_mask(result, items)]
        )
        return self.task.compute_score(result.values[metric or self.task.metrics[0]], selection)

    def align_results(self, results: Sequence[Result]) -> tuple[Self, list[Result]]:
        """Return a dataset and `results` that all have the same items. Call it before comparing results."""
        task, aligned_results = self.task.align_results(results)
        return replace(self, task=task), aligned_results

    def compute_validation_scores(self, results: Sequence[Result]) -> list[float]:
        """Return a score for each of `results` in which uncovered items count against the model.

        Pass all results that will be compared: an item counts if it counts in the score of any of them.
        """
        task, aligned_results = self.task.align_results(results)
        items = np.any([self.get_scored_mask(result) for result in aligned_results], axis=0)
        if not any(result.status.any() for result in aligned_results):
            return [math.nan] * len(results)
        task, metric = task.restrict_to_mask(items), task.metrics[0]
        return [
            task.compute_validation_score(
                result.values[metric][items], result.status[items] != Status.MISSING
            )
            for result in aligned_results
        ]

    def get_policy(self) -> dict[str, str | int | None]:
        """Return the settings that scores depend on. Those that the task does not use are None."""
        return {name: getattr(self.settings, name) for name in ("case", "unknown", "candidates")} | {
            name: value for name in ("k", "ranking", "part") if (value := getattr(self.settings, name))
        }

    def describe_policy(self, has_subwords: bool = True) -> str:
        clauses = [self.task.describe_policy(self.settings, has_subwords)]
        if self.settings.part not in (None, "all"):
            clauses.append(f"{self.settings.part} items only")
        if self.settings.exclude_validation:
            clauses.append(f"without the validation items of {', '.join(self.settings.exclude_validation)}")
        return "; ".join(clauses)

    def describe_input(self) -> str:
        """Return the columns that were read and the first item, so that a user can verify the layout."""
        columns = ", ".join(f"{field} from {column}" for field, column in self.task.columns.items())
        first_item = f"first item: {self.task.describe_first_item()}" if len(self.task) else ""
        return "; ".join(filter(None, [columns, first_item]))
