"""Streams named columns from CSV, TSV and Parquet files, data frames and Python rows."""

import io
import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gramsweep.corpus.delimited import read_delimited_batches
from gramsweep.corpus.sources import (
    ITERABLE_NAME,
    Source,
    TextDecoder,
    is_column_table,
    join_lines,
    open_file_streams,
    resolve_source,
)
from gramsweep.errors import InputError
from gramsweep.io.tables import get_column_index

BATCH_ROW_COUNT = 2**16
PARQUET_MAGIC_NUMBER = b"PAR1"
_PARQUET_BATCH_BYTES = 2**24

log = logging.getLogger(__name__)


def read_table_batches(
    source: Source, columns: Mapping[str, str], decoder: TextDecoder
) -> Iterator[pa.Table]:
    """Yields the rows of `source` in batches. `columns` maps each setting to the name of its column.

    A batch has one column per setting, named after the setting. CSV and TSV columns are strings.
    """
    has_logged = False
    for batch in _read_source(source, columns, decoder):
        if len(batch) and not has_logged:
            values = batch.slice(0, 1).cast(pa.schema(map(_get_loggable_field, batch.schema))).to_pylist()[0]
            log.info(
                "First row: %s.",
                ", ".join(f"{key} {columns[key]!r} = {values[key]!r:.60}" for key in columns),
            )
            has_logged = True
        yield batch


def _get_loggable_field(field: pa.Field) -> pa.Field:
    return field.with_type(pa.string()) if pa.types.is_temporal(field.type) else field


def cast_to_strings(values: pa.ChunkedArray, setting: str) -> pa.ChunkedArray:
    """Returns `values` as large strings, with null for NaN."""
    if pa.types.is_nested(values.type):
        raise InputError(f"`{setting}` has the type {values.type!s:.80}; name a column of single values")
    if pa.types.is_floating(values.type):
        # pandas stores integer ids as floats if one is missing.
        values = pc.if_else(pc.is_nan(values), None, values)
        with suppress(pa.ArrowInvalid):
            values = values.cast(pa.int64())
    try:
        return values.cast(pa.large_string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return _convert_to_strings(values.to_pylist())


def _read_source(source: Any, columns: Mapping[str, str], decoder: TextDecoder) -> Iterator[pa.Table]:
    if is_column_table(source):
        decoder.check_unused("a table in memory")
        labels = list(
            source if isinstance(source, Mapping) else getattr(source, "column_names", source.columns)
        )
        selected = _select_columns(labels, columns, ITERABLE_NAME)
        table = _create_table({setting: source[label] for setting, label in selected.items()})
        yield from (table.slice(start, BATCH_ROW_COUNT) for start in range(0, len(table), BATCH_ROW_COUNT))
        return
    paths, first_item, items = resolve_source(source)
    for path in paths:
        for name, stream in open_file_streams(path):
            if stream.peek().startswith(PARQUET_MAGIC_NUMBER):
                yield from _read_parquet(path, stream, name, columns, decoder)
            elif stream.peek():  # Spark writes an empty `_SUCCESS` beside the parts of a table.
                yield from read_delimited_batches(decoder.decode_stream(stream, name), name, columns)
    if paths:
        return
    decoder.check_unused("a Python iterable")
    if isinstance(first_item, str):
        yield from read_delimited_batches(join_lines(items), ITERABLE_NAME, columns)
    else:
        yield from _read_rows(items, columns)


def _select_columns(labels: list[Any], columns: Mapping[str, str], name: str) -> dict[str, Any]:
    names = list(map(str, labels))
    return {
        setting: labels[get_column_index(names, setting, column, name)] for setting, column in columns.items()
    }


def _read_parquet(
    path: Path, stream: io.BufferedReader, name: str, columns: Mapping[str, str], decoder: TextDecoder
) -> Iterator[pa.Table]:
    import pyarrow.parquet as pq

    decoder.check_unused("a Parquet file")
    with ExitStack() as stack:
        file: Any = stack.enter_context(pa.OSFile(str(path))) if path.is_file() else None
        if file is None or file.read(len(PARQUET_MAGIC_NUMBER)) != PARQUET_MAGIC_NUMBER:
            # Parquet needs random access, which a pipe or a decompressed stream does not offer.
            file = stack.enter_context(tempfile.TemporaryFile())
            while data := stream.read(_PARQUET_BATCH_BYTES):
                decoder.add_length(len(data), name)
                file.write(data)
        try:
            parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            selected = _select_columns(parquet.schema_arrow.names, columns, name)
            for index in range(parquet.num_row_groups):
                row_group = parquet.metadata.row_group(index)
                row_bytes = row_group.total_byte_size // max(row_group.num_rows, 1) + 1
                row_count = min(_PARQUET_BATCH_BYTES // row_bytes + 1, BATCH_ROW_COUNT)
                for batch in parquet.iter_batches(
                    row_count, [index], list(set(selected.values())), use_threads=False
                ):
                    decoder.add_length(batch.nbytes, name)
                    yield pa.table({setting: batch[column] for setting, column in selected.items()})
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            raise InputError(f"{name}: cannot be read as Parquet ({error})") from None


def _read_rows(items: Iterable[Any], columns: Mapping[str, str]) -> Iterator[pa.Table]:
    selected: dict[str, Any] = {}
    for batch in batched(items, BATCH_ROW_COUNT // 16, strict=False):
        rows = [item._asdict() if hasattr(item, "_asdict") else item for item in batch]
        for row in rows:
            if not isinstance(row, dict | Mapping):
                raise InputError(
                    f"the corpus contains {row!r:.60}, but `layout: table` reads rows that are dicts"
                )
        selected = selected or _select_columns(
            list({key: None for row in rows for key in row}), columns, ITERABLE_NAME
        )
        yield _create_table({setting: [row.get(key) for row in rows] for setting, key in selected.items()})


def _create_table(columns: Mapping[str, Any]) -> pa.Table:
    arrays = {}
    for setting, values in columns.items():
        try:
            arrays[setting] = (
                values if isinstance(values, pa.ChunkedArray) else pa.array(values, from_pandas=True)
            )
        except pa.ArrowException, OverflowError:  # The values have several types.
            arrays[setting] = _convert_to_strings(values)
        except UnicodeEncodeError as error:
            raise InputError(
                f"`{setting}` contains {error.object!r:.60}, which is not valid Unicode"
            ) from None
    if len({len(array) for array in arrays.values()}) > 1:
        raise InputError(f"the columns for {', '.join(arrays)} have different lengths")
    return pa.table(arrays)


def _convert_to_strings(values: Iterable[Any]) -> pa.ChunkedArray:
    from pandas import isna

    strings = [None if isna(value) is True else str(value) for value in values]
    return pa.chunked_array([strings], pa.large_string())
