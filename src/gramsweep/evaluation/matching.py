"""Looks up the words of a benchmark in a model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gramsweep.embeddings import Embeddings, Status
from gramsweep.settings.benchmark import BenchmarkSettings


def lowercase_word(word: str) -> str:
    # upper() and casefold() would merge different words, such as maße and masse. lower() alone would map İ to
    # two code points.
    return word.replace("İ", "i").lower()


@dataclass(frozen=True)
class Match:
    """Each field has one entry per benchmark word."""

    rows: list[list[int]]  # the matching rows of the model; the first supplies the vector
    status: NDArray[np.uint8]
    vectors: NDArray[np.float32]  # unit length, or zero for a missing word

    @property
    def collision_count(self) -> int:
        return sum(len(rows) > 1 for rows in self.rows)


class Matcher:
    """Wraps a model, so that all benchmarks share its index of lower-case forms."""

    def __init__(self, model: Embeddings) -> None:
        self.model = model

    def match_words(
        self, words: Sequence[str], settings: BenchmarkSettings, limit: int | None = None
    ) -> Match:
        """Apply `settings.case` and `settings.unknown`. Only the first `limit` rows count as known."""
        fold_case, limit = settings.case == "fold", limit or len(self.model.words)
        all_rows = [self._find_rows(word, fold_case) for word in words]
        limited_rows = [[row for row in rows if row < limit] for rows in all_rows]
        status = np.full(len(words), Status.MISSING, np.uint8)
        vectors = np.zeros((len(words), self.model.dims), np.float32)

        vector_rows = limited_rows
        if settings.unknown == "subwords":
            vector_rows = [limited or rows for limited, rows in zip(limited_rows, all_rows, strict=True)]
            unknown = [index for index, rows in enumerate(vector_rows) if not rows]
            # A model without upper-case words has no trained n-gram with an upper-case letter.
            use_lowercase = fold_case and not self._cased_rows
            queries = [lowercase_word(words[index]) if use_lowercase else words[index] for index in unknown]
            vectors[unknown], lookup_status = self.model.lookup(queries)
            status[unknown] = np.minimum(lookup_status, Status.SUBWORDS)
        known = [index for index, rows in enumerate(vector_rows) if rows]
        vectors[known] = self.model.vectors[[vector_rows[index][0] for index in known]]
        status[known] = Status.KNOWN
        return Match(limited_rows, status, vectors)

    def _find_rows(self, word: str, fold_case: bool) -> list[int]:
        """Return the exact match first, then other letter cases in order of decreasing frequency."""
        exact_row = self.model.index(word)
        rows = [] if exact_row is None else [exact_row]
        if fold_case:
            lowercase = lowercase_word(word if exact_row is None else self.model.words[exact_row])
            other_rows = self._cased_rows.get(lowercase, [])
            if lowercase != word and (lowercase_row := self.model.index(lowercase)) is not None:
                other_rows = sorted({lowercase_row, *other_rows})
            rows += [row for row in other_rows if row != exact_row]
        return rows

    @cached_property
    def _cased_rows(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, word in enumerate(self.model.words):
            if word.lower() != word:
                rows[lowercase_word(word)].append(row)
        return dict(rows)
