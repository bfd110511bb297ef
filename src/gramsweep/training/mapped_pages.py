"""Keeps the pages of memory-mapped files from counting as this process's memory."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray


def release_mapped_pages(array: NDArray[Any]) -> None:
    """If `array` views a read-only file mapping, drop its resident pages. Reading maps them again."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    if isinstance(owner, mmap.mmap) and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)
