"""Studies: each setting of a sweep with `tune:`, with the space that is searched for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gramsweep.errors import SettingsError
from gramsweep.report import RunRecord, check_reference
from gramsweep.report.runs import format_value, group_runs
from gramsweep.settings.config import MAX_RUNS, Section
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import Space, TuneSettings, list_extreme_values, parse_space
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.runs import Corpus, Run
from gramsweep.tuning.space import (
    apply_values,
    get_default_space,
    iterate_extreme_points,
    select_effective_keys,
)


@dataclass(frozen=True, eq=False)
class Study:
    corpus: Corpus
    point: Section  # The train keys that are given or inherited, without `seed`.
    space: Space
    untuned_run: Run
    seeds: list[int]  # Of the final runs.
    label: str = ""

    @property
    def untuned_values(self) -> dict[str, Any]:
        settings = self.untuned_run.settings
        return {key: getattr(settings, key) if settings.has_effect(key) else None for key in self.space}

    def create_run(self, sweep: Sweep, values: Mapping[str, Any], seed: int) -> Run:
        point = apply_values(self.point, {**values, "seed": seed})
        return sweep.create_run(self.corpus, sweep.variants.resolve_point(point))


def create_studies(sweep: Sweep, options: TuneSettings) -> list[Study]:
    """Return a study for each corpus and setting of `sweep`. Raises SettingsError for an unusable `tune:`."""
    given_space = parse_space(options.space) if options.space else None
    for key in given_space or ():
        if any(key in grid for grid in sweep.config.sweep):
            raise SettingsError(f"tune.space.{key}: is under `sweep:` too; keep one of them")
    studies: dict[object, Study] = {}
    spaces: dict[str, tuple[Section, Space]] = {}
    for seeded_point in sweep.config.list_points():
        settings = sweep.variants.resolve_point(seeded_point)
        _check_final_settings(sweep, settings, options)
        given = {key: value for key, value in seeded_point.items() if key != "seed"}
        if repr(given) not in spaces:
            spaces[repr(given)] = _resolve_space(sweep, given, settings, given_space)
        point, space = spaces[repr(given)]
        untuned_settings = settings.model_copy(update={"seed": options.trial_seed})
        for corpus in sweep.corpora:
            run = sweep.create_run(corpus, untuned_settings)
            identity = (corpus.name, repr(untuned_settings.to_record()), tuple(space))
            study = studies.setdefault(identity, Study(corpus, point, space, run, []))
            if settings.seed not in study.seeds:
                study.seeds.append(settings.seed)
    ordered = sorted(studies.values(), key=lambda study: sweep.corpora.index(study.corpus))
    _check_spaces(ordered, given_space, options)
    return _add_labels(sweep, ordered)


def _resolve_space(
    sweep: Sweep, given: Section, settings: TrainSettings, given_space: Space | None
) -> tuple[Section, Space]:
    """Return the keys that are given or inherited, and the keys to tune."""
    space = given_space or {
        key: domain for key, domain in get_default_space(settings).items() if key not in given
    }
    for key, domain in space.items():
        if key in given and settings.has_effect(key) and getattr(settings, key) not in domain:
            raise SettingsError(
                f"train.{key}: {format_value(getattr(settings, key))} is the value of the first trial, but "
                f"lies outside tune.space.{key}; remove it, or widen the space"
            )
    # A warm start inherits no key that conflicts with a tuned one.
    lowest_values = {key: list_extreme_values(domain)[0] for key, domain in space.items()}
    inherited = sweep.variants.inherit_keys(apply_values(given, lowest_values))
    point = {key: value for key, value in inherited.items() if key not in space} | given
    space = select_effective_keys(point, space)
    for candidate in iterate_extreme_points(point, space) if sweep.exports else ():
        sweep.variants.resolve_point(candidate)  # Raises if a possible winner cannot be exported.
    return point, space


def _check_final_settings(sweep: Sweep, settings: TrainSettings, options: TuneSettings) -> None:
    if settings.seed == options.trial_seed:
        raise SettingsError(f"seeds: {settings.seed} is the seed of the trials; choose another")
    if settings.early_stopping != "watch":
        return
    for name in settings.watch:
        path = Path(name).resolve()
        for benchmark in sweep.benchmarks:
            is_same_file = any(file.resolve().is_relative_to(path) for file in benchmark.files)
            if is_same_file or (benchmark.known and name.lower() == benchmark.name.lower()):
                raise SettingsError(
                    f"train.watch: with `early_stopping: watch`, the test items of {benchmark.name} would "
                    "choose the number of epochs; watch another benchmark, or put epochs in tune.space"
                )


def _check_spaces(studies: list[Study], given_space: Space | None, options: TuneSettings) -> None:
    tuned_keys = {key for study in studies for key in study.space}
    for key, domain in (given_space or {}).items():
        if key not in tuned_keys:
            value = next(filter(None, list_extreme_values(domain)))
            try:
                TrainSettings.check_variants([apply_values(studies[0].point, {key: value})])
            except SettingsError as error:
                problem = str(error).removeprefix(f"{key}: ")
            else:
                problem = "has no effect beside the other keys of the space; remove it"
            raise SettingsError(f"tune.space.{key}: {problem}")
    if not tuned_keys:
        raise SettingsError(
            "tune.space: every key of the default space is set under `train:` or `sweep:`; "
            "remove one there, or give a space"
        )
    if (options.trials or not options.tokens) and len(studies) * options.max_trial_count > MAX_RUNS:
        raise SettingsError(
            f"tune.trials: makes {len(studies) * options.max_trial_count:,} trials for {len(studies):,} "
            f"settings and the limit is {MAX_RUNS:,}; lower it, or sweep fewer values"
        )


def _add_labels(sweep: Sweep, studies: list[Study]) -> list[Study]:
    """Label each study as the report labels a setting, by the keys that are not tuned."""
    records = [
        RunRecord(str(index), study.untuned_run.get_columns(), tuned_keys=list(study.space))
        for index, study in enumerate(studies)
    ]
    check_reference(records + [RunRecord(name, {}) for name in sweep.baselines], sweep.report)
    labels = {run.name: setting.label for setting in group_runs(records) for run in setting.runs}
    return [replace(study, label=labels[str(index)]) for index, study in enumerate(studies)]
