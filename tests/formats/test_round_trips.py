import gzip
import os
import resource
import tempfile
import threading
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from support.vector_models import (
    KINDS,
    UNKNOWN,
    WORDS,
    assert_close,
    assert_same_words,
    create_random_model,
    save_model,
)

from gramsweep.embeddings import Embeddings
from gramsweep.errors import InputError, SettingsError
from gramsweep.formats import FORMATS, check_exportable, input_file, load, load_with_format
from gramsweep.kernels.decimals import find_lines, format_lines, parse_lines
from gramsweep.kernels.sparse_file import write_sparse_rows
from gramsweep.settings.train import TrainSettings

FORMATS_WITH_WORDS = ["finalfusion", "fasttext", "word2vec", "text", "textdims"]
UNUSUAL_WORDS = [
    "\ufeffa",
    '"',
    '"a"',
    ",",
    ";",
    "a,1",
    "#",
    "7",
    "1e5",
    "nan",
    "FiFu",
    "BZh9",
    "10\xa0km",
    "a\x1cb",
    "\x85",
]
words = st.lists(
    st.sampled_from(UNUSUAL_WORDS)
    | st.text(st.characters(codec="utf-8", exclude_characters=" \t\n\v\f\r\0"), min_size=1),
    min_size=1,
    max_size=8,
    unique=True,
)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.mark.parametrize("format", FORMATS_WITH_WORDS)
@given(words=words, dims=st.integers(1, 9), data=st.data())
def test_words_and_vectors_round_trip(directory, format, words, dims, data):
    raw = data.draw(arrays(np.float32, (len(words), dims), elements=st.floats(-1024, 1024, width=32)))
    loaded = load(save_model(Embeddings.from_raw(words, raw.copy()), directory, format), format)
    assert loaded.words == words
    assert_allclose(loaded.raw(words), raw, rtol=1e-6, atol=1e-30)


@pytest.mark.parametrize("format", FORMATS_WITH_WORDS)
@given(words=words, dims=st.integers(2, 9))
def test_format_is_detected_for_any_words(directory, format, words, dims):
    model = create_random_model(words=words, dims=dims)
    loaded, detected = load_with_format(save_model(model, directory, format))
    assert detected == format
    assert_same_words(loaded, model)


@given(words=words, kind=st.sampled_from(KINDS), dims=st.integers(1, 9), minn=st.integers(2, 3))
def test_subwords_round_trip(directory, words, kind, dims, minn):
    model = create_random_model(kind, words, dims, minn)
    formats = {"fasttext": ["fasttext"], "floret": ["floret", "floret-bin"]}.get(kind, [])
    for format in ["finalfusion", *formats]:
        loaded = load(save_model(model, directory, format))
        assert_close(loaded.raw(words), model.raw(words), 1e-4)
        for actual, expected in zip(loaded.lookup(UNKNOWN), model.lookup(UNKNOWN), strict=True):
            assert_close(actual, expected)


@given(arrays(np.float32, (3, 7), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)))
def test_floats_are_formatted_exactly_without_exponent(matrix):
    formatted = format_lines(np.frombuffer(b"abc", np.uint8), np.arange(4), matrix, ord(" "))
    assert b"e" not in formatted.tobytes()
    assert np.array_equal(
        np.array([line.split()[1:] for line in formatted.tobytes().splitlines()], "f4"), matrix
    )
    parsed = np.empty_like(matrix)
    assert (
        parse_lines(formatted, find_lines(formatted, 0, 10, 32, 9), ord(" "), False, 0, 1, 8, parsed, 2).min()
        >= 0
    )
    assert parsed.tobytes() == matrix.tobytes()


def test_decimals_agree_with_numpy_over_the_whole_range():
    bits = np.random.default_rng(0).integers(0x7F800000, size=(1, 20_000), dtype=np.uint32)
    bits[0, :255] = np.arange(255) << 23  # Powers of two, where the spacing of floats changes.
    numbers = bits.view(np.float32)
    formatted = (
        format_lines(np.empty(0, np.uint8), np.zeros(2, np.int64), numbers, ord(" ")).tobytes().split()
    )
    assert np.array_equal(np.array(formatted, "f4"), numbers[0])
    for text, number in zip(formatted, numbers[0], strict=True):
        assert number > 1e7 or len(text) == len(np.format_float_positional(number, trim="-"))
    for template in ("%.18e", "%.9g", "%.5G", "%f"):
        fields, parsed = [template % number for number in numbers[0]], np.empty_like(numbers)
        line = np.frombuffer(" ".join(["word", *fields]).encode(), np.uint8)
        assert (
            parse_lines(line, find_lines(line, 0, 10, 32, 1), ord(" "), False, 0, 1, 20_001, parsed, 1).min()
            >= 0
        )
        assert np.array_equal(parsed[0], np.array(fields, "f8").astype("f4"))


@pytest.mark.parametrize(
    ("format", "rows_per_word"), [("finalfusion", 1), ("finalfusion", 4), ("fasttext", 1)]
)
def test_counts_and_context_vectors_round_trip(tmp_path, format, rows_per_word):
    counts = np.arange(len(WORDS), 0, -1) * 10**9
    context = np.random.default_rng(0).random((rows_per_word * len(WORDS), 6), np.float32)
    loaded = load(save_model(create_random_model(counts=counts, context=context), tmp_path, format))
    assert np.array_equal(loaded.counts, counts)
    assert np.array_equal(loaded.context_vectors("cat"), context[2 * rows_per_word : 3 * rows_per_word])
    minimal = load(save_model(create_random_model(), tmp_path, format))
    assert minimal.counts is None and minimal.context is None


@pytest.mark.parametrize(("format", "kind"), [("finalfusion", "finalfusion"), ("fasttext", "fasttext")])
def test_zero_rows_are_holes_at_any_thread_count(tmp_path, format, kind):
    model = create_random_model(kind, dims=75, size=2**16)
    model.save(tmp_path / "one", format, threads=1)
    model.save(tmp_path / "two", format, threads=2)
    load(tmp_path / "two").save(tmp_path / "again", format)
    decompressed = gzip.decompress(save_model(model, tmp_path, format, "decompressed.gz").read_bytes())
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes() == decompressed
    for name in ("two", "again"):
        stat_result = (tmp_path / name).stat()
        assert stat_result.st_blocks * 512 < stat_result.st_size / 10
        assert_close(load(tmp_path / name)[WORDS + UNKNOWN], model[WORDS + UNKNOWN])


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("format", FORMATS_WITH_WORDS)
def test_compressed_file_round_trips_and_truncation_raises(tmp_path, format, suffix):
    path = save_model(create_random_model(), tmp_path, format, f"model{suffix}").rename(
        tmp_path / "no-suffix"
    )
    assert path.read_bytes() != save_model(create_random_model(), tmp_path, format).read_bytes()
    assert_same_words(load(path), create_random_model())
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="truncated"):
        load(path)


def test_zip_archive_must_have_one_member(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.writestr("glove.50d.txt", "a 1 2\n")
    assert load(tmp_path / "m.zip").words == ["a"]
    with zipfile.ZipFile(tmp_path / "m.zip", "a") as archive:
        archive.writestr("glove.100d.txt", "a 1 2 3\n")
    with pytest.raises(InputError, match=r"glove.100d.txt, glove.50d.txt\); extract"):
        load(tmp_path / "m.zip")


def test_decompression_stops_at_max_ratio(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "_RATIO_CHECK_MIN_BYTES", 0)
    monkeypatch.setattr(input_file, "MAX_COMPRESSION_RATIO", 100)
    (tmp_path / "m.gz").write_bytes(gzip.compress(bytes(10**7)))
    with pytest.raises(InputError, match="over 100 times its size"):
        load(tmp_path / "m.gz")


def test_load_reads_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[b"a 3 4\n"], daemon=True).start()
    assert_close(load(tmp_path / "pipe")["a"], [0.6, 0.8])


@pytest.mark.parametrize("format", ["word2vec", "text", "textdims"])
def test_invalid_words_raise_or_are_escaped(tmp_path, format):
    model = create_random_model(words=["ok", "red shoe", " ", "a\nb", ""])
    with pytest.raises(InputError, match=r"'red shoe', ' ', 'a\\nb', ''.*--escape"):
        model.save(tmp_path / "m", format)
    assert not list(tmp_path.iterdir())
    model.save(tmp_path / "m", format, escape=True)
    assert load(tmp_path / "m").words == ["ok", "red%20shoe", "%20", "a%0Ab", "%"]
    assert_same_words(load(save_model(model, tmp_path)), model)
    with pytest.raises(InputError, match="twice"):
        create_random_model(words=["a b", "a%20b"]).save(tmp_path / "m", format, escape=True)


@pytest.mark.parametrize(
    ("format", "word"), [("fasttext", "ab\0cd"), ("finalfusion", "caf\udcc3"), ("projector", "a\tb")]
)
def test_each_format_applies_its_word_rule(tmp_path, format, word):
    with pytest.raises(InputError, match="cannot store"):
        create_random_model(words=[word]).save(tmp_path / "m", format)


@pytest.mark.parametrize("format", FORMATS)
def test_full_disk_preserves_existing_file(tmp_path, format):
    model = create_random_model("fasttext", [f"w{i}" for i in range(100)], dims=300)
    (tmp_path / "m").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            model.save(tmp_path / "m", format, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_dropping_subwords_logs_warning(tmp_path, caplog):
    save_model(create_random_model("explicit"), tmp_path, "word2vec")
    assert "no vectors for unknown words" in caplog.text


def test_fasttext_format_requires_fasttext_hash(tmp_path):
    check_exportable("fasttext", TrainSettings(hash_indexer="fasttext"))
    check_exportable("fasttext", TrainSettings(subwords="none"))
    for settings in (TrainSettings(), TrainSettings(subwords="ngrams")):
        with pytest.raises(SettingsError, match="hash_indexer to fasttext"):
            check_exportable("fasttext", settings)
    with pytest.raises(InputError, match="finalfusion hash"):
        save_model(create_random_model("finalfusion"), tmp_path, "fasttext")
    with pytest.raises(SettingsError, match="did you mean 'word2vec'"):
        check_exportable("word2vek", TrainSettings())


@given(
    st.lists(st.tuples(st.integers(-1, 3), st.integers(1, 40)), max_size=12),
    st.sampled_from([1, 300, 5000]),
    st.integers(0, 9000),
)
def test_holes_read_back_as_zeros(runs, dims, offset):
    matrix = np.random.default_rng(0).random((5, dims), np.float32)
    matrix[[0, -1]] = 0
    positions = np.array([position for position, length in runs for _ in range(length)], np.int64)
    expected = b"\1" * offset + matrix[positions].tobytes()
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(expected[:offset])
        write_sparse_rows(file.fileno(), matrix, positions, offset)
        file.truncate(len(expected))
        file.seek(0)
        assert file.read() == expected
