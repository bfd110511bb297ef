"""Extracts the text of a corpus according to its `layout`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from gramsweep.corpus.jsonl import iterate_json_fields
from gramsweep.corpus.lines import iterate_numbered_lines
from gramsweep.corpus.sentences import Chunk, batch_strings, encode_sentences, validate_sentences
from gramsweep.corpus.sources import (
    ITERABLE_NAME,
    Source,
    TextDecoder,
    is_column_table,
    join_lines,
    open_file_streams,
    resolve_source,
)
from gramsweep.errors import InputError, SettingsError
from gramsweep.settings.text import TextSettings

MAX_RECORD_LENGTH = 2**28
_SIGNATURES = {
    "jsonl": re.compile(r'\s*\{\s*"[^"\n]*"\s*:'),
    "mediawiki": re.compile(r"(<\?xml.*\?>)?\s*<mediawiki"),
    "table": re.compile("PAR1[\0-\x08\x0e-\x1f]"),
}
_CSV_NAME = re.compile(r".*\.csv(\.(gz|bz2|xz|zst))?", re.IGNORECASE)
_TABLE_KEYS = "`text_column`, or `group_column` and `token_column`"


def read_documents(
    source: Source, text: TextSettings, threads: int, max_length: float
) -> Iterator[tuple[str, Iterable[Chunk]]]:
    """Yields the name and the text of each file. Consume one text before requesting the next."""
    decoder = TextDecoder(text.encoding, text.skip_invalid, max_length)
    if text.layout == "table":
        from gramsweep.corpus.sequences import read_table_chunks  # Imports pyarrow.

        yield "the table", read_table_chunks(source, text, decoder)
        return
    if is_column_table(source):
        raise SettingsError(
            f"the corpus is a {type(source).__name__}; set `layout: table` with {_TABLE_KEYS}"
        )
    paths, first_item, items = resolve_source(source)
    for name, stream in chain.from_iterable(map(open_file_streams, paths)):
        if "layout" not in text.model_fields_set:
            _check_plain_text(name, stream.peek().decode(text.encoding, "ignore").removeprefix("\ufeff"))
        yield name, _extract_text(decoder.decode_stream(stream, name), name, text, threads)
    if paths:
        return
    decoder.check_unused("a Python iterable")
    if text.layout == "text" or (text.layout == "jsonl" and not isinstance(first_item, str)):
        yield ITERABLE_NAME, encode_sentences(validate_sentences(items, text), text)
    else:
        yield ITERABLE_NAME, _extract_text(join_lines(items), ITERABLE_NAME, text, threads)


def _check_plain_text(name: str, head: str) -> None:
    """Raises InputError if the file that starts with `head` has markup that would become tokens."""
    layout = next((layout for layout, signature in _SIGNATURES.items() if signature.match(head)), None)
    if _CSV_NAME.fullmatch(name) and re.search(r"\S[,;]\S", head):
        layout = "table"
    if layout:
        keys = f" with {_TABLE_KEYS}" if layout == "table" else ""
        raise InputError(
            f"{name}: does not look like plain text; set `layout: {layout}`{keys}, "
            "or set `layout: text` to read it unchanged"
        )


def _extract_text(chunks: Iterator[str], name: str, text: TextSettings, threads: int) -> Iterable[Chunk]:
    lines = iterate_numbered_lines(chunks, name, MAX_RECORD_LENGTH)
    match text.layout:
        case "paragraphs":
            return (
                " ".join([*batch, ""]) for batch in batch_strings(line.strip() or "\n" for _, line in lines)
            )
        case "jsonl":
            return encode_sentences(iterate_json_fields(lines, name, text.json_field), text)
        case "mediawiki":
            from gramsweep.corpus.mediawiki import extract_articles  # Imports mwparserfromhell.

            return extract_articles(chunks, name, threads)
    return chunks
