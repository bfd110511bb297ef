"""Product quantisation: each part of a row is stored as the index of the nearest of 256 centroids."""

import logging
import warnings

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from gramsweep.embeddings.model import Embeddings
from gramsweep.embeddings.rows import Floats, QuantisedRows, Rows, split_range, split_row_blocks
from gramsweep.errors import SettingsError
from gramsweep.kernels.rows import normalise_rows
from gramsweep.machine import resolve_thread_count
from gramsweep.parallel import map_in_order

CENTROID_COUNT = 256
_SAMPLE_SIZE = 64 * CENTROID_COUNT
_ITERATION_COUNT = 12
_ASSIGNMENT_BATCH_SIZE = 512  # The distances of this many rows to one part's centroids fit in the CPU cache.

log = logging.getLogger(__name__)


def quantise_model(model: Embeddings, parts: int | None = None, *, threads: int | None = None) -> Embeddings:
    """Store each row as `parts` bytes and a norm. By default a part has 3 dimensions, or else 4, 5, 2, 1."""
    dims, threads = model.dims, resolve_thread_count(threads)
    parts = parts or next(dims // width for width in (3, 4, 5, 2, 1) if not dims % width)
    if dims % parts:
        divisors = ", ".join(str(divisor) for divisor in range(1, dims + 1) if not dims % divisor)
        raise SettingsError(f"parts: {parts} does not divide {dims}; choose from {divisors}")
    if model.context is not None:
        log.warning("A quantised model stores no context vectors.")
    # Single-threaded BLAS makes the codes independent of `threads`.
    with threadpool_limits(1, "blas"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        sample = _sample_unit_rows(model).reshape(-1, parts, dims // parts)
        centroids = np.stack(list(map_in_order(_fit_centroids, sample.swapaxes(0, 1), threads)))
        word_rows = _encode_rows(model.word_rows, len(model), centroids, threads)
        ngram_rows = None
        if model.indexer and model.ngram_rows:
            ngram_rows = _encode_rows(model.ngram_rows, model.indexer.size, centroids, threads)
    return model.replace(word_rows=word_rows, ngram_rows=ngram_rows, context=None)


def _sample_unit_rows(model: Embeddings) -> Floats:
    """Return the shuffled, normalised rows of random words and of half as many of their n-grams."""
    rng, indexer = np.random.default_rng(0), model.indexer
    words = np.sort(rng.permutation(len(model))[:_SAMPLE_SIZE])
    sample = model.word_rows.take(words)
    if indexer and model.ngram_rows:
        used_rows = indexer.index(model.strings.take(words))[1] if len(model) else np.arange(indexer.size)
        ngrams = np.sort(rng.permutation(np.unique(used_rows))[: _SAMPLE_SIZE // 2])
        sample = np.concatenate([sample, model.ngram_rows.take(ngrams)])
    normalise_rows(sample, 1)
    return sample[rng.permutation(len(sample))]


def _fit_centroids(points: Floats) -> Floats:
    from sklearn.cluster import KMeans

    centroids = np.resize(points, (CENTROID_COUNT, points.shape[1]))
    if len(points) > CENTROID_COUNT:
        with threadpool_limits(1, "openmp"):  # The order of a parallel sum would vary between runs.
            kmeans = KMeans(CENTROID_COUNT, init=centroids, max_iter=_ITERATION_COUNT, tol=0)
            centroids = kmeans.fit(points).cluster_centers_
    return centroids


def _assign_codes(homogeneous_points: Floats, weights: Floats) -> NDArray[np.uint8]:
    codes = np.empty(len(homogeneous_points), np.uint8)
    for span in split_range(len(codes), _ASSIGNMENT_BATCH_SIZE):
        codes[span] = (homogeneous_points[span] @ weights).argmax(axis=1)
    return codes


def _encode_rows(rows: Rows, row_count: int, centroids: Floats, threads: int) -> QuantisedRows:
    part_count, _, width = centroids.shape
    codes, norms = np.zeros((row_count, part_count), np.uint8), np.zeros(row_count, np.float32)
    squared_norms = np.square(centroids).sum(axis=2)
    # The centroid c nearest to x maximises x.c - c.c / 2, which is the dot product of (x, 1) and these.
    weights = np.dstack([centroids, squared_norms / -2]).swapaxes(1, 2).copy()

    def encode_block(span: slice) -> None:
        block = rows.take(span)
        row_norms = normalise_rows(block, 1)
        nonzero = np.flatnonzero(row_norms)
        points = np.ones((part_count, len(nonzero), width + 1), np.float32)
        points[..., :width] = block[nonzero].reshape(-1, part_count, width).swapaxes(0, 1)
        block_codes = np.stack(list(map(_assign_codes, points, weights, strict=True)), axis=1)
        codes[span][nonzero] = block_codes
        # Dividing by the norm of the concatenated centroids gives a decoded row its original norm.
        decoded_norms = np.sqrt(squared_norms[np.arange(part_count), block_codes].sum(axis=1))
        norms[span][nonzero] = row_norms[nonzero] / np.where(decoded_norms > 0, decoded_norms, 1)

    list(map_in_order(encode_block, split_row_blocks(row_count, rows.dims, 1 << 23), threads))
    return QuantisedRows(centroids, codes, norms)
