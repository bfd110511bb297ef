"""Streams columns of a CSV or TSV file through Arrow's parser.

Arrow accepts an unclosed quote and silently merges the following rows into one field. So the text is cut into
blocks of complete records here, and its quoting is validated, before Arrow parses it.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from io import IncrementalNewlineDecoder
from itertools import chain

import pyarrow as pa
import pyarrow.csv

from gramsweep.errors import InputError
from gramsweep.io.tables import MAX_HEADER_LINE, find_header, split_line

BLOCK_LENGTH = 2**22
MAX_RECORD_LENGTH = 2**26
_NO_DELIMITER = "\x1f"


def read_delimited_batches(
    chunks: Iterable[str], name: str, columns: Mapping[str, str]
) -> Iterator[pa.Table]:
    """Yields string columns, named after the settings in `columns`."""
    blocks = _iterate_line_blocks(chunks, name)
    lines = next(blocks).split("\n", MAX_HEADER_LINE)
    header = find_header(lines[:MAX_HEADER_LINE], columns, name)
    header_line = lines[header.line_number - 1]
    # `header.names` omits trailing empty names, so count with a placeholder after the last delimiter.
    column_count = len(split_line(f"{header_line}{header.delimiter}_", header.delimiter)) - 1
    delimiter = header.delimiter if column_count > 1 else _NO_DELIMITER
    # Concatenated files repeat the header.
    blocks = (
        f"\n{block}".replace(f"\n{header_line}\n", "\n\n")[1:]
        if column_count > 1 and header_line in block
        else block
        for block in chain(["\n".join(lines[header.line_number :])], blocks)
    )
    padding = re.compile(rf'("[^"]*")|(?<! ) ++(?=[{delimiter}\n])|(?<![^{delimiter}\n]) +')
    if header_line != padding.sub(r"\1", header_line + "\n")[:-1]:
        # Spaces around the names of the header show that spaces around fields are not part of the values.
        blocks = (padding.sub(r"\1", block) for block in blocks)
    for line_number, block in _iterate_record_blocks(blocks, delimiter, name, header.line_number + 1):
        table = _parse_block(block, delimiter, column_count, set(header.indices.values()), name, line_number)
        yield pa.table({setting: table[str(index)] for setting, index in header.indices.items()})


def _iterate_line_blocks(chunks: Iterable[str], name: str) -> Iterator[str]:
    """Yields blocks of complete lines, each of which ends in a line feed."""
    decoder = IncrementalNewlineDecoder(None, translate=True)
    parts: list[str] = []
    length = 0
    for chunk in map(decoder.decode, chunks):
        if length + len(chunk) > BLOCK_LENGTH and (end := chunk.rfind("\n") + 1):
            yield "".join([*parts, chunk[:end]])
            parts, length, chunk = [], 0, chunk[end:]
        parts.append(chunk)
        length += len(chunk)
        if length > MAX_RECORD_LENGTH + BLOCK_LENGTH:
            raise InputError(f"{name}: a line exceeds {MAX_RECORD_LENGTH:,} characters")
    yield "".join([*parts, "\n"])


def _iterate_record_blocks(
    blocks: Iterable[str], delimiter: str, name: str, line_number: int
) -> Iterator[tuple[int, str]]:
    """Yields blocks of complete records with valid quoting, each with the number of its first line."""
    quoted = rf'(?<![^{delimiter}\n])"[^"]*+(?:""[^"]*+)*+'  # A quoted field, up to its closing quote.
    fields = rf'[^"\n]*+(?:(?:{quoted}"(?=[{delimiter}\n])|(?<=[^{delimiter}\n])")[^"\n]*+)*+'
    records, incomplete_record = re.compile(rf"(?:{fields}\n)*+"), re.compile(rf"{fields}{quoted}\Z")
    pending = ""
    for block in chain(blocks, [None]):
        pending += block or ""
        parts, start = [], 0
        while start < len(pending):
            end = len(pending) if pending.find('"', start) < 0 else records.match(pending, start).end()  # type: ignore[union-attr]
            parts.append(pending[start:end])
            start = end
            can_continue = block is not None and len(pending) - start < MAX_RECORD_LENGTH
            if start == len(pending) or (can_continue and incomplete_record.match(pending, start)):
                break
            line = pending[start : pending.index("\n", start)]
            if delimiter not in ("\t", _NO_DELIMITER):
                line_number += pending.count("\n", 0, start)
                raise InputError(
                    f"{name}, line {line_number}: invalid quoting in {line!r:.100}; "
                    'write a field that starts with " in quotation marks, and double those inside it'
                )
            # Many TSV files have no quoting, so a quotation mark that is not valid CSV is literal.
            parts.append(
                delimiter.join(f'"{field}"' for field in line.replace('"', '""').split(delimiter)) + "\n"
            )
            start += len(line) + 1
        if start:
            yield line_number, "".join(parts)
        line_number += pending.count("\n", 0, start)
        pending = pending[start:]


def _parse_block(
    block: str, delimiter: str, column_count: int, indices: set[int], name: str, line_number: int
) -> pa.Table:
    invalid_rows = []

    def handle_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f"{delimiter} \t"):
            return "skip"
        invalid_rows.append(row)
        return "error"

    data, names = block.encode(), list(map(str, indices))
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(column_count))), use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=handle_invalid_row
            ),
            pyarrow.csv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not invalid_rows:
            raise InputError(f"{name}: {error}") from None
        row = invalid_rows[0]
        line_number += block.count("\n", 0, f"\n{block}".find(f"\n{row.text}\n"))
        raise InputError(
            f"{name}, line {line_number}: the header has {column_count} fields "
            f"delimited by {delimiter!r}, but this row has {row.actual_columns}: {row.text!r:.100}; "
            "quote each field that contains the delimiter, and write missing values as empty fields"
        ) from None
