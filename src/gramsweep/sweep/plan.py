"""A validated config, resolved into corpora, runs, benchmarks and baselines."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gramsweep.errors import SettingsError, suggest_choice
from gramsweep.evaluation import Benchmark
from gramsweep.formats import FORMATS
from gramsweep.io.download import get_cache_directory
from gramsweep.report import RunRecord, check_reference
from gramsweep.settings.benchmark import BenchmarkSettings
from gramsweep.settings.config import Config
from gramsweep.settings.corpus import CorpusSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.sweep import paths
from gramsweep.sweep.digests import DigestCache, compute_value_digest
from gramsweep.sweep.inputs import check_input_files, find_corpus_inputs, locate_path
from gramsweep.sweep.runs import Corpus, Run, build_name
from gramsweep.sweep.variants import VariantResolver, check_treebank_keys
from gramsweep.tuning.objective import split_benchmarks

log = logging.getLogger(__name__)
# The formats besides that of `model.fifu`, by the suffix of their file.
EXPORT_FORMATS = {entry.suffix: name for name, entry in FORMATS.items() if name != "finalfusion"}


class Sweep:
    """Validates every key of the config `values` and finds every input file. Writes no result.

    `pathvars` holds the directories `results` and `logs`; the default is those of the config.
    """

    def __init__(self, values: Mapping[str, Any], pathvars: Mapping[str, str] | None = None) -> None:
        self.values = values
        self.config = config = Config.parse(values)
        directories = {"results": "results", "logs": "logs", **(pathvars or config.pathvars)}
        self.results_directory, self.log_directory = directories["results"], directories["logs"]
        self.digests = DigestCache(self._list_digest_caches())
        self.execution = config.parse_execution()
        self.report = config.parse_report()

        self.benchmark_directory = config.benchmark_folder and str(locate_path(config.benchmark_folder))
        self.tune = config.parse_tune()
        entries = {name: _locate_benchmark(settings) for name, settings in config.parse_benchmarks().items()}
        objective_entries, entries = (
            split_benchmarks(entries, self.tune.objective) if self.tune else ({}, entries)
        )
        # With `tune`, trials are scored on `objective`, and `runs` are the settings before tuning.
        self.objective, self.benchmarks = (
            [Benchmark.resolve(name, settings, self.benchmark_directory) for name, settings in group.items()]
            for group in (objective_entries, entries)
        )
        self.benchmark_files = check_input_files(
            file for benchmark in self.benchmarks for file in benchmark.input_files
        )
        baseline_paths = check_input_files(map(locate_path, config.baselines.values()))
        self.baselines = dict(zip(config.baselines, baseline_paths, strict=True))

        self.exports = sorted(set(map(_parse_export_format, config.export)) - {"finalfusion"})
        self.variants = VariantResolver(config, self.benchmarks, self.exports)
        corpus_settings = config.parse_corpora()
        train_settings = self.variants.resolve_train_settings(config.list_points())
        for name, settings in corpus_settings.items():
            check_treebank_keys(name, settings, train_settings)
        self.corpora = [self._create_corpus(name, settings) for name, settings in corpus_settings.items()]
        self._warm_start_corpora: dict[tuple[Corpus, str], Corpus] = {}
        self.runs = [
            self.create_run(corpus, settings) for corpus in self.corpora for settings in train_settings
        ]
        self.trained_runs = list(dict.fromkeys(run.trained_run for run in self.runs))
        if self.report.reference is not None:
            records = [RunRecord("", run.get_columns()) for run in self.runs]
            check_reference(records + [RunRecord(name, {}) for name in self.baselines], self.report)

    def create_run(self, corpus: Corpus, settings: TrainSettings) -> Run:
        """Return the run of `settings` on one of `self.corpora`. A warm start reads it as its model did."""
        if not (path := settings.init_from):
            return Run(corpus, settings)
        if (corpus, path) not in self._warm_start_corpora:
            corpus_settings = self.variants.resolve_corpus_settings(corpus.settings, path)
            self._warm_start_corpora[corpus, path] = replace(corpus, settings=corpus_settings)
        return Run(self._warm_start_corpora[corpus, path], settings)

    def format_path(self, pattern: str, /, **wildcards: str) -> str:
        """Fill in a pattern of `gramsweep.sweep.paths`."""
        path = pattern.format_map(wildcards)
        return path.replace("<results>", self.results_directory).replace("<logs>", self.log_directory)

    def get_run_path(self, pattern: str, run: Run) -> str:
        return self.format_path(pattern, **run.wildcards)

    def check_benchmarks(self, *, download: bool) -> None:
        """Read each benchmark, to find a bad file before training, and log the layout of the user's own."""
        for benchmark in [*self.benchmarks, *self.objective]:
            if download or benchmark.files:
                dataset = benchmark.load()
                is_described = not dataset.known and benchmark in self.benchmarks
                if is_described and (description := dataset.describe_input()):
                    log.info("Benchmark %s: %s", benchmark.name, description)

    def save_digests(self, *, with_results: bool) -> None:
        """Save digests to the user's cache and, for cluster nodes that lack it, to the results directory."""
        for cache_file in self._list_digest_caches()[: 1 + with_results]:
            self.digests.save(cache_file)

    def _list_digest_caches(self) -> list[Path]:
        results_cache = Path(self.format_path(paths.DIGEST_CACHE))
        name = compute_value_digest(str(results_cache.absolute()))
        return [get_cache_directory() / "digests" / f"{name}.json", results_cache]

    def _create_corpus(self, name: str, settings: CorpusSettings) -> Corpus:
        if settings.url is None:
            own_directories = [self.results_directory, self.log_directory]
            files = find_corpus_inputs(settings.path, own_directories, f"corpora.{name}.path")
        else:
            # The suffix stays last, so that other programs recognise the download.
            file = Path(urlsplit(settings.url).path)
            download = build_name([file.stem], settings.checksum) + file.suffix * file.suffix[1:].isalnum()
            files = [self.format_path(paths.DOWNLOAD, download=download)]
        return Corpus(name, settings, files, self.digests)


def _parse_export_format(name: str) -> str:
    if name.lower() not in FORMATS:
        raise SettingsError(f"export: {name!r} is not a format; {suggest_choice(name, FORMATS)}")
    return name.lower()


def _locate_benchmark(settings: BenchmarkSettings) -> BenchmarkSettings:
    return (
        settings.model_copy(update={"path": str(locate_path(settings.path))}) if settings.path else settings
    )
