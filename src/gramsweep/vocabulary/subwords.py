"""The n-gram rows of every word of a vocabulary."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.errors import InputError
from gramsweep.io.files import StrPath, write_atomically
from gramsweep.kernels import ngram_counts
from gramsweep.machine import resolve_thread_count
from gramsweep.vocabulary.cutoff import get_min_count
from gramsweep.vocabulary.indexers import ExplicitIndexer, FastTextIndexer, FinalfusionIndexer, Indexer
from gramsweep.vocabulary.strings import Strings

if TYPE_CHECKING:
    from gramsweep.settings.train import TrainSettings
    from gramsweep.vocabulary import Vocabulary

_HASH_INDEXERS: dict[str, type[FinalfusionIndexer | FastTextIndexer]] = {
    "finalfusion": FinalfusionIndexer,
    "fasttext": FastTextIndexer,
}


@dataclass(frozen=True, eq=False)
class Subwords:
    """Word i has the n-gram rows indices[offsets[i]:offsets[i + 1]], duplicates included."""

    indexer: Indexer
    offsets: NDArray[np.int64]
    indices: NDArray[np.uint32]

    def save(self, path: StrPath) -> None:
        indexer = self.indexer
        ngrams = indexer.ngrams if isinstance(indexer, ExplicitIndexer) else Strings.pack([])
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(
                file,
                hash=next(
                    (
                        name
                        for name, indexer_class in _HASH_INDEXERS.items()
                        if isinstance(indexer, indexer_class)
                    ),
                    "",
                ),
                shape=[indexer.minn, indexer.maxn, indexer.size],
                ngram_data=ngrams.data,
                ngram_bounds=ngrams.bounds,
                offsets=self.offsets,
                indices=self.indices,
            )

    @classmethod
    def load(cls, path: StrPath) -> Self:
        with np.load(Path(path)) as saved:
            minn, maxn, size = saved["shape"].tolist()
            if name := saved["hash"].item():
                indexer: Indexer = _HASH_INDEXERS[name](minn, maxn, size)
            else:
                indexer = ExplicitIndexer(
                    minn, maxn, size, Strings(saved["ngram_data"], saved["ngram_bounds"])
                )
            return cls(indexer, saved["offsets"], saved["indices"])


def count_ngrams(
    words: Strings, counts: NDArray[np.int64], minn: int, maxn: int, threads: int
) -> tuple[Strings, NDArray[np.int64]]:
    """Returns the n-grams of `words` and their counts, sorted by count and then bytes, both descending."""
    text = words.add_brackets(b"<", b">")
    starts, sizes, totals = ngram_counts.count_ngrams(text.data, text.bounds, counts, minn, maxn, threads)
    order = _radix_argsort(totals)[::-1]
    return Strings.gather(text.data, starts[order], sizes[order], threads), totals[order]


def _radix_argsort(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """A stable argsort in 16-bit passes, for which NumPy uses a radix sort that is several times faster."""
    order = np.arange(len(counts))
    for shift in range(0, int(counts.max(initial=0)).bit_length(), 16):
        order = order[np.argsort((counts[order] >> shift).astype(np.uint16), kind="stable")]
    return order


def build_subwords(
    vocabulary: Vocabulary, settings: TrainSettings, *, threads: int | None = None
) -> Subwords | None:
    if settings.subwords == "none":
        return None
    words, threads = Strings.pack(vocabulary.words), resolve_thread_count(threads)
    if settings.subwords == "buckets":
        indexer: Indexer = _HASH_INDEXERS[settings.hash_indexer](
            settings.minn, settings.maxn, 2**settings.buckets
        )
    else:
        indexer = _build_explicit_indexer(words, np.ascontiguousarray(vocabulary.counts), settings, threads)
    return Subwords(indexer, *indexer.index(words, threads))


def _build_explicit_indexer(
    words: Strings, counts: NDArray[np.int64], settings: TrainSettings, threads: int
) -> Indexer:
    ngrams, totals = count_ngrams(words, counts, settings.minn, settings.maxn, threads)
    min_count = get_min_count([totals], settings.ngram_mincount, settings.ngram_target_size)
    kept_count = int(np.count_nonzero(totals >= min_count))
    if not kept_count:
        raise InputError(
            f"none of the {len(totals):,} n-grams passes the cutoff; "
            "lower ngram_mincount or minn, raise ngram_target_size, or set subwords to none"
        )
    return ExplicitIndexer(settings.minn, settings.maxn, kept_count, ngrams.take(np.arange(kept_count)))
