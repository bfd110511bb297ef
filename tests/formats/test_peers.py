"""The peers read the files that gramsweep writes, and gramsweep reads the files that they write.

Functions that import a peer run in the peer environment, through the `peers` fixture.
"""

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.vector_models import (
    UNKNOWN,
    WORDS,
    assert_close,
    assert_same_words,
    create_random_model,
    save_model,
)

from gramsweep.embeddings.explicit import convert_to_explicit
from gramsweep.embeddings.floret import convert_to_floret
from gramsweep.embeddings.quantise import quantise_model
from gramsweep.formats import load, load_with_format

SENTENCES = [np.random.default_rng(seed).choice(WORDS[1:], 8).tolist() for seed in range(60)]
FASTTEXT_OPTIONS = {"dim": 6, "minCount": 1, "bucket": 101, "epoch": 1, "thread": 10, "verbose": 0}


@pytest.fixture
def train_peer_model(peers, tmp_path):
    """Return a function that trains with fastText or floret, and returns the model's path."""

    def train_and_save(module_name, function_name, corpus, path, options):
        model = getattr(__import__(module_name), function_name)(corpus, **options)
        model.save_model(path)
        if module_name == "floret":
            model.save_floret_vectors(path + ".table")

    def train_model(module_name, function_name="train_unsupervised", label="", **options):
        corpus, path = tmp_path / "corpus", tmp_path / "peer.bin"
        corpus.write_text("".join(f"{label}{' '.join(sentence)}\n" for sentence in SENTENCES))
        options = FASTTEXT_OPTIONS | options
        peers.call_in_new_process(train_and_save, module_name, function_name, corpus, path, options)
        return path

    return train_model


def get_word_vectors(module_name, path, words):
    model = __import__(module_name).load_model(path)
    return np.array([model.get_word_vector(word) for word in words])


def copy_with_finalfusion(path, copy_path, queries):
    import finalfusion

    model = finalfusion.load_finalfusion(path, mmap=True)
    model.write(copy_path)
    vectors = np.array([model[word] for word in queries])
    return model.vocab.words, dict(model.metadata or {}), vectors, np.array(model.norms)


@pytest.mark.parametrize("kind", ["none", "finalfusion", "fasttext", "explicit"])
@pytest.mark.parametrize("is_quantised", [False, True])
def test_finalfusion_round_trip(peers, tmp_path, kind, is_quantised):
    fields = {"counts": np.arange(len(WORDS)), "context": np.ones((2 * len(WORDS), 6), np.float32)}
    model = create_random_model(kind, metadata={"note": {"é": [1, 2]}}, **fields)
    model = quantise_model(model) if is_quantised else model
    path, queries = save_model(model, tmp_path), WORDS + UNKNOWN * (kind != "none")
    words, metadata, vectors, norms = peers.call(copy_with_finalfusion, path, tmp_path / "copy", queries)
    assert (words, metadata) == (WORDS, model.metadata)
    assert_close(vectors, model[queries])
    assert_close(norms, model.norms)
    assert_close(load(tmp_path / "copy").raw(queries), model.raw(queries))


def test_finalfusion_reads_an_explicit_table_with_shared_rows(peers, tmp_path):
    model = convert_to_explicit(create_random_model("finalfusion"))
    path = save_model(model, tmp_path)
    _, _, vectors, _ = peers.call(copy_with_finalfusion, path, tmp_path / "copy", UNKNOWN)
    assert len(model.indexer.ngrams) > model.indexer.size
    assert_close(vectors, load(path)[UNKNOWN])


def test_projected_quantised_matrix_without_norms_loads(peers, tmp_path):
    def write_quantised_model(path, words):
        import finalfusion
        from finalfusion.storage.quantized import PQ, QuantizedArray

        rng = np.random.default_rng(0)
        quantiser = PQ(rng.normal(size=(3, 16, 2)).astype("f4"), rng.normal(size=(6, 6)).astype("f4"))
        storage = QuantizedArray(quantiser, rng.integers(16, size=(len(words), 3), dtype=np.uint8), None)
        finalfusion.Embeddings(storage, finalfusion.vocab.SimpleVocab(words)).write(path)
        return np.array([storage[row] for row in range(len(words))])

    expected = peers.call(write_quantised_model, tmp_path / "peer", WORDS)
    assert_close(load(tmp_path / "peer").raw(WORDS), expected)


@pytest.mark.parametrize("format", ["word2vec", "text", "textdims"])
def test_gensim_round_trip(peers, tmp_path, format):
    def copy_with_gensim(path, copy_path, binary, has_header):
        from gensim.models import KeyedVectors

        model = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=not has_header)
        model.save_word2vec_format(copy_path, binary=binary, write_header=has_header)
        return model.index_to_key, model.vectors

    model = create_random_model()
    path, copy_path = save_model(model, tmp_path, format), tmp_path / "copy"
    words, vectors = peers.call(copy_with_gensim, path, copy_path, format == "word2vec", format != "text")
    assert words == WORDS
    assert np.array_equal(vectors, model.raw(WORDS))
    copy, detected_format = load_with_format(copy_path)
    assert detected_format == format
    assert_same_words(copy, model)


@pytest.mark.parametrize("counts", [None, np.arange(len(WORDS), 0, -1) * 10**9])
def test_fasttext_and_gensim_read_the_fasttext_format(peers, tmp_path, counts):
    def load_with_gensim(path, words):
        from gensim.models.fasttext import load_facebook_model, load_facebook_vectors

        return load_facebook_vectors(path)[words], load_facebook_model(path).wv[words]

    model = create_random_model("fasttext", counts=counts)
    path, words = save_model(model, tmp_path, "fasttext"), WORDS + UNKNOWN
    assert_close(peers.call(get_word_vectors, "fasttext", path, words), model.raw(words))
    # gensim, unlike fastText, extracts n-grams from `</s>`.
    for vectors in peers.call(load_with_gensim, path, words[1:]):
        assert_close(vectors, model.raw(words[1:]))


@pytest.mark.parametrize("kind", ["none", "fasttext"])
def test_known_words_keep_their_vectors_under_the_ngram_rules_of_fasttext(peers, tmp_path, kind):
    model = create_random_model(kind, minn=1)
    path = save_model(model, tmp_path, "fasttext")
    assert_close(peers.call(get_word_vectors, "fasttext", path, WORDS), model.raw(WORDS))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"minn": 1, "loss": "hs"},
        {"maxn": 0},
        {"function_name": "train_supervised", "label": "__label__x ", "minn": 2, "maxn": 3},
    ],
)
def test_model_trained_by_fasttext_loads(peers, train_peer_model, tmp_path, options):
    path = train_peer_model("fasttext", **options)
    model = load(path)
    words = WORDS + UNKNOWN * bool(model.indexer)
    assert sorted(model.words) == sorted(WORDS)
    assert model.counts[model.index("</s>")] == len(SENTENCES)
    for model_path in (path, save_model(model, tmp_path, "fasttext")):
        assert_close(model.raw(words), peers.call(get_word_vectors, "fasttext", model_path, words))


def test_fasttext_model_trained_by_gensim_loads(peers, tmp_path):
    def train_with_gensim(sentences, path, words):
        from gensim.models.fasttext import FastText, save_facebook_model

        model = FastText(sentences, vector_size=6, bucket=101, sg=1, sample=0, workers=1)
        save_facebook_model(model, path)
        return model.wv[words], model.syn1neg

    words = WORDS[1:] + UNKNOWN
    expected_vectors, expected_context = peers.call(train_with_gensim, SENTENCES, tmp_path / "peer", words)
    model = load(tmp_path / "peer")
    assert_close(model.raw(words), expected_vectors)
    assert np.array_equal(model.context, expected_context)


@pytest.mark.parametrize("options", [{"hashCount": 1, "minn": 1}, {"hashCount": 4}])
def test_model_trained_by_floret_loads(peers, train_peer_model, tmp_path, options):
    path, words = train_peer_model("floret", mode="floret", **options), WORDS[1:] + UNKNOWN
    expected = peers.call(get_word_vectors, "floret", path, words)
    table = load(f"{path}.table")
    assert_close(load(path).raw(words), expected)
    assert_close(table.raw(words), expected, 1e-4)
    saved_path = save_model(table, tmp_path, "floret-bin")
    assert_close(peers.call(get_word_vectors, "floret", saved_path, words), expected, 1e-4)


def test_floret_reads_a_table_fitted_to_any_model(peers, tmp_path):
    model, words = create_random_model(words=WORDS[1:]), WORDS[1:] + UNKNOWN
    vectors = peers.call(get_word_vectors, "floret", save_model(model, tmp_path, "floret-bin"), words)
    assert_close(vectors[: len(model)], model.raw(model.words), 1e-3)
    assert_close(vectors, convert_to_floret(model).raw(words))


def test_safetensors_export_has_one_tensor_and_a_word_list(tmp_path):
    model = create_random_model()
    tensors = load_file(save_model(model, tmp_path, "safetensors", "m.safetensors"))
    assert list(tensors) == ["weight"]
    assert np.array_equal(tensors["weight"], model.raw(WORDS))
    assert (tmp_path / "m.words.txt").read_text().splitlines() == WORDS


def test_projector_export_has_vectors_and_metadata(tmp_path):
    model = create_random_model()
    vectors = np.loadtxt(save_model(model, tmp_path, "projector", "m.tsv"), np.float32, delimiter="\t")
    assert np.array_equal(vectors, model.raw(WORDS))
    assert (tmp_path / "m.metadata.tsv").read_text().splitlines() == WORDS
