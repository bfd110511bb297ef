"""Replaces a stream of strings by indices into the distinct ones."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

BUFFER_BYTES = 2**26


class DictionaryEncoder:
    """Numbers strings by first occurrence. Hashing runs in a thread, while the caller reads more rows."""

    def __init__(self) -> None:
        self.dictionary = pa.array([], pa.large_string())
        self._buffer: list[pa.Array] = []
        self._buffer_bytes = 0
        self._results: list[Future[NDArray[np.int32]]] = []

    def add_values(self, values: pa.ChunkedArray) -> None:
        self._buffer += values.chunks
        self._buffer_bytes += values.nbytes
        # Each flush hashes the dictionary again, so the buffer grows with it to keep the total time linear.
        if self._buffer_bytes > max(BUFFER_BYTES, 2 * self.dictionary.nbytes):
            self.flush_buffer()

    def flush_buffer(self) -> None:
        if self._results:
            self._results[-1].result()
        executor = ThreadPoolExecutor(1)
        self._results.append(executor.submit(self._encode_chunks, self._buffer))
        executor.shutdown(wait=False)
        self._buffer, self._buffer_bytes = [], 0

    def collect_indices(self) -> NDArray[np.int32]:
        """Returns the index in `dictionary` of each flushed value."""
        results, self._results = self._results, []
        return np.concatenate([result.result() for result in results])

    def _encode_chunks(self, chunks: list[pa.Array]) -> NDArray[np.int32]:
        known_count = len(self.dictionary)
        encoded = pa.chunked_array([self.dictionary, *chunks]).dictionary_encode()
        self.dictionary = encoded.chunks[-1].dictionary
        return np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])[known_count:].copy()
