"""The jobs that score models and write the report."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gramsweep import __version__
from gramsweep.evaluation import Benchmark, Dataset, evaluate_to_directory
from gramsweep.settings.benchmark import BenchmarkSettings
from gramsweep.sweep.manifests import read_manifest, read_metadata
from gramsweep.sweep.paths import ITEMS_NAME, MODEL_NAME
from gramsweep.sweep.script import RunningJob

if TYPE_CHECKING:
    from gramsweep.report import RunRecord


def resolve_benchmarks(arguments: Mapping[str, Any]) -> list[Benchmark]:
    return [
        Benchmark.resolve(name, BenchmarkSettings.parse(values), arguments["directory"])
        for name, values in arguments["entries"]
    ]


def score_runs(job: RunningJob) -> None:
    """Score the runs that are the job's parents, except those that failed."""
    datasets = [benchmark.load() for benchmark in resolve_benchmarks(job.arguments["benchmarks"])]
    for manifest in map(Path, job.input.parents):
        if model := read_manifest(manifest)["files"].get(MODEL_NAME):
            directory = manifest.parent
            _score_model(job, directory, datasets, directory / MODEL_NAME, directory.name, model["digest"])


def score_baseline(job: RunningJob) -> None:
    arguments, directory = job.arguments, Path(job.output.manifest).parent
    datasets = [benchmark.load() for benchmark in resolve_benchmarks(arguments["benchmarks"])]
    _score_model(job, directory, datasets, Path(arguments["model"]), arguments["name"], arguments["digest"])


def _score_model(
    job: RunningJob, directory: Path, datasets: list[Dataset], model: Path, name: str, digest: str
) -> None:
    """Results in `items/` from the same model, benchmark and version are reused."""
    items_directory, model_id = directory / ITEMS_NAME, f"{digest} {__version__}"
    evaluate_to_directory(
        items_directory, model, datasets, threads=job.threads, model_name=name, model_digest=model_id
    )
    job.undeclared_files += sorted(items_directory.glob("*.npz"))


def write_sweep_report(job: RunningJob) -> None:
    from gramsweep.report import RunRecord, write_report
    from gramsweep.settings.report import ReportSettings

    arguments = job.arguments
    records = [_read_run_record(run) for run in arguments["runs"]]
    for baseline in arguments["baselines"]:
        items_directory = Path(baseline["scores"]).with_name(ITEMS_NAME)
        records.append(RunRecord(baseline["name"], {}, model=Path(baseline["model"]), items=items_directory))
    sections = []
    if "tuning" in arguments:
        from gramsweep.sweep.tuning_scripts import build_report_section

        sections.append(build_report_section(arguments["tuning"]))
    write_report(
        Path(job.output.manifest).parent,
        records,
        resolve_benchmarks(arguments["benchmarks"]),
        ReportSettings.parse(arguments["settings"]),
        config=arguments["config"],
        sections=sections,
        threads=job.threads,
    )


def _read_run_record(run: Mapping[str, Any]) -> RunRecord:
    from gramsweep.report import RunRecord

    manifest = Path(run["manifest"])
    fields = read_metadata(manifest)
    fields |= {"log": Path(run["log"]), "corpus_paths": run["corpus_paths"]}
    fields |= run.get("tuning", {})
    fields.pop("threads", None)
    if "failure" not in fields:
        fields |= {"model": manifest.with_name(MODEL_NAME), "items": manifest.with_name(ITEMS_NAME)}
        fields["exports"] = list(map(Path, run["exports"]))
    return RunRecord(run["name"], run["settings"], **fields)
