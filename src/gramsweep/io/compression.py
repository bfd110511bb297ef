"""Opens plain and compressed files (gzip, bzip2, xz, Zstandard, zip) as bytes or text."""

import codecs
import io
import os
import re
from collections.abc import Buffer, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Literal

from gramsweep.errors import InputError
from gramsweep.io.files import StrPath, is_hidden_name

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
MAGIC_NUMBER_BYTES = 10
_ZIP_MAGIC_NUMBER = b"PK\x03\x04"
_MAGIC_NUMBERS = re.compile(
    rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\x00|\x28\xb5\x2f\xfd|" + _ZIP_MAGIC_NUMBER
)

type Source = StrPath | IO[bytes]


def is_compressed(head: bytes) -> bool:
    """Whether a file whose first `MAGIC_NUMBER_BYTES` bytes are `head` is compressed or a zip archive."""
    return _MAGIC_NUMBERS.match(head) is not None


def open_members(
    source: Source, name: str = "", *, allow_multiple: bool = True
) -> Generator[tuple[str, io.BufferedReader]]:
    """Yields the name and the decompressed bytes of a file, or of each visible member of a zip archive.

    `source` is a path, or a seekable or buffered binary file, which stays open. `name` replaces the path in
    error messages. Each stream is closed when the next one is requested.
    """
    is_path = isinstance(source, str | os.PathLike)
    name = name or str(source if is_path else getattr(source, "name", "the input"))
    with Path(source).open("rb") if isinstance(source, str | os.PathLike) else nullcontext(source) as file:
        if not _peek_head(file).startswith(_ZIP_MAGIC_NUMBER):
            with _decompress_stream(file, name) as stream:
                yield name, stream
            return
        import zipfile

        with _translate_errors(name), zipfile.ZipFile(file) as archive:
            members = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
            members = sorted(
                (member for member in members if not any(map(is_hidden_name, Path(member).parts))), key=Path
            )
            if not allow_multiple and len(members) != 1:
                raise InputError(
                    f"{name}: the archive holds {len(members)} files ({', '.join(members):.200}); "
                    "extract the one to read"
                )
            for member in members:
                with archive.open(member) as raw, _decompress_stream(raw, f"{name}/{member}") as stream:
                    yield f"{name}/{member}", stream


@contextmanager
def open_binary(source: Source, name: str = "") -> Iterator[io.BufferedReader]:
    """Opens the decompressed bytes of a file, or of the only member of a zip archive. Not seekable."""
    with closing(open_members(source, name, allow_multiple=False)) as members:
        yield next(members)[1]


@contextmanager
def open_text(
    source: Source, encoding: str = "utf-8", *, errors: str = "strict", newline: str | None = None
) -> Iterator[io.TextIOWrapper]:
    """Like `open_binary`, but decodes as `open` does, and drops a UTF-8 byte order mark."""
    with open_binary(source) as stream:
        yield io.TextIOWrapper(stream, get_decoding_codec(encoding), errors, newline)


def get_decoding_codec(encoding: str) -> str:
    """The codec that reads `encoding` and drops its byte order mark."""
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def open_output(path: StrPath) -> AbstractContextManager[IO[bytes]]:
    """Opens `path` for writing bytes, compressed if it ends in one of `COMPRESSED_SUFFIXES`."""
    return _call_xopen(path, "wb")


def _call_xopen(source: Source, mode: Literal["rb", "wb"]) -> IO[bytes]:
    from xopen import xopen

    return xopen(source, mode, threads=0)


def _peek_head(file: IO[bytes]) -> bytes:
    if isinstance(file, io.BufferedReader | io.BufferedRandom):
        return file.peek(MAGIC_NUMBER_BYTES)
    head = file.read(MAGIC_NUMBER_BYTES)
    file.seek(-len(head), os.SEEK_CUR)
    return head


@contextmanager
def _decompress_stream(file: IO[bytes], name: str) -> Iterator[io.BufferedReader]:
    # The reader has no file name, so xopen selects the format by magic number and never by a wrong suffix.
    with _create_checked_reader(file, name) as stream:
        if not is_compressed(stream.peek(MAGIC_NUMBER_BYTES)):
            yield stream
            return
        with _call_xopen(stream, "rb") as decompressed:
            yield _create_checked_reader(decompressed, name)


def _create_checked_reader(stream: IO[bytes], name: str) -> io.BufferedReader:
    return io.BufferedReader(_CheckedReader(stream, name))


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # Each decompressor defines its own exception types.
        raise InputError(f"{name}: cannot be read ({error}); the file is truncated or corrupt") from error


class _CheckedReader(io.RawIOBase):
    """Raises `InputError` for a failed read, and leaves the exceptions of the consumer unchanged."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        with _translate_errors(self._name):
            return self._stream.readinto(buffer)  # type: ignore[attr-defined, no-any-return]
