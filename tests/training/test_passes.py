"""The pairs that an epoch visits, the learning-rate schedule and the initial weights."""

import dataclasses
from unittest import mock

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from training.helpers import (
    train_small_model,
)
from training.kernel_harness import KernelHarness

from gramsweep.errors import ResourceError
from gramsweep.kernels.matrices import derive_key
from gramsweep.settings.train import TrainSettings
from gramsweep.training import cost, sampling
from gramsweep.training.backends.cython.weights import Weights, allocate_zeros
from gramsweep.training.trainer import Trainer
from gramsweep.vocabulary import LINE_START


def create_trainer(harness, examples, threads=1):
    row_counts = len(harness.weights.inputs), len(harness.weights.outputs)
    with mock.patch.object(Weights, "create_random", return_value=harness.weights):
        return Trainer(examples, row_counts, harness.settings, threads)


def train_one_epoch(harness, threads=1, streams=16, **changes):
    examples = dataclasses.replace(harness.examples, stream_count=streams, **changes)
    trainer = create_trainer(harness, examples, threads)
    while not trainer.train_batches():
        pass
    return trainer


@given(
    lengths=st.lists(st.sampled_from([1, 2, 3, 15, 16, 17, 33, 500]), min_size=1, max_size=12),
    model=st.sampled_from(["skipgram", "dirgram", "structgram", "cbow"]),
    context=st.sampled_from([1, 3, 20]),
    threads=st.sampled_from([1, 2, 16]),
    streams=st.sampled_from([1, 16, 256]),
)
def test_each_pair_is_visited_once(lengths, model, context, threads, streams):
    lines = [[f"w{index % 50}" for index in range(length)] for length in lengths] + [["p", "q"]]
    harness = KernelHarness(lines, model=model, context=context, subwords="none", lr=1e-3)
    neighbour_counts = [
        len(reference.list_offsets(line, index, context)) for line in lines for index in range(len(line))
    ]
    expected = np.count_nonzero(neighbour_counts) if model == "cbow" else sum(neighbour_counts)
    assert train_one_epoch(harness, threads, streams, samples_radius=False).streams["pairs"].sum() == expected


def test_subsampling_probability_and_windows_over_kept_tokens():
    harness = KernelHarness([["often"] * 9 + ["rare"]], subwords="none", lr=1e-4)
    line = np.tile(harness.data.tokens & ~LINE_START, 5000)
    line[0] |= LINE_START
    words = harness.examples.words.copy()
    probabilities = sampling.compute_keep_probabilities(np.array([45_000, 5000]), 50_000, 0.01)
    assert probabilities == pytest.approx([0.01 / 0.9 + (0.01 / 0.9) ** 0.5, 0.1 + 0.1**0.5])
    words["keep_threshold"] = sampling.compute_keep_thresholds(probabilities)
    pairs = train_one_epoch(harness, tokens=line, words=words).streams["pairs"].sum()
    assert pairs == pytest.approx((probabilities @ [45_000, 5000]) * (3 + 1), rel=0.03)


def test_the_end_of_a_long_line_is_trained():
    line = ["a", "b"] * 5000 + ["x", "y"] * 50
    before, after = (
        train_small_model([line], subwords="none", lr=lr).raw(["x", "y"]) for lr in (1e-12, 0.05)
    )
    assert (np.linalg.norm(after - before, axis=1) > np.linalg.norm(before, axis=1)).all()


def test_learning_rate_decays_linearly_to_zero_on_tiny_corpus(many_cpus):
    reports = []
    train_small_model([list("abcdefghij")] * 20, epochs=5, threads=16, callback=reports.append)
    assert [report.lr for report in reports] == pytest.approx(
        [0.05 * (1 - report.fraction) for report in reports]
    )
    assert [epoch.lr for epoch in reports[-1].history] == pytest.approx([0.05, 0.04, 0.03, 0.02, 0.01])
    assert (reports[-1].lr, reports[-1].fraction, reports[-1].seconds_left) == (0, 1, 0)


@pytest.mark.parametrize("dims", [8, 100])
def test_initial_weights_are_uniform_and_depend_on_the_seed_alone(dims):
    def create_weights(threads, seed=1):
        weights = Weights.create_random((2000, 2000), 2 / dims, TrainSettings(dims=dims, seed=seed), threads)
        return np.stack([weights.read_matrix(weights.inputs), weights.read_matrix(weights.outputs) / 2])

    values = create_weights(1) * dims
    assert values.any(axis=2).all()
    assert (values.mean(), values.std(), np.abs(values).max()) == pytest.approx((0, 3**-0.5, 1), abs=0.02)
    assert np.array_equal(create_weights(2), create_weights(1))
    assert not np.array_equal(create_weights(1, seed=2), create_weights(1))


def test_untouched_rows_are_zero(corpus):
    model = train_small_model(corpus, buckets=16)
    touched = np.flatnonzero(model.ngram_vectors(np.arange(2**16)).any(axis=1))
    assert np.array_equal(touched, np.unique(model.indexer.index(model.strings)[1]))


def test_sums_of_losses_and_pairs_exceed_32_bits():
    harness, sums = KernelHarness(subwords="none"), []
    for start in (0, 2**33):
        trainer = create_trainer(harness, harness.examples)
        trainer.streams["loss"], trainer.streams["pairs"] = start, start
        trainer.backend.accumulate_loss(trainer.streams, derive_key(1, 1))
        sums.append([(trainer.streams[name] - start).sum() for name in ("loss", "pairs")])
    assert sums[1] == pytest.approx(sums[0], abs=1e-3)


def test_rows_past_2_to_the_31_cells_are_reached():
    """Only the pages that the kernel touches take memory."""
    harness, first_row = (
        KernelHarness([["a", "b"]], subwords="none", loss="negative-sampling"),
        2**31 // 32 + 10,
    )
    harness.weights.inputs = allocate_zeros((first_row + 2, harness.weights.outputs.shape[1]), np.int16)
    sources = harness.examples.source_pairs.copy()
    sources["rows"] += first_row
    trainer = create_trainer(harness, dataclasses.replace(harness.examples, source_pairs=sources))
    trainer.backend.train_batches(1, 1, 0.05, 0.05)
    assert harness.weights.inputs[first_row:].any(axis=1).all()
    assert not harness.weights.inputs[:100].any()


def test_insufficient_memory_raises_before_allocation():
    assert cost.estimate_memory(TrainSettings(model="structgram"), 360_000, 360_000, 7_200_000) > 2 * 2.16e9
    words = [[f"w{index}" for index in range(100_000)]]
    with pytest.raises(ResourceError, match=r"needs [\d.]+ GB of memory .*; lower dims or context"):
        train_small_model(words, mincount=1, model="structgram", context=1000, dims=8192, subwords="none")
