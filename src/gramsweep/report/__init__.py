"""The tables, figures and page that show which setting is better, and whether the difference is real."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gramsweep.errors import InputError
from gramsweep.evaluation import Benchmark, Dataset, Result
from gramsweep.io.files import StrPath
from gramsweep.report.runs import RunRecord, find_reference, group_runs
from gramsweep.report.section import Section
from gramsweep.settings.report import ReportSettings

__all__ = ["FIGURE_DIRECTORY", "OUTPUTS", "RunRecord", "Section", "check_reference", "write_report"]

FIGURE_DIRECTORY = "figures"
OUTPUTS = (
    "report.html",
    "runs.tsv",
    "scores.tsv",
    "categories.tsv",
    "comparisons.tsv",
    "leaderboard.md",
    "leaderboard.tex",
    "methods.tex",
    "references.bib",
    "summary.json",
)


def write_report(
    directory: StrPath,
    runs: Sequence[RunRecord],
    benchmarks: Sequence[Benchmark],
    settings: ReportSettings,
    *,
    config: Mapping[str, Any] | None = None,
    threads: int = 1,
    sections: Sequence[Section] = (),
) -> None:
    """Write `OUTPUTS` and `FIGURE_DIRECTORY` for runs that `evaluate_to_directory` has scored.

    Parameters
    ----------
    directory : path
        The output directory. It is created if necessary.
    runs : sequence of RunRecord
        Finished runs, failed runs and baselines.
    benchmarks : sequence of Benchmark
        The benchmarks on which every finished run was scored.
    settings : ReportSettings
        The `report:` section of the config.
    config : mapping, optional
        The whole config, which the page shows as provenance.
    threads : int
        The number of threads for the neighbour search. The output does not depend on it.
    sections : sequence of Section
        Additional sections of the page. They follow the effects of the swept keys.

    Examples
    --------
    >>> benchmarks = [Benchmark.of("ws353")]
    >>> evaluate_to_directory("items", "model.fifu", benchmarks)
    >>> run = RunRecord("mine", {}, model=Path("model.fifu"), items=Path("items"))
    >>> write_report("results", [run], benchmarks, ReportSettings())
    """
    # Imported here, so that planning a sweep does not import SciPy and matplotlib.
    from gramsweep.report.output import write_outputs
    from gramsweep.report.results import SweepResults

    datasets = [benchmark.load() for benchmark in benchmarks]
    run_results = {
        run.name: [_load_result(run, dataset) for dataset in datasets] for run in runs if run.failure is None
    }
    results = SweepResults(runs, datasets, run_results, settings)
    write_outputs(Path(directory), results, config=config, threads=threads, extra_sections=sections)


def check_reference(runs: Sequence[RunRecord], settings: ReportSettings) -> None:
    """Raise SettingsError unless `settings.reference` is unset or selects exactly one setting of `runs`."""
    if settings.reference is not None:
        find_reference(group_runs(runs), settings.reference)


def _load_result(run: RunRecord, dataset: Dataset) -> Result:
    if run.items is None or not (run.items / dataset.filename).exists():
        raise InputError(
            f"{run.name} has no results for the current version of {dataset.name}; evaluate the run again"
        )
    return Result.load(run.items / dataset.filename)
