"""Writes a model file: compressed, or sparse, with holes in place of long runs of zeros."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import Floats, Rows, split_row_blocks
from gramsweep.io.compression import COMPRESSED_SUFFIXES, open_output
from gramsweep.kernels.sparse_file import write_sparse_rows
from gramsweep.parallel import map_in_order

type Block = bytes | NDArray[Any]


class Writer:
    def __init__(self, file: IO[bytes], threads: int) -> None:
        self.file, self.threads, self.offset = file, threads, 0

    def write(self, data: Block) -> None:
        view = _view_bytes(data)
        self.file.write(view.data)
        self.offset += len(view)

    def write_blocks(self, create_block: Callable[[slice], Block], row_count: int, dims: int) -> None:
        """Write `create_block(span)` for consecutive spans of rows. Worker threads create the blocks."""
        for block in map_in_order(create_block, split_row_blocks(row_count, dims), self.threads):
            self.write(block)

    def write_rows(self, rows: Rows, row_count: int) -> None:
        self.write_blocks(rows.take, row_count, rows.dims)


class SparseWriter(Writer):
    def write_rows(self, rows: Rows, row_count: int) -> None:
        self.file.flush()
        row_bytes, descriptor = 4 * rows.dims, self.file.fileno()
        # One thread: file systems lock the file for each write, so more threads would only spin.
        for span in split_row_blocks(row_count, rows.dims, 1 << 25):
            matrix, positions = rows.locate_span(span)
            offset = self.offset + span.start * row_bytes
            write_sparse_rows(descriptor, matrix, positions.astype(np.int64), offset)
        self.offset += row_count * row_bytes
        self.file.truncate(self.offset)
        self.file.seek(self.offset)


def _view_bytes(data: Block) -> NDArray[np.uint8]:
    if isinstance(data, bytes):
        return np.frombuffer(data, np.uint8)
    return np.ascontiguousarray(data).reshape(-1).view(np.uint8)


@contextmanager
def open_writer(path: Path, threads: int) -> Iterator[Writer]:
    is_compressed = path.suffix in COMPRESSED_SUFFIXES
    with open_output(path) if is_compressed else path.open("wb") as file:
        yield (Writer if is_compressed else SparseWriter)(file, threads)


def compute_raw_vectors(model: Embeddings, span: slice) -> Floats:
    """Return the vectors of the words in `span`, scaled back to their trained norms."""
    return model.vectors[span] * model.norms[span, None]
