import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from support.vector_models import create_random_model, save_model

import gramsweep
from gramsweep.errors import InputError, SettingsError
from gramsweep.sklearn import EmbeddingVectorizer

SETTINGS = {"dims": 8, "epochs": 5, "subwords": "none", "discard": 1, "threads": 1}
TOPICS = [["cat", "dog", "fur", "paw"], ["car", "bus", "road", "fuel"]]
LABELS = [0, 1] * 40
TOKENS = [np.random.default_rng(seed).choice(TOPICS[label], 8).tolist() for seed, label in enumerate(LABELS)]
TEXTS = [", ".join(tokens) + "." for tokens in TOKENS]


@pytest.mark.filterwarnings("ignore:Can't test estimator")
def test_check_estimator_passes():
    assert {result["status"] for result in estimator_checks.check_estimator(EmbeddingVectorizer())} == {
        "passed"
    }


# `check_estimator` skips nearly all checks for text input. These need no numeric X.
@pytest.mark.parametrize(
    "name",
    [
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_get_params_invariance",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_set_params",
        "check_transformers_unfitted",
        "check_valid_tag_types",
    ],
)
def test_estimator_check_passes(name):
    getattr(estimator_checks, name)("EmbeddingVectorizer", EmbeddingVectorizer(**SETTINGS))


def test_output_equals_sentence_vectors_of_trained_model():
    expected = gramsweep.train(TOKENS, **SETTINGS).sentence_vectors(TOKENS)
    vectorizer = EmbeddingVectorizer(**SETTINGS)
    parameters = vectorizer.get_params()
    for documents in (
        TEXTS,
        TOKENS,
        iter(TEXTS),
        np.array(TEXTS),
        pd.Series(TEXTS),
        pd.DataFrame({"x": TEXTS}),
    ):
        np.testing.assert_array_equal(vectorizer.fit_transform(documents), expected)
    assert vectorizer.get_params() == parameters
    np.testing.assert_array_equal(vectorizer.transform(TEXTS[::-3]), expected[::-3])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(vectorizer)).transform(TEXTS), expected)
    assert not vectorizer.transform(["", "unseen"]).any()
    with pytest.raises(NotFittedError):
        clone(vectorizer).transform(TEXTS)


def test_grid_search_tunes_settings():
    pipeline = make_pipeline(EmbeddingVectorizer(**SETTINGS), LogisticRegression())
    search = GridSearchCV(pipeline, {"embeddingvectorizer__dims": [4, 6]}, cv=2, error_score="raise")
    assert search.fit(TEXTS, LABELS).best_score_ == 1
    assert search.best_estimator_[0].embeddings_.dims == search.best_params_["embeddingvectorizer__dims"]


def test_given_embeddings_are_used_unchanged(tmp_path):
    model, table = create_random_model(), pd.DataFrame({"text": ["the cat", "a"]}, index=[7, 9])
    for embeddings in (model, save_model(model, tmp_path)):
        transformer = make_column_transformer((EmbeddingVectorizer(embeddings), "text"))
        output = transformer.set_output(transform="pandas").fit_transform(table)
        np.testing.assert_array_equal(output, model.sentence_vectors(table["text"]))
        assert (list(output.index), output.columns[5]) == (
            [7, 9],
            "embeddingvectorizer__embeddingvectorizer5",
        )
    with pytest.raises(SettingsError, match="dims: has no effect"):
        EmbeddingVectorizer(model, dims=3).fit(TEXTS)


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ("a text", "not one string"),
        (["a text", np.nan], r"X\[1\] is nan"),
        (np.ones((3, 2)), r"X\[0\]"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), "2 columns"),
    ],
)
def test_invalid_documents_raise(documents, message):
    with pytest.raises(InputError, match=message):
        EmbeddingVectorizer(**SETTINGS).fit(documents)


def test_gensim_parameter_name_gets_hint():
    with pytest.raises(TypeError, match="dims"):
        EmbeddingVectorizer(vector_size=10)
