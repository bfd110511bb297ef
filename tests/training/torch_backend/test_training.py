"""Whole runs with `backend: torch`."""

import subprocess
import sys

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

pytest.importorskip("torch")

import torch

from gramsweep import load
from gramsweep.errors import DivergedError, ResourceError
from gramsweep.training import checkpoint
from gramsweep.training.backends.torch import backend, runner, weights

CASES = [
    {},
    {"model": "structgram", "loss": "sampled-softmax", "subwords": "ngrams"},
    {"model": "cbow", "position_weights": True, "subwords": "none"},
    {"model": "deps", "subwords": "none"},
    {"loss": "softmax", "subwords": "none"},
    {"model": "dirgram", "optimizer": "adam", "lr": 0.01, "subwords": "none"},
]


@pytest.fixture
def torch_keys(device):
    return {"backend": "torch", "device": device, "batch_size": 1024}


@pytest.mark.parametrize("keys", CASES, ids=format_test_id)
def test_history_and_vectors_match_cython_back_end(keys, torch_keys, corpus, treebank):
    source, keys = treebank if keys.get("model") == "deps" else corpus, keys | {"holdout": 0.1}
    model, history = train_with_history(source, **torch_keys, **keys)
    expected_model, expected_history = train_with_history(source, batch_size=1024, **keys)
    for epoch, expected in zip(history, expected_history, strict=True):
        assert epoch.pairs == expected.pairs
        assert epoch.loss == pytest.approx(expected.loss, rel=0.02)
        assert epoch.holdout_loss == pytest.approx(expected.holdout_loss, rel=0.02)
    assert np.sum(model.vectors * expected_model.vectors, axis=1).mean() > 0.9


def test_vectors_learn_the_topics(device, corpus):
    model = train_small_model(
        corpus, backend="torch", device=device, subwords="none", epochs=3, batch_size=256
    )
    assert compute_topic_accuracy(model) > 0.95


@pytest.mark.parametrize("keys", CASES, ids=format_test_id)
def test_bits_are_independent_of_threads_calls_and_resumes(
    keys, torch_keys, corpus, treebank, tmp_path, many_cpus, monkeypatch
):
    source, keys = treebank if keys.get("model") == "deps" else corpus, keys | torch_keys
    monkeypatch.setattr(weights, "MAX_MAGNITUDE", 1 << 20)  # The range widens during the run.
    monkeypatch.setattr(checkpoint, "MAX_TIME_FRACTION", 1e9)
    train_small_model(source, tmp_path / "expected", threads=1, **keys)

    def interrupt(progress):
        if progress.fraction > 0.3:
            raise KeyboardInterrupt

    monkeypatch.setattr(runner, "CALL_SECONDS", 0)
    monkeypatch.setattr(runner, "MAX_CHUNK_BATCHES", 3)
    with pytest.raises(KeyboardInterrupt):
        train_small_model(source, tmp_path / "resumed", threads=3, callback=interrupt, **keys)
    reports = []
    train_small_model(source, tmp_path / "resumed", threads=2, resume=True, callback=reports.append, **keys)
    assert reports[0].fraction > 0.3
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "expected").read_bytes()


def test_warm_start_keeps_frozen_vectors_and_trains_new_words(torch_keys, corpus, tmp_path):
    old = train_small_model(corpus, tmp_path / "old", epochs=1)
    lines = [[*line.split(), "zzyzx"] for line in corpus.read_text().splitlines()[:1000]]
    keys = torch_keys | {"init_from": tmp_path / "old", "freeze": True}
    new, untrained = train_small_model(lines, **keys), train_small_model(lines, lr=1e-9, **keys)
    ngrams = np.flatnonzero(old.ngram_vectors(np.arange(old.indexer.size)).any(axis=1))
    np.testing.assert_allclose(new.raw(old.words), old.raw(old.words), atol=1e-6)
    np.testing.assert_allclose(new.ngram_vectors(ngrams), old.ngram_vectors(ngrams), atol=1e-6)
    assert np.linalg.norm(new.raw(["zzyzx"]) - untrained.raw(["zzyzx"])) > 0.01


@pytest.mark.parametrize(
    "keys", [{"model": "cbow", "lr": 1e6}, {"lr": 1e30}, {"optimizer": "adam", "lr": 100}], ids=format_test_id
)
def test_divergence_is_reported(keys, device):
    with pytest.raises(DivergedError, match="lower lr"):
        train_small_model([["a", "b", "a", "c"]] * 1000, backend="torch", device=device, **keys)


@pytest.mark.parametrize(
    "keys", [{"dims": 1}, {"model": "cbow", "position_weights": True}], ids=format_test_id
)
def test_batches_without_pairs_are_harmless(keys, device):
    lines = [["a"]] * 200 + [["a", "b"]] * 5
    model = train_small_model(lines, backend="torch", device=device, batch_size=32, holdout=0.01, **keys)
    assert 0 < model.norms.min() <= model.norms.max() < 2


def test_command_gives_the_same_bits_and_records_the_back_end(torch_keys, corpus, tmp_path):
    keys = SMALL_SETTINGS | torch_keys | {"subwords": "none", "epochs": 1}
    del keys["buckets"]
    subprocess.run([*COMMAND, "skipgram", *format_options(keys), corpus, tmp_path / "model"], check=True)
    model = load(tmp_path / "model")
    assert hash_weights(model) == hash_weights(train_small_model(corpus, **keys))
    assert model.metadata["train"].items() >= {"backend": "torch", "device": keys["device"]}.items()


def test_too_little_device_memory_raises_before_training(torch_keys, corpus, monkeypatch):
    monkeypatch.setattr(backend, "estimate_device_bytes", lambda *_: 10**15)
    with pytest.raises(ResourceError, match=r"needs 1000000.00 GB of memory.*lower dims or batch_size"):
        train_small_model(corpus, callback=pytest.fail, **torch_keys)


@pytest.mark.parametrize(
    ("name", "gpu_count", "message"),
    [
        (None, 0, "backend: torch needs a GPU.*device: cpu"),
        ("cuda", 0, "device: cuda needs a GPU"),
        ("cuda:2", 2, "has no cuda:2; choose from cuda:0, cuda:1"),
        ("mps", 1, "has no mps"),
    ],
)
def test_missing_gpu_raises_resource_error(name, gpu_count, message, corpus, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu_count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpu_count)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(ResourceError, match=message):
        train_small_model(corpus, backend="torch", device=name)


def test_caller_may_import_and_configure_torch_first(device):
    """PyTorch bundles its own OpenMP library, and has process-wide options."""
    script = f"""
import torch, gramsweep
torch.set_num_threads(2), torch.set_default_dtype(torch.float64)
keys = dict(dims=8, epochs=1, discard=1, backend="torch", device={device!r})
with torch.inference_mode(), torch.autocast({device!r}):
    for case in {CASES[:3] + CASES[4:]}:
        gramsweep.train([list("abcdef")] * 20, **keys, **case)
assert torch.get_num_threads() == 2 and not torch.backends.cuda.matmul.allow_tf32
assert torch.get_default_dtype() == torch.float64
"""
    subprocess.run([sys.executable, "-c", script], check=True)
