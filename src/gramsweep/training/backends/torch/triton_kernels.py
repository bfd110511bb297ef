"""Triton versions of the stages of `Step`. Each fuses a gather or a scatter with its arithmetic.

The fields of `Tiles` are views of the records: the next tile's field is `stride` elements further.
Other tensors are contiguous. Matrix products take float16 operands, and accumulate in float32.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
# Triton reads a parameter's annotation as its type in the kernel.

import triton
import triton.language as tl

from gramsweep.kernels.planner import TILE_LANES
from gramsweep.training.backends.torch import losses, step, weights

OPTIONS = {"enable_fp_fusion": True}  # Its default depends on the version of Triton.
LANES = tl.constexpr(TILE_LANES)
LOAD_UNIT = tl.constexpr(weights.LOAD_UNIT)
MIN_COUNTED_NOISE = tl.constexpr(losses.MIN_COUNTED_NOISE)
ADAM_EPSILON = tl.constexpr(step.ADAM_EPSILON)


@triton.jit
def add_loads(pointers, loads, mask):
    tl.atomic_add(pointers, tl.ceil(loads / LOAD_UNIT).to(tl.int64), mask=mask, sem="relaxed")


@triton.jit
def compute_damping(pointers, max_load, mask):
    return max_load / tl.maximum(tl.load(pointers, mask, 0).to(tl.float32) * LOAD_UNIT, max_load)


@triton.jit
def round_to_integers(values):
    return tl.floor(values + 0.5).to(tl.int32)


@triton.jit
def compute_softplus(scores):
    return tl.maximum(scores, 0) + tl.log(1 + tl.exp(-tl.abs(scores)))


@triton.jit
def get_vector_pointers(matrix, rows, columns, width):
    return matrix + rows.to(tl.int64)[:, None] * width + columns[None, :]


@triton.jit
def load_coefficients(descents, lane_factors, tile, slots, slot_capacity, is_slot):
    """Return the descents times the lanes' factors. The learning rate would underflow float16."""
    lanes = tl.arange(0, LANES)
    pointers = get_vector_pointers(descents, tile * slot_capacity + slots, lanes, LANES)
    factors = tl.load(lane_factors + tile * LANES + lanes)
    return (tl.load(pointers, is_slot[:, None], 0) * factors[None, :]).to(tl.float16)


@triton.jit
def average_bags(
    means, values, loads, unit, load_per_pair,
    first_sources, source_counts, source_rows, source_weights, is_trainable,
    bag_count, bag_words, bag_pairs, stride, bag_capacity, width,
    SOURCES: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (tiles * bags, column blocks)."""
    index = tl.program_id(0).to(tl.int64)
    tile, bag = index // bag_capacity, index % bag_capacity
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    word = tl.load(bag_words + tile * stride + bag)
    count = tl.where(bag < tl.load(bag_count + tile * stride), tl.load(source_counts + word), 0)
    first_source = tl.load(first_sources + word)
    load = load_per_pair * tl.load(bag_pairs + tile * stride + bag)
    sums = tl.zeros((SOURCES, COLUMNS), tl.float32)
    for start in range(0, count, SOURCES):
        offsets = start + tl.arange(0, SOURCES)
        sources, is_source = first_source + offsets, offsets < count
        rows = tl.load(source_rows + sources, is_source, 0)
        mask = is_source[:, None] & (columns < width)[None, :]
        vectors = tl.load(get_vector_pointers(values, rows, columns, width), mask, 0).to(tl.float32)
        sums += vectors * tl.load(source_weights + sources, is_source, 0)[:, None]
        if tl.program_id(1) == 0:
            add_loads(loads + rows, load, tl.load(is_trainable + sources, is_source, 0) != 0)
    tl.store(means + index * width + columns, tl.sum(sums, 0) * tl.load(unit), columns < width)


@triton.jit
def compute_scores(
    scores, hidden, values, loads, unit, load_per_pair,
    slot_count, slot_rows, slot_pairs, stride, slot_capacity, width,
    SLOTS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (tiles, slot blocks)."""
    tile, first_slot = tl.program_id(0).to(tl.int64), tl.program_id(1) * SLOTS
    count = tl.load(slot_count + tile * stride)
    if first_slot < count:
        slots, lanes = first_slot + tl.arange(0, SLOTS), tl.arange(0, LANES)
        is_slot, weight_unit = slots < count, tl.load(unit)
        rows = tl.load(slot_rows + tile * stride + slots, is_slot, 0)
        pairs = tl.load(slot_pairs + tile * stride + slots, is_slot, 0)
        add_loads(loads + rows, load_per_pair * pairs, pairs > 0)
        sums = tl.zeros((SLOTS, LANES), tl.float32)
        for start in range(0, width, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)
            is_column = (columns < width)[None, :]
            outputs = tl.load(
                get_vector_pointers(values, rows, columns, width), is_slot[:, None] & is_column, 0
            )
            vectors = tl.load(get_vector_pointers(hidden, tile * LANES + lanes, columns, width), is_column, 0)
            sums = tl.dot((outputs * weight_unit).to(tl.float16), tl.trans(vectors.to(tl.float16)), sums)
        tl.store(
            get_vector_pointers(scores, tile * slot_capacity + slots, lanes, LANES), sums, is_slot[:, None]
        )


@triton.jit
def compute_negative_sampling(
    tile_losses, descents, lane_factors, scores,
    learning_rate, pair_count, target_count, slot_count, slot_rows, slot_noise, slot_masks,
    stride, slot_capacity, negative_count, high_loss, max_lane_descent,
    SLOTS: tl.constexpr,
):  # fmt: skip
    """The grid is (tiles,)."""
    tile, lanes = tl.program_id(0).to(tl.int64), tl.arange(0, LANES)
    first_negative, stop = tl.load(target_count + tile * stride), tl.load(slot_count + tile * stride)
    slot_rows += tile * stride
    slot_noise += tile * stride
    pair_losses = tl.zeros((SLOTS, LANES), tl.float32)
    descent_sums = tl.zeros((SLOTS, LANES), tl.float32)
    lane_negative_counts = tl.zeros((LANES,), tl.float32)
    for start in range(0, first_negative, SLOTS):
        slots = start + tl.arange(0, SLOTS)
        is_slot = slots < first_negative
        rows, noise = tl.load(slot_rows + slots, is_slot, 0), tl.load(slot_noise + slots, is_slot, 0)
        counted_weights = tl.zeros((SLOTS,), tl.float32)
        if tl.max(noise) >= MIN_COUNTED_NOISE:
            for negative_start in range(first_negative, stop, SLOTS):
                negatives = negative_start + tl.arange(0, SLOTS)
                is_same = rows[:, None] == tl.load(slot_rows + negatives, negatives < stop, -1)[None, :]
                importances = tl.load(slot_noise + negatives, negatives < stop, 0)
                counted_weights += tl.sum(tl.where(is_same, importances[None, :], 0), 1)
        masks = tl.load(slot_masks + tile * stride + slots, is_slot, 0)
        targets = ((masks[:, None] >> lanes[None, :]) & 1).to(tl.float32)
        counts = targets * (negative_count / (1 - noise))[:, None]
        lane_negative_counts += tl.sum(counts, 0)
        factors = targets - counts * tl.where(noise >= MIN_COUNTED_NOISE, counted_weights, noise)[:, None]
        offsets = get_vector_pointers(0, tile * slot_capacity + slots, lanes, LANES)
        block = tl.load(scores + offsets, is_slot[:, None], 0)
        pair_losses += factors * compute_softplus(block) - targets * block
        block = targets - factors * tl.sigmoid(block)
        descent_sums += block
        tl.store(descents + offsets, block, is_slot[:, None])
    for start in range(first_negative, stop, SLOTS):
        slots = start + tl.arange(0, SLOTS)
        is_slot = slots < stop
        factors = tl.load(slot_noise + slots, is_slot, 0)[:, None] * lane_negative_counts[None, :]
        offsets = get_vector_pointers(0, tile * slot_capacity + slots, lanes, LANES)
        block = tl.load(scores + offsets, is_slot[:, None], 0)
        pair_losses += factors * compute_softplus(block)
        block = -factors * tl.sigmoid(block)
        descent_sums += block
        tl.store(descents + offsets, block, is_slot[:, None])
    loss = tl.sum(pair_losses)
    tl.store(tile_losses + tile, loss)
    excess = tl.maximum(loss / (tl.maximum(tl.load(pair_count + tile * stride), 1) * high_loss), 1)
    limit = max_lane_descent / tl.maximum(tl.load(learning_rate + tile * stride), 1e-6)
    reductions = limit / tl.maximum(tl.abs(tl.sum(descent_sums, 0)), limit)
    tl.store(lane_factors + tile * LANES + lanes, reductions / (excess * excess))


@triton.jit
def compute_lane_updates(
    updates, descents, lane_factors, values, unit, step_scales,
    slot_count, slot_rows, stride, slot_capacity, width,
    SLOTS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (tiles, column blocks)."""
    tile, columns = tl.program_id(0).to(tl.int64), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    count, weight_unit = tl.load(slot_count + tile * stride), tl.load(unit)
    is_column = (columns < width)[None, :]
    sums = tl.zeros((LANES, COLUMNS), tl.float32)
    for start in range(0, count, SLOTS):
        slots = start + tl.arange(0, SLOTS)
        is_slot = slots < count
        rows = tl.load(slot_rows + tile * stride + slots, is_slot, 0)
        outputs = tl.load(get_vector_pointers(values, rows, columns, width), is_slot[:, None] & is_column, 0)
        coefficients = load_coefficients(descents, lane_factors, tile, slots, slot_capacity, is_slot)
        sums = tl.dot(tl.trans(coefficients), (outputs * weight_unit).to(tl.float16), sums)
    pointers = get_vector_pointers(updates, tile * LANES + tl.arange(0, LANES), columns, width)
    tl.store(pointers, sums * tl.load(step_scales + tile), is_column)


# Given an aligned `destination`, Triton would assign each thread 4 adjacent columns. Integer atomics have no
# vector form, so each warp's instruction would then touch 4 times as many cache sectors.
@triton.jit(do_not_specialize_on_alignment=["destination"])
def add_output_updates(
    destination, loads, unit, max_load, descents, lane_factors, hidden, step_scales,
    slot_count, slot_rows, stride, slot_capacity, width,
    SLOTS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (tiles, slot blocks)."""
    tile, first_slot = tl.program_id(0).to(tl.int64), tl.program_id(1) * SLOTS
    count = tl.load(slot_count + tile * stride)
    if first_slot < count:
        slots, lanes = first_slot + tl.arange(0, SLOTS), tile * LANES + tl.arange(0, LANES)
        is_slot = slots < count
        rows = tl.load(slot_rows + tile * stride + slots, is_slot, 0)
        scales = (
            compute_damping(loads + rows, max_load, is_slot) * tl.load(step_scales + tile) / tl.load(unit)
        )
        coefficients = load_coefficients(descents, lane_factors, tile, slots, slot_capacity, is_slot)
        for start in range(0, width, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)
            is_column = (columns < width)[None, :]
            vectors = tl.load(get_vector_pointers(hidden, lanes, columns, width), is_column, 0)
            updates = round_to_integers(tl.dot(coefficients, vectors.to(tl.float16)) * scales[:, None])
            pointers = get_vector_pointers(destination, rows, columns, width)
            tl.atomic_add(pointers, updates, is_slot[:, None] & is_column, sem="relaxed")


@triton.jit(do_not_specialize_on_alignment=["destination", "bag_updates"])
def add_input_updates(
    destination, loads, unit, max_load, bag_updates,
    first_sources, source_counts, source_rows, is_trainable,
    bag_words, bag_pairs, stride, bag_capacity, width,
    SOURCES: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (tiles * bags, column blocks)."""
    index = tl.program_id(0).to(tl.int64)
    tile, bag = index // bag_capacity, index % bag_capacity
    if tl.load(bag_pairs + tile * stride + bag) > 0:
        columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
        word = tl.load(bag_words + tile * stride + bag)
        first_source, count = tl.load(first_sources + word), tl.load(source_counts + word)
        update = tl.load(bag_updates + index * width + columns, columns < width, 0) * (1 / tl.load(unit))
        for start in range(0, count, SOURCES):
            offsets = start + tl.arange(0, SOURCES)
            is_source = tl.load(is_trainable + first_source + offsets, offsets < count, 0) != 0
            rows = tl.load(source_rows + first_source + offsets, offsets < count, 0)
            updates = round_to_integers(
                compute_damping(loads + rows, max_load, is_source)[:, None] * update[None, :]
            )
            pointers = get_vector_pointers(destination, rows, columns, width)
            tl.atomic_add(pointers, updates, is_source[:, None] & (columns < width)[None, :], sem="relaxed")


@triton.jit
def apply_adam_steps(
    values, loads, descent_sums, first_moments, second_moments, bias_corrections, unit, learning_rate,
    first_gain, second_gain, row_count, width,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (programs,). Program i takes rows i, i + programs, ..., since low rows are used most."""
    rows = tl.program_id(0) + tl.arange(0, ROWS).to(tl.int64) * tl.num_programs(0)
    is_used = tl.load(loads + rows, rows < row_count, 0) > 0
    remaining_rows, weight_unit = tl.where(is_used, rows, row_count), tl.load(unit)
    for _ in range(tl.sum(is_used.to(tl.int32))):
        row = tl.min(remaining_rows)
        remaining_rows = tl.where(remaining_rows == row, row_count, remaining_rows)
        first_correction = tl.load(bias_corrections + 2 * row)
        second_correction = tl.load(bias_corrections + 2 * row + 1)
        first_correction += first_gain * (1 - first_correction)
        second_correction += second_gain * (1 - second_correction)
        step_size = tl.load(learning_rate) / first_correction / weight_unit
        for start in range(0, width, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)
            offsets, mask = row * width + columns, columns < width
            descents = tl.load(descent_sums + offsets, mask, 0) * weight_unit
            first, second = (
                tl.load(first_moments + offsets, mask, 0),
                tl.load(second_moments + offsets, mask, 0),
            )
            first += first_gain * (descents - first)
            second += second_gain * (descents * descents - second)
            updates = round_to_integers(
                step_size * first / (tl.sqrt(second / second_correction) + ADAM_EPSILON)
            )
            tl.store(values + offsets, tl.load(values + offsets, mask, 0) + updates, mask)
            tl.store(first_moments + offsets, first, mask)
            tl.store(second_moments + offsets, second, mask)
            tl.store(descent_sums + offsets, 0, mask)
        tl.debug_barrier()  # Every thread has read the corrections.
        tl.store(bias_corrections + 2 * row, first_correction)
        tl.store(bias_corrections + 2 * row + 1, second_correction)
