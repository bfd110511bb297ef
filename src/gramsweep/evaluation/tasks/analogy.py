"""Analogies: given A, B and C, predict D by 3CosAdd and by 3CosMul (Levy and Goldberg 2014)."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.embeddings import Status
from gramsweep.evaluation.matching import Match, Matcher
from gramsweep.evaluation.readers.analogies import Question, read_questions
from gramsweep.evaluation.readers.documents import Source
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.splits import create_split_key
from gramsweep.evaluation.task import Indices, Task, factorize_values, group_indices
from gramsweep.kernels.analogies import update_predictions
from gramsweep.settings.benchmark import BenchmarkSettings

# Candidates per block, so that their cosines with the question words stay in the CPU cache.
_BLOCK_SIZE = 256
_NO_LABEL = -1

Labels = NDArray[np.int32]


class Analogy(Task[Question]):
    name, title = "analogy", "Analogies"
    description = (
        "The share of questions “A is to B as C is to D” in which the model predicts D from A, B and C."
    )
    item_noun, unit_noun = "questions", "word pairs"
    metrics = ("3cosadd", "3cosmul")
    labels: ClassVar = {"3cosadd": "3CosAdd accuracy", "3cosmul": "3CosMul accuracy"}
    default_settings: ClassVar = {
        **Task.default_settings,
        "unknown": "skip",
        "candidates": 300_000,
        "word_columns": None,
    }

    def __init__(self, items: Sequence[Question], columns: Mapping[str, str] | None = None) -> None:
        super().__init__(items, columns)
        self.pairs, pair_indices = factorize_values(pair for question in items for pair in question[:2])
        self.example_pairs, self.query_pairs = pair_indices.reshape(-1, 2).T
        self.category_names, self.categories = factorize_values(question.category for question in items)
        # The results of a pair and of its reverse are correlated, so both form one unit.
        _, unit_by_pair = factorize_values(frozenset(pair[:2]) for pair in self.pairs)
        self.units = unit_by_pair[pair_indices].reshape(-1, 2)

    @classmethod
    def read(cls, source: Source, settings: BenchmarkSettings) -> Self:
        return cls(*read_questions(source.documents, settings))

    def get_categories(self) -> dict[str, Indices]:
        return group_indices(self.category_names, self.categories)

    def get_split_keys(self, item: Question) -> Sequence[str]:
        return [create_split_key("pair", *pair[:2]) for pair in (item.example, item.query)]

    def describe_policy(self, settings: BenchmarkSettings, has_subwords: bool) -> str:
        policy = super().describe_policy(settings, has_subwords)
        return (
            f"{policy}; answers among the first {settings.candidates:,} words"
            if settings.candidates
            else policy
        )

    def describe_items(self) -> dict[str, Any]:
        texts = np.array([(pair[0], pair[1], "/".join(pair[1:])) for pair in self.pairs], object)
        (a, b, _), (c, _, d) = texts[self.example_pairs].T, texts[self.query_pairs].T
        categories = np.array(self.category_names, object)[self.categories]
        return {"category": categories, "a": a, "b": b, "c": c, "d": d}

    def evaluate(self, matcher: Matcher, settings: BenchmarkSettings, threads: int) -> Result:
        candidates = matcher.model.vectors[: settings.candidates]
        words, word_indices = factorize_values(word for pair in self.pairs for word in pair)
        match = matcher.match_words(words, settings, len(candidates))
        candidate_labels, word_labels = _assign_labels(match, len(candidates))

        lengths = np.array([len(pair) for pair in self.pairs])
        starts = lengths.cumsum() - lengths
        example_starts = starts[self.example_pairs]
        questions = word_indices[np.stack([example_starts, example_starts + 1, starts[self.query_pairs]], 1)]
        is_answer = word_labels[word_indices] != _NO_LABEL
        is_answer[starts] = False
        answer_pairs = np.repeat(np.arange(len(self.pairs)), lengths)[is_answer]
        has_answer = np.isin(self.query_pairs, answer_pairs)
        status = np.where(has_answer, match.status[questions].min(axis=1), Status.MISSING)

        covered = np.flatnonzero(status)
        covered = covered[np.argsort(self.example_pairs[covered], kind="stable")]
        search = _AnalogySearch(match.vectors, questions[covered], word_labels, candidates, candidate_labels)
        predictions = _pack_keys(self.query_pairs[covered], search.predict_labels(threads))
        answers = _pack_keys(answer_pairs, word_labels[word_indices[is_answer]])
        is_correct = np.zeros((len(self.metrics), len(self)), bool)
        is_correct[:, covered] = np.isin(predictions, answers)
        values = dict(zip(self.metrics, is_correct, strict=True))
        return Result(status.astype(np.uint8), values, match.collision_count, len(candidates))


def _assign_labels(match: Match, candidate_count: int) -> tuple[Labels, Labels]:
    """Return a label per candidate and per benchmark word. The letter cases of one word share a label."""
    labels = np.arange(candidate_count, dtype=np.int32)
    for rows in match.rows:
        if len(rows) > 1:
            labels[rows] = min(rows)
    return labels, np.array([min(rows, default=_NO_LABEL) for rows in match.rows], np.int32)


def _pack_keys(pair_indices: Indices, labels: Labels) -> NDArray[np.int64]:
    return (pair_indices.astype(np.int64) << 32) + labels


class _AnalogySearch:
    """Computes each cosine once per distinct word instead of once per question."""

    def __init__(
        self,
        vectors: NDArray[np.float32],
        questions: Indices,
        word_labels: Labels,
        candidates: NDArray[np.float32],
        candidate_labels: Labels,
    ) -> None:
        used_words, indices = np.unique(questions, return_inverse=True)
        self.vectors, self.questions = vectors[used_words], indices.reshape(-1, 3).astype(np.int32)
        self.excluded_labels, self.candidates, self.labels = (
            word_labels[questions],
            candidates,
            candidate_labels,
        )

    def predict_labels(self, threads: int) -> Labels:
        """Return shape (2, questions), for 3CosAdd and 3CosMul. The lower row wins a tie."""
        starts = np.arange(0, len(self.candidates) if len(self.questions) else 0, _BLOCK_SIZE)
        with ThreadPoolExecutor(threads) as pool:
            scores, predictions = zip(
                *pool.map(self._scan_blocks, np.array_split(starts, threads)), strict=True
            )
        return np.take_along_axis(np.array(predictions), np.argmax(scores, axis=0, keepdims=True), 0).squeeze(
            0
        )

    def _scan_blocks(self, starts: Indices) -> tuple[NDArray[np.float32], Labels]:
        best_scores = np.full((2, len(self.questions)), -np.inf, np.float32)
        predictions = np.full(best_scores.shape, _NO_LABEL, np.int32)
        buffer = np.empty(_BLOCK_SIZE, np.float32)
        for start in starts:
            cosines = self.vectors @ self.candidates[start : start + _BLOCK_SIZE].T
            max_cosines = cosines.max(axis=1)
            inputs = cosines, max_cosines, self.labels[start:], self.questions, self.excluded_labels
            update_predictions(*inputs, False, buffer, best_scores[0], predictions[0])
            for array in (cosines, max_cosines):
                array += 1
                array *= 0.5
            update_predictions(*inputs, True, buffer, best_scores[1], predictions[1])
        return best_scores, predictions
