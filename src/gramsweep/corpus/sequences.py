"""`layout: table`: reads a column of text, or groups rows into sequences of item ids."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gramsweep.corpus.dictionary_encoder import DictionaryEncoder
from gramsweep.corpus.sentences import Chunk, Sentence, encode_sentences, normalise_tokens
from gramsweep.corpus.sort_keys import compute_sort_keys
from gramsweep.corpus.sources import Source, TextDecoder
from gramsweep.corpus.tables import BATCH_ROW_COUNT, cast_to_strings, read_table_batches
from gramsweep.errors import InputError
from gramsweep.machine import require_memory
from gramsweep.settings.text import TextSettings

MAX_ROW_COUNT = 2**31 - 1
_SORT_BYTES_PER_ROW = 56

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Sequences:
    """Group `group_ids[i]` has the items `item_ids[item_indices[offsets[i]:offsets[i + 1]]]`."""

    group_ids: pa.Array
    item_ids: pa.Array
    item_indices: NDArray[np.int32]  # (row_count,)
    offsets: NDArray[np.int64]  # (group_count + 1,)


def read_sequences(
    source: Source,
    group_column: str,
    token_column: str,
    order_column: str | None = None,
    *,
    order_format: str | None = None,
    encoding: str = "utf-8",
) -> Iterator[tuple[str, list[str]]]:
    """Yields each group's id and its item ids, exactly as written, sorted by group id.

    Items are sorted by `order_column`. Ties, and all items if it is None, keep the order of the rows.
    """
    sequences = _group_rows(
        source, group_column, token_column, order_column, order_format, TextDecoder(encoding)
    )
    item_ids = np.array(sequences.item_ids.to_pylist(), object)
    for group_id, (start, end) in zip(
        sequences.group_ids.to_pylist(), pairwise(sequences.offsets), strict=True
    ):
        yield group_id, item_ids[sequences.item_indices[start:end]].tolist()


def read_table_chunks(source: Source, text: TextSettings, decoder: TextDecoder) -> Iterator[Chunk]:
    """Yields one line per row of `text.text_column`, or else one line per group."""
    if text.text_column:
        return encode_sentences(_iterate_texts(source, text.text_column, decoder), text)
    assert text.group_column and text.token_column
    sequences = _group_rows(
        source, text.group_column, text.token_column, text.order_column, text.order_format, decoder
    )
    if len(sequences.group_ids) == len(sequences.item_indices):
        raise InputError(
            f"every value of {text.group_column!r} occurs in one row only, so no item has a context; "
            "set `group_column` to the column that the rows of a sequence share"
        )
    return _encode_sequences(sequences, text)


def _iterate_texts(source: Source, column: str, decoder: TextDecoder) -> Iterator[Sentence]:
    for batch in read_table_batches(source, {"text_column": column}, decoder):
        values = batch["text_column"].drop_null()
        if pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
            if pa.types.is_nested(values.type.value_type):
                raise InputError(
                    f"`text_column` has the type {values.type!s:.80}; name a column of text or tokens"
                )
            yield from (
                list(filter(None, tokens)) for tokens in values.cast(pa.large_list(pa.string())).to_pylist()
            )
        else:
            yield from cast_to_strings(values, "text_column").drop_null().to_pylist()


def _encode_sequences(sequences: _Sequences, text: TextSettings) -> Iterator[bytes]:
    slices = (
        sequences.item_ids.slice(start, BATCH_ROW_COUNT)
        for start in range(0, len(sequences.item_ids), BATCH_ROW_COUNT)
    )
    tokens = pa.concat_arrays(
        [pa.array(normalise_tokens(ids.to_pylist(), text), pa.large_string()) for ids in slices]
    )
    is_last = np.zeros(len(sequences.item_indices), np.int8)
    is_last[sequences.offsets[1:] - 1] = 1
    separators = pa.array([" ", "\n"], pa.large_string())
    for start in range(0, len(is_last), BATCH_ROW_COUNT):
        span = slice(start, start + BATCH_ROW_COUNT)
        parts = tokens.take(sequences.item_indices[span]), separators.take(is_last[span])
        yield b" " + pc.binary_join_element_wise(*parts, pa.scalar("", pa.large_string())).buffers()[2]


def _group_rows(
    source: Source,
    group_column: str,
    token_column: str,
    order_column: str | None,
    order_format: str | None,
    decoder: TextDecoder,
) -> _Sequences:
    columns = {"group_column": group_column, "token_column": token_column}
    columns |= {"order_column": order_column} if order_column else {}
    groups, items, order_chunks = DictionaryEncoder(), DictionaryEncoder(), []
    row_count = skipped_count = 0
    for batch in read_table_batches(source, columns, decoder):
        group_ids, item_ids = (cast_to_strings(batch[key], key) for key in ("group_column", "token_column"))
        has_group, has_item = _is_present(group_ids), _is_present(item_ids)
        skipped_count += pc.sum(pc.xor(has_group, has_item), min_count=0).as_py()
        is_complete = pc.and_(has_group, has_item)
        group_ids, item_ids = group_ids.filter(is_complete), item_ids.filter(is_complete)
        if not len(item_ids):
            continue
        groups.add_values(group_ids)
        items.add_values(item_ids)
        if order_column:
            order_chunks += _check_order_values(batch["order_column"].filter(is_complete), group_ids).chunks
        row_count += len(item_ids)
        if row_count > MAX_ROW_COUNT:
            raise InputError(
                f"the table has over {MAX_ROW_COUNT:,} rows; write one sequence per line instead"
            )
        require_memory(
            row_count * _SORT_BYTES_PER_ROW, f"sorting over {row_count:,} rows", "write one sequence per line"
        )
    if not row_count:
        raise InputError(f"the table has no row with values for both {group_column!r} and {token_column!r}")
    if skipped_count:
        log.warning(
            "Skipped %d rows without a value for %r or %r.", skipped_count, group_column, token_column
        )
    groups.flush_buffer()
    items.flush_buffer()
    by_order: slice | NDArray[np.int64] = slice(None)
    if order_column:
        sort_keys = compute_sort_keys(order_chunks, order_format)
        del order_chunks
        pa.default_memory_pool().release_unused()
        by_order = _argsort_stably(np.unique(sort_keys, return_inverse=True)[1])
    group_indices, item_indices = groups.collect_indices()[by_order], items.collect_indices()[by_order]
    # Sorting the groups by id makes the result independent of the order of the rows.
    group_order = pc.sort_indices(groups.dictionary).to_numpy()
    group_ranks = np.argsort(group_order)[group_indices]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(group_ranks))])
    item_indices = item_indices[_argsort_stably(group_ranks)]
    return _Sequences(groups.dictionary.take(group_order), items.dictionary, item_indices, offsets)


def _argsort_stably(ranks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Overwrites `ranks`. Sorting (rank, index) pairs uses SIMD, unlike `np.argsort(kind="stable")`."""
    ranks <<= 32
    ranks |= np.arange(len(ranks))
    ranks.sort()
    ranks &= 2**32 - 1
    return ranks


def _is_present(strings: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.and_(pc.greater(pc.binary_length(strings), 0), pc.invert(pc.utf8_is_space(strings))).fill_null(
        False
    )


def _check_order_values(values: pa.ChunkedArray, group_ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Returns numbers, temporal values or stripped strings. Raises InputError if a value is missing."""
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
        is_present = pc.invert(pc.is_null(values, nan_is_null=True))
    else:
        values = pc.utf8_trim_whitespace(cast_to_strings(values, "order_column")).cast(pa.string())
        is_present = _is_present(values)
    if (index := pc.index(is_present, False).as_py()) >= 0:
        raise InputError(
            f"a row of the group {group_ids[index].as_py()!r:.60} has no value for `order_column`; "
            "give every row a number or a date"
        )
    return values
