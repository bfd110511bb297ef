"""Completes the settings of a config with what warm starts inherit and what benchmarks need."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from gramsweep.errors import SettingsError
from gramsweep.evaluation import Benchmark
from gramsweep.formats import check_exportable, load
from gramsweep.settings.config import Config, Section
from gramsweep.settings.corpus import CorpusSettings
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TREEBANK_TEXT_KEYS, TrainSettings
from gramsweep.sweep.inputs import check_input_files
from gramsweep.training.inheritance import get_subword_keys, inherit_text_keys, inherit_train_keys


class VariantResolver:
    def __init__(self, config: Config, benchmarks: Sequence[Benchmark], exports: Sequence[str]) -> None:
        self._config = config
        self._exports = exports
        self._context_users = [benchmark.name for benchmark in benchmarks if benchmark.needs_output_rows]
        self._load_model = cache(lambda path: load(check_input_files([Path(path).expanduser()])[0]))

    def resolve_train_settings(self, points: Sequence[Section]) -> list[TrainSettings]:
        """Return the distinct settings of `points`, which hold the train keys that the user set."""
        return self._complete_settings(self._config.expand_grids(list(map(self.inherit_keys, points))))

    def resolve_point(self, point: Section) -> TrainSettings:
        """Return the settings of one point, in which a key may be without effect."""
        return self._complete_settings([TrainSettings.parse_variant(self.inherit_keys(point))])[0]

    def _complete_settings(self, variants: list[TrainSettings]) -> list[TrainSettings]:
        if self._context_users:
            if any(
                "keep_context" in variant.model_fields_set and not variant.keep_context
                for variant in variants
            ):
                raise SettingsError(
                    f"keep_context: the benchmark {self._context_users[0]} needs it to be true"
                )
            variants = [variant.model_copy(update={"keep_context": True}) for variant in variants]
        # Settings that differ only in the index of their device are one run.
        variants = list({repr(variant.to_record()): variant for variant in variants}.values())
        for variant in variants:
            check_input_files(variant.list_input_files())
            model_settings = variant
            if variant.init_from:
                model_settings = TrainSettings.from_record(
                    get_subword_keys(self._load_model(variant.init_from))
                )
            for format in self._exports:
                check_exportable(format, model_settings)
        return variants

    def resolve_corpus_settings(self, settings: CorpusSettings, init_from: str) -> CorpusSettings:
        """Return `settings` with the text keys of the model `init_from` in place of the defaults."""
        text_keys = inherit_text_keys(self._load_model(init_from), settings.to_text_options())
        source_keys = settings.model_dump(exclude=set(TextSettings.model_fields), exclude_unset=True)
        return CorpusSettings.parse_variant(source_keys | text_keys)

    def inherit_keys(self, point: Section) -> Section:
        path = point.get("init_from")
        return inherit_train_keys(self._load_model(path), point) if isinstance(path, str) else point


def check_treebank_keys(name: str, settings: CorpusSettings, variants: Sequence[TrainSettings]) -> None:
    """Raise SettingsError for a text key of the corpus `name` that no run uses."""
    if all(variant.model == "deps" for variant in variants):
        for key, value in settings.to_text_options().items():
            if value and key not in TREEBANK_TEXT_KEYS:
                raise SettingsError(f"corpora.{name}.{key}: has no effect on a treebank; remove it")
