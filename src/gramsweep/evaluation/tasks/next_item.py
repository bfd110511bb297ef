"""Next-item prediction: the rank of each item of a held-out sequence, given the item before it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gramsweep.corpus.lines import iterate_numbered_lines
from gramsweep.embeddings import Embeddings, Status
from gramsweep.embeddings.prediction import compute_context_scores
from gramsweep.errors import InputError, SettingsError
from gramsweep.evaluation.matching import Matcher
from gramsweep.evaluation.readers.documents import MAX_BYTES, Source
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.splits import create_split_key
from gramsweep.evaluation.task import Floats, Indices, Task, factorize_values
from gramsweep.settings.benchmark import BenchmarkSettings

MAX_TRANSITIONS = 10_000_000
_BATCH_SCORE_COUNT = 1 << 23


class Transition(NamedTuple):
    sequence_id: str
    split_key: str  # from the items of the sequence, so that equal sequences are in one part
    query: str
    target: str


class NextItem(Task[Transition]):
    name, title = "next_item", "Next-item prediction"
    description = (
        "How often the next item of a held-out sequence is among the top k, given the item before it."
    )
    item_noun, unit_noun = "transitions", "sequences"
    metrics, controls = ("hit_rate", "ndcg"), ("popularity", "popularity_ndcg")
    labels: ClassVar = {
        "hit_rate": "Hit rate",
        "ndcg": "NDCG",
        "popularity": "Popularity, hit rate",
        "popularity_ndcg": "Popularity, NDCG",
    }
    item_columns: ClassVar = {"hit_rate": "hit"}
    default_settings: ClassVar = {
        "encoding": "utf-8",
        "unknown": "zero",
        "k": 10,
        "ranking": "prediction",
    } | dict.fromkeys(("group_column", "token_column", "order_column", "order_format"))

    def __init__(self, items: Sequence[Transition], columns: Mapping[str, str] | None = None) -> None:
        super().__init__(items, columns)
        self.words, word_indices = factorize_values(
            word for item in items for word in (item.query, item.target)
        )
        self.pairs = word_indices.reshape(-1, 2)
        self.units = factorize_values(item.sequence_id for item in items)[1][:, None]

    @classmethod
    def needs_output_rows(cls, settings: BenchmarkSettings) -> bool:
        return settings.ranking == "prediction"

    @classmethod
    def read(cls, source: Source, settings: BenchmarkSettings) -> Self:
        if settings.unknown == "subwords":
            raise SettingsError("unknown: next_item ranks vocabulary items only; choose skip or zero")
        items = list(islice(_read_transitions(source, settings), MAX_TRANSITIONS + 1))
        if len(items) > MAX_TRANSITIONS:
            raise InputError(
                f"{settings.path}: over {MAX_TRANSITIONS:,} transitions; use a sample of the sequences"
            )
        if not items:
            raise InputError(
                f"{settings.path}: no sequence has two different items; for a table, set `group_column` to "
                "the column that the rows of a sequence share, and `token_column` to the item ids"
            )
        names = {
            "sequence": settings.group_column,
            "item": settings.token_column,
            "order": settings.order_column,
        }
        columns = {field: f"column {name!r}" for field, name in names.items() if name}
        return cls(items, columns or {"sequence": "each line"})

    def describe_items(self) -> dict[str, Any]:
        queries, targets = np.array(self.words, object)[self.pairs.T]
        return {"sequence": [item.sequence_id for item in self.items], "item": queries, "next": targets}

    def describe_policy(self, settings: BenchmarkSettings, has_subwords: bool) -> str:
        outcome = "score zero" if settings.unknown == "zero" else "skipped"
        return f"top {settings.k} by {settings.ranking}; unknown items {outcome}"

    def get_split_keys(self, item: Transition) -> Sequence[str]:
        return [item.split_key]

    def evaluate(self, matcher: Matcher, settings: BenchmarkSettings, threads: int) -> Result:
        model, k = matcher.model, settings.k or 0
        if self.needs_output_rows(settings) and model.context is None:
            raise InputError(
                "the model has no output rows; train it with `keep_context`, or set `ranking: cosine`"
            )
        rows = np.array([-1 if (row := model.index(word)) is None else row for word in self.words], np.intp)
        queries, targets = rows[self.pairs].T
        is_covered = (queries >= 0) & (targets >= 0)
        ranks = np.full(len(self), np.inf)
        ranks[is_covered] = _rank_targets(model, queries[is_covered], targets[is_covered], settings, threads)

        # Without counts, the row order stands for the order of frequency. Row -1 selects the appended inf.
        order = np.arange(len(model)) if model.counts is None else np.argsort(-model.counts, kind="stable")
        frequency_ranks = np.append(order.argsort(), np.inf)
        popularity_ranks = frequency_ranks[targets] - (frequency_ranks[queries] < frequency_ranks[targets])
        values = {
            "hit_rate": ranks < k,
            "ndcg": _compute_ndcg(ranks, k),
            "popularity": popularity_ranks < k,
            "popularity_ndcg": _compute_ndcg(popularity_ranks, k),
        }
        return Result(
            np.where(is_covered, Status.KNOWN, Status.MISSING).astype(np.uint8), values, 0, len(model)
        )


def _read_transitions(source: Source, settings: BenchmarkSettings) -> Iterator[Transition]:
    for sequence_id, sequence in _read_sequences(source, settings):
        key = create_split_key("sequence", hashlib.sha256("\0".join(sequence).encode()).hexdigest())
        # The query is excluded from its own ranking, so an immediate repetition is not a transition.
        yield from (Transition(sequence_id, key, *pair) for pair in pairwise(sequence) if pair[0] != pair[1])


def _read_sequences(source: Source, settings: BenchmarkSettings) -> Iterator[tuple[str, list[str]]]:
    group, token, order = settings.group_column, settings.token_column, settings.order_column
    if group and token:
        from gramsweep.corpus.sequences import read_sequences

        yield from read_sequences(
            source.files, group, token, order, order_format=settings.order_format, encoding=source.encoding
        )
    elif (
        group
        or token
        or order
        or {".csv", ".tsv", ".parquet"}
        & {suffix.lower() for file in source.files for suffix in file.suffixes}
    ):
        raise SettingsError(
            f"{settings.path}: a table of sequences needs both `group_column` and `token_column`"
        )
    else:
        for document in source.documents:
            prefix = f"{document.location}:" if len(source.documents) > 1 else ""
            for line_number, line in iterate_numbered_lines([document.text], document.location, MAX_BYTES):
                yield f"{prefix}{line_number}", line.split()


def _compute_ndcg(ranks: Floats, k: int) -> Floats:
    """With one relevant item, the ideal DCG is 1. `ranks` count from 0."""
    return np.where(ranks < k, 1 / np.log2(ranks + 2), 0)


def _rank_targets(
    model: Embeddings, queries: Indices, targets: Indices, settings: BenchmarkSettings, threads: int
) -> Floats:
    """Return the rank from 0 of each target, with its query excluded. It may be inf outside the top k."""
    distinct_queries, query_indices = np.unique(queries, return_inverse=True)
    batch_size = max(_BATCH_SCORE_COUNT // max(len(model), 1), 1)
    starts = range(0, len(distinct_queries), batch_size)
    order = np.argsort(query_indices, kind="stable")
    batches = np.split(order, np.searchsorted(query_indices[order], starts[1:]))
    vectors, ranks = model.vectors, np.full(len(queries), np.inf)

    def rank_batch(start: int, items: Indices) -> None:
        rows = distinct_queries[start : start + batch_size]
        is_cosine = settings.ranking == "cosine"
        scores = vectors[rows] @ vectors.T if is_cosine else compute_context_scores(model, vectors[rows], 1)
        scores[np.arange(len(rows)), rows] = -np.inf
        k = min(settings.k or 0, len(model))
        thresholds = np.partition(scores, -k, axis=1)[:, -k]
        # Only the top k and their ties are sorted. Ties go to the lower row.
        top = np.flatnonzero(scores >= thresholds[:, None])
        top_queries = top // len(model)
        top_ranks = np.lexsort([-scores.ravel()[top], top_queries]).argsort() - np.searchsorted(
            top_queries, top_queries
        )
        keys = (query_indices[items] - start) * len(model) + targets[items]
        positions = np.searchsorted(top, keys).clip(max=len(top) - 1)
        is_ranked = (top[positions] == keys) & (queries[items] != targets[items])
        ranks[items] = np.where(is_ranked, top_ranks[positions], np.inf)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(rank_batch, starts, batches))
    return ranks
