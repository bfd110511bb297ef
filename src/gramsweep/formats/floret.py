"""floret's text table, which spaCy reads: the hash settings, then one numbered line per row. No words."""

import re

import numpy as np

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import DenseRows
from gramsweep.formats import validation
from gramsweep.formats.read_options import ReadOptions
from gramsweep.formats.text_table import Layout, TextTable
from gramsweep.formats.writer import Writer
from gramsweep.kernels.decimals import format_lines
from gramsweep.vocabulary.indexers import FloretIndexer
from gramsweep.vocabulary.strings import Bytes, Strings

HEADER = re.compile(r"\s*" + r"(\d{1,20})\s+" * 6 + r"([^\s\d]+)\s+([^\s\d]+)\s*", re.A)


def _format_row_numbers(span: slice) -> Strings:
    return Strings.pack(map(str, range(span.start, span.stop)))


def read_model(data: Bytes, options: ReadOptions) -> Embeddings:
    table = TextTable.sample_file(data)
    if not (table.head and (header := HEADER.fullmatch(table.head[0].text))):
        raise validation.create_format_error("the first line is not `rows dims minn maxn hashes seed < >`")
    size, dims, minn, maxn, hash_count, seed = map(int, header.groups()[:6])
    validation.check_dims(dims)
    indexer = validation.create_floret_indexer(minn, maxn, size, hash_count, seed, header[7], header[8])
    labels, matrix = table.read_rows(1, Layout.create_standard(dims), options.threads)
    if len(matrix) != size:
        raise validation.create_count_error(size, len(matrix), "rows")
    validation.check_format(labels == _format_row_numbers(slice(0, size)), "rows are not numbered from 0")
    validation.check_format(np.isfinite(matrix).all(), "a value is not finite")
    return Embeddings.from_raw([], np.empty((0, dims)), indexer=indexer, ngram_rows=DenseRows(matrix))


def write_model(model: Embeddings, writer: Writer) -> None:
    indexer, ngram_rows = model.indexer, model.ngram_rows
    assert isinstance(indexer, FloretIndexer) and ngram_rows

    def format_block(span: slice) -> Bytes:
        labels = _format_row_numbers(span)
        return format_lines(labels.data, labels.bounds, ngram_rows.take(span), ord(" "))

    fields = indexer.size, model.dims, indexer.minn, indexer.maxn, indexer.hashes, indexer.seed
    writer.write(f"{' '.join(map(str, fields))} {indexer.opening} {indexer.closing}\n".encode())
    writer.write_blocks(format_block, indexer.size, model.dims)
