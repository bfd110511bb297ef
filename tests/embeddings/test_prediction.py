import math

import numpy as np
import pytest
from scipy.special import softmax
from support.vector_models import WORDS, assert_close, create_random_model, save_model

import gramsweep
from gramsweep.embeddings.history import create_history_metadata
from gramsweep.embeddings.postprocess import postprocess_model
from gramsweep.embeddings.quantise import quantise_model
from gramsweep.errors import SettingsError
from gramsweep.settings.train import TrainSettings


def create_model(model_type, rows_per_word):
    context = np.random.default_rng(3).normal(size=(len(WORDS) * rows_per_word, 6))
    return create_random_model("explicit", context=context, metadata={"train": {"model": model_type}})


def train_on_cycle(model_type, **settings):
    """Train on lines in which w{i + 1} always follows w{i}."""
    lines = [[f"w{(start + step) % 10}" for step in range(8)] for start in range(10)] * 40
    settings |= {"dims": 16, "epochs": 10, "discard": 1, "subwords": "none", "keep_context": True}
    return gramsweep.train(lines, model=model_type, threads=1, **settings)


@pytest.mark.parametrize(
    ("model_type", "rows_per_word", "offset", "row_indices"),
    [
        ("skipgram", 1, None, [0]),
        ("dirgram", 2, -3, [0]),
        ("dirgram", 2, 2, [1]),
        ("structgram", 4, -2, [0]),
        ("structgram", 4, 1, [2]),
        ("structgram", 4, None, [0, 1, 2, 3]),
    ],
)
def test_probabilities_match_numpy_reference(model_type, rows_per_word, offset, row_indices):
    model = create_model(model_type, rows_per_word)
    scores = (model.context @ model.raw(["cat", "catty"]).mean(axis=0)).reshape(len(WORDS), -1)
    expected = softmax(scores[:, row_indices]).sum(axis=1)
    words, probabilities = zip(*model.predict_context(["cat", "catty"], 99, offset=offset), strict=True)
    assert list(words) == [WORDS[row] for row in np.argsort(-expected)]
    assert_close(probabilities, np.sort(expected)[::-1])
    actual = model.predict_context(["cat", "catty"], offset=offset, among=["the", "zzz"])
    assert actual == [("the", pytest.approx(expected[1], abs=1e-5))]


@pytest.mark.parametrize("model_type", ["dirgram", "structgram"])
def test_offset_selects_position_in_trained_model(model_type):
    model = train_on_cycle(model_type, context=1 if model_type == "dirgram" else 2)
    for offset in (-1, 1) if model_type == "dirgram" else (-2, -1, 1, 2):
        assert model.predict_context("w5", 1, offset=offset)[0][0] == f"w{5 + offset}"


def test_skipgram_predicts_neighbours_and_cbow_predicts_middle_word():
    assert set(dict(train_on_cycle("skipgram", context=1).predict_context("w5", 2))) == {"w4", "w6"}
    assert train_on_cycle("cbow", context=1).predict_context(["w4", "w6"], 1)[0][0] == "w5"


@pytest.mark.parametrize(
    ("model_type", "rows_per_word", "offset", "message"),
    [("skipgram", 1, 1, "positions"), ("structgram", 4, 3, "context of 2"), ("dirgram", 2, 0, "input word")],
)
def test_invalid_offset_raises(model_type, rows_per_word, offset, message):
    with pytest.raises(SettingsError, match=message):
        create_model(model_type, rows_per_word).predict_context("cat", offset=offset)


def test_history_and_counts_survive_saving_and_transformations(tmp_path):
    history = create_history_metadata([2.5, None, 1.23456789], [None] * 3)
    model = create_random_model(counts=np.arange(len(WORDS)), metadata={"history": history})
    for variant in (model, quantise_model(model), postprocess_model(model, TrainSettings(center=True))):
        loaded = gramsweep.load(save_model(variant, tmp_path))
        assert loaded.loss_history == pytest.approx([2.5, math.nan, 1.23457], nan_ok=True)
        assert (loaded.holdout_loss_history, loaded.counts.tolist()) == ([], list(range(len(WORDS))))
