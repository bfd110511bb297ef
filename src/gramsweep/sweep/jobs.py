"""Describes each job of a sweep, and decides from its manifest whether it has to run.

Snakemake and `gramsweep plan` both use these descriptions, so they agree.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gramsweep import __version__
from gramsweep.evaluation import Benchmark
from gramsweep.formats import FORMATS, get_word_list_path
from gramsweep.report import FIGURE_DIRECTORY, OUTPUTS
from gramsweep.settings.config import ExecutionSettings
from gramsweep.sweep import paths
from gramsweep.sweep.batches import group_evaluation_batches
from gramsweep.sweep.digests import compute_value_digest
from gramsweep.sweep.inputs import locate_path
from gramsweep.sweep.manifests import Status, check_manifest
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.resources import ResourceEstimator, ResourceRequest
from gramsweep.sweep.runs import Corpus, Run, build_name


@dataclass(frozen=True, eq=False)
class JobSpec:
    manifest: str
    estimate: Callable[[ResourceEstimator], ResourceRequest]
    # Everything besides the parents that the result depends on, as JSON values. Never a path or a date.
    fingerprint: Mapping[str, Any] = field(default_factory=dict)
    # JSON values for the script. A change of these alone does not run the job again.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    outputs: Sequence[str] = ()  # Besides the manifest.
    parents: Sequence[JobSpec] = ()  # If one of these runs, so does this job.
    # Outputs of the corpus stages, by input name. Their paths identify their content, so making one of them
    # again does not run this job.
    stage_inputs: Mapping[str, str] = field(default_factory=dict)
    source_files: Sequence[str] = ()  # The user's files. The fingerprint holds their digests.
    is_intermediate: bool = False  # If an output is deleted, it is made again only when a job needs it.
    trained_run: Run | None = None  # Set if the job trains a model.


class JobPlanner:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self._statuses: dict[str, Status] = {}

    def get_status(self, job: JobSpec) -> Status:
        """Return the status that the outputs of `job` had when this process first examined them."""
        if job.manifest not in self._statuses:
            parents = [parent.manifest for parent in job.parents]
            status = check_manifest(Path(job.manifest), job.fingerprint, parents, self.sweep.digests)
            if status is Status.CURRENT and any(map(self.is_pending, job.parents)):
                status = Status.OUTDATED
            self._statuses[job.manifest] = status
        return self._statuses[job.manifest]

    def forget_status(self, job: JobSpec) -> None:
        """Call this when `job` has run, so that the graph update after a checkpoint finds it current."""
        self._statuses.pop(job.manifest, None)

    def is_pending(self, job: JobSpec) -> bool:
        return self.get_status(job) is not Status.CURRENT

    def list_pending_trainings(self) -> list[Run]:
        return [run for run in self.sweep.trained_runs if self.is_pending(self.describe_run(run))]

    def get_script_parameters(self, job: JobSpec) -> dict[str, Any]:
        """Return what `gramsweep.sweep.script.run_job` needs."""
        downloads = {corpus.files[0] for corpus in self.sweep.corpora if corpus.settings.url}
        local_files = [file for file in job.source_files if file not in downloads]
        return {
            "version": __version__,
            "fingerprint": job.fingerprint,
            "arguments": job.arguments,
            "parents": [parent.manifest for parent in job.parents],
            "signatures": {file: self.sweep.digests.get_signature(file) for file in local_files},
        }

    def describe_normalisation(self, run: Run) -> JobSpec:
        return JobSpec(
            self.sweep.get_run_path(paths.TEXT_MANIFEST, run),
            lambda estimator: estimator.estimate_normalisation(run.corpus),
            run.corpus.fingerprint,
            _describe_corpus(run.corpus),
            outputs=[self.sweep.get_run_path(paths.TEXT, run)],
            source_files=run.corpus.files,
            is_intermediate=True,
        )

    def describe_counting(self, run: Run) -> JobSpec:
        settings = run.settings.to_record("vocabulary")
        return self._describe_scan(
            run, paths.VOCABULARY_MANIFEST, paths.VOCABULARY, settings, text=paths.TEXT
        )

    def describe_encoding(self, run: Run) -> JobSpec:
        inputs = {"text": paths.TEXT, "vocabulary": paths.VOCABULARY}
        return self._describe_scan(run, paths.TOKENS_MANIFEST, paths.TOKENS, {}, **inputs)

    def describe_subword_indexing(self, run: Run) -> JobSpec:
        settings, inputs = run.settings.to_record("subwords"), {"vocabulary": paths.VOCABULARY}
        return self._describe_scan(run, paths.SUBWORDS_MANIFEST, paths.SUBWORDS, settings, **inputs)

    def _describe_scan(
        self, run: Run, manifest: str, output: str, settings: Mapping[str, Any], **inputs: str
    ) -> JobSpec:
        return JobSpec(
            self.sweep.get_run_path(manifest, run),
            lambda estimator: estimator.estimate_scan(run),
            {"corpus": run.corpus.fingerprint, "settings": settings},
            {"settings": settings},
            outputs=[self.sweep.get_run_path(output, run)],
            stage_inputs={name: self.sweep.get_run_path(pattern, run) for name, pattern in inputs.items()},
            is_intermediate=True,
        )

    def describe_run(self, run: Run) -> JobSpec:
        """Describe the job that writes the model of `run`, by training or by post-processing."""
        manifest = self.sweep.get_run_path(paths.RUN_MANIFEST, run)
        outputs = [self.sweep.get_run_path(paths.MODEL, run)]
        arguments: dict[str, Any] = {
            "settings": run.fingerprint["settings"] | {"device": run.settings.device}
        }
        if run.is_postprocessed:
            return JobSpec(
                manifest,
                lambda estimator: estimator.estimate_model_job(run),
                run.fingerprint,
                arguments,
                outputs,
                parents=[self.describe_run(run.trained_run)],
            )
        inputs: dict[str, str] = {}
        if run.uses_text_stages:
            inputs = {"text": paths.TEXT_MANIFEST, "vocabulary": paths.VOCABULARY, "tokens": paths.TOKENS}
            arguments["text"] = run.corpus.fingerprint["text"]
        else:
            arguments |= _describe_corpus(run.corpus)
        if run.uses_subword_stage:
            inputs["subwords"] = paths.SUBWORDS
        return JobSpec(
            manifest,
            lambda estimator: estimator.estimate_training(run),
            run.fingerprint,
            arguments | {"checkpoint_seconds": self.sweep.execution.checkpoint_seconds},
            outputs,
            stage_inputs={name: self.sweep.get_run_path(pattern, run) for name, pattern in inputs.items()},
            source_files=run.input_files + ([] if run.uses_text_stages else run.corpus.files),
            trained_run=run,
        )

    def describe_export(self, run: Run, format: str) -> JobSpec:
        wildcards = {"run": run.name, "suffix": FORMATS[format].suffix}
        export = self.sweep.format_path(paths.EXPORT, **wildcards)
        return JobSpec(
            self.sweep.format_path(paths.EXPORT_MANIFEST, **wildcards),
            lambda estimator: estimator.estimate_model_job(run),
            {"format": format},
            {"format": format},
            outputs=[str(file) for file in (export, get_word_list_path(export, format)) if file],
            parents=[self.describe_run(run)],
        )

    def describe_evaluation(self, batch: Sequence[Run], batch_count: int = 1) -> JobSpec:
        """Describe the job that scores the runs of `batch`. Its manifest is in the first run's directory."""
        return JobSpec(
            self.sweep.get_run_path(paths.SCORES_MANIFEST, batch[0]),
            lambda estimator: estimator.estimate_evaluation(batch, batch_count),
            {"benchmarks": self.benchmark_fingerprints},
            {"benchmarks": self.benchmark_arguments},
            parents=list(map(self.describe_run, batch)),
            source_files=self.sweep.benchmark_files,
        )

    def list_evaluations(self, runs: Sequence[Run]) -> list[JobSpec]:
        """List the jobs that score `runs` and the baselines."""
        if not self.sweep.benchmarks:
            return []
        batches = group_evaluation_batches(runs)
        jobs = [self.describe_evaluation(batch, len(batches)) for batch in batches]
        return jobs + list(map(self.describe_baseline_evaluation, self.sweep.baselines))

    def describe_baseline_evaluation(self, name: str) -> JobSpec:
        model = self.sweep.baselines[name]
        digest = self.sweep.digests.get_digest(model)
        return JobSpec(
            self.sweep.format_path(paths.BASELINE_SCORES_MANIFEST, baseline=get_baseline_wildcard(name)),
            lambda estimator: estimator.estimate_baseline_job(model),
            {"benchmarks": self.benchmark_fingerprints, "model": digest},
            {"name": name, "benchmarks": self.benchmark_arguments, "model": model, "digest": digest},
            source_files=[model, *self.sweep.benchmark_files],
        )

    def describe_report(self, runs: Sequence[Run]) -> JobSpec:
        sweep = self.sweep
        parents = [*map(self.describe_run, runs), *self.list_evaluations(runs)]
        train = sweep.config.train
        result_keys = {key: train[key] for key in train if key not in ExecutionSettings.model_fields}
        arguments = {
            "runs": list(map(self._describe_run_record, runs)),
            "baselines": [
                {"name": name, "model": model, "scores": self.describe_baseline_evaluation(name).manifest}
                for name, model in sweep.baselines.items()
            ],
            "benchmarks": self.benchmark_arguments,
            "settings": sweep.report.model_dump(mode="json", exclude_unset=True),
        }
        # The page shows the paths and the config, so they are part of this result.
        content_digest = compute_value_digest([arguments, {**sweep.values, "train": result_keys}])
        return JobSpec(
            sweep.format_path(paths.REPORT_MANIFEST),
            lambda estimator: estimator.estimate_report(runs),
            {"content": content_digest},
            arguments | {"config": sweep.values},
            outputs=[
                sweep.format_path(paths.REPORT_FILE, name=name) for name in (*OUTPUTS, FIGURE_DIRECTORY)
            ],
            parents=parents,
        )

    def _describe_run_record(self, run: Run) -> dict[str, Any]:
        settings, sweep = run.corpus.settings, self.sweep
        return {
            "name": run.name,
            "settings": run.get_columns(),
            "manifest": sweep.get_run_path(paths.RUN_MANIFEST, run),
            "log": sweep.get_run_path(paths.get_log_pattern(paths.MODEL, "train"), run.trained_run),
            "corpus_paths": run.corpus.files
            if settings.url
            else list(map(str, map(locate_path, settings.path))),
            "exports": [self.describe_export(run, format).outputs[0] for format in sweep.exports],
        }

    def list_run_jobs(self, runs: Sequence[Run]) -> list[JobSpec]:
        """List the jobs that write the models and exports of `runs`."""
        exports = [self.describe_export(run, format) for run in runs for format in self.sweep.exports]
        return [*map(self.describe_run, runs), *exports]

    @cached_property
    def benchmark_fingerprints(self) -> dict[str, Any]:
        return self.get_benchmark_fingerprints(self.sweep.benchmarks)

    def get_benchmark_fingerprints(self, benchmarks: Sequence[Benchmark]) -> dict[str, Any]:
        return {
            benchmark.name: {
                "settings": benchmark.settings.model_dump(
                    mode="json", exclude={"path"}, exclude_defaults=True
                ),
                # A file's name can be the name of a category.
                "files": [
                    [file.name, self.sweep.digests.get_digest(str(file))] for file in benchmark.input_files
                ],
            }
            for benchmark in benchmarks
        }

    @cached_property
    def benchmark_arguments(self) -> dict[str, Any]:
        return self.get_benchmark_arguments(self.sweep.benchmarks)

    def get_benchmark_arguments(self, benchmarks: Sequence[Benchmark]) -> dict[str, Any]:
        """Return the input of `gramsweep.sweep.scores.resolve_benchmarks`."""
        entries = [
            [benchmark.name, benchmark.settings.model_dump(mode="json", exclude_unset=True)]
            for benchmark in benchmarks
        ]
        return {"entries": entries, "directory": self.sweep.benchmark_directory}


def get_baseline_wildcard(name: str) -> str:
    return build_name([name], name)


def _describe_corpus(corpus: Corpus) -> dict[str, Any]:
    """Return the input of `gramsweep.sweep.downloads.verify_download`."""
    checksum = corpus.settings.checksum if corpus.settings.url else None
    return {"files": corpus.files, "text": corpus.settings.to_text_options(), "checksum": checksum}
