"""The number of focus tokens that are scored on the same weights. It never depends on the machine."""

import math

from gramsweep.errors import SettingsError
from gramsweep.kernels.planner import TILE_LANES
from gramsweep.settings.train import TrainSettings

MAX_DEFAULT_BATCH_SIZE = {"cython": 4096, "torch": 16384}
# Damping limits a frequent row to about one full step per batch, so a run needs enough batches.
MIN_BATCHES_PER_RUN, MIN_BATCHES_PER_EPOCH = 2048, 64
# Bounds on the slots of a batch. Each takes about 80 bytes, and is indexed with 31 bits.
MAX_DEFAULT_SLOTS, MAX_SLOTS = 2**20, 2**30


def choose_tile_count(settings: TrainSettings, kept_token_count: float, slots_per_tile: int) -> int:
    """Return the tiles in a batch, given the tokens that subsampling keeps in an epoch."""
    if settings.batch_size is not None:
        tile_count = math.ceil(settings.batch_size / TILE_LANES)
        if tile_count * slots_per_tile > MAX_SLOTS:
            raise SettingsError(
                f"batch_size: {settings.batch_size:,} tokens would score {tile_count * slots_per_tile:,} "
                f"output rows, and the limit is {MAX_SLOTS:,}; lower batch_size"
            )
        return tile_count
    batch_size = min(
        MAX_DEFAULT_BATCH_SIZE[settings.backend],
        kept_token_count * settings.epochs / MIN_BATCHES_PER_RUN,
        kept_token_count / MIN_BATCHES_PER_EPOCH,
        TILE_LANES * MAX_DEFAULT_SLOTS / slots_per_tile,
    )
    # A power of two divides evenly among common thread counts.
    return 1 << max(int(batch_size / TILE_LANES), 1).bit_length() - 1
