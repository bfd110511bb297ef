"""`gramsweep evaluate`"""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from rich.console import Console
from rich.text import Text

from gramsweep.cli.options import add_setting_options, get_given_options, threads_option
from gramsweep.evaluation import Dataset, evaluate, load_datasets
from gramsweep.evaluation.catalogue import KNOWN
from gramsweep.formats import load
from gramsweep.io.files import check_writable
from gramsweep.machine import resolve_thread_count
from gramsweep.report import RunRecord, check_reference
from gramsweep.report.results import SweepResults
from gramsweep.report.summary import list_findings, write_headline
from gramsweep.report.terminal import TextTable
from gramsweep.report.units import MISSING
from gramsweep.settings.benchmark import BenchmarkSettings
from gramsweep.settings.report import ReportSettings

_UNLIMITED_WIDTH = 10_000


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=click.Path())
@click.option(
    "-b",
    "--benchmark",
    "names",
    metavar="NAME_OR_PATH",
    multiple=True,
    required=True,
    type=click.Path(),
    help=f"May be repeated. Known by name: {', '.join(KNOWN)}.",
)
@click.option(
    "--benchmark-folder",
    "benchmark_directory",
    type=click.Path(exists=True, file_okay=False),
    help="A directory with local copies of known benchmarks.  [default: $GRAMSWEEP_BENCHMARKS]",
)
@add_setting_options(BenchmarkSettings, skip=["path", "function", "exclude_validation"])
@click.option("--reference", metavar="NAME", help="Compare each model only with this one.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="A directory for the report, its tables and figures, and the results on each item.",
)
@threads_option
def command(
    models: Sequence[str],
    names: Sequence[str],
    benchmark_directory: str | None,
    reference: str | None,
    output: Path | None,
    threads: int | None,
    **options: Any,
) -> None:
    """Score and compare models from any tool, in any format that gramsweep reads.

    Write a model as NAME=PATH to name it. Models with the same name are seeds of one setting.
    """
    runs, settings = _parse_models(models), ReportSettings(reference=reference)
    check_reference(list(runs.values()), settings)
    datasets = load_datasets(names, benchmark_directory, **get_given_options(options))
    if output:
        output.mkdir(parents=True, exist_ok=True)
        check_writable(output / "report.html")
    run_results = {
        name: evaluate(load(str(run.model), threads=threads), datasets, threads, model_name=name)
        for name, run in runs.items()
    }
    results = SweepResults(list(runs.values()), datasets, run_results, settings)
    console = Console(soft_wrap=True)
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH
    for dataset in results.datasets:
        _print_scores(console, results, dataset)
    if len(results.ranked) > 1:
        if len(datasets) > 1:
            rows = [[label, results.format_mean(label)] for label in results.ranks]
            console.print(TextTable(["", "mean of score x coverage, in points"], rows), "", soft_wrap=False)
        console.print(Text(write_headline(results), "bold"))
    for finding in list_findings(results):
        console.print(Text(str(finding)))
    if output:
        from gramsweep.report.output import write_item_tables, write_outputs

        write_outputs(output, results, threads=resolve_thread_count(threads))
        write_item_tables(output / "items", results)
        click.echo(f"Wrote {output / 'report.html'}", err=True)


def _parse_models(arguments: Sequence[str]) -> dict[str, RunRecord]:
    """Return a run per distinct argument, named by its file name or, if that is ambiguous, the argument."""
    parsed = {}
    for argument in arguments:
        has_label = "=" in argument and not Path(argument).exists()
        label, _, path = argument.partition("=") if has_label else ("", "", argument)
        Path(path).stat()  # A wrong path fails before any model is scored.
        parsed[argument] = label, Path(path)
    counts = Counter(path.name for _, path in parsed.values())
    runs = (
        RunRecord(path.name if counts[path.name] == 1 else argument, {}, path, label=label)
        for argument, (label, path) in parsed.items()
    )
    return {run.name: run for run in runs}


def _print_scores(console: Console, results: SweepResults, dataset: Dataset) -> None:
    main_metric, *other_names = *dataset.task.metrics, *dataset.task.controls
    rows = []
    for setting in results.ranked:
        score, runs = results.scores[setting.label][dataset.name], results.get_results(setting, dataset)
        others = [f"{fmean(dataset.score(result, name) for result in runs):.4f}" for name in other_names]
        scores = [f"{score.value:.4f}", f"{score.low:.3f} to {score.high:.3f}", *others]
        if math.isnan(score.value):
            scores = [MISSING] * len(scores)
        coverage = results.get_coverage(setting, dataset)
        counts = [coverage["known"], coverage["built"], coverage["missing"], runs[0].collisions]
        rows.append([setting.label, *scores, f"{coverage['covered']}/{coverage['total']}", *map(str, counts)])
    columns = [
        "",
        main_metric,
        "95% interval",
        *other_names,
        "covered",
        "known",
        "built",
        "missing",
        "collisions",
    ]
    credit = f" ({dataset.known.title}: {dataset.known.credit})" if dataset.known else ""
    console.print(Text.assemble((dataset.name, "bold"), credit))
    for line in filter(None, [dataset.describe_input(), results.describe_policy(dataset)]):
        console.print(Text(f"  {line}"))
    console.print(TextTable(columns, rows), soft_wrap=False)
    console.print()
