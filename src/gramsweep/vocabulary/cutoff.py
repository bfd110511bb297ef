"""The frequency cutoff and the order of a vocabulary."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray


def get_min_count(counts: Iterable[NDArray[np.int64]], mincount: int, target_size: int | None) -> int:
    """Returns the minimum count to keep. Items tied across the `target_size` boundary are all dropped."""
    if target_size is None:
        return mincount
    top_counts = np.empty(0, np.int64)
    for shard_counts in counts:
        top_counts = np.sort(np.concatenate([top_counts, shard_counts]))[-target_size - 1 :]
    return int(top_counts[0]) + 1 if len(top_counts) > target_size else 0


def rank_by_count(items: Sequence[str], counts: NDArray[np.int64]) -> NDArray[np.intp]:
    """Returns the indices that sort by count and then by code points, both descending."""
    by_text = np.array(sorted(range(len(items)), key=items.__getitem__), np.intp)
    return by_text[np.argsort(counts[by_text], kind="stable")][::-1]
