"""Exact nearest neighbours, as matrix products over blocks that fit in the CPU cache."""

import numpy as np
from numpy.typing import NDArray

from gramsweep.embeddings.rows import Floats, split_range
from gramsweep.kernels.nearest import update_top_k

_QUERY_BATCH_SIZE = 1024
_SCORE_BLOCK_SIZE = 1 << 19


def find_nearest_rows(queries: Floats, candidates: Floats, k: int) -> tuple[NDArray[np.int64], Floats]:
    """Return each query's k highest dot products with `candidates` as (row indices, products), best first.

    Ties keep the lower row index. The index is -1 where fewer than k products are finite.
    """
    k = min(k, len(candidates))
    scores = np.full((len(queries), k), -np.inf, np.float32)
    rows = np.full((len(queries), k), -1, np.int64)
    buffer = np.empty(min(_SCORE_BLOCK_SIZE, len(queries) * len(candidates)), np.float32)
    for batch in split_range(len(queries), _QUERY_BATCH_SIZE):
        query_batch = queries[batch]
        for span in split_range(len(candidates), _SCORE_BLOCK_SIZE // len(query_batch)):
            products = buffer[: len(query_batch) * (span.stop - span.start)].reshape(len(query_batch), -1)
            np.matmul(query_batch, candidates[span].T, out=products)
            update_top_k(products, span.start, scores[batch], rows[batch])
    order = np.lexsort((rows, -scores))
    return np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)
