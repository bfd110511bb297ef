"""Less common files that other tools write: old fastText models, floret's special cases, gensim's pickles."""

import numpy as np
import pytest
from support.vector_models import assert_close, save_model

from gramsweep.errors import InputError
from gramsweep.formats import load


def load_with_gensim(path, words):
    from gensim.models.fasttext import load_facebook_vectors

    return load_facebook_vectors(path)[words]


def train_floret(corpus, path, **options):
    import floret

    options.update(mode="floret", dim=4, bucket=101, hashCount=2, minCount=1, epoch=1, thread=10, verbose=0)
    model = floret.train_unsupervised(corpus, **options)
    model.save_model(path)
    model.save_floret_vectors(path + ".table")


def load_with_floret(path, words):
    import floret

    model = floret.load_model(path)
    return np.array([model.get_word_vector(word) for word in words])


def save_gensim_pickle(class_name, only_vectors, path):
    import gensim.models

    options = {"bucket": 10} if class_name == "FastText" else {}
    model = getattr(gensim.models, class_name)([["a", "b"]] * 5, vector_size=2, workers=1, **options)
    (model.wv if only_vectors else model).save(path)


def test_fasttext_file_without_magic_number_loads(peers, gensim_data):
    path = gensim_data / "lee_fasttext.bin"
    model = load(path)
    words = [*(word for word in model.words[:50] if word != "</s>"), "unseenword"]
    assert_close(model.raw(words), peers.call(load_with_gensim, path, words))
    assert model.context.shape == (len(model), model.dims)


@pytest.mark.parametrize("options", [{"minn": 2, "maxn": 3}, {"minn": 0, "maxn": 0}, {"maxn": 0}])
def test_floret_vectors_match_when_word_0_is_not_sentence_end(peers, tmp_path, options):
    (tmp_path / "corpus").write_text("the cat the dog the bird\n" * 50)
    path, words = tmp_path / "floret.bin", ["the", "</s>", "cat", "unseen"]
    peers.call_in_new_process(train_floret, tmp_path / "corpus", path, **options)
    model, expected = load(path), peers.call(load_with_floret, path, words)
    assert model.words[0] == "the"
    assert_close(model.raw(words), expected)
    assert_close(peers.call(load_with_floret, save_model(model, tmp_path, "floret-bin"), words), expected)
    assert_close(load(f"{path}.table").raw(words[2:]), expected[2:], 1e-4)


@pytest.mark.parametrize(
    ("class_name", "only_vectors", "hint"),
    [
        ("Word2Vec", False, r"Word2Vec.load\(PATH\).wv.save_word2vec_format"),
        ("Word2Vec", True, r"KeyedVectors.load\(PATH\).save_word2vec_format"),
        ("FastText", False, "save_facebook_model"),
        ("FastText", True, r"KeyedVectors.load\(PATH\).save_word2vec_format"),
    ],
)
def test_gensim_pickle_raises_with_export_command(peers, tmp_path, class_name, only_vectors, hint):
    peers.call(save_gensim_pickle, class_name, only_vectors, tmp_path / "model")
    with pytest.raises(InputError, match=f"gensim pickle.*{hint}"):
        load(tmp_path / "model")
