import bz2
import gzip
import io
import lzma
import zipfile
from compression import zstd

import pytest

from gramsweep.errors import InputError
from gramsweep.io.compression import COMPRESSED_SUFFIXES, is_compressed, open_binary, open_output, open_text

CONTENT = "caf\xe9 b\r\nc\n".encode("utf-8-sig") + b"d\n" * 1000


def create_zip(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._0", b"metadata")
        for index, content in enumerate(contents):
            archive.writestr(f"directory/{index}", content)
    return buffer.getvalue()


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress, create_zip]


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
@pytest.mark.parametrize("name", ["data", "data.gz"])
def test_format_is_detected_by_content(tmp_path, compress, name):
    (tmp_path / name).write_bytes(compress(CONTENT))
    with open_text(tmp_path / name) as text:
        assert text.read() == "caf\xe9 b\nc\n" + "d\n" * 1000
    file = io.BytesIO(compress(CONTENT))
    with open_binary(file) as stream:
        assert stream.read() == CONTENT
    assert not file.closed


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_truncated_file_raises_input_error(tmp_path, compress):
    (tmp_path / "data").write_bytes(compress(CONTENT)[:-9])
    with pytest.raises(InputError, match="data: cannot be read"), open_binary(tmp_path / "data") as stream:
        stream.read()


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_consumer_exception_is_not_translated(compress):
    with pytest.raises(KeyError), open_binary(io.BytesIO(compress(CONTENT))):
        raise KeyError


def test_text_that_starts_like_bzip2_is_plain():
    with open_text(io.BytesIO(b"BZh is a word")) as text:
        assert text.read() == "BZh is a word"


def test_archive_with_two_members_is_rejected():
    with pytest.raises(InputError, match="holds 2 files"), open_binary(io.BytesIO(create_zip(b"a", b"b"))):
        pass


@pytest.mark.parametrize("suffix", COMPRESSED_SUFFIXES)
def test_output_is_compressed_by_suffix(tmp_path, suffix):
    path = tmp_path / f"data{suffix}"
    with open_output(path) as stream:
        stream.write(CONTENT)
    assert is_compressed(path.read_bytes())
    with open_binary(path) as stream:
        assert stream.read() == CONTENT
