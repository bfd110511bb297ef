"""t-SNE maps of the example words and their neighbours."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gramsweep.embeddings import Embeddings
from gramsweep.report.neighbours import NEIGHBOUR_COUNT, NeighbourLists
from gramsweep.report.plotting import COLOURS, COLUMN_WIDTH, render_chart
from gramsweep.report.section import Chart

Matrix = NDArray[np.float32]

_MAX_WORDS = 120
_EXAMPLE_STYLE, _NEIGHBOUR_STYLE = (8.5, "black"), (6.5, "#4f5967")  # font size and colour
_LINE_HEIGHT = 8
_MARGIN = 0.04  # as a fraction of the figure's side


def render_maps(
    models: Mapping[str, Embeddings],
    neighbour_lists: Sequence[NeighbourLists],
    example_words: Sequence[str],
    perplexities: Sequence[int],
) -> Iterator[Chart]:
    """Yield a map per perplexity and model. All maps show the same words, as far as a model has them."""
    groups = {word: index for index, word in enumerate(example_words)}
    for rank in range(NEIGHBOUR_COUNT):
        for lists in neighbour_lists:
            for word in example_words:
                if rank < len(lists.get(word, ())) and len(groups) < _MAX_WORDS:
                    groups.setdefault(lists[word][rank], groups[word])
    for perplexity in dict.fromkeys(perplexities):
        for rank, (label, model) in enumerate(models.items(), 1):
            vectors, status = model.lookup(groups)
            present = {
                word: group for (word, group), known in zip(groups.items(), status, strict=True) if known
            }
            if len(present) > perplexity + 1:
                points = compute_tsne(vectors[status > 0], perplexity)
                draw = partial(_draw_map, groups=present, points=points, example_words=example_words)
                title = f"{label}, perplexity {perplexity}"
                yield render_chart(f"map-{rank}-perplexity-{perplexity}", title, draw, COLUMN_WIDTH)


def compute_tsne(vectors: Matrix, perplexity: int) -> Matrix:
    """Return exact t-SNE coordinates (van der Maaten and Hinton 2008) of unit `vectors`.

    scikit-learn's TSNE takes 0.6 s to import and 0.4 s per map, ten times as long as this.
    """
    affinities = _compute_affinities(vectors, perplexity)
    points = 1e-4 * np.random.default_rng(0).standard_normal((len(vectors), 2), np.float32)
    velocity, gains = np.zeros_like(points), np.ones_like(points)
    for iteration in range(500):
        exaggeration, momentum = (4, 0.5) if iteration < 100 else (1, 0.8)
        squared_norms = np.square(points).sum(axis=1) + 0.5
        kernel = 1 / (squared_norms[:, None] + squared_norms - 2 * points @ points.T)
        np.fill_diagonal(kernel, 0)
        forces = (exaggeration * affinities - kernel / kernel.sum()) * kernel
        gradient = 4 * (forces.sum(axis=1)[:, None] * points - forces @ points)
        gains = np.where(gradient * velocity < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
        velocity = momentum * velocity - len(vectors) / 8 * gains * gradient
        points = points + velocity
    return np.asarray(points, np.float32)


def _compute_affinities(vectors: Matrix, perplexity: int) -> Matrix:
    distances = 2 - 2 * (vectors @ vectors.T).astype(np.float64)
    np.fill_diagonal(distances, 1e9)
    distances -= distances.min(axis=1, keepdims=True)
    # Bisection on the logarithm of each row's precision, until its entropy is log(perplexity).
    log_precisions = np.zeros((len(vectors), 1))
    for step in 8 * 0.5 ** np.arange(20):
        weights = np.exp(-np.exp(log_precisions) * distances)
        probabilities = weights / weights.sum(axis=1, keepdims=True)
        entropies = -(probabilities * np.log(probabilities + 1e-30)).sum(axis=1, keepdims=True)
        log_precisions += np.where(entropies > np.log(perplexity), step, -step)
    # The lower bound avoids subnormal numbers, which are slow.
    return np.asarray(np.maximum((probabilities + probabilities.T) / (2 * len(vectors)), 1e-12), np.float32)


def _draw_map(
    figure: Figure, groups: Mapping[str, int], points: Matrix, example_words: Sequence[str]
) -> None:
    """Draw a dot per word. Earlier words are labelled first, and a label never overlaps another."""
    side = COLUMN_WIDTH * 72  # All coordinates are in points.
    points = (
        (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9) * (1 - 2 * _MARGIN) + _MARGIN
    ) * side
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, side), ylim=(0, side), xticks=[], yticks=[])
    axes.set_axis_off()
    axes.scatter(
        points[:, 0],
        points[:, 1],
        s=9,
        c=[COLOURS[group % len(COLOURS)] for group in groups.values()],
        lw=0,
        alpha=0.5,
    )
    boxes: list[tuple[float, float, float]] = []
    for word, (x, y) in zip(groups, points.tolist(), strict=True):
        font_size, colour = _EXAMPLE_STYLE if word in example_words else _NEIGHBOUR_STYLE
        width = 2 + font_size * sum(
            1 if unicodedata.east_asian_width(letter) == "W" else 0.62 for letter in word
        )
        for left, anchor, alignment in ((x + 2, x + 2, "left"), (x - 2 - width, x - 2, "right")):
            if 0 <= left <= side - width and not any(
                left < end and start < left + width and abs(y - middle) < _LINE_HEIGHT
                for start, end, middle in boxes
            ):
                boxes.append((left, left + width, y))
                axes.text(anchor, y - 0.3 * font_size, word, size=font_size, color=colour, ha=alignment)
                break
