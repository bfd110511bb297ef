"""Estimates of a run's memory, disk space and time, made before it starts."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gramsweep.kernels.planner import TILE_LANES
from gramsweep.kernels.sparse_file import MIN_HOLE_PAGES, PAGE
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends.cython.simd import get_instruction_set
from gramsweep.training.batch_size import choose_tile_count
from gramsweep.training.examples import MAX_NEGATIVES, MIN_NEGATIVES
from gramsweep.training.pairing import Pairing
from gramsweep.training.sampling import compute_keep_probabilities, compute_negatives_per_pair

# Measured on English and German Wikipedia and novels, at the default n-gram lengths.
NGRAMS_PER_WORD, INPUT_ROWS_PER_WORD = 6.5, 2.6
BYTES_PER_WORD, BYTES_PER_WORD_WITH_NGRAMS = 300, 2000  # Strings and tables.
BYTES_PER_SLOT = 80  # The plans and use lists of a batch.
ASSUMED_THREADS = 16  # Each thread has its own accumulators.
# For 32 columns of one row on one AVX-512 core. A row has a fixed overhead of about 96 columns.
SECONDS_PER_SCORE, SECONDS_PER_FETCH, SECONDS_PER_ADAM_STEP = 0.22e-9, 6e-9, 12e-9
# That of AVX2 is of a core without AVX-512. That of NEON is assumed from its vector width.
SLOWDOWNS = {"avx2": 2, "neon": 3, "portable": 8}
FETCHES_PER_BAG = 8  # A word has about 18 n-gram rows, but most are in the cache.
# The busiest thread works this much longer than the mean, over the square root of its tile count.
IMBALANCE_AT_ONE_TILE = 0.3
SHARED_CACHE_EFFICIENCY = 0.9  # Of two threads, as measured; each further doubling is assumed to cost half.


@dataclass(frozen=True)
class Cost:
    memory_bytes: int
    disk_bytes: int
    core_seconds: float
    tiles_per_batch: int


def estimate_speedup(tiles_per_batch: int, threads: int) -> float:
    """Return the speed of `threads` relative to one. `benchmarks/run scaling` measures its terms."""
    if (threads := min(threads, tiles_per_batch)) == 1:
        return 1
    tiles_per_thread = math.ceil(tiles_per_batch / threads)
    efficiency = math.pow(SHARED_CACHE_EFFICIENCY, (1 + math.log2(threads)) / 2)
    return (
        efficiency
        * tiles_per_batch
        / (tiles_per_thread + IMBALANCE_AT_ONE_TILE * math.sqrt(tiles_per_thread))
    )


def estimate_memory(settings: TrainSettings, word_count: int, input_rows: int, output_rows: int) -> int:
    """Return the bytes of the weights and of the float32 result."""
    weight_rows = (input_rows + output_rows) * (5 if settings.optimizer == "adam" else 1)
    result_rows = word_count + (input_rows if input_rows > word_count else 0)
    result_rows += output_rows if settings.keep_context or settings.add_context else 0
    return weight_rows * _get_row_bytes(settings) + result_rows * settings.dims * 4


def estimate_batch_memory(
    settings: TrainSettings, tile_count: int, slots_per_tile: int, output_rows: int
) -> int:
    """Return the bytes of a batch's plans, bag means and updates, accumulators, and scores."""
    slot_count = tile_count * slots_per_tile
    row_count = 3 * TILE_LANES * tile_count + min(slot_count // 2, ASSUMED_THREADS * output_rows)
    # For each slot of its current tile, a thread has two numbers per lane and an 8-bit copy of the row.
    thread_bytes = slots_per_tile * (8 * TILE_LANES + _get_row_bytes(settings) // 2)
    shared_bytes = slot_count * BYTES_PER_SLOT + row_count * _get_row_bytes(settings)
    return shared_bytes + min(tile_count, ASSUMED_THREADS) * thread_bytes


def _get_row_bytes(settings: TrainSettings) -> int:
    return 2 * math.ceil(settings.dims / 32) * 32


def estimate_file_size(dims: int, word_count: int, ngram_count: int, table_rows: int) -> int:
    """Return a model's disk usage. In a sparse table of buckets, each used row allocates whole pages."""
    row_bytes = 4 * dims

    def compute_hole_probability(page_count: int) -> float:
        return math.exp(-ngram_count * (row_bytes + page_count * PAGE) / max(table_rows * row_bytes, 1))

    hole_fraction = MIN_HOLE_PAGES * compute_hole_probability(MIN_HOLE_PAGES)
    hole_fraction -= (MIN_HOLE_PAGES - 1) * compute_hole_probability(MIN_HOLE_PAGES + 1)
    return row_bytes * (word_count + max(ngram_count, int((1 - hole_fraction) * table_rows)))


@lru_cache(maxsize=1024)
def estimate_kept_fraction(word_count: int, discard: float) -> float:
    """Return the fraction of tokens that subsampling keeps, if word frequencies follow Zipf's law."""
    # Under that law, equal intervals of the logarithm of the rank hold equal numbers of tokens.
    ranks, total = np.geomspace(0.5, word_count + 0.5, 256), 10**15
    counts = total / math.log(2 * word_count + 1) / ranks
    return float(compute_keep_probabilities(counts.astype(np.int64), total, discard).mean())


def estimate_cost(settings: TrainSettings, word_count: int, token_count: int) -> Cost:
    pairing, has_subwords = Pairing.from_settings(settings), settings.subwords != "none"
    ngram_count = int(NGRAMS_PER_WORD * word_count * (settings.maxn - settings.minn + 1) / 4) * has_subwords
    table_rows = 2**settings.buckets if settings.subwords == "buckets" else ngram_count
    ngram_count = min(ngram_count, table_rows)
    input_rows = min(int(INPUT_ROWS_PER_WORD * word_count), word_count + ngram_count)
    output_rows = word_count * pairing.output_rows_per_word
    saved_rows = word_count + (output_rows if settings.keep_context or settings.add_context else 0)
    uses_adam = settings.optimizer == "adam"
    checkpoint_bytes = (input_rows + output_rows) * settings.dims * (10 if uses_adam else 2)

    # Pairs and targets per token, negative samples per tile.
    pairs = 1 if pairing.is_pooled else 2 if settings.model == "deps" else settings.context + 1
    targets = min(2 * pairing.output_rows_per_word, pairs)
    negatives = TILE_LANES * pairs * compute_negatives_per_pair(settings)
    negatives = min(max(negatives, MIN_NEGATIVES * (1 + pairing.is_pooled)), MAX_NEGATIVES)
    negatives = output_rows if settings.loss == "softmax" else negatives
    # Pooling loads the inputs of a tile's neighbours too.
    input_bags = 1 + pairing.is_pooled * 2 * settings.context / TILE_LANES
    fetches = input_bags * (FETCHES_PER_BAG if has_subwords else 1) + targets + negatives / TILE_LANES
    seconds = (pairs + negatives + pairing.is_pooled * 3 * settings.context) * SECONDS_PER_SCORE
    seconds += fetches * (SECONDS_PER_FETCH + SECONDS_PER_ADAM_STEP * uses_adam)
    seconds *= (3 + math.ceil(settings.dims / 32)) * SLOWDOWNS.get(get_instruction_set(), 1)
    is_dense = settings.loss == "softmax" and settings.backend == "torch"
    slots_per_tile = int(TILE_LANES * targets + (0 if is_dense else negatives))
    kept_tokens = token_count * estimate_kept_fraction(word_count, settings.discard)
    tile_count = choose_tile_count(settings, kept_tokens, slots_per_tile)
    return Cost(
        memory_bytes=estimate_memory(settings, word_count, input_rows, output_rows)
        + estimate_batch_memory(settings, tile_count, slots_per_tile, output_rows)
        + word_count * (BYTES_PER_WORD_WITH_NGRAMS if has_subwords else BYTES_PER_WORD),
        disk_bytes=estimate_file_size(settings.dims, saved_rows, ngram_count, table_rows) + checkpoint_bytes,
        core_seconds=kept_tokens * settings.epochs * seconds,
        tiles_per_batch=tile_count,
    )
