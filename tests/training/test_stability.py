"""Default settings never diverge; a learning rate that diverges is named in the error."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from training.helpers import (
    compute_topic_accuracy,
    format_test_id,
    train_small_model,
    train_with_history,
)

from gramsweep import Embeddings
from gramsweep.errors import DivergedError, InputError
from gramsweep.training.backends.cython.backend import CythonBackend

RNG = random.Random(0)
LETTERS = "abcdefghijklmnopqrstuvwxyz"
CORPORA = {
    "two words": [["a", "b"] * 20_000],
    "one line repeated": [["a", "b", "a", "c"]] * 5000,
    "runs of one word": [[word] * 500 for word in "abcde" * 10],
    "two-word lines": [RNG.sample(LETTERS, 2) for _ in range(10_000)],
    "a hub": [[word for _ in range(20) for word in ("hub", str(RNG.randrange(2000)))] for _ in range(800)],
    "one stem": [[f"international{RNG.randrange(300)}" for _ in range(30)] for _ in range(1000)],
    "a burst": [[str(RNG.randrange(3000)) for _ in range(20_000)], ["x", "y"] * 10_000],
}


@pytest.mark.parametrize("discard", [1e-4, 1])
@pytest.mark.parametrize("subwords", ["none", "buckets"])
@pytest.mark.parametrize("model", ["skipgram", "structgram", "dirgram", "cbow"])
@pytest.mark.parametrize("name", CORPORA)
def test_default_learning_rate_is_stable_on_repetitive_text(name, model, subwords, discard):
    trained, history = train_with_history(
        CORPORA[name], model=model, subwords=subwords, discard=discard, context=10, dims=64, epochs=3
    )
    assert history[-1].loss is not None, "subsampling left no pair, so nothing was tested"
    assert history[-1].loss < 1.05 * 6 * math.log(2)
    assert trained.norms.max() < 20


@pytest.mark.parametrize("subwords", ["none", "buckets"])
@pytest.mark.parametrize("model", ["skipgram", "structgram", "cbow"])
@pytest.mark.parametrize("name", CORPORA)
def test_large_batches_are_stable_on_repetitive_text(name, model, subwords):
    _, history = train_with_history(
        CORPORA[name], model=model, subwords=subwords, lr=0.2, batch_size=4096, context=10, dims=32, epochs=3
    )
    assert history[-1].loss < 1.05 * 6 * math.log(2)


@pytest.mark.parametrize("lr", [0.05, 0.2])
@pytest.mark.parametrize("model", ["skipgram", "structgram", "dirgram", "cbow"])
def test_large_batches_learn_the_topics(corpus, model, lr):
    trained = train_small_model(corpus, model=model, subwords="none", lr=lr, batch_size=4096, epochs=20)
    assert compute_topic_accuracy(trained) > 0.95


def test_finite_but_useless_vectors_are_reported_as_diverged(corpus, tmp_path, monkeypatch):
    """With long parallel inputs and scores near zero, the loss never exceeds that of an untrained model."""
    train_batches = CythonBackend.train_batches

    def train_and_collapse(backend, *arguments):
        backend.weights.inputs[:, : backend.weights.dims] = 1 / backend.weights.unit
        return train_batches(backend, *arguments)

    monkeypatch.setattr(CythonBackend, "train_batches", train_and_collapse)
    with pytest.raises(DivergedError, match="lower lr"):
        train_small_model(corpus, tmp_path / "model", subwords="none", lr=1e-9, epochs=1)
    assert not list(tmp_path.iterdir())


def test_a_short_warm_start_from_long_vectors_is_not_a_collapse(corpus, tmp_path):
    words = train_small_model(corpus, subwords="none", epochs=1).words
    vectors = np.random.default_rng(0).standard_normal((len(words), 40))
    Embeddings.from_raw(words, vectors).save(tmp_path / "old.fifu")
    trained = train_small_model(corpus, init_from=tmp_path / "old.fifu", lr=1e-9, epochs=1)
    assert trained.raw(words) == pytest.approx(vectors, abs=0.01)


@given(
    lines=st.lists(st.lists(st.sampled_from(["a", "b", "ab", "é"]), max_size=40), min_size=1, max_size=8),
    copies=st.sampled_from([1, 200]),
    model=st.sampled_from(["skipgram", "structgram", "dirgram", "cbow"]),
    context=st.sampled_from([1, 2, 10, 29]),
    dims=st.sampled_from([1, 7, 33, 600]),
    subwords=st.sampled_from(["none", "buckets"]),
)
def test_any_small_corpus_trains_or_raises_input_error(lines, copies, **keys):
    if len({word for line in lines for word in line}) < 2 or max(map(len, lines)) < 2:
        with pytest.raises(InputError):
            train_small_model(lines * copies, mincount=1, **keys | {"model": "skipgram"})
    else:
        assert np.isfinite(train_small_model(lines * copies, mincount=1, **keys).norms).all()


@pytest.mark.parametrize(
    "keys",
    [{"model": "cbow", "lr": 1e6}, {"lr": 1e30}, {"lr": 1000}, {"optimizer": "adam", "lr": 100}],
    ids=format_test_id,
)
def test_divergence_names_the_learning_rate_and_writes_no_model(keys, tmp_path):
    with pytest.raises(DivergedError, match=r"in epoch \d+ at a rate of .*; lower lr"):
        train_small_model([["a", "b", "a", "c"]] * 1000, tmp_path / "model", **keys)
    assert not list(tmp_path.iterdir())


def test_divergence_is_detected_in_the_first_epoch(corpus):
    with pytest.raises(DivergedError, match="in epoch 1 "):
        train_small_model(corpus, lr=50, epochs=10**6)


def test_high_learning_rate_with_many_dimensions_does_not_crash():
    try:
        model = train_small_model([["a", "b", "a", "c"]] * 1000, model="cbow", dims=600, context=29, lr=1)
    except DivergedError as error:
        assert "lower lr" in str(error)
    else:
        assert np.isfinite(model.raw(["a", "b", "c"])).all()
