"""One line per word: `word x1 x2 ...`. In textdims, a line `word_count dims` comes first."""

import codecs
import logging
from itertools import chain

from gramsweep.embeddings import Embeddings
from gramsweep.errors import InputError
from gramsweep.formats.columns import Sample, resolve_layout
from gramsweep.formats.headers import count_columns, count_header_lines, parse_shape
from gramsweep.formats.read_options import ReadOptions
from gramsweep.formats.text_table import Layout, TextTable
from gramsweep.formats.validation import check_dims, create_count_error, create_format_error
from gramsweep.formats.word_rules import create_deduplicated_model
from gramsweep.formats.writer import Writer, compute_raw_vectors
from gramsweep.kernels.decimals import format_lines
from gramsweep.vocabulary.strings import Bytes, Strings

log = logging.getLogger(__name__)


def read_model(data: Bytes, options: ReadOptions) -> Embeddings:
    table, first_line = _open_table(data)
    layout = _find_layout(table, first_line, options)
    return create_deduplicated_model(*table.read_rows(first_line, layout, options.threads), options.threads)


def read_model_with_shape(data: Bytes, options: ReadOptions) -> Embeddings:
    table, shape_line = _open_table(data)
    if not (shape := parse_shape(table.head[shape_line].text)):
        raise create_format_error("the first line is not `word_count dims`")
    word_count, dims = shape
    check_dims(dims)
    layout = Layout.create_standard(dims)
    if options.selects_columns and shape_line + 1 < len(table.head):
        layout = _find_layout(table, shape_line + 1, options)
    strings, vectors = table.read_rows(shape_line + 1, layout, options.threads)
    if len(strings) != word_count:
        raise create_count_error(word_count, len(strings), "words")
    return create_deduplicated_model(strings, vectors, options.threads)


def _open_table(data: Bytes) -> tuple[TextTable, int]:
    """Return the table, and the index in its `head` of the first line after any titles and column names."""
    table = TextTable.sample_file(data)
    if (first_line := count_header_lines(table)) == len(table.head):
        first_row = f" (the first was parsed as {table.head[0].fields!r:.200})" if table.head else ""
        raise InputError(f"no line near the top is a word and its numbers{first_row}; is this a vector file?")
    for line in table.head[:first_line]:
        if line.fields[-1].startswith('"') and line.text.count('"') % 2 and table.has_quoting:
            raise InputError(f"{line.text!r:.60} has an open quotation mark; a word cannot span lines")
        # A line that is not shaped like the rows may be a damaged row rather than the column names.
        is_column_names = abs(len(line.fields) - len(table.head[first_line].fields)) <= 1
        level = logging.INFO if is_column_names else logging.WARNING
        log.log(level, "Skipped the header line %.80r.", table.delimiter.join(line.fields))
    return table, first_line


def _find_layout(table: TextTable, first_line: int, options: ReadOptions) -> Layout:
    rows = [line.fields for line in chain(table.head[first_line:], table.tail)]
    column_count = count_columns(table, rows)
    check_dims(column_count - 1)
    names = table.head[first_line - 1].fields if first_line else []
    if parse_shape(" ".join(names)) and names != ["0", "1"]:
        names = []
    if names and len(names) == column_count - 1:
        # Either the last name is empty, or this is R's format, which has no name for the row names.
        is_last_empty = table.head[first_line - 1].text.rstrip("\r ").endswith(table.delimiter)
        names = [*names, ""] if is_last_empty else ["", *names]
    sample = Sample(names * (len(names) == column_count), [row for row in rows if len(row) == column_count])
    layout = resolve_layout(sample, options.word_column, options.vector_columns)
    if sample.names or layout != Layout.create_standard(layout.dims):
        indices = layout.word_index, layout.vector_start, layout.vector_start + layout.dims - 1
        message = "Reading words from column %s and vectors from columns %s to %s; the first word is %.40r."
        log.info(message, *map(sample.describe_column, indices), sample.rows[0][layout.word_index])
    return layout


def write_model(model: Embeddings, writer: Writer) -> None:
    strings = _protect_quotes(model.strings)

    def format_block(span: slice) -> Bytes:
        words = strings.get_slice(span)
        return format_lines(words.data, words.bounds, compute_raw_vectors(model, span), ord(" "))

    if not writer.offset and strings[0].startswith("\ufeff"):
        writer.write(codecs.BOM_UTF8)  # The reader drops one byte order mark, which must not be the word's.
    writer.write_blocks(format_block, len(model), model.dims)


def write_model_with_shape(model: Embeddings, writer: Writer) -> None:
    writer.write(f"{len(model)} {model.dims}\n".encode())
    write_model(model, writer)


def _protect_quotes(strings: Strings) -> Strings:
    """If every word is in quotation marks, which the reader would remove, add a level of CSV quoting."""
    words = map(strings.__getitem__, range(len(strings)))
    if all(len(word) > 2 and word[0] == word[-1] == '"' for word in words):
        return Strings.pack('"' + word.replace('"', '""') + '"' for word in strings.tolist())
    return strings
