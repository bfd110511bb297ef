"""Assembles the report and writes its files."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from gramsweep.io.files import write_atomically
from gramsweep.report import FIGURE_DIRECTORY, OUTPUTS, model_sections, score_sections
from gramsweep.report.latex import format_latex
from gramsweep.report.leaderboard import build_row, format_markdown
from gramsweep.report.methods import write_methods
from gramsweep.report.page import render_page
from gramsweep.report.results import SweepResults
from gramsweep.report.section import Section
from gramsweep.report.summary import list_findings, write_headline
from gramsweep.report.tables import write_item_table, write_tables
from gramsweep.report.terminal import SUMMARY_FILE

# The page embeds a download up to this size, and links to a larger one.
MAX_EMBEDDED_BYTES = 250_000


def write_outputs(
    directory: Path,
    results: SweepResults,
    *,
    config: Mapping[str, Any] | None = None,
    threads: int = 1,
    extra_sections: Sequence[Section] = (),
) -> None:
    (directory / FIGURE_DIRECTORY).mkdir(parents=True, exist_ok=True)
    # The BLAS thread count changes the last bits of a product, and t-SNE amplifies that change.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as executor:
        sections = _build_sections(results, executor, extra_sections)
    for chart in (chart for section in sections for chart in section.charts):
        _write_file(directory / FIGURE_DIRECTORY / f"{chart.name}.svg", chart.svg)
        _write_file(directory / FIGURE_DIRECTORY / f"{chart.name}.pdf", chart.pdf)

    corpora = model_sections.read_corpus_metadata(results)
    methods = write_methods(results, corpora, [section.methods for section in sections])
    write_tables(directory, results)
    _write_file(directory / "leaderboard.md", format_markdown(results))
    _write_file(directory / "leaderboard.tex", format_latex(results))
    _write_file(directory / "methods.tex", methods.latex)
    _write_file(directory / "references.bib", methods.bibtex)
    _write_file(directory / SUMMARY_FILE, _format_summary(results))

    names = [*OUTPUTS, *(name for section in sections for name in section.tables)]
    paths = [directory / name for name in names if name not in ("report.html", SUMMARY_FILE)]
    downloads = {
        path.relative_to(directory).as_posix(): path.read_bytes()
        if path.stat().st_size <= MAX_EMBEDDED_BYTES
        else None
        for path in paths
    }
    sections += [
        Section("paper", "For a paper", {"methods": methods, "downloads": downloads}),
        model_sections.build_provenance_section(results, corpora, config),
    ]
    _write_file(directory / "report.html", render_page(results, sections))


def _build_sections(
    results: SweepResults, executor: Executor, extra_sections: Sequence[Section]
) -> list[Section]:
    failures = [Section("failed", "Failed runs")] if results.failed_runs else []
    if not results.ranked:
        return [*failures, *extra_sections]
    search = model_sections.NeighbourSearch(results, executor)
    sections = [
        score_sections.build_leaderboard_section(results),
        *failures,
        model_sections.build_model_section(results, search),
        score_sections.build_verdict_section(results) if results.comparisons else None,
        score_sections.build_effect_section(results) if results.datasets else None,
        *extra_sections,
        score_sections.build_chart_section(results),
        score_sections.build_benchmark_section(results) if results.datasets else None,
        model_sections.build_neighbour_section(search),
        model_sections.build_map_section(results, search),
    ]
    return list(filter(None, sections))


def _format_summary(results: SweepResults) -> str:
    best = results.best_setting
    rows = [
        [setting.label, results.format_mean(setting.label)]
        + [cell.score + ("*" if cell.status else " ") for cell in build_row(results, setting)]
        for setting in results.ranked
    ]
    summary = {
        "headline": write_headline(results),
        "findings": list(map(str, list_findings(results))),
        "columns": ["Setting", "Mean", *(dataset.name for dataset in results.datasets)],
        "rows": rows,
        "legend": "Mean: of score x coverage. *: beats another setting and is beaten by none.",
        "best_setting": best and best.label,
        "best_model": best and str(results.select_run(best).model),
    }
    return json.dumps(summary, indent=1) + "\n"


def write_item_tables(directory: Path, results: SweepResults) -> None:
    """Write a table per benchmark, with the result of each run on each item."""
    directory.mkdir(exist_ok=True)
    for dataset in results.datasets:
        run_results = {run: by_benchmark[dataset.name] for run, by_benchmark in results.run_results.items()}
        write_item_table(directory / Path(dataset.filename).with_suffix(".tsv"), dataset, run_results)


def _write_file(path: Path, content: str | bytes) -> None:
    with write_atomically(path) as temporary_path:
        # A model from another tool may contain words that are not valid UTF-8.
        temporary_path.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
