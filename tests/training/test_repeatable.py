"""The same corpus, settings and seed give the same bits."""

import bz2
import multiprocessing
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from training.helpers import (
    COMMAND,
    SMALL_SETTINGS,
    compute_topic_accuracy,
    format_options,
    format_test_id,
    hash_weights,
    train_small_model,
    train_with_history,
)

from gramsweep.kernels.workspace import list_instruction_sets
from gramsweep.training.backends.cython import thread_tuning

MODELS = ["skipgram", "dirgram", "structgram", "cbow", "deps"]
CASES = [
    {"model": model, "subwords": subwords} for model in MODELS for subwords in ("none", "buckets", "ngrams")
]
CASES += [
    {"hash_indexer": "fasttext", "dims": 150},
    {"model": "cbow", "position_weights": True, "dims": 70},
    {"whole_line": True, "discard": 1e-3, "holdout": 0.1},
    {"loss": "softmax", "epochs": 1},
    {"loss": "sampled-softmax", "model": "structgram"},
    {"optimizer": "adam", "lr": 0.01, "dims": 70},
    {"add_context": 1, "center": True, "remove_components": 1},
]


@pytest.mark.parametrize("keys", CASES, ids=format_test_id)
def test_weights_are_independent_of_thread_count_and_instruction_set(
    keys, corpus, treebank, many_cpus, monkeypatch
):
    def train_and_hash(threads):
        source = treebank if keys.get("model") == "deps" else corpus
        model, history = train_with_history(source, threads=threads, batch_size=400, **keys)
        return hash_weights(model), [(epoch.loss, epoch.holdout_loss) for epoch in history]

    monkeypatch.setattr(thread_tuning, "MIN_TRIAL_INTERVAL", 10**9)  # Keeps the thread count fixed.
    expected = train_and_hash(1)
    for threads in (2, 3, 7, 16):
        assert train_and_hash(threads) == expected, threads
    for name in list_instruction_sets():
        monkeypatch.setenv("GRAMSWEEP_SIMD", name)
        assert train_and_hash(2) == expected, name


@pytest.mark.parametrize("keys", CASES, ids=format_test_id)
def test_each_case_learns_the_topics(keys, corpus, treebank):
    source = treebank if keys.get("model") == "deps" else corpus
    word_keys = {name: keys[name] for name in keys.keys() - {"subwords", "hash_indexer", "epochs"}}
    # Without n-grams, which would reveal the topics.
    assert compute_topic_accuracy(train_small_model(source, **word_keys, subwords="none", epochs=8)) > 0.95


def test_thread_count_may_change_during_training(corpus, many_cpus, monkeypatch):
    expected, counts = (
        hash_weights(train_small_model(corpus, threads=1)),
        iter(np.random.default_rng(0).integers(1, 9, 10**4)),
    )

    def run_batches(_tuner, run, max_batches):
        completed = run(min(max_batches, 5), next(counts))
        return completed, completed < min(max_batches, 5)

    monkeypatch.setattr(thread_tuning.ThreadCountTuner, "run_batches", run_batches)
    assert hash_weights(train_small_model(corpus, threads=8)) == expected


def test_model_file_is_independent_of_source_type_and_process(corpus, tmp_path):
    (tmp_path / "packed.bz2").write_bytes(bz2.compress(corpus.read_bytes()))
    train_small_model(corpus, tmp_path / "first", seed=7)
    train_small_model(map(str.split, corpus.read_text().splitlines()), tmp_path / "iterator", seed=7)
    for hash_seed in "12":
        command = [
            *COMMAND,
            "skipgram",
            *format_options(SMALL_SETTINGS),
            "--seed=7",
            f"--threads={hash_seed}",
            "packed.bz2",
            hash_seed,
        ]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True)
    assert len({(tmp_path / name).read_bytes() for name in ("first", "iterator", "1", "2")}) == 1


def test_other_seeds_give_independent_runs(corpus):
    first, second = (train_small_model(corpus, seed=seed, dims=300) for seed in (1, 2))
    assert np.abs(np.sum(first.vectors * second.vectors, axis=1)).mean() < 0.15


def train_and_hash_weights(corpus):
    return hash_weights(train_small_model(corpus, threads=2))


@pytest.mark.filterwarnings("ignore:This process.*multi-threaded")
def test_training_works_after_fork_and_in_concurrent_threads(corpus):
    expected = train_and_hash_weights(corpus)
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply_async(train_and_hash_weights, [corpus]).get(60) == expected
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(train_and_hash_weights, [corpus] * 3)) == {expected}
