import numpy as np
import pytest
from support.vector_models import WORDS, assert_close, create_random_model, save_model

from gramsweep.embeddings.explicit import convert_to_explicit
from gramsweep.embeddings.floret import convert_to_floret
from gramsweep.embeddings.quantise import quantise_model
from gramsweep.formats import load
from gramsweep.vocabulary.strings import Strings

MANY_WORDS = [f"w{i}" for i in range(2000)]


@pytest.mark.parametrize("kind", ["finalfusion", "fasttext"])
def test_explicit_table_preserves_used_ngram_rows(tmp_path, kind):
    model = create_random_model(kind, size=256)
    explicit = load(save_model(convert_to_explicit(model), tmp_path))
    before, after = (variant.indexer.index(Strings.pack(WORDS))[1] for variant in (model, explicit))
    assert np.array_equal(explicit.ngram_vectors(after), model.ngram_vectors(before))
    assert np.array_equal(explicit.vectors, model.vectors)
    assert list(dict.fromkeys(explicit.indexer.rows)) == list(range(len(set(before))))


def test_quantisation_preserves_norms_and_approximates_directions(tmp_path):
    model = create_random_model("finalfusion", MANY_WORDS, dims=12, size=2**13)
    quantised = load(save_model(quantise_model(model, threads=1), tmp_path, name="one"))
    assert (
        save_model(quantise_model(model, threads=2), tmp_path).read_bytes() == (tmp_path / "one").read_bytes()
    )
    assert quantised.word_rows.codes.shape == (2000, 4)
    assert_close(np.linalg.norm(quantised.vectors, axis=1), 1)
    assert np.array_equal(quantised.norms, model.norms)
    assert np.einsum("ij,ij->i", quantised.vectors, model.vectors).mean() > 0.98
    rows = np.arange(2**13)
    assert_close(*(np.linalg.norm(variant.ngram_vectors(rows), axis=1) for variant in (quantised, model)))
    assert quantised["w12345"] @ model["w12345"] > 0.9


def test_fitted_floret_table_approximates_word_vectors(tmp_path, caplog):
    model = create_random_model(words=MANY_WORDS)
    table = load(save_model(model, tmp_path, "floret"))
    cosine = np.einsum("ij,ij->i", table[MANY_WORDS], model.vectors).mean()
    assert cosine > 0.99
    assert f"4,000 rows; mean cosine to the original: {cosine:.3f}" in caplog.text
    assert convert_to_floret(model, 100).indexer.size == 100
