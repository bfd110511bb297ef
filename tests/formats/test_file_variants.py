"""Variants of valid files, and truncated or corrupt files."""

import contextlib
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.vector_models import UNKNOWN, assert_close, create_random_model, save_model

from gramsweep.embeddings.quantise import quantise_model
from gramsweep.errors import InputError
from gramsweep.formats import load, load_with_format

ONE_TWO, THREE_FOUR = struct.pack("<2f", 1, 2), struct.pack("<2f", 3, 4)
BINARY = [("finalfusion", kind) for kind in ("none", "finalfusion", "explicit", "floret", "quantised")]
BINARY += [("fasttext", "fasttext"), ("floret-bin", "floret"), ("word2vec", "none")]


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    def write_content(content):
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        return path

    path = tmp_path_factory.mktemp("variants") / "vectors"
    return write_content


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    def create_model(kind):
        dense_model = create_random_model(
            "none" if kind == "quantised" else kind, ["a", "cat", "é"], dims=2, size=4
        )
        return quantise_model(dense_model) if kind == "quantised" else dense_model

    directory = tmp_path_factory.mktemp("samples")
    kinds = [*BINARY, ("textdims", "none"), ("floret", "floret")]
    return {
        (format, kind): save_model(create_model(kind), directory, format).read_bytes()
        for format, kind in kinds
    }


@pytest.mark.parametrize(
    "content",
    [
        b"a 1 2\nb 3 4",
        b"2 2\na 1 2\nb 3 4\n",
        b"\xef\xbb\xbf2 2\r\na 1 2 \r\nb 3 4 \r\n",
        b"\xef\xbb\xbfa 1 2\nb 3 4\n",
        b"2 2\ra 1 2\rb 3 4\r",
        b"\n\n 2  2 \n\n  a  1\t2\n \nb 3 4\n\n\n",
        b"a +1.0 2E0\nb .3e1 4.\n",
        b"a\t1\t2\nb\t3\t4\n",
        b"a\t1 2\nb\t3 4\n",
        b"word,x,y\na,1,2\n,,\nb, 3, 4,\n",
        b"2;2;\na;1,0;2\nb;3;4,00\n",
        b'"a","1","2"\r\n"b","3","4"\r\n',
        b"My vectors, as exported in 2020\n\n# a comment\n2 2\na 1 2\nb 3 4\n",
        b"2 2\na " + ONE_TWO + b"b " + THREE_FOUR,
        b"\xef\xbb\xbf2 2\r\na " + ONE_TWO + b"\r\nb " + THREE_FOUR + b"\r\n",
    ],
)
def test_file_variants_load_same_vectors(write_file, content):
    model = load(write_file(content))
    assert model.words == ["a", "b"]
    assert_close(model.raw(["a", "b"]), [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"null 1 2\nNA 1 2\n007 1 2\n7 1 2\nnan 1 2\n", ["null", "NA", "007", "7", "nan"]),
        (b', 1 2\n" 1 2\n"a" 1 2\n; 1 2\n# 1 2\n', [",", '"', '"a"', ";", "#"]),
        (b"a 1 2\n. . . 1 2\nat name@domain.com 1 2\n", ["a", ". . .", "at name@domain.com"]),
        (b'"\t1\t2\nroute 66\t1\t2\n', ['"', "route 66"]),
        (b'",",1,2\n"a ""b""",1,2\n', [",", 'a "b"']),
        (b",0,1,2\nred shoe,1,2,3\n", ["red shoe"]),
        (b"word,0,1,2\na,1,2,3\nb,0,1,2\n", ["a", "b"]),
        ("10\xa0km 1 2\n\x85 1 2\n".encode(), ["10\xa0km", "\x85"]),
    ],
)
def test_words_are_read_verbatim(write_file, content, words):
    assert load(write_file(content)).words == words


@pytest.mark.parametrize("rows", [(b"1 2\n", b"3 4\n"), (ONE_TWO, THREE_FOUR)])
def test_invalid_utf8_words_keep_their_bytes(write_file, tmp_path, caplog, rows):
    model = load(write_file(b"3 2\nok " + rows[0] + b"caf\xc3 " + rows[0] + b"caf\xc4 " + rows[1]))
    assert model.words == ["ok", "caf\udcc3", "caf\udcc4"]
    assert_close(model.raw("caf\udcc4"), [3, 4])
    assert "not valid UTF-8" in caplog.text
    assert b"\ncaf\xc4 3 4\n" in save_model(model, tmp_path, "text").read_bytes()


def test_duplicate_word_keeps_first_vector(write_file, caplog):
    model = load(write_file(b"a 1 2\na 9 9\nb 3 4\n"))
    assert_close(model.raw(model.words), [[1, 2], [3, 4]])
    assert "duplicate words" in caplog.text


def test_ambiguous_header_is_logged_and_can_be_overridden(write_file, caplog):
    path = write_file(b"2 1\n7 5\n8 6\n")
    model, format = load_with_format(path)
    assert (format, model.words) == ("textdims", ["7", "8"])
    assert "Read `2 1` as a header" in caplog.text
    assert load(path, "text").words == ["2", "7", "8"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b'"two\nlines",1,2\nb,3,4\n', "open quotation mark"),
        (b"word,x,y\n,1,2\nb,3,4\n", "line 2 has no word"),
        (b"3 2\na 1 2\nb 3 4\n", "declares 3 words but the file contains 2"),
        (b"1 2\na 1 2\nb 3 4\n", "declares 1 words but the file contains 2"),
        (b"3 2\na " + ONE_TWO + b"\nb " + THREE_FOUR, "declares 3 words but the file contains 2"),
        (b"1 2\na " + ONE_TWO + b"\nb " + THREE_FOUR, "declares 1 words but the file contains 2"),
        (b"1000000000000 2\na " + ONE_TWO, "declares 1,000,000,000,000 words but the file contains 1"),
        (b"1000000000000 2\na 1 2\n", "declares 1,000,000,000,000 words but the file contains 1"),
        (b"1 1000000000000\na 1 2\n", "1 to 65,536 are allowed"),
        (b"9999 60000\n" + b"a 1\n" * 9999, "line 2 has 1 values after 'a', not 60,000"),
        (b"a 1 2\n\nb 3\nc 5 6\n", "line 3 has 1 values after 'b', not 2"),
        (b"a 1\nb 3 4\nc 5 6\n", "line 1 has 1 values after 'a', not 2"),
        (b"a 1 2\nb 3 4 5\nc 5 6\n", "line 2 has 3 values after 'b', not 2"),
        (b"a 1 2\nb 3 4x\nc 5 6\n", "line 2 has '4x' where a number is expected"),
        (b"a,1,2\nb,,4\nc,5,6\n", "line 2 has '' where a number is expected"),
        (b"a 1 2\nb nan 4\n", "'b' is not finite"),
        (b"a 1 2\nb 1e99 4\n", "'b' is not finite"),
        (b"just some text\nof two lines\n", "no line near the top is a word and its numbers"),
        ("a 1 2\n".encode("utf-16"), "save it as UTF-8"),
        (pickle.dumps({"a": [1, 2]}), "pickle"),
        (b"<!DOCTYPE html>\n<html>404</html>", "web page"),
        (b"2 2 3 4 2 1 < >\n0 1 2\n", "declares 2 rows but the file contains 1"),
        (b"2 2 3 4 2 1 < >\n1 1 2\n0 3 4\n", "not numbered from 0"),
        (b"2 2 3 4 9 1 < >\n0 1 2\n1 3 4\n", "9 hashes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_raises_input_error_with_reason(write_file, content, message):
    with pytest.raises(InputError, match=f"vectors.*{message}"):
        load(write_file(content))


@pytest.mark.parametrize(("format", "kind"), BINARY)
def test_every_prefix_of_binary_file_raises_input_error(write_file, samples, format, kind):
    content = samples[format, kind].removesuffix(b"\n") if format == "word2vec" else samples[format, kind]
    assert load(write_file(content)).dims == 2
    for size in range(len(content)):
        with pytest.raises(InputError):
            load(write_file(content[:size]), format)


def test_oversized_word_count_raises_input_error(write_file, samples):
    fifu, fasttext = bytearray(samples["finalfusion", "none"]), bytearray(samples["fasttext", "fasttext"])
    struct.pack_into("<Q", fifu, 36, 10**12)
    struct.pack_into("<2i", fasttext, 64, 2 * 10**9, 2 * 10**9)
    for content in (fifu, fasttext):
        with pytest.raises(InputError, match=r"declares [\d,]+,000,000 words"):
            load(write_file(content))


@settings(max_examples=600)
@given(st.data())
def test_corrupt_file_raises_input_error_or_loads_usable_model(write_file, samples, data):
    content = bytearray(samples[data.draw(st.sampled_from(list(samples)))])
    offset = data.draw(st.integers(0, min(len(content) - 1, 200)))
    patch = data.draw(st.binary(min_size=1, max_size=4) | st.sampled_from([b"\xff" * 8, bytes(4)]))
    content[offset : offset + len(patch)] = patch
    with contextlib.suppress(InputError), np.errstate(all="ignore"):
        model = load(write_file(content))
        vectors, status = model.lookup([*model.words, *UNKNOWN], exact=True)
        assert vectors.shape == (len(model) + len(UNKNOWN), model.dims)
        assert (status[: len(model)] == 2).all()
