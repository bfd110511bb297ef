"""The layout in which `kernels.planner.plan_batches` writes tiles; see kernels/training/tile.pxd."""

import numpy as np

from gramsweep.training.examples import Examples


def get_tile_dtype(examples: Examples) -> np.dtype[np.void]:
    """Return the dtype of one tile. Its size is a multiple of 8 bytes, and its fields are aligned.

    Past `slot_count` and `bag_count`, the masks and pair counts are 0. The other arrays keep their earlier
    contents there, so in a buffer that started as zeros every row and word is a valid index.
    """
    slot_count, bag_count = (examples.slot_capacity,), (examples.bag_capacity,)
    return np.dtype(
        [
            ("key", "u8"),
            ("learning_rate", "f4"),
            ("pair_count", "i4"),
            ("target_count", "i4"),
            ("slot_count", "i4"),
            ("bag_count", "i4"),
            ("focus_bag", "i4"),
            ("slot_rows", "u4", slot_count),
            ("slot_noise", "f4", slot_count),
            ("slot_pairs", "f4", slot_count),
            ("bag_words", "u4", bag_count),
            ("bag_pairs", "f4", bag_count),
            ("slot_masks", "u4", slot_count),
            ("bag_masks", "u4", bag_count),
        ]
    )
