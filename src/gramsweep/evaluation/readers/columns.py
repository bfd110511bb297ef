"""Reads named columns of CSV, TSV and Parquet files, with the reader of `layout: table`."""

from collections.abc import Iterator, Mapping

from gramsweep.corpus.sources import TextDecoder
from gramsweep.corpus.tables import cast_to_strings, read_table_batches
from gramsweep.evaluation.readers.documents import MAX_BYTES, Source


def iterate_string_rows(source: Source, columns: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    """Yield the stripped values of `columns`, which maps each setting to a column name. Null becomes ""."""
    for batch in read_table_batches(
        source.files, columns, TextDecoder(source.encoding, max_length=MAX_BYTES)
    ):
        values = [cast_to_strings(batch[setting], setting).fill_null("").to_pylist() for setting in columns]
        yield from (tuple(map(str.strip, row)) for row in zip(*values, strict=True))
