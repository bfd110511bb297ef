"""Rungs: the points of training at which a trial is scored, and pruned if it is below a threshold."""

from collections.abc import Sequence
from statistics import median

from gramsweep.report.trials import Trial, find_winner_index

FINAL_RUNG = "final"
# Only the end of an epoch is the same at every thread count and speed.
_EPOCH_DIVISORS = {"quarter": 4, "half": 2}
_MIN_SCORE_COUNT = 3


def get_rung_epochs(epochs: int) -> dict[str, int]:
    """Return the epoch after which each rung before the final one is scored."""
    rungs = {epochs // divisor: rung for rung, divisor in _EPOCH_DIVISORS.items() if epochs >= divisor}
    return {rung: epoch for epoch, rung in rungs.items()}


def compute_thresholds(trials: Sequence[Trial]) -> dict[str, float]:
    """Return, by rung, the median score of `trials` there, or that of the best trial if it is lower."""
    thresholds: dict[str, float] = {}
    if not trials or (best := trials[find_winner_index(trials)]).final_score is None:
        return thresholds
    for rung in _EPOCH_DIVISORS:
        scores = [trial.rung_scores[rung] for trial in trials if rung in trial.rung_scores]
        if len(scores) >= _MIN_SCORE_COUNT:
            threshold = median(scores)
            thresholds[rung] = min(threshold, best.rung_scores.get(rung, threshold))
    return thresholds
