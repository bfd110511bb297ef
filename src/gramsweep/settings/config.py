"""The top-level keys of a sweep's config, and the expansion of its grids into train settings."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from gramsweep.errors import SettingsError, suggest_choice
from gramsweep.settings.base import Settings
from gramsweep.settings.benchmark import BenchmarkSettings
from gramsweep.settings.corpus import CorpusSettings, ensure_list
from gramsweep.settings.report import ReportSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import TuneSettings
from gramsweep.settings.yaml_file import NULLS

MAX_RUNS = 10_000
Section = dict[str, Any]
AS_LIST = BeforeValidator(ensure_list)


def _name_benchmarks(value: Any) -> Any:
    """Convert a list of known names, paths and named entries to a mapping. A path is named by its stem."""
    entries: Section = {}
    for item in ensure_list(value):
        if not isinstance(item, Mapping):
            stem = PurePath(str(item)).name.partition(".")[0]
            item = {stem: None if stem == str(item) else str(item)}
        for name, entry in item.items():
            if entries.setdefault(str(name), entry) != entry:
                raise ValueError(f"two are called {name}; name each, as in `mine: path/to/pairs.tsv`")
    return entries


class ExecutionSettings(Settings):
    """The keys under `train:` that change no result."""

    threads: Annotated[
        int | None, Field(ge=1, description="Threads of each run. By default, those that finish soonest.")
    ] = None
    checkpoint_seconds: Annotated[
        float | None, Field(gt=0, description="Minimum time between two checkpoints of a run.")
    ] = None


class Config(Settings):
    corpora: Annotated[Section, Field(min_length=1, description="A name and an entry for each corpus.")]
    train: Section = Field(default_factory=dict, description="Train keys that every run shares.")
    sweep: Annotated[
        tuple[Section, ...],
        AS_LIST,
        Field(description="Train keys with lists of values, or a list of grids."),
    ] = ()
    tune: Section | None = Field(
        None, description="Search for the best values of train keys in each setting."
    )
    seeds: Annotated[
        tuple[Any, ...], AS_LIST, Field(description="Each setting is trained once per seed.")
    ] = ()
    benchmarks: Annotated[Section, BeforeValidator(_name_benchmarks)] = Field(
        default_factory=dict, description="A name and an entry for each, or a list of known names and paths."
    )
    benchmark_folder: str | None = Field(None, description="Local copies of the known benchmarks.")
    baselines: dict[str, str] = Field(
        default_factory=dict, description="A name and a path for each model to compare the runs with."
    )
    export: Annotated[
        tuple[str, ...], AS_LIST, Field(description="Formats to write beside each model.fifu.")
    ] = ()
    report: Section = Field(default_factory=dict, description="Settings of the report.")
    pathvars: dict[str, str] = Field(
        default_factory=dict, description="The directories `results` and `logs`."
    )

    @model_validator(mode="before")
    @classmethod
    def _check_sections(cls, values: Section) -> Section:
        """Drop empty sections. Runs first, or a misspelt `corpora` would be reported as missing."""
        for name in values:
            if name in TrainSettings.model_fields and name != "seed":
                raise ValueError(f"{name}: belongs under `train:` or `sweep:`; indent it there")
            if name not in cls.model_fields:
                raise ValueError(f"{name}: no such setting; {suggest_choice(name, cls.model_fields)}")
        return {name: value for name, value in values.items() if value is not None}

    def parse_corpora(self) -> dict[str, CorpusSettings]:
        return _parse_entries(CorpusSettings, self.corpora, "corpora")

    def parse_benchmarks(self) -> dict[str, BenchmarkSettings]:
        return _parse_entries(BenchmarkSettings, self.benchmarks, "benchmarks")

    def parse_report(self) -> ReportSettings:
        return ReportSettings.parse(self.report, "report")

    def parse_tune(self) -> TuneSettings | None:
        if self.tune is None:
            return None
        return TuneSettings.parse(
            {key: value for key, value in self.tune.items() if value is not None}, "tune"
        )

    def parse_execution(self) -> ExecutionSettings:
        values = {name: self.train.get(name) for name in ExecutionSettings.model_fields}
        return ExecutionSettings.parse(values, "train")

    def list_points(self) -> list[Section]:
        """Return the train keys that are set for each grid point and seed, without validating them."""
        grids = [self._get_axes(grid) for grid in self.sweep or [{}]]
        run_count = len(self.corpora) * sum(math.prod(map(len, grid.values())) for grid in grids)
        if run_count > MAX_RUNS:
            raise SettingsError(
                f"sweep: makes {run_count:,} runs and the limit is {MAX_RUNS:,}; list fewer values"
            )
        shared = {
            key: value for key, value in self.train.items() if key not in ExecutionSettings.model_fields
        }
        return [
            {key: value for key, value in (shared | point).items() if not _is_unset(key, value)}
            for point in _iterate_points(grids)
        ]

    def expand_grids(self, points: list[Section] | None = None) -> list[TrainSettings]:
        """Return the distinct settings of `points` (default: `list_points()`).

        A key may be without effect in some runs, such as `minn` where `subwords` is none, but not in all.
        """
        points = points or self.list_points()
        try:
            settings = list(dict.fromkeys(map(TrainSettings.parse_variant, points)))
            TrainSettings.check_variants(points)
        except SettingsError as error:
            raise SettingsError(self._add_section_name(str(error))) from None
        return settings

    def _get_axes(self, grid: Section) -> dict[str, list[Any]]:
        if execution_keys := grid.keys() & ExecutionSettings.model_fields:
            raise SettingsError(f"sweep.{min(execution_keys)}: changes no result; set it under `train:`")
        if self.seeds and "seed" in grid | self.train:
            raise SettingsError("seeds: `seed` is set too; keep one of them")
        axes = {name: [None] if values is None else ensure_list(values) for name, values in grid.items()}
        for name, values in axes.items():
            if not values:
                raise SettingsError(f"sweep.{name}: lists no value; add one or remove the key")
        return axes | {"seed": list(self.seeds)} if self.seeds else axes

    def _add_section_name(self, message: str) -> str:
        """Prefix a message about a train key with the section of the config in which that key is set."""
        key, _, problem = message.partition(": ")
        if key == "seed" and self.seeds:
            return f"seeds: {problem}"
        if any(key in grid for grid in self.sweep):
            return f"sweep.{message}"
        if isinstance(self.train.get(key), list) and key != "watch":
            return f"train.{key}: takes one value; put a list under `sweep:`"
        return f"train.{message}" if key in self.train else message


def _is_unset(name: str, value: Any) -> bool:
    return name in TrainSettings.model_fields and (value is None or value in NULLS)


def _iterate_points(grids: list[dict[str, list[Any]]]) -> Iterator[Section]:
    for grid in grids:
        for values in product(*grid.values()):
            yield dict(zip(grid, values, strict=True))


def _parse_entries[S: Settings](settings_class: type[S], entries: Section, section: str) -> dict[str, S]:
    """Parse the named entries of `section`. A scalar or a list is short for `{path: ...}`."""
    return {
        name: settings_class.parse(
            entry or {} if entry is None or isinstance(entry, Mapping) else {"path": entry},
            f"{section}.{name}",
        )
        for name, entry in entries.items()
    }
