import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.vector_models import WORDS, assert_close, create_random_model, save_model

from gramsweep.embeddings import Embeddings, Status, UnknownWordError, neighbours
from gramsweep.errors import InputError
from gramsweep.formats import load
from gramsweep.vocabulary.strings import Strings

MANY_WORDS = [f"w{i}" for i in range(500)]
LARGE_MODEL = create_random_model(words=MANY_WORDS)


def assert_same_ranking(actual, expected):
    assert [word for word, _ in actual] == [word for word, _ in expected]
    assert_close([cosine for _, cosine in actual], [cosine for _, cosine in expected])


def test_unknown_word_is_mean_of_its_ngrams():
    model = create_random_model("finalfusion")
    mean = model.ngram_vectors(model.indexer.index_ngrams(Strings.pack(["<ox", "<ox>", "ox>"])).ravel()).mean(
        0
    )
    assert_close(model.raw("ox"), mean)
    assert_close(model["ox"], mean / np.linalg.norm(mean))
    assert "ox" not in model


def test_lookup_returns_status_of_each_word():
    model = create_random_model("explicit")
    vectors, status = model.lookup(["cat", "catty", "zzz", ""])
    assert status.tolist() == [Status.KNOWN, Status.SUBWORDS, Status.MISSING, Status.MISSING]
    assert_close(np.linalg.norm(vectors, axis=1), [1, 1, 0, 0])
    with pytest.raises(UnknownWordError, match="'zzz' is not in the vocabulary"):
        model[["cat", "zzz"]]
    assert model[[]].shape == (0, 6)


def query_gensim(words, vectors, method, arguments, options):
    from gensim.models import KeyedVectors

    model = KeyedVectors(vectors.shape[1])
    model.add_vectors(words, vectors)
    return getattr(model, method)(*arguments, **options)


@pytest.fixture
def call_gensim(peers):
    def call_method(method, *arguments, **options):
        return peers.call(query_gensim, MANY_WORDS, LARGE_MODEL.raw(MANY_WORDS), method, arguments, options)

    return call_method


def test_queries_agree_with_gensim(call_gensim):
    model, vector = LARGE_MODEL, LARGE_MODEL.raw("w1")
    for word, actual in zip(MANY_WORDS, model.similar(MANY_WORDS[:20], 5), strict=False):
        assert_same_ranking(actual, call_gensim("most_similar", word, topn=5))
    assert_same_ranking(model.similar(vector), call_gensim("similar_by_vector", vector))
    assert_same_ranking(model.similar(model.vectors[:2], 3)[1], call_gensim("similar_by_vector", vector, 3))
    expected = call_gensim("most_similar", ["w2", "w3"], ["w1"], topn=4)
    assert_same_ranking(model.analogy("w1", "w2", "w3", 4), expected)
    assert_close(model.similarity("w1", "w2"), call_gensim("similarity", "w1", "w2"))
    expected = [call_gensim("get_mean_vector", ["w1", "w2", "w1"]), [0] * 6]
    assert_close(model.sentence_vectors(["w1 nothing w2 w1", []]), expected)


def test_positive_and_negative_terms_agree_with_gensim(call_gensim):
    unit_vector = LARGE_MODEL["w9"]
    for positive, negative in [(["w1", "w2", "w3"], ["w4"]), ([], ["w4"]), (["w1", unit_vector], [])]:
        expected = call_gensim("most_similar", positive, negative)
        assert_same_ranking(LARGE_MODEL.similar(positive=positive, negative=negative), expected)


def test_outlier_and_list_similarity_agree_with_gensim(call_gensim):
    for start in range(0, 50, 5):
        words = MANY_WORDS[start : start + 5]
        assert LARGE_MODEL.find_outlier(words) == call_gensim("doesnt_match", words)
        assert_close(
            LARGE_MODEL.similarity(words[:2], words[2:]), call_gensim("n_similarity", words[:2], words[2:])
        )


def test_positive_and_negative_words_are_left_out():
    metadata = {"gramsweep": {}, "text": {"lowercase": True}}
    model = create_random_model(words=list("abcde"), metadata=metadata)
    ranking = model.similar("A", positive="b", negative=["C"])
    assert {word for word, _ in ranking} == {"d", "e"}
    assert_same_ranking(ranking, model.analogy("c", "a", "b", 2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_from_raw_and_queries_leave_arguments_unchanged(dtype):
    vectors, counts = np.array([[3, 4], [0, 2]], dtype), np.array([5, 4])
    model = Embeddings.from_raw(["a", "b"], vectors, counts=counts)
    model.similar(vectors), model.similar(vectors[0]), model.similar(positive=vectors[0])
    assert vectors.tolist() == [[3, 4], [0, 2]]
    vectors[:], counts[:] = 0, 0
    assert (model.raw("a").tolist(), model.counts.tolist()) == ([3, 4], [5, 4])


def test_sentence_vectors_join_phrases():
    metadata = {"gramsweep": {}, "text": {"tokenizer": "unicode", "lowercase": True, "phrases": 1}}
    model = create_random_model(words=["port_amber", "to"], metadata=metadata)
    assert_close(model.sentence_vectors(["Port Amber", ["port", "amber"]]), model[["port_amber"] * 2])
    assert_close(model.sentence_vectors(["To Port Amber."])[0], model.vectors.mean(axis=0))
    assert model.index("Port Amber") == 0


@given(st.integers(0, 9), st.integers(0, 300), st.integers(1, 310))
def test_find_nearest_rows_equals_stable_sort_across_blocks(queries, candidates, k):
    random = np.random.default_rng(k)
    query_matrix, candidate_matrix = (
        random.integers(-2, 3, (count, 3)).astype(np.float32) for count in (queries, candidates)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "_QUERY_BATCH_SIZE", 4)
        patch.setattr(neighbours, "_SCORE_BLOCK_SIZE", 4 * 140)
        rows, scores = neighbours.find_nearest_rows(query_matrix, candidate_matrix, k)
    assert np.array_equal(rows, np.argsort(-query_matrix @ candidate_matrix.T, kind="stable")[:, :k])
    assert np.array_equal(scores, np.take_along_axis(query_matrix @ candidate_matrix.T, rows, 1))


def test_among_restricts_candidates():
    model = create_random_model("explicit")
    cosines = dict(model.similar("cat", among=["cat", "the", "catty", "zzz", "the"]))
    assert cosines == pytest.approx(
        {word: model.similarity("cat", word) for word in ("the", "catty")}, abs=1e-6
    )
    assert model.similar("cat", among=[]) == []
    assert len(model.similar("cat", 10**12)) == len(WORDS) - 1


def test_lookup_prefers_exact_match_to_normalised_match():
    metadata = {"gramsweep": {}, "text": {"tokenizer": "unicode", "lowercase": True}}
    model = create_random_model("finalfusion", ["maße", "masse", "Cat", "cat"], metadata=metadata)
    assert [model.index(word) for word in ("Maße", "MASSE", "Cat", "CAT", "ｃａｔ")] == [0, 1, 2, 3, 3]
    assert model.index("CAT", exact=True) is None
    assert np.array_equal(model["CATS"], model["cats"])
    assert "masse" not in dict(model.similar("MASSE"))
    assert_close(model.sentence_vectors(["Masse, CAT!"]), [model[["masse", "cat"]].mean(0)])
    assert "CAT" not in create_random_model()


def test_integer_key_raises_type_error():
    model = create_random_model(words=["7", "007", "0"])
    assert [model.index(word) for word in ("7", "007", "0")] == [0, 1, 2]
    for key in (0, [0], np.int64(0)):
        with pytest.raises(TypeError, match="vectors takes row numbers"):
            model[key]


@pytest.mark.parametrize("mapped", [False, True])
def test_returned_arrays_are_copies_or_read_only(tmp_path, mapped):
    model = create_random_model(
        "finalfusion", counts=np.arange(len(WORDS)), context=np.ones((len(WORDS), 6), "f4")
    )
    model = load(save_model(model, tmp_path)) if mapped else model
    before = model.similar("cat"), model.similar("catty")
    for copy in (
        model["cat"],
        model[["the"]],
        model.raw("a"),
        model.ngram_vectors(range(64)),
        model.context_vectors("a"),
    ):
        copy *= 100
    for view in (model.vectors, model.vectors[1], model.norms, model.counts, model.context):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
    for mutate in (model.words.sort, lambda: model.words.append("new")):
        with pytest.raises(TypeError, match="cannot be changed"):
            mutate()
    assert (model.similar("cat"), model.similar("catty")) == before


def test_model_can_be_pickled():
    model = create_random_model("explicit", metadata={"gramsweep": {}, "text": {"tokenizer": "unicode"}})
    expected = model.similar("catty"), model.words
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.similar("catty"), copy.words) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Embeddings.from_raw(["a", "a"], np.ones((2, 2))), "listed twice"),
        (lambda: Embeddings.from_raw(["a"], np.ones((2, 2))), "a row each"),
        (lambda: create_random_model().similar([1.0, 2.0]), "needs 6 numbers"),
        (lambda: create_random_model().similar(np.full(6, np.nan)), "not finite"),
        (lambda: create_random_model().context_vectors("cat"), "no context vectors"),
        (lambda: create_random_model().similar(), "query is empty"),
        (lambda: create_random_model().similar(positive="a", negative="a"), "sums to zero"),
        (lambda: create_random_model().similar(["a", "cat"], negative="the"), "move it to `positive`"),
        (lambda: create_random_model().similar(positive=["a", "zzz"]), "'zzz' is not in the vocabulary"),
        (lambda: create_random_model().similarity([], ["a"]), "is empty"),
        (lambda: create_random_model().find_outlier("a cat the"), "at least 3 words"),
    ],
)
def test_invalid_arguments_raise_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
