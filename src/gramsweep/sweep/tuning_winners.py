"""The config that trains a study's winner without tuning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gramsweep.settings.base import Settings
from gramsweep.settings.train import TrainSettings
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.runs import build_name
from gramsweep.sweep.tuning_studies import Study
from gramsweep.tuning.space import apply_values


def name_winner_configs(labels: Sequence[str]) -> list[str]:
    """Return a file name for each label. It keeps its digest only if it would otherwise be ambiguous."""
    names = [build_name(label.split(), label) for label in labels]
    stems = [name.rpartition("_")[0] for name in names]
    counts = Counter(stem.lower() for stem in stems)
    return [
        f"{stem if stem and counts[stem.lower()] == 1 else name}.yaml"
        for name, stem in zip(names, stems, strict=True)
    ]


def build_winner_config(sweep: Sweep, study: Study, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a config with the same runs and the same test items as the study's final runs."""
    config, point = sweep.config, apply_values(study.point, values)
    settings = TrainSettings.parse_variant(point)
    train = {
        key: value
        for key, value in settings.model_dump(mode="json").items()
        if key in point and settings.has_effect(key)
    }
    sections = {
        "corpora": {study.corpus.name: _dump_given_keys(study.corpus.settings)},
        "train": train | sweep.execution.model_dump(exclude_none=True),
        "seeds": study.seeds,
        "benchmarks": {
            benchmark.name: _dump_given_keys(benchmark.settings) for benchmark in sweep.benchmarks
        },
        "benchmark_folder": config.benchmark_folder,
        "baselines": config.baselines,
        "export": list(config.export),
        "report": {key: value for key, value in _dump_given_keys(sweep.report).items() if key != "reference"},
        "pathvars": config.pathvars,
    }
    return {name: section for name, section in sections.items() if section}


def _dump_given_keys(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
