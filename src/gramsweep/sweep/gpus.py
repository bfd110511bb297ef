"""Assigns the GPUs of one machine to the runs that train on it at the same time."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_SECONDS = 0.5


@contextmanager
def claim_gpu(gpu_ids: list[str], slot_count: int, device: str | None, lock_directory: str) -> Iterator[None]:
    """Hold one of `slot_count` slots, of which slot `i` belongs to `gpu_ids[i % len(gpu_ids)]`.

    A `device` such as `cuda:1` waits for a slot of that GPU. Any other takes the first free slot, and sees
    only its GPU. Call this before CUDA is initialised.
    """
    index = (device or "").partition(":")[2]
    slots = [
        slot
        for slot in range(max(slot_count, len(gpu_ids)))
        if not index or slot % len(gpu_ids) == int(index)
    ]
    if not slots:
        yield  # The back end reports that there is no such device.
        return
    slot, lock = _acquire_first_free(slots, Path(lock_directory))
    try:
        if not index:
            os.environ["CUDA_VISIBLE_DEVICES"] = gpu_ids[slot % len(gpu_ids)]
        yield
    finally:
        lock.release()


def _acquire_first_free(slots: list[int], lock_directory: Path) -> tuple[int, FileLock]:
    while True:
        for slot in slots:
            lock = FileLock(lock_directory / f"gramsweep.gpu{slot}.lock")
            with suppress(Timeout):
                lock.acquire(blocking=False)
                return slot, lock
        time.sleep(_POLL_SECONDS)
