import numpy as np
from numpy.typing import NDArray

from gramsweep.kernels.strings import Table

MAX_NGRAM_LENGTH: int
ABSENT: int

class RowMapper: ...

class FinalfusionHash(RowMapper):
    def __init__(self, row_count: int) -> None: ...

class FastTextHash(RowMapper):
    def __init__(self, row_count: int, native: bool) -> None: ...

class FloretHash(RowMapper):
    def __init__(self, row_count: int, hash_count: int, seed: int) -> None: ...

class TableLookup(RowMapper):
    def __init__(self, table: Table) -> None: ...

def index_words(
    mapper: RowMapper, data: NDArray[np.uint8], bounds: NDArray[np.int64], minn: int, maxn: int, threads: int
) -> tuple[NDArray[np.int64], NDArray[np.uint32]]: ...
def index_ngrams(
    mapper: RowMapper, data: NDArray[np.uint8], bounds: NDArray[np.int64]
) -> NDArray[np.uint32]: ...
