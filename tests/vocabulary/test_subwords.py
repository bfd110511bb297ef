from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramsweep.errors import InputError
from gramsweep.settings.train import TrainSettings
from gramsweep.vocabulary import Vocabulary
from gramsweep.vocabulary.indexers import FastTextIndexer, FinalfusionIndexer, FloretIndexer
from gramsweep.vocabulary.strings import Strings
from gramsweep.vocabulary.subwords import Subwords, build_subwords, count_ngrams

# n-gram, finalfusion at 2^21, fastText at 2^21 and at 2,000,000, four floret hashes at 50,000
HASHES = [
    ("a", 1014421, 796972, 2220, [13536, 17642, 1348, 11562]),
    ("<a>", 1853253, 1888752, 1087600, [46305, 28722, 17636, 38578]),
    ("<th", 1046758, 149807, 1151151, [11023, 24946, 11871, 19789]),
    ("the>", 753606, 158598, 60934, [16894, 45100, 48344, 7515]),
    ("<hello", 463405, 126345, 1760905, [40984, 40655, 16264, 4698]),
    ("é", 2037405, 1730753, 1043777, [29179, 12396, 29075, 47013]),
    ("fé>", 1666615, 1255393, 1609697, [40619, 39437, 10280, 3304]),
    ("<über", 70485, 26861, 716781, [33604, 19325, 28181, 44675]),
    ("Straße", 213773, 1706040, 1373880, [2468, 49216, 41933, 24976]),
    ("кош", 1421958, 1260896, 17888, [34402, 35078, 42552, 25823]),
    ("日本語", 764665, 1851367, 35559, [10344, 47743, 26091, 13300]),
    ("<😀>", 722847, 1182356, 870420, [44348, 16430, 25921, 15540]),
]
word_counts = st.dictionaries(
    st.text("ab<\0éüк日😀", min_size=1, max_size=14), st.integers(1, 4) | st.integers(1, 2**40), min_size=1
)
lengths = st.tuples(st.integers(1, 9), st.integers(1, 9)).map(sorted)


def list_ngrams(word, minn, maxn):
    text = f"<{word}>"
    return [
        text[i : i + n] for i in range(len(text)) for n in range(maxn, minn - 1, -1) if i + n <= len(text)
    ]


def rank_ngrams(counts, minn, maxn):
    totals = Counter()
    for word, count in counts.items():
        for ngram in list_ngrams(word, minn, maxn):
            totals[ngram] += count
    return sorted(totals.items(), key=lambda item: item[::-1], reverse=True)


def build_from_counts(counts, **options):
    vocabulary = Vocabulary(list(counts), np.array(list(counts.values())), sum(counts.values()))
    return build_subwords(vocabulary, TrainSettings.parse(options))


def get_word_rows(subwords):
    return [part.tolist() for part in np.split(subwords.indices, subwords.offsets[1:-1])]


@pytest.mark.parametrize(("ngram", "finalfusion", "fasttext", "fasttext_default", "floret"), HASHES)
def test_hash_vectors(ngram, finalfusion, fasttext, fasttext_default, floret):
    packed = Strings.pack([ngram])
    assert FinalfusionIndexer(3, 6, 2**21).index_ngrams(packed).item() == finalfusion
    assert FastTextIndexer(3, 6, 2**21).index_ngrams(packed).item() == fasttext
    assert FastTextIndexer(3, 6, 2_000_000).index_ngrams(packed).item() == fasttext_default
    assert FloretIndexer(3, 6, 50_000, 4).index_ngrams(packed)[0].tolist() == floret


def test_fasttext_hash_extends_the_sign_of_bytes():
    assert FastTextIndexer(3, 3, 2_000_000).index(Strings.pack(["é"]))[1].tolist() == [806_231]


@given(word_counts, lengths, st.sampled_from(["finalfusion", "fasttext"]))
def test_a_word_has_the_buckets_of_its_ngrams_in_order(counts, lengths, hash_name):
    subwords = build_from_counts(counts, minn=lengths[0], maxn=lengths[1], hash_indexer=hash_name)
    expected = [subwords.indexer.index_ngrams(Strings.pack(list_ngrams(word, *lengths))) for word in counts]
    assert get_word_rows(subwords) == [rows.ravel().tolist() for rows in expected]


@given(word_counts, lengths, st.integers(1, 3))
def test_ngram_counts_are_exact_and_ranked(counts, lengths, threads):
    ngrams, totals = count_ngrams(Strings.pack(counts), np.array(list(counts.values())), *lengths, threads)
    assert list(zip(ngrams.tolist(), totals.tolist(), strict=True)) == rank_ngrams(counts, *lengths)


@given(word_counts, st.sampled_from(["ngram_mincount", "ngram_target_size"]), st.integers(1, 30))
def test_cutoffs(counts, key, value):
    ranked = rank_ngrams(counts, 2, 4)
    min_count = value if key == "ngram_mincount" else ranked[value][1] + 1 if value < len(ranked) else 0
    expected_ngrams = [ngram for ngram, count in ranked if count >= min_count]
    options = {"subwords": "ngrams", "minn": 2, "maxn": 4, key: value}
    if not expected_ngrams:
        with pytest.raises(InputError, match="lower ngram_mincount"):
            build_from_counts(counts, **options)
        return
    subwords = build_from_counts(counts, **options)
    assert subwords.indexer.ngrams.tolist() == expected_ngrams
    assert get_word_rows(subwords) == [
        [expected_ngrams.index(ngram) for ngram in list_ngrams(word, 2, 4) if ngram in expected_ngrams]
        for word in counts
    ]


@pytest.mark.parametrize("options", [{}, {"hash_indexer": "fasttext"}, {"subwords": "ngrams"}])
def test_save_and_load(tmp_path, options):
    subwords = build_from_counts({"cats": 9, "über": 5}, **options)
    subwords.save(tmp_path / "subwords")
    loaded = Subwords.load(tmp_path / "subwords")
    assert loaded.indexer == subwords.indexer
    assert get_word_rows(loaded) == get_word_rows(subwords)


def test_no_subwords():
    assert build_from_counts({"cat": 5}, subwords="none") is None
