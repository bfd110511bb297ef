"""The distributions for subsampling tokens and for drawing negative samples."""

import numpy as np
from numpy.typing import NDArray

from gramsweep.settings.train import TrainSettings

NOISE_BIN = np.dtype([("first_word", "u4"), ("word_count", "u4"), ("inverse_probability", "f4")])
NOISE_BIN_COUNT = 4096
# A tile draws `ns * pair_count / 46` shared negative samples. With fewer, the vectors get measurably worse.
MIN_DRAWS_PER_NEGATIVE, MAX_DRAWS_PER_NEGATIVE = 8, 46
REFERENCE_LR = 0.05


def compute_keep_probabilities(counts: NDArray[np.int64], total: int, discard: float) -> NDArray[np.float64]:
    ratios = discard * total / counts
    probabilities: NDArray[np.float64] = np.minimum(1, ratios + np.sqrt(ratios))
    return probabilities


def compute_keep_thresholds(probabilities: NDArray[np.float64]) -> NDArray[np.uint32]:
    return (probabilities * np.iinfo(np.uint32).max).astype(np.uint32)


def compute_negatives_per_pair(settings: TrainSettings) -> float:
    """Return the distinct samples per pair. The variance from sharing them grows with the square of `lr`."""
    ratio = min(1.0, REFERENCE_LR / settings.lr)
    return settings.ns / max(MIN_DRAWS_PER_NEGATIVE, MAX_DRAWS_PER_NEGATIVE * ratio * ratio)


def build_noise_tables(
    counts: NDArray[np.int64],
    target_probabilities: NDArray[np.float64],
    settings: TrainSettings,
    rows_per_word: int,
) -> tuple[NDArray[np.float64], NDArray[np.void]]:
    """Return, by word, the noise probability of one of its output rows; and the proposal's bins."""
    if settings.loss == "softmax":
        return np.zeros(len(counts)), np.empty(0, NOISE_BIN)
    if settings.noise == "zipf":
        noise = _normalise_powers(np.arange(1, len(counts) + 1), -settings.zipf)
    else:
        noise = _normalise_powers(counts, settings.noise_power)
    if settings.loss == "sampled-softmax":
        bins = _build_bins(noise, rows_per_word)
        distinct = bins[np.unique(bins["first_word"], return_index=True)[1]]
        return np.repeat(1.0 / distinct["inverse_probability"], distinct["word_count"]), bins
    # Frequent words score high, so their gradients are large. Proposing them more often, with a lower
    # importance weight, keeps the expected gradient and lowers its variance.
    return noise / rows_per_word, _build_bins((noise + target_probabilities) / 2, rows_per_word)


def _normalise_powers(bases: NDArray[np.int64], exponent: float) -> NDArray[np.float64]:
    # Rounded to float32, because the last bits of a power differ between CPUs.
    weights = ((bases / bases[0]) ** exponent).astype(np.float32).astype(np.float64)
    probabilities: NDArray[np.float64] = weights / weights.sum()
    return probabilities


def _build_bins(proposal: NDArray[np.float64], rows_per_word: int) -> NDArray[np.void]:
    """Return equiprobable bins that approximate `proposal`, fit in the cache, and cover every word."""
    quantiles = np.arange(NOISE_BIN_COUNT) / NOISE_BIN_COUNT
    first_words = np.searchsorted(np.cumsum(proposal), quantiles, side="right")
    starts, repeats = np.unique(first_words, return_counts=True)
    word_counts = np.diff(starts, append=len(proposal))
    bins = np.empty(NOISE_BIN_COUNT, NOISE_BIN)
    bins["first_word"], bins["word_count"] = first_words, np.repeat(word_counts, repeats)
    bins["inverse_probability"] = np.repeat(NOISE_BIN_COUNT * rows_per_word * word_counts / repeats, repeats)
    return bins
