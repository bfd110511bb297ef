import io
import json

import pytest
from rich.console import Console
from scipy.stats import spearmanr
from support.toy_sweeps import read_table

import gramsweep
from gramsweep.errors import InputError, SettingsError
from gramsweep.report import FIGURE_DIRECTORY, OUTPUTS, RunRecord, check_reference
from gramsweep.report.runs import find_reference, group_runs
from gramsweep.report.terminal import print_summary
from gramsweep.settings.report import ReportSettings


def test_runs_are_listed_with_their_settings_costs_and_status(results):
    runs = read_table(results, "runs").set_index("run")
    assert " ".join(list(runs)[:8]) == "corpus seed model dims target_size seconds words_per_second peak_mb"
    assert runs.loc["run4", ["seed", "model", "seconds", "setting"]].tolist() == [
        2,
        "dirgram",
        2.5,
        "dirgram",
    ]
    assert runs.status.tolist() == ["done"] * 9 + ["failed", "baseline"]
    assert runs.path["run4"] == str(results.parent / "run4.fifu")
    assert "\ttoy\t1\tskipgram\t16\t\t" in (results / "runs.tsv").read_text()


def test_scores_agree_with_scipy_and_include_coverage_and_policy(results):
    scores = read_table(results, "scores")
    assert list(scores)[:6] == ["run", "benchmark", "metric", "score", "covered", "total"]
    first = scores[scores.run == "run0"].set_index("metric")
    assert list(first.index) == ["spearman", "3cosadd", "3cosmul", "accuracy"]
    model = gramsweep.load(results.parent / "run0.fifu")
    rows = [line.split() for line in (results.parent / "pairs").read_text().splitlines()]
    known = [(model[a] @ model[b], float(rating)) for a, b, rating in rows if a in model and b in model]
    assert first.score["spearman"] == pytest.approx(spearmanr(known).statistic, abs=1e-6)
    assert first.loc["spearman", ["covered", "total"]].tolist() == [len(known), len(rows)]
    assert first.loc["3cosadd", ["case", "unknown", "candidates"]].tolist() == ["fold", "skip", 300_000]
    assert first.majority["accuracy"] < 0.55 < first.score["accuracy"]


def test_categories_sum_to_the_benchmark(results):
    parts = read_table(results, "categories").query("run == 'run0' and metric == '3cosadd'")
    whole = read_table(results, "scores").query("run == 'run0' and metric == '3cosadd'")
    assert parts.category.tolist() == ["early", "late"]
    assert parts.score @ parts.covered == pytest.approx(whole.score @ whole.covered, abs=1e-3)


def test_verdicts_find_the_winner_and_leave_equal_settings_undecided(results):
    comparisons = read_table(results, "comparisons")
    assert list(comparisons)[:7] == ["a", "b", "benchmark", "difference", "low", "high", "verdict"]
    assert len(comparisons) == 6 * 3
    plurals = comparisons[comparisons.benchmark == "plurals"].set_index(["a", "b"])
    pairs = [("skipgram", "dirgram"), ("skipgram", "structgram"), ("dirgram", "structgram")]
    assert plurals.verdict[pairs].tolist() == ["b", "undecided", "a"]
    scores = read_table(results, "scores").query("metric == '3cosadd'").score.to_numpy()
    means = scores[:9].reshape(3, 3).mean(1)
    assert plurals.difference[pairs[0]] == pytest.approx(means[0] - means[1], abs=2e-6)
    assert plurals.note.notna().tolist() == (plurals.seeds_b == 1).tolist()
    assert comparisons.remedy.notna().tolist() == (comparisons.verdict == "undecided").tolist()


def test_spreadsheet_reads_names_as_text_and_numbers_as_numbers(results):
    assert read_table(results, "scores").benchmark[0] == "'=1+1"
    assert "'@lost" in read_table(results, "runs").run.tolist()
    assert read_table(results, "comparisons").difference.min() < 0


def test_leaderboards_rank_the_settings_and_escape_their_names(results):
    lines = [" ".join(line.split()) for line in (results / "leaderboard.md").read_text().splitlines()]
    assert lines[2].startswith("| dirgram | 3 |") and "**" in lines[2] and "**" not in lines[5]
    assert lines[5].startswith(r"| a\|b\_\&\<script\>")
    latex = (results / "leaderboard.tex").read_text().replace(r"\allowbreak{}", "")
    first, *_, last = (line for line in latex.splitlines() if line.startswith(r"\raggedright"))
    assert first.startswith(r"\raggedright dirgram & 3 & ") and r"\textbf{" in first and r"100\%" in latex
    assert last.startswith(r"\raggedright a\textbar{}b\_\&\textless{}script")


@pytest.mark.parametrize("width", [40, 120])
def test_terminal_summary_shows_finding_leaderboard_and_paths(grid_results, width):
    console = Console(file=io.StringIO(), width=width)
    print_summary(grid_results, console)
    output, summary = console.file.getvalue(), json.loads((grid_results / "summary.json").read_text())
    assert output.startswith(summary["headline"])
    assert all(cell.strip() in output for row in summary["rows"] for cell in row[1:])
    runs = read_table(grid_results, "runs").set_index("path")
    assert runs.setting[summary["best_model"]] == summary["best_setting"] == "skipgram context=8"
    assert output.endswith(f"Report: {grid_results}/report.html\nBest model: {summary['best_model']}\n")


def test_report_is_identical_when_repeated_at_another_thread_count(sweep):
    def read_files(directory):
        return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.*")}

    sweep.add_runs(0.5, model="skipgram")
    sweep.add_runs(0.6, model="dirgram")
    first = read_files(sweep.write_report())
    assert read_files(sweep.write_report(threads=3)) == first
    assert {path.parts[0] for path in first} == {*OUTPUTS, FIGURE_DIRECTORY}


def test_results_of_a_changed_benchmark_are_never_used(sweep):
    sweep.add_runs(0.5, seeds=[1])
    (sweep.directory / "pairs").write_text("one1 one2 3\n")
    with pytest.raises(InputError, match="run0 has no results for the current version of pairs"):
        sweep.write_report()


@pytest.mark.parametrize(
    ("grid", "labels"),
    [
        ([{"model": "cbow", "dims": 5}], ["cbow"]),
        ([{"dims": 5, "model": "a"}, {"dims": 6, "model": "b"}], ["a dims=5", "b dims=6"]),
        (
            [{"subwords": "none", "minn": None}, {"subwords": "ngrams", "minn": 3}],
            ["subwords=none", "subwords=ngrams"],
        ),
        (
            [{"mincount": 5, "target_size": None}, {"mincount": None, "target_size": 9}],
            ["mincount=5", "target_size=9"],
        ),
        ([{"model": "a", "centre": True}, {"model": "a", "centre": False}], ["centre=true", "centre=false"]),
    ],
)
def test_setting_is_labelled_by_its_swept_keys(grid, labels):
    settings = group_runs([RunRecord("run", {**values, "seed": seed}) for seed in (1, 2) for values in grid])
    assert [(setting.label, len(setting.runs)) for setting in settings] == [(label, 2) for label in labels]


def test_tuned_keys_are_not_part_of_a_label():
    runs = [
        RunRecord("run", {"model": model, "lr": lr}, tuned_keys=["lr"]) for model, lr in (("a", 1), ("b", 2))
    ]
    assert [setting.label for setting in group_runs(runs)] == ["a", "b"]


GRID_RUNS = [
    *(
        RunRecord("run", {"model": model, "lr": lr, "dims": 8})
        for model in ("cbow", "deps")
        for lr in (0.05, 1.0)
    ),
    RunRecord("my vectors", {}),
]


@pytest.mark.parametrize(
    ("reference", "label"),
    [
        ("cbow lr=0.05", "cbow lr=0.05"),
        ("lr=1, CBOW", "cbow lr=1.0"),
        ("model=deps lr=5e-2 dims=8", "deps lr=0.05"),
        ({"model": "deps", "lr": 1}, "deps lr=1.0"),
        ("my vectors", "my vectors"),
    ],
)
def test_reference_is_selected_by_label_or_by_keys(reference, label):
    assert find_reference(group_runs(GRID_RUNS), reference).label == label


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("cbow", "'cbow' selects 2 settings; name one, such as 'cbow lr=0.05'"),
        ("cbov lr=0.05", "selects no setting; did you mean 'cbow lr=0.05'"),
        ({"model": "cbow", "lr": 2}, "'cbow lr=2' selects no setting"),
    ],
)
def test_ambiguous_or_unknown_reference_raises_settings_error(reference, message):
    with pytest.raises(SettingsError, match=f"^report.reference: .*{message}"):
        check_reference(GRID_RUNS, ReportSettings(reference=reference))
