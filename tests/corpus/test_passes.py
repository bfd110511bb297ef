import math
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramsweep.corpus import token_counts

corpora = st.lists(st.lists(st.sampled_from(["a", "b", "c", "é" * 9]), min_size=1, max_size=12), min_size=1)


def format_lines(lines):
    return "".join(" ".join(line) + "\n" for line in lines)


@given(corpora)
def test_deduplicate_keeps_the_first_of_equal_lines(read_corpus, lines):
    assert read_corpus(lines + lines, deduplicate=True) == format_lines(dict.fromkeys(map(tuple, lines)))


def join_with_reference(lines, mincount, threshold):
    words = Counter(word for line in lines for word in line)
    pairs = Counter(pair for line in lines for pair in pairwise(line))

    def is_phrase(first, second):
        joint = pairs[first, second] / words.total()
        independent = words[first] * words[second] / words.total() ** 2
        return (
            pairs[first, second] >= mincount and math.log(joint / independent) / -math.log(joint) > threshold
        )

    for line in lines:
        remaining, joined = list(line), []
        while remaining:
            width = 2 if len(remaining) > 1 and is_phrase(*remaining[:2]) else 1
            joined.append("_".join(remaining[:width]))
            del remaining[:width]
        yield joined


@given(corpora, st.integers(1, 50), st.sampled_from([-0.987, -0.123, 0.123]))
def test_two_phrase_rounds_match_the_reference_at_any_block_size(read_corpus, lines, block_bytes, threshold):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(token_counts, "BLOCK_BYTES", block_bytes)
        actual = read_corpus(lines, phrases=2, phrase_mincount=2, phrase_threshold=threshold)
    first_round = list(join_with_reference(lines, 2, threshold))
    assert actual == format_lines(join_with_reference(first_round, 2, threshold))


def test_phrases_join_a_name_but_not_common_words(read_corpus):
    lines = [
        ["the", f"w{i}", "of", "the", f"v{i}", "of", "the", *["new", "york"] * (i % 9 == 0)]
        for i in range(99)
    ]
    assert read_corpus(lines, phrases=1, phrase_threshold=0.9).startswith(
        "the w0 of the v0 of the new_york\n"
    )
