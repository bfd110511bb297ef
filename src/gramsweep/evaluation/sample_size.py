"""How many seeds or test items an undecided comparison needs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gramsweep.evaluation.stepdown import Differences

SEED_COUNTS = (3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50)
ITEM_FACTORS = (1.25, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100)
_POWER_QUANTILE = 0.8416  # of the normal distribution, for a power of 80%


@dataclass(frozen=True)
class SampleSize:
    """The seeds per setting and the shared items that give a verdict with a probability of 80%.

    It assumes that the observed difference is the true one. `remedy` says whether `seeds` alone suffices,
    `items` alone, `either` alone, only `both` together, or `none` within `SEED_COUNTS` and `ITEM_FACTORS`.
    """

    remedy: Literal["seeds", "items", "either", "both", "none"]
    seeds: int | None = None
    items: int | None = None


def estimate_sample_sizes(differences: Differences, level: float) -> list[SampleSize]:
    """Return the sample size that each difference needs at the per-comparison `level`."""
    current_seeds = differences.variances.seed_counts.min(axis=0)
    seeds, factors, joint_seeds, joint_factors = np.zeros((4, len(current_seeds)))
    # In descending order, so that the smallest sufficient size is assigned last.
    for item_factor in reversed(ITEM_FACTORS):
        factors[_is_decidable(differences, level, 0, item_factor)] = item_factor
    for seed_count in reversed(SEED_COUNTS):
        # One seed of each setting gives no variance to extrapolate.
        is_more = (seed_count > current_seeds) & differences.variances.seed.any(axis=0)
        seeds[is_more & _is_decidable(differences, level, seed_count, 1)] = seed_count
        is_sufficient = is_more & _is_decidable(differences, level, seed_count, seed_count / 2)
        joint_seeds[is_sufficient], joint_factors[is_sufficient] = seed_count, seed_count / 2

    def count_items(factor: float) -> int:
        item_count = factor * differences.estimates.item_count
        return int(float(f"{item_count:.2g}"))

    sizes = []
    for count, factor, joint_count, joint_factor in np.c_[
        seeds, factors, joint_seeds, joint_factors
    ].tolist():
        if count and factor:
            sizes.append(SampleSize("either", int(count), count_items(factor)))
        elif count:
            sizes.append(SampleSize("seeds", seeds=int(count)))
        elif factor:
            sizes.append(SampleSize("items", items=count_items(factor)))
        elif joint_count:
            sizes.append(SampleSize("both", int(joint_count), count_items(joint_factor)))
        else:
            sizes.append(SampleSize("none"))
    return sizes


def _is_decidable(
    differences: Differences, level: float, seed_count: int, item_factor: float
) -> NDArray[np.bool_]:
    variances = differences.variances.extrapolate(seed_count, item_factor)
    excess_seed_variance = np.maximum(variances.seed - variances.interaction, 0).sum(axis=0)
    margin = _POWER_QUANTILE * np.sqrt(variances.item + excess_seed_variance)
    return np.asarray(np.abs(differences.values) > variances.compute_half_width(level) + margin)
