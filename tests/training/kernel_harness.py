"""Runs one batch of the kernel on known weights, and computes the NumPy reference's expectation of it."""

from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
import reference

from gramsweep.kernels.workspace import Workspace
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends.cython.simd import get_instruction_set
from gramsweep.training.backends.cython.weights import Weights
from gramsweep.training.examples import Examples
from gramsweep.training.input_rows import InputRows
from gramsweep.training.pairing import Pairing
from gramsweep.training.pipeline import prepare_data
from gramsweep.training.streams import create_streams
from gramsweep.vocabulary import LINE_START
from gramsweep.vocabulary.subwords import build_subwords

TEXT = """banana bandana cat cats dog über
alone
dogs cat banana a the
the a cats sat on the mat by a dog
sat cat"""
LEARNING_RATE, NEGATIVE_COUNT = 0.04, 8
DEFAULTS = {"dims": 40, "context": 3, "mincount": 1, "discard": 1, "ns": 3, "buckets": 6, "ngram_mincount": 2}


class KernelHarness:
    def __init__(self, corpus=None, streams=3, **keys):
        self.settings = settings = TrainSettings.parse(TrainSettings.merge_defaults(DEFAULTS, keys))
        corpus = corpus or [line.split() for line in TEXT.splitlines()]
        with prepare_data(corpus, TextSettings(), settings, 1) as data:
            self.data, self.subwords = data, build_subwords(data.vocabulary, settings)
        self.inputs = InputRows.from_subwords(len(data.vocabulary), self.subwords)
        # Without the guards against divergence, which the reference does not have.
        self.examples = replace(
            Examples.from_data(data, self.inputs, settings),
            max_input_load=1e6,
            max_output_load=1e6,
            untrained_loss=1e3,
        )
        if settings.loss == "sampled-softmax":
            self.examples = replace(self.examples, min_negatives=NEGATIVE_COUNT, max_negatives=NEGATIVE_COUNT)
        rows = self.inputs.row_count + Pairing.from_settings(settings).offset_row_count
        self.weights = weights = Weights.create_random(
            (rows, self.examples.output_row_count), 0.1, settings, 1
        )
        rng = np.random.default_rng(0)
        for matrix in (weights.inputs, weights.outputs):
            count = len(matrix)
            weights.write_rows(matrix, np.arange(count), rng.normal(0, 0.4, (count, settings.dims)))
        self.streams = streams

    def read_matrices(self):
        """Return the inputs (the words, then the n-grams in use), the outputs and any position weights."""
        inputs = self.weights.read_matrix(self.weights.inputs).astype(float)
        position_weights = [inputs[self.inputs.row_count :]] if self.settings.position_weights else []
        return [
            inputs[self.inputs.feature_rows],
            self.weights.read_matrix(self.weights.outputs).astype(float),
            *position_weights,
        ]

    def run_batch(self, key, lr=LEARNING_RATE):
        """Return the summed loss, the pairs and each matrix's change."""
        streams, before = create_streams(0, len(self.data.tokens), self.streams), self.read_matrices()
        workspace = Workspace(self.examples, self.weights, streams, 2)
        workspace.configure(key, lr, lr, self.weights.unit, True)
        kernel = import_module(f"gramsweep.kernels.batches_{get_instruction_set()}")
        assert kernel.run_batches(workspace, 2, 1) == 1
        changes = [after - old for after, old in zip(self.read_matrices(), before, strict=True)]
        return streams["loss"].sum(), streams["pairs"].sum(), changes

    def compute_mean_update(self, repeats):
        initial, batches = (self.weights.inputs.copy(), self.weights.outputs.copy()), []
        for key in np.random.default_rng(1).integers(2**63, size=repeats).tolist():
            batches.append(self.run_batch(key))
            self.weights.inputs[...], self.weights.outputs[...] = initial
        losses, pairs, changes = zip(*batches, strict=True)
        return (
            np.mean(losses),
            np.mean(pairs),
            [np.mean(samples, 0) / LEARNING_RATE for samples in zip(*changes, strict=True)],
        )

    def compute_expected_update(self, matrices=None, undivided=True):
        return reference.compute_batch_update(
            self._list_examples(),
            self._create_loss_function(),
            self._list_word_rows(),
            *matrices or self.read_matrices(),
            undivided=undivided,
        )

    def _list_examples(self):
        settings, tokens = self.settings, self.data.tokens
        lines = [
            line.tolist() for line in np.split(tokens & ~LINE_START, np.flatnonzero(tokens & LINE_START)[1:])
        ]
        if settings.model != "deps":
            return reference.generate_examples(lines, settings.model, settings.context, settings.whole_line)
        return [
            (1, [(word, 0)], context - self.inputs.word_count)
            for word, *contexts in lines
            for context in contexts
        ]

    def _list_word_rows(self):
        words, subwords = self.inputs.word_count, self.subwords
        if not subwords:
            return [[word] for word in range(words)]
        rows = words + np.searchsorted(self.inputs.ngrams, subwords.indices)
        return [[word, *ngram_rows] for word, ngram_rows in enumerate(np.split(rows, subwords.offsets[1:-1]))]

    def _create_loss_function(self):
        settings, rows_per_word = self.settings, self.examples.output_rows_per_word
        counts = getattr(self.data, "context_counts", self.data.vocabulary.counts)
        ranks = np.arange(1.0, len(counts) + 1)
        weights = ranks**-settings.zipf if settings.noise == "zipf" else counts**settings.noise_power
        noise = np.repeat(weights / weights.sum() / rows_per_word, rows_per_word)
        if settings.loss == "negative-sampling":
            return partial(reference.compute_negative_sampling_loss, noise=noise, negatives=settings.ns)
        if settings.loss == "softmax":
            return reference.compute_softmax_loss
        # Stratified: one negative from each equally probable range of words, in any of that word's rows.
        rng = np.random.default_rng(2)
        points = (np.arange(NEGATIVE_COUNT) + rng.random((2000, NEGATIVE_COUNT))) / NEGATIVE_COUNT
        negatives = np.searchsorted(
            np.cumsum(weights / weights.sum()), points
        ) * rows_per_word + rng.integers(rows_per_word, size=points.shape)
        return partial(reference.compute_sampled_softmax_loss, noise=noise, samples=negatives)
