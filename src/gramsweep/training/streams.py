"""Streams: the token ranges that a batch reads in parallel. Their cursors are a run's position."""

import math

import numpy as np
from numpy.typing import NDArray

from gramsweep.vocabulary import LINE_START

# `pairs` and `loss` are sums over the current epoch. The padding gives each stream its own cache line.
STREAM = np.dtype(
    [("start", "i8"), ("end", "i8"), ("cursor", "i8"), ("pairs", "i8"), ("loss", "f8"), ("padding", "i8", 3)]
)
type Streams = NDArray[np.void]


def create_streams(start: int, end: int, count: int) -> Streams:
    """Divide the tokens from `start` to `end` evenly among at most `count` streams."""
    count = min(count, end - start)
    edges = start + np.arange(count + 1) * (end - start) // count
    streams = np.zeros(count, STREAM)
    streams["start"], streams["end"], streams["cursor"] = edges[:-1], edges[1:], edges[:-1]
    return streams


def rewind_streams(streams: Streams) -> None:
    streams["cursor"], streams["pairs"], streams["loss"] = streams["start"], 0, 0


def compute_mean_loss(streams: Streams) -> float | None:
    pair_count = int(streams["pairs"].sum())
    return float(streams["loss"].sum()) / pair_count if pair_count else None


def find_holdout_start(tokens: NDArray[np.uint32], fraction: float) -> int:
    """Return the index of the last `fraction` of `tokens`, moved to a line start if one is near."""
    holdout_count = math.ceil(len(tokens) * fraction)
    index = len(tokens) - holdout_count
    line_starts = np.flatnonzero(tokens[index : index + min(holdout_count // 2, 1 << 20)] & LINE_START)
    return index + int(line_starts[0]) if len(line_starts) else index
