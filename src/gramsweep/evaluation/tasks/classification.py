"""Text classification: a cross-validated linear probe on sentence vectors."""

import logging
import string
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from gramsweep.embeddings import Embeddings, Status, matching
from gramsweep.errors import InputError, SettingsError
from gramsweep.evaluation.matching import Matcher, lowercase_word
from gramsweep.evaluation.readers.documents import Source
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.splits import create_split_key
from gramsweep.evaluation.task import Floats, Indices, Mask, Task, factorize_values, group_indices
from gramsweep.settings.benchmark import BenchmarkSettings

FOLD_COUNT = 5
RIDGE_PENALTIES = tuple(10.0**exponent for exponent in range(-1, 6))
MAX_TEXTS = 500_000
MAX_LABELS = 1000
_PUNCTUATION = string.punctuation + "“”„‘’«»…–—¿¡"

log = logging.getLogger(__name__)


class Classification(Task[tuple[str, str]]):
    """An item is a text and its label. Equal texts form one unit and share a fold."""

    name, title = "classification", "Text classification"
    description = (
        "The share of held-out texts that a linear classifier labels correctly from their sentence vectors."
    )
    item_noun, unit_noun = "texts", "distinct texts"
    metrics, controls = ("accuracy",), ("majority", "random")
    labels: ClassVar = {
        "accuracy": "Accuracy",
        "majority": "Most frequent label",
        "random": "Random word vectors",
    }
    default_settings: ClassVar = {
        "encoding": "utf-8",
        "unknown": "zero",
        "text_column": "text",
        "label_column": "label",
    }

    def __init__(self, items: Sequence[tuple[str, str]], columns: Mapping[str, str] | None = None) -> None:
        super().__init__(items, columns)
        self.texts = [text for text, _ in items]
        _, self.targets = factorize_values(label.lower() for _, label in items)
        self.label_names = [items[int(index)][1] for index in np.unique(self.targets, return_index=True)[1]]
        distinct_texts, text_indices = factorize_values(map(_normalise_text, self.texts))
        self.units = text_indices[:, None]
        # Assigning the texts of each label to the folds in turn stratifies them, independently of row order.
        label_keys = np.array([label.lower() for label in self.label_names], object)
        unit_targets = self.targets[np.unique(text_indices, return_index=True)[1]]
        hashes = [zlib.crc32(text.encode()) for text in distinct_texts]
        order = np.lexsort([hashes, label_keys.argsort().argsort()[unit_targets]])
        self.folds = (order.argsort() % FOLD_COUNT)[text_indices]
        if items and (len(label_keys) > MAX_LABELS or np.count_nonzero(np.bincount(unit_targets) > 1) < 2):
            raise InputError(
                f"{len(items):,} texts have {len(label_keys):,} distinct labels, but classification needs "
                f"2 to {MAX_LABELS:,} labels with several texts each; check `label_column`"
            )

    @classmethod
    def read(cls, source: Source, settings: BenchmarkSettings) -> Self:
        from gramsweep.evaluation.readers.columns import iterate_string_rows

        if settings.unknown == "subwords":
            raise SettingsError("unknown: classification always uses subwords; choose skip or zero")
        columns = {"text_column": str(settings.text_column), "label_column": str(settings.label_column)}
        items, incomplete_count = [], 0
        for text, label in iterate_string_rows(source, columns):
            if text and label:
                items.append((text, label))
            incomplete_count += bool(text) != bool(label)
            if len(items) > MAX_TEXTS:
                raise InputError(f"{settings.path}: over {MAX_TEXTS:,} labelled texts; use a sample")
        if incomplete_count:
            log.warning("%s: skipped %d rows without a text or a label", settings.path, incomplete_count)
        try:
            return cls(
                items, {key.removesuffix("_column"): f"column {name!r}" for key, name in columns.items()}
            )
        except InputError as error:
            raise InputError(f"{settings.path}: {error}") from None

    def describe_items(self) -> dict[str, Any]:
        return {"text": self.texts, "label": [label for _, label in self.items], "fold": self.folds}

    def describe_policy(self, settings: BenchmarkSettings, has_subwords: bool) -> str:
        outcome = "score zero" if settings.unknown == "zero" else "skipped"
        return f"{FOLD_COUNT}-fold cross-validation; texts without a known word {outcome}"

    def get_categories(self) -> dict[str, Indices]:
        return group_indices(self.label_names, self.targets)

    def get_split_keys(self, item: tuple[str, str]) -> Sequence[str]:
        return [create_split_key("text", _normalise_text(item[0]))]

    def evaluate(self, matcher: Matcher, settings: BenchmarkSettings, threads: int) -> Result:
        from scipy.sparse import csr_array
        from sklearn.dummy import DummyClassifier
        from sklearn.linear_model import RidgeClassifierCV
        from sklearn.model_selection import PredefinedSplit, cross_val_predict
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        def check_predictions(classifier: Any, features: Floats) -> Mask:
            folds = PredefinedSplit(self.folds)
            predictions = cross_val_predict(classifier, features, self.targets, cv=folds)
            return np.asarray(predictions == self.targets)

        model = matcher.model
        sentences = _tokenize_texts(model, self.texts)
        words, word_indices = factorize_values(word for sentence in sentences for word in sentence)
        word_vectors, word_status = model.lookup(words)
        # Drawn in sorted order, so that the control does not depend on the order of the rows.
        random_vectors = np.empty_like(word_vectors)
        random_vectors[np.array(words, object).argsort()] = np.random.default_rng(0).standard_normal(
            word_vectors.shape
        )
        offsets = np.cumsum([0, *map(len, sentences)])
        counts = csr_array((np.ones(len(word_indices)), word_indices, offsets), (len(self), len(words)))
        covered_counts = counts @ (word_status != Status.MISSING)
        is_covered = covered_counts > 0
        vectors = counts @ word_vectors / np.maximum(covered_counts, 1)[:, None]
        random_features = counts @ random_vectors / np.maximum(np.diff(offsets), 1)[:, None]
        probe = make_pipeline(StandardScaler(), RidgeClassifierCV(RIDGE_PENALTIES))
        values = {
            "accuracy": check_predictions(probe, vectors) & is_covered,
            "majority": check_predictions(DummyClassifier(), vectors[:, :1]),
            "random": check_predictions(probe, random_features),
        }
        return Result(np.where(is_covered, Status.KNOWN, Status.MISSING).astype(np.uint8), values)


def _normalise_text(text: str) -> str:
    return " ".join(text.lower().split())


def _tokenize_texts(model: Embeddings, texts: list[str]) -> list[list[str]]:
    """Tokenise as the model's corpus was. An unknown token may match in lower case or without punctuation."""
    tokenize = matching.create_tokenizer(model.metadata, model.__contains__)
    words: dict[str, str] = {}

    def resolve_token(token: str) -> str:
        if token not in words:
            stripped = token.strip(_PUNCTUATION)
            forms = (token, lowercase_word(token), stripped, lowercase_word(stripped))
            words[token] = next((form for form in forms if form in model), token)
        return words[token]

    return [list(map(resolve_token, tokenize(text))) for text in texts]
