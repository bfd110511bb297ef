"""The finalfusion format: a header, then chunks of metadata, vocabulary, matrix and norms.

Counts and context vectors follow in two gramsweep-specific chunks. The header does not list them, and other
readers stop before them.
"""

import logging
import struct
import tomllib
from enum import IntEnum
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import NDArray

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import DenseRows, Floats, QuantisedRows, Rows
from gramsweep.errors import InputError
from gramsweep.formats.binary_reader import BinaryReader
from gramsweep.formats.finalfusion_vocab import VocabularyChunk, pack_vocabulary, read_vocabulary
from gramsweep.formats.read_options import ReadOptions
from gramsweep.formats.validation import check_dims, check_format, create_format_error
from gramsweep.formats.writer import Writer
from gramsweep.vocabulary.indexers import FloretIndexer, Indexer
from gramsweep.vocabulary.strings import Bytes, Strings

MAGIC = b"FiFu\0\0\0\0"
MAX_METADATA_BYTES = 1 << 22
_UINT8_TYPE_ID, _FLOAT32_TYPE_ID = 1, 10

log = logging.getLogger(__name__)


class Chunk(IntEnum):
    MATRIX = 2
    QUANTISED = 4
    METADATA = 5
    NORMS = 6
    COUNTS = 0x6773_0001
    CONTEXT = 0x6773_0002


def read_model(data: Bytes, options: ReadOptions) -> Embeddings:
    strings, indexer, chunks = _find_chunks(data)
    word_count = len(strings)
    word_rows, ngram_rows = _read_rows(chunks, word_count, indexer.size if indexer else 0)
    fields: dict[str, Any] = {"indexer": indexer, "ngram_rows": ngram_rows if indexer else None}
    if Chunk.METADATA in chunks:
        fields["metadata"] = _read_metadata(chunks[Chunk.METADATA])
    if Chunk.COUNTS in chunks:
        fields["counts"] = chunks[Chunk.COUNTS].read_array(np.int64, (word_count,), "the counts")
    if Chunk.CONTEXT in chunks:
        fields["context"] = context = _read_matrix(chunks[Chunk.CONTEXT])
        has_whole_words = word_count and len(context) and not len(context) % word_count
        check_format(has_whole_words and context.shape[1] == word_rows.dims, "invalid context matrix shape")
    if Chunk.NORMS not in chunks:
        vectors = word_rows.get_first_rows(word_count)
        return Embeddings.from_raw(strings, vectors, **fields, threads=options.threads, copy=False)
    if duplicates := strings.table.repeats:
        raise create_format_error(f"the word {strings[duplicates[0]]!r:.80} is listed twice")
    return Embeddings(strings, word_rows, _read_norms(chunks[Chunk.NORMS], word_count), **fields)


def _find_chunks(data: Bytes) -> tuple[Strings, Indexer | None, dict[int, BinaryReader]]:
    """Return the vocabulary and a reader per chunk. Readers keep file offsets, which determine padding."""
    reader = BinaryReader(data)
    magic, chunk_count = reader.read_fields("8sI", "the header")
    check_format(magic == MAGIC, "the signature is not that of finalfusion version 0")
    check_format(chunk_count <= 4, f"the header lists {chunk_count:,} chunks")
    declared_ids = reader.read_fields(f"{chunk_count}I", "the header")
    chunks: dict[int, BinaryReader] = {}
    vocabularies = []
    while reader.remaining_bytes or len(chunks) < chunk_count:
        chunk_id, size = reader.read_fields("IQ", "the next chunk")
        is_valid = chunk_id in {*Chunk, *VocabularyChunk} - set(chunks)
        check_format(is_valid, f"chunk {chunk_id} is unknown or repeated")
        start = reader.offset
        if chunk_id in VocabularyChunk:
            # `size` is ignored: the finalfusion package writes a wrong one for explicit n-gram tables.
            vocabularies.append(read_vocabulary(chunk_id, reader))
        else:
            reader.read_bytes(size, f"chunk {chunk_id}")
        chunks[chunk_id] = BinaryReader(data[: reader.offset], start)
    check_format(set(declared_ids) <= set(chunks), "the header lists a chunk that is missing")
    check_format(len(vocabularies) == 1, f"the file has {len(vocabularies)} vocabulary chunks")
    return *vocabularies[0], chunks


def _read_metadata(reader: BinaryReader) -> dict[str, Any]:
    size = reader.remaining_bytes
    check_format(size <= MAX_METADATA_BYTES, f"the metadata exceeds {MAX_METADATA_BYTES:,} bytes")
    try:
        return tomllib.loads(reader.read_bytes(size, "the metadata").tobytes().decode())
    except (ValueError, RecursionError) as error:
        raise InputError(f"the metadata is not TOML ({error}); the file is corrupt") from None


def _read_floats(reader: BinaryReader, shape: tuple[int, ...], name: str) -> Floats:
    check_format(reader.read_fields("I", name) == (_FLOAT32_TYPE_ID,), f"{name} is not float32")
    reader.read_bytes(len(_get_padding(reader.offset)), name)
    return reader.read_array(np.float32, shape, name)


def _read_matrix(reader: BinaryReader) -> Floats:
    row_count, dims = reader.read_fields("QI", "the matrix")
    check_dims(dims)
    return _read_floats(reader, (row_count, dims), "the matrix")


def _read_norms(reader: BinaryReader, word_count: int) -> Floats:
    norms = _read_floats(reader, reader.read_fields("Q", "the norms"), "the norms")
    check_format(len(norms) == word_count, f"there are {len(norms):,} norms for {word_count:,} words")
    check_format(np.isfinite(norms).all(), "a norm is not finite")
    return norms


def _read_rows(chunks: dict[int, BinaryReader], word_count: int, ngram_count: int) -> tuple[Rows, Rows]:
    """Return the word rows and the n-gram rows."""
    check_format((Chunk.MATRIX in chunks) != (Chunk.QUANTISED in chunks), "expected exactly one matrix chunk")
    stored: Floats | NDArray[np.uint8]
    if Chunk.MATRIX in chunks:
        stored = matrix = _read_matrix(chunks[Chunk.MATRIX])
        sections: list[Rows] = [DenseRows(section) for section in np.split(matrix, [word_count])]
    else:
        rows = _read_quantised_matrix(chunks[Chunk.QUANTISED])
        stored, sections = rows.codes, [*map(rows.get_slice, (slice(word_count), slice(word_count, None)))]
    reason = f"the matrix has {len(stored):,} rows for {word_count:,} words and {ngram_count:,} n-gram rows"
    check_format(len(stored) == word_count + ngram_count, reason)
    return sections[0], sections[1]


def _read_quantised_matrix(reader: BinaryReader) -> QuantisedRows:
    name = "the quantised matrix"
    has_projection, has_norms, part_count, dims = reader.read_fields("IIII", name)
    centroid_count, row_count, code_type = reader.read_fields("IQI", name)
    check_dims(dims)
    is_valid = part_count and not dims % part_count and 1 <= centroid_count <= 256
    reason = f"{name} has {part_count} parts of {centroid_count} centroids for {dims} dimensions"
    check_format(is_valid and code_type == _UINT8_TYPE_ID, reason)
    projection = _read_floats(reader, (dims if has_projection else 0, dims), name)
    centroids = reader.read_array(np.float32, (part_count, centroid_count, dims // part_count), name)
    norms = reader.read_array(np.float32, (row_count,), name) if has_norms else None
    codes = reader.read_array(np.uint8, (row_count, part_count), name)
    return QuantisedRows(centroids, codes, norms, projection if has_projection else None)


def _get_padding(offset: int) -> bytes:
    return bytes(4 - offset % 4)


def write_model(model: Embeddings, writer: Writer) -> None:
    if isinstance(model.indexer, FloretIndexer) and len(model):
        log.warning("finalfusion stores a floret table without the word list; lookups still work.")
        fields = {name: getattr(model, name) for name in ("indexer", "ngram_rows", "metadata")}
        model = Embeddings.from_raw([], np.empty((0, model.dims)), **fields)
    metadata = _encode_metadata(model.metadata)
    vocabulary_id, vocabulary_body = pack_vocabulary(model.strings, model.indexer)
    is_quantised = all(
        isinstance(rows, QuantisedRows) for rows in (model.word_rows, model.ngram_rows) if rows
    )
    matrix_id = Chunk.QUANTISED if is_quantised else Chunk.MATRIX
    chunk_ids = [Chunk.METADATA] * bool(metadata) + [vocabulary_id, matrix_id, Chunk.NORMS]
    writer.write(MAGIC + struct.pack(f"<{len(chunk_ids) + 1}I", len(chunk_ids), *chunk_ids))
    if metadata:
        _write_chunk(writer, Chunk.METADATA, [metadata])
    _write_chunk(writer, vocabulary_id, vocabulary_body)
    (_write_quantised_matrix if is_quantised else _write_matrix)(model, writer)
    _write_chunk(writer, Chunk.NORMS, [_pack_array_header(writer, "Q", len(model)), model.norms])
    if model.counts is not None:
        _write_chunk(writer, Chunk.COUNTS, [model.counts.astype(np.int64)])
    if model.context is not None:
        header = _pack_array_header(writer, "QI", *model.context.shape)
        _write_chunk(writer, Chunk.CONTEXT, [header], model.context.nbytes)
        writer.write_rows(DenseRows(model.context), len(model.context))


def _encode_metadata(metadata: dict[str, Any]) -> bytes:
    try:
        text = tomli_w.dumps(metadata).encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"the metadata cannot be written as TOML: {error}") from None
    if len(text) > MAX_METADATA_BYTES:
        raise InputError(f"the metadata exceeds {MAX_METADATA_BYTES:,} bytes; store large data separately")
    return text


def _write_chunk(writer: Writer, chunk_id: int, buffers: list[Any], extra_size: int = 0) -> None:
    """Write a chunk's header and `buffers`. The caller writes the last `extra_size` bytes of the body."""
    size = sum(memoryview(buffer).nbytes for buffer in buffers) + extra_size
    for buffer in [struct.pack("<IQ", chunk_id, size), *buffers]:
        writer.write(buffer)


def _pack_array_header(writer: Writer, layout: str, *values: int) -> bytes:
    """Return the fields and padding that precede the floats of the next chunk."""
    return struct.pack(f"<{layout}I", *values, _FLOAT32_TYPE_ID) + _get_padding(writer.offset)


def _write_matrix(model: Embeddings, writer: Writer) -> None:
    ngram_count = model.indexer.size if model.indexer else 0
    header = _pack_array_header(writer, "QI", len(model) + ngram_count, model.dims)
    _write_chunk(writer, Chunk.MATRIX, [header, model.vectors], 4 * ngram_count * model.dims)
    if model.ngram_rows:
        writer.write_rows(model.ngram_rows, ngram_count)


def _write_quantised_matrix(model: Embeddings, writer: Writer) -> None:
    sections = [rows for rows in (model.word_rows, model.ngram_rows) if isinstance(rows, QuantisedRows)]
    projection, centroids = sections[0].projection, sections[0].centroids
    norms, codes = [section.norms for section in sections], [section.codes for section in sections]
    flags = projection is not None, norms[0] is not None
    shape = len(centroids), model.dims, centroids.shape[1], sum(map(len, codes))
    header = _pack_array_header(writer, "IIIIIQI", *flags, *shape, _UINT8_TYPE_ID)
    arrays = [array for array in (projection, centroids, *norms, *codes) if array is not None]
    _write_chunk(writer, Chunk.QUANTISED, [header, *arrays])
