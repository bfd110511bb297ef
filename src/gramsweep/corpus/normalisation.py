"""The normalise stage. Its output is UTF-8 with one sentence per line and one space between tokens."""

import hashlib
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO

from gramsweep.corpus.deduplication import iterate_unique_lines
from gramsweep.corpus.japanese import load_tagger
from gramsweep.corpus.layouts import read_documents
from gramsweep.corpus.phrases import join_phrases
from gramsweep.corpus.raw_text import check_tokenized
from gramsweep.corpus.sentences import Chunk
from gramsweep.corpus.sources import InvalidByteError, Source
from gramsweep.corpus.tokenizers import WHITE_SPACE, tokenize_block
from gramsweep.errors import InputError
from gramsweep.io.files import write_atomically
from gramsweep.machine import resolve_thread_count
from gramsweep.parallel import create_process_pool, map_in_order
from gramsweep.settings.text import TextSettings

MAX_TOKEN_LENGTH = 250_000

type ByteChunks = Iterable[bytes | memoryview]


def normalise_corpus(
    source: Source, text: TextSettings, path: Path, *, threads: int | None = None, limit: float = math.inf
) -> str:
    """Writes the corpus to `path` as normalised text, and returns its SHA-256.

    A corpus that decompresses to more than `limit` characters raises InputError.
    """
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        return write_normalised_text(source, text, file, path.parent, threads=threads, limit=limit)


def write_normalised_text(
    source: Source,
    text: TextSettings,
    file: IO[bytes],
    temporary_directory: Path | None = None,
    *,
    threads: int | None = None,
    limit: float = math.inf,
) -> str:
    """Like `normalise_corpus`, for an open file. Temporary files are unlinked, so a kill leaves none."""
    threads = resolve_thread_count(threads)

    def apply_pass(transform: Callable[[IO[bytes]], ByteChunks], chunks: ByteChunks) -> ByteChunks:
        with tempfile.TemporaryFile(dir=temporary_directory) as input_file:
            input_file.writelines(chunks)
            yield from transform(input_file)

    chunks = _tokenize_corpus(source, text, threads, limit)
    if text.deduplicate:
        chunks = apply_pass(iterate_unique_lines, chunks)
    for _ in range(text.phrases):
        chunks = apply_pass(
            lambda input_file: join_phrases(input_file, text, temporary_directory, threads), chunks
        )
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        file.write(chunk)
    return digest.hexdigest()


def _tokenize_corpus(source: Source, text: TextSettings, threads: int, limit: float) -> ByteChunks:
    if is_japanese := text.tokenizer == "japanese":
        load_tagger()  # Reports a missing package before the corpus is read.
    documents = read_documents(source, text, threads, limit)
    blocks: Iterator[Chunk] = (
        block for name, chunks in documents for block in _split_blocks(chunks, name, text)
    )
    if "tokenizer" not in text.model_fields_set:
        blocks = check_tokenized(blocks)
    create_executor = create_process_pool if is_japanese else ThreadPoolExecutor
    try:
        yield from join_blocks(
            map_in_order(partial(_tokenize_chunk, text=text), blocks, threads, create_executor)
        )
    except InvalidByteError as error:
        raise InputError(f"{error}. To read a few invalid bytes as spaces, set `skip_invalid`") from None


def _tokenize_chunk(chunk: Chunk, text: TextSettings) -> bytes:
    return tokenize_block(chunk, text) if isinstance(chunk, str) else chunk


def _split_blocks(chunks: Iterable[Chunk], name: str, text: TextSettings) -> Iterator[Chunk]:
    """Yields blocks that end at a token boundary, so that the tokens do not depend on the chunk sizes."""
    boundaries = WHITE_SPACE if text.tokenizer == "whitespace" else WHITE_SPACE + "。"
    first_boundary, up_to_last_boundary = (
        re.compile(f"[{boundaries}]"),
        re.compile(f"(?s)(.*[{boundaries}])?"),
    )
    remainder = ""
    for chunk in chunks:
        if isinstance(chunk, bytes):
            yield chunk
            continue
        for start in range(0, len(chunk), MAX_TOKEN_LENGTH):
            block = remainder + chunk[start : start + MAX_TOKEN_LENGTH]
            if len(block) > MAX_TOKEN_LENGTH and not first_boundary.search(block, 0, MAX_TOKEN_LENGTH + 1):
                raise InputError(
                    f"{name}: the text at {block[:20]!r} has more than {MAX_TOKEN_LENGTH:,} characters "
                    "without white space; split or remove it, or set `tokenizer` for Japanese or Chinese"
                )
            end = up_to_last_boundary.match(block).end()  # type: ignore[union-attr]
            remainder = block[end:]
            yield block[:end]
    yield remainder + "\n"


def join_blocks(blocks: Iterable[bytes]) -> ByteChunks:
    """Concatenates results of `tokenize_block`. Adjacent separators merge; a line feed takes precedence."""
    separator = b""
    for block in blocks:
        if separator and block.startswith(b"\n"):
            separator = b"\n"
        if len(block) > 1:
            yield separator
            yield memoryview(block)[1:-1]
            separator = block[-1:]
    if not separator:
        raise InputError("the corpus has no tokens; check its path, layout and tokenizer")
    yield separator
