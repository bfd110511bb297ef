import json
from collections import Counter, namedtuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramsweep.errors import InputError, SettingsError
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.vocabulary import Vocabulary, prepare_training_data


def decode_corpus(source, **options):
    """Returns the corpus's tokens as the trainer sees them."""
    with prepare_training_data(source, TextSettings.parse(options), TrainSettings(mincount=1)) as data:
        return [data.vocabulary.words[token & 0x7FFFFFFF] for token in data.tokens.tolist()]


def test_one_shot_iterators_of_tokens_or_lines(read_corpus):
    lines = ["the cat", "null NA 007", "maße 日本"]
    assert read_corpus(line.split() for line in lines) == read_corpus(iter(lines)) == "\n".join([*lines, ""])
    assert read_corpus(iter([["a", "b"]] * 500)) == "a b\n" * 500
    assert read_corpus(iter(["a b", ["c", "d"], [], "e", {"g", "f"}])) == "a b\nc d\ne\nf g\n"


@pytest.mark.parametrize(
    ("source", "error_type", "message"),
    [
        ([["a"], [1, 2]], InputError, r"sentence 2 is \[1, 2\]"),
        (pd.Series(["a", None]), InputError, "sentence 2 is nan"),
        ([["a\0"]], InputError, "x00"),
        ([["a b\0"]], InputError, "x00"),
        (iter([]), InputError, "no tokens"),
        (None, InputError, "the corpus is None"),
        (["a sentence here"], FileNotFoundError, "a list of tokens"),
        ([{"id": "1", "body": "red fox"}], InputError, "sentence 1: no field 'text'.*json_field"),
        (pd.DataFrame({"text": ["red fox"]}), SettingsError, "DataFrame; set `layout: table`"),
        ({"first": "red fox"}, SettingsError, "dict; set `layout: table`"),
    ],
)
def test_invalid_python_corpus_raises(read_corpus, source, error_type, message):
    with pytest.raises(error_type, match=message):
        read_corpus(source)


def test_dict_rows_yield_their_text(read_corpus):
    assert read_corpus([{"id": "1", "text": "red fox"}] * 30) == "red fox\n" * 30
    assert read_corpus([namedtuple("Row", "id text")("1", "red fox")]) == "red fox\n"
    assert read_corpus([{"doc": {"body": np.array(["red", "fox"])}}], json_field="doc.body") == "red fox\n"
    assert read_corpus([{"id": "1", "body": "red fox"}], text_column="body") == "red fox\n"


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, iter, "json"])
def test_token_with_a_space_is_one_word_in_every_container(tmp_path, caplog, container):
    tokens = ["green tea", "milk"]
    (tmp_path / "corpus").write_text(json.dumps({"text": tokens}))
    if container == "json":
        assert decode_corpus(tmp_path / "corpus", layout="jsonl") == tokens
    else:
        assert decode_corpus([container(tokens)]) == tokens
    assert "token with a space 'green tea' is kept" in caplog.text


def test_text_settings_apply_to_token_lists():
    assert decode_corpus([["Green Tea", "İyi\n", " ", ""]], lowercase=True) == ["green tea", "iyi"]
    assert decode_corpus([["Green Tea!"]], tokenizer="unicode") == ["Green", "Tea"]


@given(st.lists(st.lists(st.text("atvn \t\n\v\r\xa0", max_size=5), max_size=5)))
def test_inner_white_space_survives_counting_and_encoding(lines):
    expected = ["a", *(token.strip() for line in lines for token in line if token.strip())]
    assert decode_corpus([["a"], *lines]) == expected


def test_vocabulary_with_white_space_round_trips(tmp_path):
    counts = Counter({"a b": 3, "a\tb": 2, " a\n\vt": 1})
    Vocabulary(list(counts), np.array(list(counts.values())), 6).save(tmp_path / "vocabulary")
    assert Vocabulary.load(tmp_path / "vocabulary").words == list(counts)
