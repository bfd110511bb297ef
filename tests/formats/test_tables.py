"""Text tables: a layout is accepted only if it is the only one that fits."""

import csv
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.vector_models import assert_close, assert_same_words, create_random_model, save_model

from gramsweep.errors import InputError
from gramsweep.formats import load

VECTORS = [[0.1, 0.2], [-0.3, 0.4]]
FIELDS = ["", "0", "1", "2", "17", "0.5", "-1e3", "nan", "a", "id", "e0", "e1", '"', '""', '"b"', "é"]


@pytest.fixture(scope="module")
def load_text(tmp_path_factory):
    def write_and_load(text, **options):
        path.unlink(missing_ok=True)
        path.write_text(text)
        return load(path, **options)

    path = tmp_path_factory.mktemp("tables") / "table"
    return write_and_load


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    ("header", "rows", "words"),
    [
        (",node_id,emb_0,emb_1", ["0,101,{}", "1,205,{}"], ["101", "205"]),
        (",NODE_ID,X,Y", ["7,1,{}", "3,0,{}"], ["1", "0"]),
        ("Unnamed: 0,word,0,1", ["0,7,{}", "1,cat,{}"], ["7", "cat"]),
        ("word,0,1", ["cat,{}", "dog,{}"], ["cat", "dog"]),
        (",0,1", ["101,{}", "205,{}"], ["101", "205"]),
        ("itemId,d1,d2", ["0,{}", "1,{}"], ["0", "1"]),
        ("v0,v1,item", ["{},101", "{},205"], ["101", "205"]),
        ("v0,v1,item,", ["{},101,0", "{},205,1"], ["101", "205"]),
        ("x,y,word", ["{},cat", "{},red shoe"], ["cat", "red shoe"]),
        ('"","word","V1","V2"', ['"1","cat",{}', '"2","a ""b""",{}'], ["cat", 'a "b"']),
        ("", ["0,cat,{}", "1,dog,{}"], ["cat", "dog"]),
        ("", ["101,{}", "205,{}"], ["101", "205"]),
    ],
)
def test_unambiguous_layout_is_detected(load_text, header, rows, words, delimiter):
    lines = [header, *(row.format(f"{x},{y}") for row, (x, y) in zip(rows, VECTORS, strict=True))]
    model = load_text("\n".join(lines).replace(",", delimiter))
    assert model.words == words
    assert_close(model.raw(words), VECTORS)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('"cat" 0.1 0.2\n"dog" -0.3 0.4', ["cat", "dog"]),
        ('2 2\n"cat" 0.1 0.2\n"red shoe" -0.3 0.4', ["cat", "red shoe"]),
        ('Vectors of 2024\n"cat" 0.1 0.2\n"dog" -0.3 0.4', ["cat", "dog"]),
        ('"""" 0.1 0.2\n"a\\"b" -0.3 0.4', ['"', 'a"b']),
        ('cat 0.1 0.2\n"red shoe" -0.3 0.4', ["cat", "red shoe"]),
        ('"V1" "V2"\n"cat" 0.1 0.2\n"dog" -0.3 0.4', ["cat", "dog"]),
        ('"word" "V1" "V2"\n"1" "cat" 0.1 0.2\n"2" "dog" -0.3 0.4', ["cat", "dog"]),
        (" 0 1\ncat 0.1 0.2\ndog -0.3 0.4", ["cat", "dog"]),
        ('cat 0.1 0.2\n"dog" -0.3 0.4', ["cat", '"dog"']),
    ],
)
def test_quotes_are_removed_only_where_they_delimit_fields(load_text, text, words):
    model = load_text(text)
    assert model.words == words
    assert_close(model.raw(words), VECTORS)


@pytest.mark.parametrize(
    ("text", "hint", "options", "words"),
    [
        ("5,101,{}\n9,205,{}", "column 1 or 2", {"word_column": 2, "vector_columns": "3:"}, ["101", "205"]),
        ("id,word,e0,e1\n0,a,{}\n1,b,{}", "--word-column", {"word_column": "Word"}, ["a", "b"]),
        (",degree,e0,e1\n0,12,{}\n1,3,{}", "--word-column", {"word_column": 1}, ["0", "1"]),
        (",tag,e0,e1\n0,a,{}\n1,a,{}", "--word-column", {"word_column": "1"}, ["0", "1"]),
        ("a NOUN {}\nb VERB {}", "--word-column", {"word_column": 1}, ["a", "b"]),
        (
            "word,share,e0,e1\na,0.5,{}\nb,0.25,{}",
            "--vector-columns",
            {"vector_columns": "e0:e1"},
            ["a", "b"],
        ),
        (
            "word,count,x,y\na,90,{}\nb,8,{}",
            "'count'",
            {"word_column": 1, "vector_columns": "x:y"},
            ["a", "b"],
        ),
        ("250.00 {}\n401.9 {}", "no column holds words", {"word_column": 1}, ["250.00", "401.9"]),
    ],
)
def test_ambiguous_layout_raises_until_columns_are_selected(load_text, text, hint, options, words):
    text = text.format(*(("," if "," in text else " ").join(map(str, vector)) for vector in VECTORS))
    with pytest.raises(InputError, match=r"the first row as \[.*'0.1', '0.2'\]") as error:
        load_text(text)
    assert hint in str(error.value)
    assert_close(load_text(text, **options).raw(words), VECTORS)


def test_count_column_without_header_is_not_read_as_dimension(load_text):
    with pytest.raises(InputError, match="column 1 or 2"):
        load_text("".join(f"w{index} {900 - index} 0.1 0.2\n" for index in range(9)))


@pytest.mark.parametrize(
    "text",
    [
        "0.1\t0.2\t0.3\n0.4\t0.5\t0.6",
        "1.0e+00 2.5e-01\n3.0e+00 1.0e+00",
        "0,1\n0.1,0.2\n0.3,0.4",
        "0,1,2\n0.1,0.2,0.3",
        "e0,e1\n1,0.2\n3,0.4",
        "0.1,0.2,1\n0.3,0.4,0",
        "e0,e1,class\n0.1,0.2,spam\n0.3,0.4,spam",
        "0 1 0\n0 0 1\n1 0 0",
        "-3 7 1\n5 -2 0",
    ],
)
def test_matrix_without_words_raises(load_text, text):
    with pytest.raises(InputError, match="no column holds words"):
        load_text(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"word_column": "wrod"}, "did you mean 'word'"),
        ({"word_column": 0}, "from 1 to 3"),
        ({"vector_columns": "y:x"}, "empty range"),
        ({"word_column": "x", "vector_columns": "x:y"}, "both the word and a dimension"),
    ],
)
def test_invalid_column_option_raises(load_text, options, message):
    with pytest.raises(InputError, match=message):
        load_text("word,x,y\na,0.1,0.2", **options)


@given(
    delimiter=st.sampled_from(",;\t "),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    has_index=st.booleans(),
    prefix=st.sampled_from(["", "emb_"]),
    words=st.sampled_from([[f"w{index}" for index in range(40)], list(range(900, 860, -1))]),
    dims=st.integers(2, 12),
)
def test_pandas_table_loads(load_text, delimiter, quoting, has_index, prefix, words, dims):
    vectors = np.random.default_rng(0).normal(size=(len(words), dims))
    table = pd.DataFrame(vectors).add_prefix(prefix)
    table.insert(0, "item_id", words)
    decimal = "," if delimiter == ";" else "."
    model = load_text(table.to_csv(sep=delimiter, quoting=quoting, index=has_index, decimal=decimal))
    assert model.words == list(map(str, words))
    assert_close(model.raw(model.words), vectors)


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from(FIELDS), max_size=4), max_size=4),
    st.sampled_from(",;\t "),
    st.sampled_from([{}, {"word_column": 2}, {"vector_columns": "2:"}, {"word_column": "id"}]),
)
def test_any_table_loads_or_raises_input_error(load_text, rows, delimiter, options):
    with suppress(InputError):
        model = load_text("\n".join(map(delimiter.join, rows)), **options)
        assert model.vectors.shape == (len(model.words), model.dims)


@pytest.mark.parametrize("dims", [1, 2, 6])
@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.gz"])
def test_projector_export_loads_with_its_word_list(tmp_path, name, dims):
    model = create_random_model(words=["red shoe", '"', "7"], dims=dims)
    path = save_model(model, tmp_path, "projector", name)
    assert_same_words(load(path), model)
    (tmp_path / "a.metadata.tsv").write_text("\ufeffword\tcount\r\na\t1\r\n\r\nb\t2\r\nc\t3\r\n")
    assert load(path).words == ["a", "b", "c"]
    (tmp_path / "a.metadata.tsv").write_text("a\nb\n")
    with pytest.raises(InputError, match="2 words for 3 vectors"):
        load(path)
    (tmp_path / "a.metadata.tsv").unlink()
    with pytest.raises(InputError, match=r"no column holds words|no line near the top"):
        load(path)


@pytest.mark.parametrize("word", ["\xa0", " ", "\u3000\u2009", "\ufeff"])
def test_projector_word_list_has_no_blank_line(tmp_path, word):
    model = create_random_model(words=["a", word, "10\xa0km"])
    with pytest.raises(InputError, match="cannot store"):
        model.save(tmp_path / "a.tsv")
    model.save(tmp_path / "a.tsv", escape=True)
    escaped = "".join(f"%{byte:02X}" for byte in word.encode())
    assert (tmp_path / "a.metadata.tsv").read_text() == f"a\n{escaped}\n10\xa0km\n"
