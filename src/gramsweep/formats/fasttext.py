"""fastText's .bin, and floret's, which has two more fields. Word rows are stored raw, before averaging."""

import logging
import struct
from dataclasses import replace
from typing import Any

import numpy as np

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import DenseRows, Floats, NgramRows, Rows
from gramsweep.errors import InputError
from gramsweep.formats.binary_reader import BinaryReader
from gramsweep.formats.read_options import ReadOptions
from gramsweep.formats.validation import (
    MAX_DIMS,
    check_dims,
    check_format,
    check_ngram_settings,
    create_floret_indexer,
)
from gramsweep.formats.writer import Writer, compute_raw_vectors
from gramsweep.vocabulary.indexers import FLORET_SEED, FastTextIndexer, FloretIndexer, Indexer
from gramsweep.vocabulary.strings import Bytes, Strings

MAGIC = struct.pack("<i", 793712314)
HASH_REQUIREMENT = "fastText files store only n-grams that are hashed with fastText's hash"
_ARGUMENT_NAMES = "dim ws epoch minCount neg wordNgrams loss model bucket minn maxn"
_NEGATIVE_SAMPLING, _CBOW, _SKIPGRAM, _SUPERVISED, _FLORET_MODE = 2, 1, 2, 3, 2
_ENTRY_TRAILER = np.dtype([("terminator", np.uint8), ("count", np.int64), ("type", np.uint8)])
_UNVERSIONED_HEADER = struct.Struct("<i20x2i24x3i")  # dim, loss, model and the dictionary sizes.
_SENTENCE_END = "</s>"

log = logging.getLogger(__name__)


def read_model(data: Bytes, options: ReadOptions) -> Embeddings:
    reader, threads = BinaryReader(data), options.threads
    is_versioned = not has_unversioned_header(data[: _UNVERSIONED_HEADER.size].tobytes())
    arguments = _read_arguments(reader, is_versioned)
    entry_count, word_count, _, token_count = reader.read_fields("3iq", "the header")
    is_pruned = is_versioned and reader.read_fields("q", "the header")[0] >= 0
    check_format(0 <= word_count <= entry_count, f"{word_count:,} of {entry_count:,} entries are words")
    strings, trailers = reader.read_terminated_strings(entry_count, "words", 0, _ENTRY_TRAILER.itemsize - 1)
    strings = strings.get_slice(slice(0, word_count))  # The labels of a classifier follow the words.
    if is_pruned or (is_versioned and reader.read_fields("?", "the matrix")[0]):
        raise InputError("this fastText model is quantised (.ftz); use the .bin that it was made from")
    matrix = _read_matrix(reader, word_count + arguments["bucket"], arguments["dim"], "the matrix")
    indexer, word_rows, ngram_rows = (
        _create_indexer(arguments),
        matrix[:word_count],
        DenseRows(matrix[word_count:]),
    )
    counts = np.ascontiguousarray(trailers[:word_count, :8]).view(np.int64).ravel()
    return Embeddings.from_raw(
        strings,
        _compute_word_vectors(strings, word_rows, indexer, ngram_rows, threads) if indexer else word_rows,
        indexer=indexer,
        ngram_rows=ngram_rows if indexer else None,
        metadata={"fasttext": arguments},
        counts=counts if token_count > 0 else None,
        context=_read_context(reader, arguments, word_count, is_versioned),
        threads=threads,
        copy=False,
    )


def has_unversioned_header(head: bytes) -> bool:
    """Return True for a file from before fastText 0.1, which has no magic number and no version."""
    if len(head) < _UNVERSIONED_HEADER.size:
        return False
    dims, loss, model, entry_count, word_count, label_count = _UNVERSIONED_HEADER.unpack_from(head)
    return bool(
        1 <= dims <= MAX_DIMS and {loss, model} <= {1, 2, 3} and entry_count == word_count + label_count
    )


def _read_arguments(reader: BinaryReader, is_versioned: bool) -> dict[str, Any]:
    magic, version = reader.read_fields("4si", "the header") if is_versioned else (MAGIC, 11)
    values = reader.read_fields("11i", "the header")
    check_format(magic == MAGIC and version in (11, 12), "the signature is not that of fastText 11 or 12")
    arguments = dict(zip(_ARGUMENT_NAMES.split(), values, strict=True))
    check_dims(arguments["dim"])
    check_format(arguments["bucket"] >= 0, "the bucket count is negative")
    # floret's two extra fields shift the dictionary sizes, which then do not add up at this offset.
    lookahead = BinaryReader(reader.data, reader.offset)
    entry_count, word_count, label_count = lookahead.read_fields("12x3i", "the header")
    if entry_count != word_count + label_count or label_count < 0:
        arguments["mode"], arguments["hashCount"] = reader.read_fields("2i", "the header")
    arguments["lrUpdateRate"], arguments["t"] = reader.read_fields("id", "the header")
    if version == 11 and arguments["model"] == _SUPERVISED:
        arguments["maxn"] = 0
    return arguments


def _create_indexer(arguments: dict[str, Any]) -> Indexer | None:
    minn, maxn, size = max(arguments["minn"], 1), arguments["maxn"], arguments["bucket"]
    if arguments.get("mode") == _FLORET_MODE:
        return create_floret_indexer(minn, maxn, size, arguments["hashCount"], FLORET_SEED)
    if minn > maxn or not size:
        return None
    check_ngram_settings(minn, maxn)
    # finalfrontier writes `ws` as 0, and computes word rows without fastText's special cases.
    return FastTextIndexer(minn, maxn, size, native=arguments["ws"] != 0)


def _read_matrix(reader: BinaryReader, row_count: int, dims: int, name: str) -> Floats:
    shape = reader.read_fields("2q", name)
    check_format(shape == (row_count, dims), f"{name} has shape {shape}, expected {(row_count, dims)}")
    return reader.read_array(np.float32, shape, name)


def _read_context(
    reader: BinaryReader, arguments: dict[str, Any], word_count: int, is_versioned: bool
) -> Floats | None:
    if arguments["ws"] == 0 or arguments["model"] == _SUPERVISED:
        return None
    reader.read_bytes(int(is_versioned), "the quantisation flag")
    context = _read_matrix(reader, word_count, arguments["dim"], "the output matrix")
    return context if arguments["loss"] == _NEGATIVE_SAMPLING and context[:100].any() else None


def _compute_word_vectors(
    words: Strings, word_rows: Floats, indexer: Indexer, ngram_rows: Rows, threads: int
) -> Floats:
    offsets, indices = indexer.index(words, threads)
    if isinstance(indexer, FloretIndexer):
        means = ngram_rows.average_rows(offsets, indices, threads)
        # Only word 0 has a row of its own. `</s>` has no n-grams, so at any other index it is zero.
        with np.errstate(invalid="ignore", over="ignore"):
            means[:1] += (word_rows[:1] - means[:1]) / (np.diff(offsets[:2])[:, None] + 1)
        if (row := words.table.find(_SENTENCE_END)) >= 0:
            means[row] = word_rows[0] if row == 0 else 0
        return means
    means = ngram_rows.sum_rows(offsets, indices, threads)
    with np.errstate(invalid="ignore", over="ignore"):  # `from_raw` rejects non-finite vectors.
        means += word_rows
    means /= np.diff(offsets).astype(np.float32)[:, None] + 1
    return means


def write_model(model: Embeddings, writer: Writer) -> None:
    indexer = model.indexer
    if isinstance(indexer, FastTextIndexer):
        if indexer.minn == 1 and not indexer.native:
            log.warning("Unknown words' vectors will differ: fastText does not count `<` and `>` as n-grams.")
        indexer = replace(indexer, native=True)
    elif indexer:
        raise InputError(
            f"{HASH_REQUIREMENT}, and this model has {indexer.describe()}; "
            "train with hash_indexer fasttext, or choose another format"
        )
    _write_sections(model, indexer, writer)


def write_floret_model(model: Embeddings, writer: Writer) -> None:
    indexer, defaults = model.indexer, {"seed": FLORET_SEED, "opening": "<", "closing": ">"}
    if not isinstance(indexer, FloretIndexer) or not defaults.items() <= vars(indexer).items():
        raise InputError("floret-bin requires floret's default seed and brackets; choose the format floret")
    sentence_end_index = model.index(_SENTENCE_END, exact=True)
    if not len(model) or (sentence_end_index and model.norms[sentence_end_index]):
        # `</s>` has no n-grams, so it keeps its vector only as word 0, which has a row of its own.
        words = [_SENTENCE_END, *(word for word in model.words if word != _SENTENCE_END)]
        model = Embeddings.from_raw(words, model.raw(words), indexer=indexer, ngram_rows=model.ngram_rows)
    _write_sections(model, indexer, writer)


def _write_sections(model: Embeddings, indexer: Indexer | None, writer: Writer) -> None:
    word_count, dims, bucket_count = len(model), model.dims, indexer.size if indexer else 0

    def compute_word_rows(span: slice) -> Floats:
        means = compute_raw_vectors(model, span)
        if not (indexer and model.ngram_rows):
            return means
        if isinstance(indexer, FloretIndexer) and (span.start or model.strings[0] == _SENTENCE_END):
            return means  # floret reads only row 0, and averages it with the n-grams of any word but `</s>`.
        offsets, indices = indexer.index(model.strings.get_slice(span))
        means *= np.diff(offsets)[:, None] + 1
        return means - model.ngram_rows.sum_rows(offsets, indices)

    trailers = np.zeros(word_count, _ENTRY_TRAILER)
    # gensim requires counts. Reversed ranks replace missing ones, and a token count of 0 marks that.
    trailers["count"] = np.arange(word_count, 0, -1) if model.counts is None else model.counts
    token_count = 0 if model.counts is None else int(model.counts.sum())
    writer.write(_pack_header(model, indexer) + struct.pack("<3i2q", *[word_count] * 2, 0, token_count, -1))
    writer.write(model.strings.join_with_affixes(after=trailers))
    writer.write(struct.pack("<?2q", False, word_count + bucket_count, dims))
    writer.write_blocks(compute_word_rows, word_count, dims)
    if model.ngram_rows:
        writer.write_rows(model.ngram_rows, bucket_count)
    writer.write(struct.pack("<?2q", False, word_count, dims))
    if model.context is not None and len(model.context) == word_count:
        writer.write(model.context)
    else:
        writer.write_rows(NgramRows(np.arange(0), np.arange(0), np.empty((0, dims), np.float32)), word_count)


def _pack_header(model: Embeddings, indexer: Indexer | None) -> bytes:
    def get_setting(train_key: str, fasttext_key: str, default: Any) -> Any:
        for table, key in (("train", train_key), ("fasttext", fasttext_key)):
            value: Any = isinstance(values := model.metadata.get(table), dict) and values.get(key)
            if type(value) is type(default) and 0 < value < 2**31:
                return value
        return default

    key_pairs = ("context", "ws"), ("epochs", "epoch"), ("mincount", "minCount"), ("ns", "neg")
    train = model.metadata.get("train")
    is_cbow = isinstance(train, dict) and train.get("model") == "cbow"
    fields = [12, model.dims, *(get_setting(*keys, 5) for keys in key_pairs), 1, _NEGATIVE_SAMPLING]
    fields += [_CBOW if is_cbow or get_setting("", "model", _SKIPGRAM) == _CBOW else _SKIPGRAM]
    fields += [indexer.size, indexer.minn, indexer.maxn] if indexer else [0, 0, 0]
    fields += [_FLORET_MODE, indexer.hashes] if isinstance(indexer, FloretIndexer) else []
    return MAGIC + struct.pack(f"<{len(fields) + 1}id", *fields, 100, get_setting("discard", "t", 1e-4))
