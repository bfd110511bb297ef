"""Corpora and runs, and their names. A name is derived from everything that the stage's result depends on."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gramsweep.settings.corpus import CorpusSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.sweep.digests import DigestCache, compute_value_digest

_MAX_READABLE_LENGTH = 90
_DIGEST_LENGTH = 8
_DEFAULTS = TrainSettings().model_dump(mode="json")


def build_name(words: list[str], identity: object) -> str:
    """Return a file name: `words` in ASCII, then a digest of the JSON value `identity`."""
    ascii_text = unicodedata.normalize("NFKD", "_".join(words)).encode("ascii", "ignore").decode()
    readable = re.sub(r"[^\w.-]+", "-", ascii_text).strip("-._")[:_MAX_READABLE_LENGTH]
    return f"{readable}_{compute_value_digest(identity)[:_DIGEST_LENGTH]}".lstrip("_")


def _format_non_defaults(record: Mapping[str, Any], *skipped_keys: str) -> list[str]:
    return [
        key if value is True else f"{key}-{value}"
        for key, value in record.items()
        if key not in skipped_keys and value != _DEFAULTS[key]
    ]


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    settings: CorpusSettings
    files: list[str]  # For a `url`, the path of the download.
    digests: DigestCache = field(repr=False)

    @cached_property
    def fingerprint(self) -> dict[str, Any]:
        """The content and how it is read. Paths and dates are left out, so a copy is the same corpus."""
        if self.settings.url:
            content = self.settings.checksum
        else:
            content = compute_value_digest(list(map(self.digests.get_digest, self.files)))
        return {"content": content, "text": self.settings.get_text_settings().to_record()}

    @cached_property
    def directory_name(self) -> str:
        return build_name([self.name], [self.name, self.fingerprint])


@dataclass(frozen=True)
class Run:
    corpus: Corpus
    settings: TrainSettings

    @cached_property
    def trained_run(self) -> Run:
        """The run whose model this one post-processes, or else this run."""
        settings = self.settings.remove_postprocessing()
        return self if settings == self.settings else Run(self.corpus, settings)

    @property
    def is_postprocessed(self) -> bool:
        return self.trained_run is not self

    @property
    def uses_text_stages(self) -> bool:
        """False for a dependency model, which reads its treebank directly."""
        return self.settings.model != "deps"

    @property
    def uses_subword_stage(self) -> bool:
        """False also for a warm start, which takes the subwords of the old model."""
        return self.uses_text_stages and self.settings.subwords != "none" and not self.settings.init_from

    @property
    def uses_gpu(self) -> bool:
        return self.settings.backend == "torch" and self.settings.device != "cpu"

    @cached_property
    def input_files(self) -> list[str]:
        """The files that training reads besides the corpus."""
        return list(map(str, self.settings.list_input_files()))

    @cached_property
    def fingerprint(self) -> dict[str, Any]:
        return {
            "corpus": self.corpus.fingerprint,
            "settings": self.settings.to_record(),
            "input_files": list(map(self.corpus.digests.get_digest, self.input_files)),
        }

    @cached_property
    def name(self) -> str:
        identity = [self.corpus.name, self.fingerprint]
        if self.is_postprocessed:
            steps = _format_non_defaults(self.settings.to_record("postprocess"))
            return f"{self.trained_run.name}+{build_name(steps, identity)}"
        record = self.fingerprint["settings"]
        words = [self.corpus.name, record["model"], f"seed-{record['seed']}"]
        return build_name(words + _format_non_defaults(record, "model", "seed"), identity)

    @cached_property
    def wildcards(self) -> dict[str, str]:
        """The values of this run for the wildcards in `gramsweep.sweep.paths`."""
        vocabulary, subwords = self.settings.to_record("vocabulary"), self.settings.to_record("subwords")
        subword_words = [subwords.get("subwords", ""), *_format_non_defaults(subwords, "subwords")]
        return {
            "run": self.name,
            "text": self.corpus.directory_name,
            "vocabulary": build_name([f"{key}-{value}" for key, value in vocabulary.items()], vocabulary),
            "subwords": build_name(subword_words, subwords),
        }

    def get_columns(self) -> dict[str, Any]:
        """Return the run's row of the table of runs: every train key, with None where one has no effect."""
        empty_row = dict.fromkeys(TrainSettings.model_fields)
        return (
            {"corpus": self.corpus.name}
            | empty_row
            | self.settings.to_record()
            | {"backend": self.settings.backend}
        )
