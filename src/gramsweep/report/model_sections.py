"""The sections of the page that open the models: their files, neighbours, maps and provenance."""

import json
import platform
from collections.abc import Mapping
from concurrent.futures import Executor
from importlib.metadata import version
from typing import Any

import yaml

from gramsweep.embeddings import Embeddings
from gramsweep.formats import load
from gramsweep.report import neighbours
from gramsweep.report.maps import render_maps
from gramsweep.report.methods import collect_key_values
from gramsweep.report.results import SweepResults
from gramsweep.report.runs import RunRecord
from gramsweep.report.section import Section
from gramsweep.report.usage import list_commands

_MAX_MAPPED = 3
_LIBRARIES = ("gramsweep", "numpy", "scipy", "matplotlib", "snakemake")


class NeighbourSearch:
    """Searches every run of the featured settings on `executor`, while the caller draws the charts."""

    def __init__(self, results: SweepResults, executor: Executor) -> None:
        self.models: dict[str, list[Embeddings]] = {}  # per setting; the selected run is the first
        for setting in results.featured:
            selected = results.select_run(setting)
            runs = sorted(setting.finished_runs, key=lambda run: run is not selected)
            self.models[setting.label] = list(map(_load_model, runs))
        all_models = [model for models in self.models.values() for model in models]
        self.queries = neighbours.select_queries(
            all_models, results.options.words, results.options.search_words
        )
        self._futures = {
            label: [
                executor.submit(neighbours.find_neighbours, model, self.queries.words) for model in models
            ]
            for label, models in self.models.items()
        }

    def wait_for_lists(self) -> dict[str, list[neighbours.NeighbourLists]]:
        return {label: [future.result() for future in futures] for label, futures in self._futures.items()}


def _load_model(run: RunRecord) -> Embeddings:
    assert run.model is not None
    return load(run.model)


def build_model_section(results: SweepResults, search: NeighbourSearch) -> Section:
    entries = []
    for setting in results.ranked:
        run = results.select_run(setting)
        models = search.models.get(setting.label, [])
        words = [word for model in models[:1] for word in search.queries.example_words if word in model]
        entries.append((setting, run, list_commands(run, next(iter(words), None))))
    return Section("models", "Model files", {"entries": entries})


def build_neighbour_section(search: NeighbourSearch) -> Section | None:
    lists, queries = search.wait_for_lists(), search.queries
    if not queries.example_words:
        return None
    context = {
        "queries": queries,
        "neighbour_count": neighbours.NEIGHBOUR_COUNT,
        "search_index": neighbours.build_search_index(lists, queries.words),
        "examples": {
            word: [neighbours.mark_stable_neighbours(runs, word) for runs in lists.values()]
            for word in queries.example_words
        },
        "stability": {
            label: [neighbours.compute_stability(runs, words) for words in queries.samples.values()]
            for label, runs in lists.items()
            if len(runs) > 1
        },
    }
    return Section("neighbours", "Neighbours", context)


def build_map_section(results: SweepResults, search: NeighbourSearch) -> Section | None:
    lists = search.wait_for_lists()
    models = {label: search.models[label][0] for label in list(lists)[:_MAX_MAPPED]}
    first_lists = [lists[label][0] for label in models]
    maps = list(render_maps(models, first_lists, search.queries.example_words, results.options.perplexities))
    return Section("maps", "Maps", {"mapped_count": len(models)}, maps) if maps else None


def read_corpus_metadata(results: SweepResults) -> dict[str, dict[str, Any]]:
    """Return, per corpus, the metadata of a model that was trained on it, and the corpus's `paths`."""
    runs = {
        run.settings.get("corpus", ""): run for run in results.runs if run.settings and run.failure is None
    }
    return {name: _load_model(run).metadata | {"paths": run.corpus_paths} for name, run in runs.items()}


def build_provenance_section(
    results: SweepResults, corpora: Mapping[str, Mapping[str, Any]], config: Mapping[str, Any] | None
) -> Section:
    values = collect_key_values(results.runs)
    # The round trip through JSON leaves only the plain types that YAML writes without tags.
    plain_config = json.loads(json.dumps(config, default=str))
    context = {
        "corpora": corpora,
        "swept": {key: distinct for key, distinct in values.items() if len(distinct) > 1 or key == "seed"},
        "shared": {
            key: distinct[0] for key, distinct in values.items() if len(distinct) == 1 and key != "seed"
        },
        "config": config
        and yaml.safe_dump(plain_config, sort_keys=False, allow_unicode=True, default_flow_style=None),
        "versions": {name: version(name) for name in _LIBRARIES} | {"Python": platform.python_version()},
    }
    return Section("provenance", "Provenance", context)
