"""Scores of several settings on one set of items, and the variance components of their differences.

A score varies with the test items and with the training seed. Both variances are estimated by the
jackknife. A bootstrap would underestimate the variance of three seeds, and would not reach the tail
probabilities that many comparisons need.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, stdtrit

from gramsweep.evaluation.task import Task

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# With fewer resampling units, a variance estimate is unreliable and no verdict is given.
MIN_UNITS = 10
# Identical models have zero variance, and their means may still differ in the last bit.
_ROUNDING_ERROR = 1e-12
# Level of the F-test that removes an unstable setting from the pooled seed variance.
_OUTLIER_LEVEL = 0.001


@dataclass(frozen=True)
class Variances:
    """Variance components of P estimates, each of which is a score or a difference of two scores."""

    unit_count: int
    item: Floats  # (P,) jackknife variance over the units
    # (P,) the per-item seed noise that is really in `item`. Runs of two settings with one seed start from
    # the same weights, so their noise is correlated and this can be less than the sum of `interaction`.
    paired_interaction: Floats
    # The rest have shape (1, P) for scores and (2, P) for differences: one row per setting.
    interaction: Floats  # per-item seed noise, which is part of both `item` and `seed`
    seed: Floats  # variance of the mean over seeds
    seed_degrees: Floats  # degrees of freedom of `seed`
    seed_counts: Floats

    def compute_half_width(self, alpha: float) -> Floats:
        """Return the half-width of each two-sided interval at level `alpha`."""
        # Each component has its own t quantile. One quantile for the sum (Satterthwaite) gives several
        # times the nominal error rate when a few seeds agree by chance.
        item_quantile = compute_squared_quantile(self.unit_count - 1, alpha)
        seed_term = (compute_squared_quantile(self.seed_degrees, alpha) * self.seed).sum(axis=0)
        # `seed` treats the runs as independent, so the unpaired interaction is what it would count twice.
        item_only = np.maximum(self.item - self.interaction.sum(axis=0), 0)
        squared = np.maximum(item_quantile * self.item, item_quantile * item_only + seed_term)
        return np.asarray(np.sqrt(squared) + _ROUNDING_ERROR)

    def extrapolate(self, seed_count: int, item_factor: float) -> Variances:
        """Return the variances with at least `seed_count` seeds and `item_factor` times as many items."""
        seed_counts = np.maximum(self.seed_counts, seed_count)
        seed_ratios = self.seed_counts / seed_counts
        noise = np.minimum(self.paired_interaction, self.item)
        # Of the seed variance, only the interaction decreases with the item count.
        seed = self.seed - np.minimum(self.interaction, self.seed) * (1 - 1 / item_factor)
        return Variances(
            int(self.unit_count * item_factor),
            (self.item - noise * (1 - seed_ratios.mean(axis=0))) / item_factor,
            noise * seed_ratios.mean(axis=0) / item_factor,
            self.interaction * seed_ratios / item_factor,
            seed * seed_ratios,
            np.maximum(self.seed_degrees * (seed_counts - 1) / np.maximum(self.seed_counts - 1, 1), 1),
            seed_counts,
        )


def compute_squared_quantile(degrees: Floats | int, alpha: float) -> Floats:
    """Return the squared two-sided quantile of Student's t for each of `degrees`."""
    distinct, inverse = np.unique(degrees, return_inverse=True)
    return np.asarray(np.square(stdtrit(distinct, alpha / 2))[inverse])


class Estimates:
    """The mean scores of K settings on the items selected by `mask`, with their variances.

    `values` maps each setting to the per-item values of its runs. A score that is undefined is NaN.
    """

    def __init__(
        self, task: Task, values: Mapping[str, Sequence[NDArray[Any]]], mask: NDArray[np.bool_]
    ) -> None:
        self.indices = {name: index for index, name in enumerate(values)}
        self.item_count = int(mask.sum())
        self.unit_count = int(np.count_nonzero(np.bincount(task.units[mask].ravel())))
        run_scores = [np.array([task.compute_score(run, mask) for run in runs]) for runs in values.values()]
        self.scores = np.array([scores.mean() for scores in run_scores])
        self._seed_counts = np.array([len(scores) for scores in run_scores], float)
        effects = np.zeros((len(values), self.unit_count))
        residuals = np.zeros((len(values), int(self._seed_counts.max()), self.unit_count), np.float32)
        sample_variances = np.zeros(len(values))
        for index, runs in enumerate(values.values()):
            if self.unit_count >= MIN_UNITS and not np.isnan(self.scores[index]):
                run_effects = np.array([task.compute_jackknife_effects(run, mask) for run in runs])
                effects[index] = run_effects.mean(axis=0)
                if len(runs) > 1:
                    scale = math.sqrt(len(runs) * (len(runs) - 1))
                    residuals[index, : len(runs)] = (run_effects - effects[index]) / scale
                    sample_variances[index] = run_scores[index].var(ddof=1)
        self._item_covariance = effects @ effects.T
        flat_residuals = residuals.reshape(len(values), -1)
        self._interaction_covariance = (flat_residuals @ flat_residuals.T).astype(np.float64)
        self._interaction = self._interaction_covariance.diagonal()
        degrees = np.where(np.isnan(self.scores), 0, self._seed_counts - 1)
        variances, self._seed_degrees = pool_variances(sample_variances, degrees)
        self._seed = variances / self._seed_counts

    def get_variances(self, first: Indices, second: Indices | None = None) -> Variances:
        """Return the variances of `scores[first]`, or of `scores[first] - scores[second]`."""
        covariances = self._item_covariance, self._interaction_covariance
        if second is None:
            item, paired = (covariance[first, first] for covariance in covariances)
            rows = first[None]
        else:
            item, paired = (compute_difference_variance(matrix, first, second) for matrix in covariances)
            rows = np.stack([first, second])
        seed_parts = self._interaction, self._seed, self._seed_degrees, self._seed_counts
        return Variances(self.unit_count, item, paired, *(part[rows] for part in seed_parts))

    def compute_covariance(self) -> Floats:
        """Return the (K, K) covariance of `scores`: the settings share their items, but not their runs."""
        return np.asarray(self._item_covariance + np.diag(np.maximum(self._seed - self._interaction, 0)))


def compute_difference_variance(covariance: Floats, first: Indices, second: Indices) -> Floats:
    variance = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
    return np.asarray(np.maximum(variance, 0))


def pool_variances(variances: Floats, degrees: Floats) -> tuple[Floats, Floats]:
    """Return each setting's seed variance and its degrees of freedom.

    A few seeds estimate a variance poorly, so a setting gets the larger of its own and the pooled variance.
    A setting whose variance is an outlier stays out of the pool, so that it does not widen the intervals of
    the others.
    """
    is_pooled = degrees > 0
    sums = variances * degrees
    for index in np.argsort(-variances, kind="stable")[: max(is_pooled.sum() - 1, 0)]:
        is_other = is_pooled & (np.arange(len(variances)) != index)
        other_sum, other_degrees = sums[is_other].sum(), degrees[is_other].sum()
        if not other_sum:
            break
        p_value = fdtrc(degrees[index], other_degrees, variances[index] * other_degrees / other_sum)
        if not p_value * is_pooled.sum() < _OUTLIER_LEVEL:
            break
        is_pooled = is_other
    pooled_degrees = max(degrees[is_pooled].sum(), 1)
    return (
        np.where(is_pooled, np.maximum(variances, sums[is_pooled].sum() / pooled_degrees), variances),
        np.where(is_pooled, pooled_degrees, np.maximum(degrees, 1)),
    )
