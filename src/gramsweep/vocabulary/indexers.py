"""Indexers map a word to the matrix rows of its character n-grams."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gramsweep.kernels import ngrams as kernel
from gramsweep.vocabulary.strings import Strings, compute_offsets

MAX_NGRAM_LENGTH = kernel.MAX_NGRAM_LENGTH
FLORET_SEED = 2166136261


@dataclass(frozen=True)
class Indexer(ABC):
    """Maps the n-grams of `minn` to `maxn` characters of the bracketed word to `size` rows."""

    minn: int
    maxn: int
    size: int

    @abstractmethod
    def create_row_mapper(self) -> kernel.RowMapper: ...

    @abstractmethod
    def describe(self) -> str: ...

    def add_brackets(self, words: Strings) -> Strings:
        return words.add_brackets(b"<", b">")

    def index(self, words: Strings, threads: int = 1) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
        """Returns (offsets, rows): word i has rows[offsets[i]:offsets[i + 1]], duplicates included."""
        text = self.add_brackets(words)
        return kernel.index_words(
            self.create_row_mapper(), text.data, text.bounds, self.minn, self.maxn, threads
        )

    def index_ngrams(self, ngrams: Strings) -> NDArray[np.uint32]:
        """Returns the rows of each n-gram, of shape (ngram_count, hash_count)."""
        return kernel.index_ngrams(self.create_row_mapper(), ngrams.data, ngrams.bounds)


@dataclass(frozen=True)
class FinalfusionIndexer(Indexer):
    """`size` is a power of two."""

    def create_row_mapper(self) -> kernel.RowMapper:
        return kernel.FinalfusionHash(self.size)

    def describe(self) -> str:
        return f"{self.size:,} buckets, finalfusion hash"


@dataclass(frozen=True)
class FastTextIndexer(Indexer):
    """With `native`, as in fastText, `<` and `>` are not 1-grams and `</s>` has no n-grams."""

    native: bool = False

    def create_row_mapper(self) -> kernel.RowMapper:
        return kernel.FastTextHash(self.size, self.native)

    def describe(self) -> str:
        return f"{self.size:,} buckets, fastText hash"


@dataclass(frozen=True)
class FloretIndexer(Indexer):
    """Maps the whole word and each n-gram to `hashes` rows. There are no per-word rows."""

    hashes: int = 2
    seed: int = FLORET_SEED
    opening: str = "<"
    closing: str = ">"

    def create_row_mapper(self) -> kernel.RowMapper:
        return kernel.FloretHash(self.size, self.hashes, self.seed)

    def describe(self) -> str:
        return f"{self.size:,} buckets, {self.hashes} floret hashes"

    def add_brackets(self, words: Strings) -> Strings:
        return words.add_brackets(self.opening.encode(), self.closing.encode())


@dataclass(frozen=True)
class ExplicitIndexer(Indexer):
    """N-gram i has row i, or `rows[i]` if n-grams share rows. Other n-grams are skipped."""

    ngrams: Strings
    rows: NDArray[np.uint32] | None = None

    def create_row_mapper(self) -> kernel.RowMapper:
        return kernel.TableLookup(self.ngrams.table)

    def describe(self) -> str:
        return f"a table of {len(self.ngrams):,} in {self.size:,} rows"

    def index(self, words: Strings, threads: int = 1) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
        offsets, indices = super().index(words, threads)
        if len(absent := np.flatnonzero(indices == kernel.ABSENT)):
            absent_counts = np.bincount(np.searchsorted(offsets, absent, "right") - 1, minlength=len(words))
            offsets, indices = offsets - compute_offsets(absent_counts), np.delete(indices, absent)
        return offsets, indices if self.rows is None else self.rows[indices]
