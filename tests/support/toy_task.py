"""A task that exists only in the tests, to show that no other module needs to know a task."""

from typing import ClassVar

import numpy as np
from support.toy_models import WORDS, create_noisy_model

from gramsweep.evaluation import Result
from gramsweep.evaluation.splits import create_split_key
from gramsweep.evaluation.task import Task


class WordNorm(Task):
    """Register it with `monkeypatch.setitem(TASKS, WordNorm.name, WordNorm)`."""

    name, title = "word_norm", "Agreement with the true vectors"
    description = "The squared cosine between each word's vector and its noise-free vector."
    item_noun = unit_noun = "words"
    metrics, controls = ("agreement",), ("constant",)
    labels: ClassVar = {"agreement": "Squared cosine", "constant": "Constant vector"}

    @classmethod
    def read(cls, source, settings):
        return cls([word for document in source.documents for word in document.text.split()])

    def evaluate(self, matcher, settings, threads):
        match = matcher.match_words(self.items, settings)
        expected = create_noisy_model(0)[self.items]
        values = {
            "agreement": (match.vectors * expected).sum(axis=1) ** 2,
            "constant": np.square(expected[:, 0]),
        }
        return Result(match.status, values)

    def describe_items(self):
        return {"word": self.items}

    def get_split_keys(self, item):
        return [create_split_key("word", item)]


def write_word_list(path):
    path.write_text("\n".join(WORDS))
    return path
