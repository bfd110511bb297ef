"""The tables from which every back end's training examples are planned."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.errors import InputError
from gramsweep.kernels.planner import TILE_LANES
from gramsweep.kernels.workspace import COEFFICIENT_ONE
from gramsweep.settings.train import MAX_CONTEXT, TrainSettings
from gramsweep.training import sampling
from gramsweep.training.batch_size import choose_tile_count
from gramsweep.training.dependencies import DependencyData
from gramsweep.training.input_rows import InputRows
from gramsweep.training.pairing import Pairing
from gramsweep.vocabulary import LINE_START, TrainingData

WORD = np.dtype(
    [
        ("keep_threshold", "u4"),
        ("noise_probability", "f4"),
        ("first_source_pair", "u4"),
        ("source_pair_count", "u4"),
    ]
)
SOURCE_PAIR = np.dtype([("rows", "u4", 2), ("weights", "i2", 2), ("is_trainable", "u2", 2)])
MIN_NEGATIVES, MAX_NEGATIVES = 8, 4096  # Of a tile.
MIN_DIVERSE_WORDS = 500  # The inverse of the probability that two kept tokens are the same word.
MAX_SHORT_RUN_TOKENS = 12e6  # Kept tokens, over all epochs. Such a run ends far from convergence.
MAX_DAMPED_LR = 0.25  # Damping does not compensate for a higher rate, so a far higher one diverges visibly.
ADAM_GRADIENT_SCALE = 0.25  # Adam's gradients are summed as 16-bit rows. This leaves room for large ones.


@dataclass(frozen=True, eq=False)
class Examples:
    """The kernels read these attributes by name. kernels/training/examples.pxd describes the tables."""

    tokens: NDArray[np.uint32]
    words: NDArray[np.void]
    source_pairs: NDArray[np.void]
    has_subwords: bool  # If false, the bag of word i is input row i.
    first_target_word: int
    first_offset_word: int
    pairing: str
    context: int
    samples_radius: bool
    output_rows_per_word: int
    output_row_count: int
    loss: str
    untrained_loss: float  # Per pair.
    baseline_loss: float  # Per pair, of a model that ignores the words; at most.
    negative_count: int  # The setting `ns`.
    noise_bins: NDArray[np.void]
    negatives_per_pair: float
    min_negatives: int
    max_negatives: int
    slot_capacity: int  # Of a tile, not counting the full softmax's candidates.
    max_scored_slots: int  # Of a tile, counting them if they are slots.
    bag_capacity: int
    stream_count: int  # A batch has one tile from each stream.
    initial_output_bound: float  # Output weights start uniform between this and its negative.
    # The limits that keep simultaneous updates from overshooting; docs/models.md gives the formulas.
    load_per_pair: float  # From the initial rate, so that the steps of damped rows decay with the others.
    max_input_load: float
    max_output_load: float = 1.0
    max_lane_descent: float = 0.6
    adam_gradient_scale: float = ADAM_GRADIENT_SCALE

    @property
    def high_loss(self) -> float:
        """The loss per pair above which a tile's learning rate is reduced."""
        return 1.25 * self.untrained_loss

    @classmethod
    def from_data(cls, data: TrainingData, inputs: InputRows, settings: TrainSettings) -> Self:
        """`inputs` may have more words than `data`: those of a warm start that this corpus lacks."""
        vocabulary, pairing = data.vocabulary, Pairing.from_settings(settings)
        rows_per_word = pairing.output_rows_per_word
        keep = target_keep = sampling.compute_keep_probabilities(
            vocabulary.counts, vocabulary.total_tokens, settings.discard
        )
        target_counts, first_target_word, context = vocabulary.counts, 0, settings.context
        if isinstance(data, DependencyData):
            target_counts, first_target_word = data.context_counts, len(vocabulary)
            target_keep = sampling.compute_keep_probabilities(
                target_counts, data.total_contexts, settings.context_discard
            )
        output_row_count = len(target_counts) * rows_per_word
        if output_row_count < 2:
            raise InputError("only one word or context passes the cutoff; lower it, or use more text")
        kept_counts, kept_targets = keep * vocabulary.counts, target_keep * target_counts
        noise, noise_bins = sampling.build_noise_tables(
            target_counts, kept_targets / kept_targets.sum(), settings, rows_per_word
        )

        source_pairs, pair_offsets = _build_source_pairs(inputs, len(vocabulary), pairing.offset_row_count)
        words = np.zeros(first_target_word + len(target_counts) + pairing.offset_row_count, WORD)
        bags, targets = words[: len(pair_offsets) - 1], words[first_target_word:][: len(noise)]
        words["keep_threshold"][: len(keep)] = sampling.compute_keep_thresholds(keep)
        bags["first_source_pair"], bags["source_pair_count"] = pair_offsets[:-1], np.diff(pair_offsets)
        targets["keep_threshold"] = sampling.compute_keep_thresholds(target_keep)
        targets["noise_probability"] = noise

        if settings.whole_line:
            context = _find_whole_line_context(data.tokens)
        max_neighbours = _find_max_line_length(data.tokens) if settings.model == "deps" else 2 * context
        max_targets = max_pairs = TILE_LANES * (1 if pairing.is_pooled else max_neighbours)
        if pairing.name in ("by_word", "by_side"):
            max_targets = (TILE_LANES + max_neighbours) * rows_per_word
        # Where each lane has one target, 8 negative samples would make the gradient too noisy.
        min_negatives = MIN_NEGATIVES * (2 if pairing.is_pooled else 1)
        if settings.loss == "sampled-softmax":
            min_negatives = max(min_negatives, settings.ns)
        negatives_per_pair = sampling.compute_negatives_per_pair(settings)
        max_negatives = min(max(int(max_pairs * negatives_per_pair), min_negatives), MAX_NEGATIVES)
        max_negatives = _round_up(max_negatives, 4) if len(noise_bins) else 0
        # `add_target` writes one slot past the last.
        slot_capacity = _round_up(_round_up(max_targets, 8) + max_negatives + 1, 16)
        bag_capacity = TILE_LANES + (2 * context + pairing.offset_row_count if pairing.is_pooled else 0)
        # The Cython kernel scores the full softmax's candidates as slots; PyTorch multiplies dense blocks.
        lists_all_rows = settings.loss == "softmax" and settings.backend == "cython"
        scored_slots = slot_capacity + output_row_count * lists_all_rows
        is_short_run = float(kept_counts.sum()) * settings.epochs < MAX_SHORT_RUN_TOKENS
        return cls(
            tokens=data.tokens,
            words=words,
            source_pairs=source_pairs,
            has_subwords=inputs.ngrams.size > 0 or inputs.word_count > len(vocabulary),
            first_target_word=first_target_word,
            first_offset_word=len(vocabulary),
            pairing=pairing.name,
            context=context,
            samples_radius=not settings.whole_line,
            output_rows_per_word=rows_per_word,
            output_row_count=output_row_count,
            loss=settings.loss,
            untrained_loss=_compute_untrained_loss(settings, output_row_count),
            baseline_loss=_compute_baseline_loss(settings, max_negatives or output_row_count),
            negative_count=settings.ns,
            noise_bins=noise_bins,
            negatives_per_pair=negatives_per_pair,
            min_negatives=_round_up(min_negatives, 4),
            max_negatives=max_negatives,
            slot_capacity=slot_capacity,
            max_scored_slots=scored_slots,
            bag_capacity=_round_up(bag_capacity, 4),
            stream_count=choose_tile_count(settings, float(kept_counts.sum()), scored_slots),
            initial_output_bound=_choose_initial_output_bound(settings, is_short_run),
            load_per_pair=min(settings.lr, MAX_DAMPED_LR)
            if settings.optimizer == "sgd"
            else ADAM_GRADIENT_SCALE,
            max_input_load=_choose_max_input_load(settings, kept_counts, is_short_run),
        )


def _build_source_pairs(
    inputs: InputRows, word_count: int, offset_count: int
) -> tuple[NDArray[np.void], NDArray[np.int64]]:
    """Return the bags of the first `word_count` words and of each position weight, and the bags' offsets."""
    source_count = inputs.source_offsets[word_count]
    offset_rows = inputs.row_count + np.arange(offset_count, dtype=np.uint32)
    rows = np.concatenate([inputs.sources[:source_count], offset_rows])
    weights = np.pad(inputs.weights[:source_count], (0, offset_count), constant_values=1)
    is_trainable = ~np.pad(inputs.frozen, (0, offset_count))[rows]
    stops = np.concatenate(
        [inputs.source_offsets[1 : word_count + 1], source_count + 1 + np.arange(offset_count)]
    )
    lengths = np.diff(stops, prepend=0)
    odd_stops = stops[lengths % 2 == 1]
    pair_offsets = np.concatenate([[0], np.cumsum((lengths + 1) // 2)])
    source_pairs = np.empty(pair_offsets[-1], SOURCE_PAIR)
    for name, values, padding in (
        ("rows", rows, rows[odd_stops - 1]),
        ("weights", np.rint(weights * COEFFICIENT_ONE), 0),
        ("is_trainable", is_trainable, 0),
    ):
        source_pairs[name] = np.insert(values, odd_stops, padding).reshape(-1, 2)
    return source_pairs, pair_offsets


def _choose_initial_output_bound(settings: TrainSettings, is_short_run: bool) -> float:
    """Long output rows give the inputs a gradient from the first batch on, but rare ones keep their noise.

    That helps short runs, and CBOW with its one pair per token. In a warm start it would perturb the inputs.
    """
    if (settings.model == "cbow" or is_short_run) and not settings.init_from:
        return 1.5 / math.sqrt(settings.dims)
    return 1 / settings.dims


def _choose_max_input_load(
    settings: TrainSettings, kept_counts: NDArray[np.float64], is_short_run: bool
) -> float:
    """A skipgram token updates its row with all its pairs at once, so a long run gains from more damping."""
    if settings.model == "cbow":  # Only diverse text keeps the higher limit stable.
        return 2 if kept_counts.sum() ** 2 > MIN_DIVERSE_WORDS * np.sum(kept_counts**2) else 1
    return 1 if settings.model == "structgram" or is_short_run else 0.5


def _compute_untrained_loss(settings: TrainSettings, output_row_count: int) -> float:
    """Return the loss per pair if all scores are zero. That of a sampled softmax is at most about this."""
    if settings.loss == "negative-sampling":
        return (1 + settings.ns) * math.log(2)
    return math.log(max(output_row_count, MAX_NEGATIVES))


def _compute_baseline_loss(settings: TrainSettings, candidate_count: int) -> float:
    """Return the loss per pair with the best constant score."""
    if settings.loss == "negative-sampling":
        return math.log(1 + settings.ns) + settings.ns * math.log(1 + 1 / settings.ns)
    return math.log(1 + candidate_count)


def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def _find_max_line_length(tokens: NDArray[np.uint32], block_size: int = 1 << 22) -> int:
    max_length = line_start = 0
    for offset in range(0, len(tokens), block_size):
        line_starts = offset + np.flatnonzero(tokens[offset : offset + block_size] & LINE_START)
        lengths = np.diff(line_starts, prepend=line_start)
        max_length, line_start = max(max_length, int(lengths.max(initial=0))), line_start + int(lengths.sum())
    return max(max_length, len(tokens) - line_start)


def _find_whole_line_context(tokens: NDArray[np.uint32]) -> int:
    if (max_length := _find_max_line_length(tokens)) > MAX_CONTEXT:
        raise InputError(
            f"whole_line takes lines of up to {MAX_CONTEXT:,} tokens, and one has {max_length:,}; "
            "split it, or set context instead"
        )
    return max_length
