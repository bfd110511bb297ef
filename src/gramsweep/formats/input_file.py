"""Maps a model file into memory as an array of bytes."""

import math
import mmap
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from gramsweep.errors import InputError, ResourceError
from gramsweep.io.compression import MAGIC_NUMBER_BYTES, is_compressed, open_binary
from gramsweep.vocabulary.strings import Bytes

MAX_COMPRESSION_RATIO = 10_000
_RATIO_CHECK_MIN_BYTES = 1 << 32  # Decompressed data up to this size may have any ratio.
_RESERVED_DISK_BYTES = 1 << 28


def map_file(path: Path) -> Bytes:
    """Return the file's bytes, read-only. A pipe or a compressed file is first copied to a temporary file."""
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if not file.seekable():
            file = _copy_stream(file, stack.enter_context(tempfile.TemporaryFile()), math.inf)
        if is_compressed(file.read(MAGIC_NUMBER_BYTES)):
            max_bytes = max(_RATIO_CHECK_MIN_BYTES, MAX_COMPRESSION_RATIO * file.seek(0, 2))
            file.seek(0)
            with open_binary(file, "compressed data") as stream:
                file = _copy_stream(stream, stack.enter_context(tempfile.TemporaryFile()), max_bytes)
        if not file.seek(0, 2):
            raise InputError("the file is empty")
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)


def _copy_stream(stream: IO[bytes], temporary_file: IO[bytes], max_bytes: float) -> IO[bytes]:
    directory = tempfile.gettempdir()
    available_bytes = shutil.disk_usage(directory).free - _RESERVED_DISK_BYTES
    while chunk := stream.read(1 << 20):
        if (size := temporary_file.tell() + len(chunk)) > max_bytes:
            raise InputError(
                f"decompresses to over {MAX_COMPRESSION_RATIO:,} times its size; decompress it before loading"
            )
        if size > available_bytes:
            raise ResourceError(f"{directory} has no space for the decompressed model; set TMPDIR")
        temporary_file.write(chunk)
    temporary_file.seek(0)
    return temporary_file
