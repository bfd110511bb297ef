import bz2
import gzip
import io
import lzma
import sys
import zipfile
from compression import zstd

import pytest

from gramsweep.corpus import normalise_corpus
from gramsweep.corpus.normalisation import MAX_TOKEN_LENGTH
from gramsweep.corpus.sources import READ_BYTES
from gramsweep.errors import InputError
from gramsweep.settings.text import TextSettings

EXPECTED = "the cat\nnull NA 007\nmaße 日本\n"
CLEAN = EXPECTED.encode()
VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "cr": CLEAN.replace(b"\n", b"\r"),
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "blanks": b"\n \n" + CLEAN.replace(b"\n", b" \t\n\n  "),
    "unicode-spaces": CLEAN.replace(b" ", "\u00a0\u2009".encode()),
    "no-final-newline": CLEAN.rstrip(),
    "gz": gzip.compress(CLEAN[:5]) + gzip.compress(CLEAN[5:]),
    "bz2": bz2.compress(CLEAN),
    "xz": lzma.compress(CLEAN),
    "zst": zstd.compress(CLEAN),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_file_variants_give_the_same_text(read_corpus, variant):
    assert read_corpus(VARIANTS[variant]) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "gb18030"])
def test_other_encodings(read_corpus, encoding):
    assert read_corpus(EXPECTED.encode(encoding), encoding=encoding) == EXPECTED


def test_directory_glob_list_and_zip_give_the_same_text(read_corpus, tmp_path):
    first, second, third = CLEAN.splitlines()
    parts = {
        "a.txt": b"\xef\xbb\xbf" + first,
        "b/c.gz": gzip.compress(b"\xef\xbb\xbf" + second),
        "d[1].txt": third,
    }
    directory = tmp_path / "my texts"
    (directory / "b").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.mkdir("b")
        for name, content in [*reversed(parts.items()), (".DS_Store", b"\0")]:
            (directory / name).write_bytes(content)
            archive.writestr(name, content)
    for source in (directory, f"{directory}/**", [directory / name for name in parts], tmp_path / "all.zip"):
        assert read_corpus(source) == EXPECTED
    assert read_corpus(iter([directory / name for name in parts])) == EXPECTED


def test_symbolic_link_cycle_raises_input_error(read_corpus, tmp_path):
    (tmp_path / "texts").mkdir()
    for name in "ab":
        (tmp_path / "texts" / name).symlink_to(tmp_path / "texts")
    with pytest.raises(InputError, match="link to one of its parent directories"):
        read_corpus(tmp_path / "texts")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_standard_input(read_corpus, monkeypatch, compress):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(compress(CLEAN)))))
    assert read_corpus("-") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ok\ncaf\xe9 x\n", "corpus: line 2, byte 6: not valid utf-8.*`encoding`.*`skip_invalid`"),
        (b"\xef\xbb\xbfok\ncaf\xe9 x\n", "corpus: line 2, byte 9: not valid utf-8"),
        (b"a\n" * READ_BYTES + b"\xc3", f"line {READ_BYTES + 1}, byte {2 * READ_BYTES}: not valid"),
        (b"ab\0cd ab\n", "line 1, byte 2: contains a NUL"),
        (gzip.compress(CLEAN)[:-9], "corpus: cannot be read"),
        (lzma.compress(CLEAN)[:-9], "corpus: cannot be read"),
        (b"PK\3\4 and no more", "corpus: cannot be read"),
        (b"a " + b"b" * (MAX_TOKEN_LENGTH + 1) + b" c", "250,000 characters without white space"),
        (b" \n", "no tokens"),
    ],
    ids=["latin-1", "bom", "partial-character", "nul", "gz", "xz", "zip", "long-token", "empty"],
)
def test_invalid_file_is_reported_and_preserves_the_previous_output(tmp_path, content, message):
    (tmp_path / "out").write_bytes(CLEAN)
    (tmp_path / "corpus").write_bytes(content)
    with pytest.raises(InputError, match=message):
        normalise_corpus(tmp_path / "corpus", TextSettings(), tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus", "out"]
    assert (tmp_path / "out").read_bytes() == CLEAN


def test_skip_invalid_reads_invalid_bytes_and_nuls_as_separators(read_corpus):
    assert read_corpus(b"ab\0cd caf\xe9s \xc3", skip_invalid=True) == "ab cd caf s\n"
    assert read_corpus(b'{"text": "a\\ud83db\\u0000c"}', layout="jsonl", skip_invalid=True) == "a b c\n"


def test_missing_file_and_empty_directory(read_corpus, tmp_path):
    with pytest.raises(FileNotFoundError, match="no such corpus"):
        read_corpus(tmp_path / "*.txt")
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="contains no files"):
        read_corpus(tmp_path / "empty")


def test_line_of_many_blocks_stays_one_line(read_corpus):
    line = "é" * MAX_TOKEN_LENGTH + " 語a" * 300_000
    assert read_corpus(f"{line}\r\nend".encode(), threads=2) == f"{line}\nend\n"


def test_chinese_line_without_white_space_is_split_at_full_stops(read_corpus):
    assert read_corpus("中文。".encode() * 100_000, tokenizer="unicode") == " ".join("中文" * 100_000) + "\n"


def test_limit_on_decompressed_size(read_corpus):
    with pytest.raises(InputError, match="decompresses to over 1,000 characters"):
        read_corpus(gzip.compress(b"a " * 501), limit=1000)
