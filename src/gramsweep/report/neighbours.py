"""The nearest neighbours of frequent words in every run of the best settings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.neighbours import find_nearest_rows

NEIGHBOUR_COUNT = 10
_EXAMPLE_COUNT = 6
_SAMPLE_SIZE = 60
# By default the search covers as many words, within these bounds, as take this many multiply-adds.
_MIN_SEARCH_WORDS, _MAX_SEARCH_WORDS = 300, 2000
_SEARCH_OPERATIONS = 7e10

NeighbourLists = dict[str, list[str]]


@dataclass(frozen=True)
class Queries:
    frequent: list[str]  # the most frequent words
    samples: dict[str, list[str]]  # per frequency band, the words that measure stability
    examples: dict[str, list[str]]  # per heading, the words that are shown side by side

    @property
    def example_words(self) -> list[str]:
        return list(dict.fromkeys(word for words in self.examples.values() for word in words))

    @property
    def words(self) -> list[str]:
        sampled = (word for words in self.samples.values() for word in words)
        return list(dict.fromkeys([*self.frequent, *sampled, *self.example_words]))


def select_queries(models: Sequence[Embeddings], requested: Sequence[str], count: int | None) -> Queries:
    """Select words by their frequency rank in the first of `models` that has a vocabulary."""
    words = next((model.words for model in models if len(model)), [])
    if count is None:
        operations_per_word = max(sum(len(model) * model.dims for model in models), 1)
        count = int(
            min(
                max(round(_SEARCH_OPERATIONS / operations_per_word, -2), _MIN_SEARCH_WORDS), _MAX_SEARCH_WORDS
            )
        )
    size = len(words)
    # The most frequent words are function words, whose neighbours are uninformative.
    bands = {
        "Common": words[min(size // 20, 200) : min(size // 4 + 1, 2000)],
        "Uncommon": words[min(size // 3, 20_000) : min(2 * size // 3 + 1, 40_000)],
    }
    samples = {}
    for name, band in bands.items():
        band = _sample_evenly(band, 4 * _SAMPLE_SIZE)
        band = [word for word in band if all(word in model for model in models)] or band
        band = [word for word in band if word.isalpha() and len(word.encode()) > 3] or band
        samples[name] = _sample_evenly(band, _SAMPLE_SIZE)
    examples = {"Chosen": list(requested)}
    examples |= {name: _sample_evenly(sample, _EXAMPLE_COUNT) for name, sample in samples.items()}
    return Queries(words[:count], samples, {name: words for name, words in examples.items() if words})


def _sample_evenly(words: list[str], count: int) -> list[str]:
    return [words[index * len(words) // count] for index in range(count)] if len(words) > count else words


def find_neighbours(model: Embeddings, words: Sequence[str]) -> NeighbourLists:
    """Return the neighbours that `model.similar` gives, for those of `words` that have a vector."""
    vectors, status = model.lookup(words)
    if not len(model) or not status.any():
        return {}
    present = [word for word, has_vector in zip(words, status, strict=True) if has_vector]
    # `similar` decodes each neighbour separately, which takes as long as the search.
    rows, _ = find_nearest_rows(vectors[status > 0], model.vectors, NEIGHBOUR_COUNT + 1)
    own_rows = np.array([-1 if (row := model.index(word)) is None else row for word in present])
    rows = np.take_along_axis(rows, np.argsort(rows == own_rows[:, None], kind="stable"), axis=1)
    neighbours = np.array(model.words, object)[rows[:, : min(NEIGHBOUR_COUNT, len(model) - 1)]]
    return dict(zip(present, neighbours.tolist(), strict=True))


def compute_stability(runs: Sequence[NeighbourLists], words: Iterable[str]) -> float:
    """Return the mean fraction of a word's neighbours that two of `runs` have in common."""
    overlaps = [
        len(set(first[word]) & set(second[word])) / len(first[word])
        for word in words
        for first, second in combinations(runs, 2)
        if first.get(word) and second.get(word)
    ]
    return fmean(overlaps) if overlaps else math.nan


def mark_stable_neighbours(runs: Sequence[NeighbourLists], word: str) -> list[tuple[str, bool]]:
    """Return the neighbours of `word` in the first run, each with whether all other runs list it too."""
    neighbours = runs[0].get(word, [])
    stable = set(neighbours).intersection(*(run.get(word, ()) for run in runs[1:])) if runs[1:] else set()
    return [(neighbour, neighbour in stable) for neighbour in neighbours]


def build_search_index(
    settings: Mapping[str, Sequence[NeighbourLists]], words: Sequence[str]
) -> dict[str, Any]:
    """Return the data of the page's search box.

    `neighbours[setting][i]` lists the neighbours of `words[i]` as indices into `words`, which the other
    neighbours extend. The index of a stable neighbour is stored as its bitwise complement.
    """
    indices = {word: index for index, word in enumerate(words)}
    neighbours = [
        [
            [
                indices.setdefault(neighbour, len(indices)) ^ -is_stable
                for neighbour, is_stable in mark_stable_neighbours(runs, word)
            ]
            for word in words
        ]
        for runs in settings.values()
    ]
    return {"words": list(indices), "queryCount": len(words), "neighbours": neighbours}
