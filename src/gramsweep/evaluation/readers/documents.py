"""Lists the files of a benchmark and reads them as text. Archives are read without being extracted."""

import hashlib
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO

from gramsweep.errors import InputError
from gramsweep.io.compression import COMPRESSED_SUFFIXES, get_decoding_codec, open_binary, open_members

MAX_BYTES = 500_000_000
_CHUNK_BYTES = 1 << 20
_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_IGNORED_PATTERNS = (".*", "readme*", "licen[cs]e*", "*.json", "*.md", "*.pdf")


@dataclass(frozen=True)
class Document:
    location: str  # a path, followed by the member name for a file in an archive
    text: str

    @property
    def name(self) -> PurePath:
        return get_uncompressed_name(self.location)


@dataclass(frozen=True)
class Source:
    """The files of a benchmark. `pattern` selects among the members of archives."""

    files: list[Path]
    encoding: str = "utf-8"
    pattern: str = "*"

    @cached_property
    def documents(self) -> list[Document]:
        """The text of each file or archive member, sorted by name regardless of directory."""
        documents = []
        remaining_bytes = MAX_BYTES
        for file in self.files:
            for location, stream in _open_data_files(file, self.pattern):
                content = bytearray()
                while chunk := stream.read(_CHUNK_BYTES):
                    content += chunk
                    remaining_bytes -= len(chunk)
                    if remaining_bytes < 0:
                        raise _create_size_error(file)
                documents.append(Document(location, _decode_text(content, location, self.encoding)))
        if not documents:
            raise InputError(f"{self.files[0]}: the archive holds no file that matches {self.pattern}")
        return sorted(documents, key=lambda document: document.name)


def get_uncompressed_name(path: str) -> PurePath:
    """Return the file name of `path` without a compression suffix."""
    name = PurePath(PurePath(path).name)
    return name.with_suffix("") if name.suffix.lower() in COMPRESSED_SUFFIXES else name


def list_files(path: Path, pattern: str = "*") -> list[Path]:
    """Return `path` if it is a file, else the data files below it that match `pattern`, sorted by name."""
    if not path.is_dir():
        return [path]
    files = (file for file in walk_files(path, set()) if _is_data_file(file.relative_to(path), pattern))
    return sorted(files, key=lambda file: (get_uncompressed_name(file.name), file))


def compute_digest(files: Iterable[Path]) -> str:
    """Return a SHA-256 digest of the contents of `files`, in order."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def walk_files(directory: Path, visited: set[Path]) -> Iterator[Path]:
    """Follow symbolic links, but enter each directory once, since links may form a cycle."""
    visited.add(directory.resolve())
    for path in sorted(directory.glob("[!.]*")):
        if path.is_file():
            yield path
        elif path.is_dir() and path.name != "__pycache__" and path.resolve() not in visited:
            yield from walk_files(path, visited)


def _create_size_error(file: Path) -> InputError:
    return InputError(f"{file}: a benchmark may hold {MAX_BYTES:,} bytes, uncompressed; use a subset")


def _is_data_file(path: PurePath, pattern: str) -> bool:
    name = path.name.lower()
    is_ignored = any(fnmatchcase(name, ignored) for ignored in _IGNORED_PATTERNS)
    is_hidden = any(part.startswith(".") and part != ".." for part in path.parts)
    return fnmatchcase(name, pattern.lower()) and not is_ignored and not is_hidden


def _decode_text(content: bytearray, location: str, encoding: str) -> str:
    try:
        text = content.decode(get_decoding_codec(encoding))
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{location}: line {line_number}: not valid {encoding}; set `encoding`, such as cp1252 or utf-16"
        ) from None
    if "\0" in text:
        line_number = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{location}: line {line_number}: contains a NUL; remove it, or set `encoding: utf-16`"
        )
    return text


def _open_data_files(file: Path, pattern: str) -> Iterator[tuple[str, IO[bytes]]]:
    if not file.name.lower().endswith(_TAR_SUFFIXES):
        for location, stream in open_members(file):
            if location == str(file) or _is_data_file(PurePath(location.removeprefix(f"{file}/")), pattern):
                yield location, stream
        return
    try:
        with open_binary(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if member.offset_data + member.size > MAX_BYTES:
                    raise _create_size_error(file)
                if member.isfile() and _is_data_file(PurePath(member.name), pattern):
                    member_file = archive.extractfile(member)
                    assert member_file is not None
                    yield from open_members(BytesIO(member_file.read()), f"{file}/{member.name}")
    except tarfile.TarError as error:
        raise InputError(f"{file}: cannot be read ({error}); the file is truncated or corrupt") from error
