"""SHA-256 digests of files, and a cache that avoids reading an unchanged file twice."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gramsweep.io.files import StrPath, write_atomically

Signature = list[int]

_BLOCK_BYTES = 1 << 20
_MAX_OUTPUT_BLOCKS = 256
_MIN_SAVED_BYTES = 50_000_000  # Below this, reading the files again is as fast as starting a job.
_OPEN_COST_BYTES = 50_000  # Opening a file takes about as long as hashing this many bytes.
_TIMESTAMP_RESOLUTION_NS = 2 * 10**9  # Of the coarsest file systems.


def get_signature(path: StrPath) -> Signature:
    """Return the size, mtime and ctime of `path`. Any write changes the ctime, and no user can reset it."""
    status = Path(path).stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def compute_value_digest(value: object) -> str:
    """Return the digest of a JSON value. The order of its keys does not matter."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def compute_file_digest(path: StrPath, *, sampled: bool = False) -> str:
    """Return the digest of the content of `path`.

    With `sampled`, a file over 256 MiB is represented by its size and 256 evenly spaced blocks. That suffices
    to recognise a copy of an output, and keeps the cost far below that of writing a sparse model.
    """
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if not sampled or size <= _MAX_OUTPUT_BLOCKS * _BLOCK_BYTES:
            return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256(b"%d" % size)
        for index in range(_MAX_OUTPUT_BLOCKS):
            file.seek(index * (size - _BLOCK_BYTES) // (_MAX_OUTPUT_BLOCKS - 1))
            digest.update(file.read(_BLOCK_BYTES))
        return digest.hexdigest()


class DigestCache:
    """Remembers the digest of each file together with its signature. `cache_files` are read at once."""

    def __init__(self, cache_files: Iterable[Path] = ()) -> None:
        self._stored: dict[str, str] = {}
        self._used: dict[str, str] = {}
        self._digests: dict[tuple[str, bool], str] = {}
        self._signatures: dict[str, Signature] = {}
        self._used_bytes = 0
        for cache_file in cache_files:
            self._stored |= _read_entries(cache_file)

    def get_signature(self, path: str) -> Signature:
        """Return the signature that `path` had when this process first examined it."""
        if path not in self._signatures:
            self._signatures[path] = get_signature(path)
        return self._signatures[path]

    def get_digest(self, path: str, *, sampled: bool = False) -> str:
        if (path, sampled) not in self._digests:
            size, mtime, ctime = self.get_signature(path)
            # A second write within one timestamp tick would leave the signature unchanged.
            is_settled = abs(time.time_ns() - ctime) > _TIMESTAMP_RESOLUTION_NS
            key = f"{sampled:d} {size} {mtime} {ctime} {Path(path).absolute()}"
            digest = self._stored.get(key) or compute_file_digest(path, sampled=sampled)
            self._digests[path, sampled] = digest
            self._used_bytes += size + _OPEN_COST_BYTES
            if is_settled:
                self._used[key] = digest
        return self._digests[path, sampled]

    def save(self, cache_file: Path) -> None:
        """Add the digests that this process used to `cache_file`, unless the files are small."""
        if self._used_bytes < _MIN_SAVED_BYTES:
            return
        entries = _read_entries(cache_file)
        if self._used.keys() <= entries.keys():
            return
        entries = {key: digest for key, digest in entries.items() if _is_entry_valid(key)} | self._used
        with suppress(OSError):  # Without the cache, the next start is slower and no less correct.
            cache_file.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(cache_file) as temporary_path:
                temporary_path.write_text(json.dumps(entries))


def _read_entries(cache_file: Path) -> dict[str, str]:
    try:
        return dict(json.loads(cache_file.read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def _is_entry_valid(key: str) -> bool:
    try:
        _, size, mtime, ctime, path = key.split(" ", 4)
        return get_signature(path) == [int(size), int(mtime), int(ctime)]
    except OSError, ValueError:
        return False
