"""What a trial leaves in its directory, and the scores that are computed from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from gramsweep.evaluation import Dataset, Result
from gramsweep.report.trials import Trial
from gramsweep.tuning.objective import compute_scores, count_covered_items, get_lowest_score


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "pruned", "diverged"]
    rungs: Sequence[str]  # Those with results, in order.
    epochs: int
    corpus_tokens: int
    seconds: float


def get_result_paths(directory: Path, rung: str, datasets: Sequence[Dataset]) -> list[Path]:
    return [directory / f"{rung}-{dataset.filename}" for dataset in datasets]


class FinishedTrials:
    """The trials of one setting that have run, with their per-item results."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._datasets = datasets
        self._trials: list[Trial] = []
        self._results: list[dict[str, list[Result]]] = []

    def __len__(self) -> int:
        return len(self._trials)

    def add_trial(self, trial: Trial, outcome: Outcome, directory: Path) -> None:
        costs = {name: getattr(outcome, name) for name in ("epochs", "corpus_tokens", "seconds")}
        results = {
            rung: list(map(Result.load, get_result_paths(directory, rung, self._datasets)))
            for rung in outcome.rungs
        }
        covered_count = max(map(count_covered_items, results.values()), default=0)
        self._trials.append(replace(trial, status=outcome.status, covered_count=covered_count, **costs))
        self._results.append(results)

    def score_trials(self, count: int | None = None) -> list[Trial]:
        """Return the first `count` trials, or all, with scores that do not depend on any later trial."""
        results = {
            (index, rung): rung_results
            for index, trial_results in enumerate(self._results[:count])
            for rung, rung_results in trial_results.items()
        }
        all_scores = compute_scores(self._datasets, results)
        scores = {key: score for key, score in all_scores.items() if not math.isnan(score)}
        lowest_score = get_lowest_score(self._datasets)
        diverged_score = min(scores.values(), default=None) if lowest_score is None else lowest_score
        trials = []
        for index, trial in enumerate(self._trials[:count]):
            rungs = list(self._results[index])
            rung_scores = {rung: scores[index, rung] for rung in rungs if (index, rung) in scores}
            score = rung_scores.get(rungs[-1]) if rungs else diverged_score
            trials.append(replace(trial, score=score, rung_scores=rung_scores))
        return trials
