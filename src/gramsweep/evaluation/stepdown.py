"""The step-down max-statistic procedure (Romano and Wolf 2005) for correlated comparisons."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from gramsweep.evaluation.variance import MIN_UNITS, Estimates, Floats, Indices, compute_difference_variance

_MIN_DRAWS, _MAX_DRAWS = 2_000, 20_000
# Between those bounds, the draw count keeps one step at about this many simulated statistics.
_STATISTICS_PER_STEP = 20_000_000
_STATISTICS_PER_CHUNK = 250_000


class Differences:
    """`scores[first] - scores[second]` for pairs of settings that share the items of `estimates`."""

    def __init__(self, estimates: Estimates, first: Indices, second: Indices) -> None:
        self.estimates, self.first, self.second = estimates, first, second
        self.values: Floats = estimates.scores[first] - estimates.scores[second]
        self.variances = estimates.get_variances(first, second)
        self.is_testable = ~np.isnan(self.values) & (estimates.unit_count >= MIN_UNITS)


class _NullDistribution:
    """Gaussian draws of the standardised `differences` when all true differences are zero."""

    def __init__(self, differences: Differences, draw_count: int, rng: np.random.Generator) -> None:
        covariance = differences.estimates.compute_covariance()
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        # Unlike the eigenvectors, the symmetric square root is unique, so the draws are reproducible.
        root = (eigenvectors * np.sqrt(eigenvalues.clip(0))) @ eigenvectors.T
        self._draws = root.astype(np.float32) @ rng.standard_normal((len(root), draw_count), np.float32)
        self._first, self._second = differences.first, differences.second
        deviations = np.sqrt(compute_difference_variance(covariance, self._first, self._second))
        self._scales = (1 / np.where(deviations > 1e-12, deviations, np.inf)).astype(np.float32)

    def update_maxima(self, maxima: NDArray[np.float32], pairs: Indices) -> None:
        """Raise `maxima` (one value per draw) to the largest absolute statistic among `pairs`."""
        chunk_size = _STATISTICS_PER_CHUNK // len(maxima)
        for start in range(0, len(pairs), chunk_size):
            chunk = pairs[start : start + chunk_size]
            statistics = self._draws[self._first[chunk]]
            statistics -= self._draws[self._second[chunk]]
            statistics *= self._scales[chunk, None]
            np.maximum(maxima, np.abs(statistics, out=statistics).max(axis=0), out=maxima)


def find_comparison_level(groups: Sequence[Differences], alpha: float, omitted_count: int = 0) -> float:
    """Return the per-comparison level at which the family-wise error rate is at most `alpha`.

    Each step takes the `1 - alpha` quantile of the largest absolute statistic among the undecided
    comparisons, and removes those that it decides. Groups are simulated as independent, which is
    conservative. `omitted_count` comparisons belong to the family but are not in `groups`; their
    correlation is unknown, so any omission selects Holm's procedure.
    """
    groups = [group for group in groups if group.is_testable.any()]
    undecided = [group.is_testable for group in groups]
    count = sum(int(mask.sum()) for mask in undecided)
    draw_count = min(max(_STATISTICS_PER_STEP // max(count, 1), _MIN_DRAWS), _MAX_DRAWS)
    quantile_rank = math.ceil((1 - alpha) * (draw_count + 1))
    is_simulated = count > 1 and not omitted_count and quantile_rank <= draw_count
    rng = np.random.default_rng(0)
    distributions = [_NullDistribution(group, draw_count, rng) for group in groups if is_simulated]
    level = alpha / max(count + omitted_count, 1)
    while count:
        # Holm's level is always valid, and is also the result for a single comparison.
        level = max(level, alpha / (count + omitted_count))
        if is_simulated:
            maxima = np.zeros(draw_count, np.float32)
            for distribution, mask in zip(distributions, undecided, strict=True):
                distribution.update_maxima(maxima, np.flatnonzero(mask))
            critical_value = float(np.sort(maxima)[quantile_rank - 1])
            level = max(level, min(2 * float(ndtr(-round(critical_value, 4))), alpha))
        undecided = [
            group.is_testable & (np.abs(group.values) <= group.variances.compute_half_width(level))
            for group in groups
        ]
        previous_count, count = count, sum(int(mask.sum()) for mask in undecided)
        if count == previous_count:
            break
    return level
