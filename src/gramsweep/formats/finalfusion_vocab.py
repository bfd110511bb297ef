"""The five types of vocabulary chunk in a finalfusion file."""

import logging
import struct
from enum import IntEnum
from typing import Any

import numpy as np

from gramsweep.formats.binary_reader import BinaryReader
from gramsweep.formats.validation import check_format, check_ngram_settings, create_floret_indexer
from gramsweep.vocabulary.indexers import (
    ExplicitIndexer,
    FastTextIndexer,
    FinalfusionIndexer,
    FloretIndexer,
    Indexer,
)
from gramsweep.vocabulary.strings import Bytes, Strings

log = logging.getLogger(__name__)


class VocabularyChunk(IntEnum):
    SIMPLE = 1
    BUCKETS = 3
    FASTTEXT = 7
    EXPLICIT = 8
    FLORET = 9


def read_vocabulary(chunk_id: int, reader: BinaryReader) -> tuple[Strings, Indexer | None]:
    name = "the vocabulary"
    if chunk_id == VocabularyChunk.FLORET:
        minn, maxn, size, hash_count, seed = reader.read_fields("IIQII", name)
        brackets = reader.read_prefixed_strings(2, "brackets")[0].tolist()
        return Strings.pack([]), create_floret_indexer(minn, maxn, size, hash_count, seed, *brackets)
    (word_count,) = reader.read_fields("Q", name)
    if chunk_id == VocabularyChunk.SIMPLE:
        return reader.read_prefixed_strings(word_count, "words")[0], None
    if chunk_id == VocabularyChunk.EXPLICIT:
        ngram_count, minn, maxn = reader.read_fields("QII", name)
        check_ngram_settings(minn, maxn)
        words = reader.read_prefixed_strings(word_count, "words")[0]
        return words, _read_ngram_table(reader, ngram_count, minn, maxn)
    minn, maxn, buckets = reader.read_fields("III", name)
    size = 2 ** min(buckets, 64) if chunk_id == VocabularyChunk.BUCKETS else buckets
    check_ngram_settings(minn, maxn, size)
    indexer_class = FinalfusionIndexer if chunk_id == VocabularyChunk.BUCKETS else FastTextIndexer
    return reader.read_prefixed_strings(word_count, "words")[0], indexer_class(minn, maxn, size)


def _read_ngram_table(reader: BinaryReader, ngram_count: int, minn: int, maxn: int) -> ExplicitIndexer:
    ngrams, trailers = reader.read_prefixed_strings(ngram_count, "n-grams", trailer_size=8)
    rows = trailers.view(np.uint64).ravel()
    check_format(not ngram_count or rows.max() < ngram_count, "an n-gram's row index is out of range")
    if np.array_equal(rows, np.arange(ngram_count)):
        return ExplicitIndexer(minn, maxn, ngram_count, ngrams)
    return ExplicitIndexer(minn, maxn, int(rows.max()) + 1, ngrams, rows.astype(np.uint32))


def pack_vocabulary(words: Strings, indexer: Indexer | None) -> tuple[VocabularyChunk, list[Any]]:
    """Return the chunk's identifier and the buffers of its body."""
    count, word_list = struct.pack("<Q", len(words)), _pack_strings(words)
    match indexer:
        case FloretIndexer(minn, maxn, size, hash_count, seed, opening, closing):
            fields = struct.pack("<IIQII", minn, maxn, size, hash_count, seed)
            return VocabularyChunk.FLORET, [fields, _pack_strings(Strings.pack([opening, closing]))]
        case ExplicitIndexer(minn, maxn, size, ngrams, rows):
            indices = np.arange(size, dtype=np.uint64) if rows is None else rows.astype(np.uint64)
            fields = struct.pack("<QII", len(ngrams), minn, maxn)
            return VocabularyChunk.EXPLICIT, [count, fields, word_list, _pack_strings(ngrams, indices)]
        case FinalfusionIndexer(minn, maxn, size):
            fields = struct.pack("<III", minn, maxn, size.bit_length() - 1)
            return VocabularyChunk.BUCKETS, [count, fields, word_list]
        case FastTextIndexer(minn, maxn, size, native):
            if native and minn == 1:
                log.warning("Unknown words' vectors will differ: finalfusion counts `<` and `>` as n-grams.")
            return VocabularyChunk.FASTTEXT, [count, struct.pack("<III", minn, maxn, size), word_list]
    return VocabularyChunk.SIMPLE, [count, word_list]


def _pack_strings(strings: Strings, trailers: Any = b"") -> Bytes:
    return strings.join_with_affixes(strings.sizes.astype(np.uint32), trailers)
