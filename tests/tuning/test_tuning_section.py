"""The report's section on tuning."""

import pytest
from support.toy_searches import write_tuned_report
from support.toy_sweeps import MARKUP, read_section, read_table

from gramsweep.report.trials import SearchRecord, Trial
from gramsweep.report.tuning import find_edges, list_parts
from gramsweep.settings.tune import Range


def create_search(space, rows):
    trials = [Trial(values, status=status, score=score) for values, status, score in rows]
    return SearchRecord("setting", space, trials, {}, "setting.yaml")


@pytest.mark.parametrize(
    ("key", "domain", "value", "expected"),
    [
        ("lr", Range(0.01, 1.0, log=True), 0.015, "lower"),
        ("lr", Range(0.01, 1.0, log=True), 0.05, None),
        ("lr", Range(0.01, 1.0), 0.05, "lower"),
        ("context", Range(1, 12), 12, "upper"),
        ("context", Range(1, 12), 1, None),
        ("add_context", Range(0.0, 1.0), 0.0, None),
        ("ns", (2, 5, 15), 15, "upper"),
        ("ns", (2, 5, 15), 5, None),
        ("center", (False, True), True, None),
    ],
)
def test_an_edge_is_reported_if_the_range_can_be_widened(key, domain, value, expected):
    assert find_edges(create_search({key: domain}, [({key: value}, "done", 0.5)])).get(key) == expected


def test_the_effect_of_a_key_counts_only_trials_that_finished():
    rows = [(1, "done", 0.2), (3, "done", 0.3), (4, "pruned", 0.9), (12, "diverged", 0)]
    search = create_search({"context": Range(1, 12)}, [({"context": row[0]}, *row[1:]) for row in rows])
    parts = [(part.label, part.trial_count, part.best_score) for part in list_parts(search, "context")]
    assert parts == [("1 to 4", 3, 0.3), ("12", 1, None)]


def test_the_page_shows_each_search(tmp_path):
    tuned_results = write_tuned_report(tmp_path)
    text, trials = read_section(tuned_results, "tuning"), read_table(tuned_results, "trials")
    winner = trials[trials.chosen].iloc[0]
    assert f"skipgram {winner.lr} " in text and f"{100 * winner.validation_score:.1f}" in text
    assert "skipgram: ns = 15 is at the upper edge of 2, 5, 15." in text
    assert MARKUP not in (tuned_results / "report.html").read_text() and MARKUP in text
    assert "akiba2019optuna" in (tuned_results / "methods.tex").read_text()
    figures = {path.stem for path in tuned_results.glob("figures/tuning-*.pdf")}
    assert figures == {"tuning-budget", *(f"tuning-key-{key}" for key in ("lr", "context", "ns", "center"))}
