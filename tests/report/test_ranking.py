"""Adding a setting never reorders the others, and a setting leads only on evidence."""

import lzma
import math
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from support.simulated_sweeps import ANALOGIES, create_rated_dataset, create_result

import gramsweep
from gramsweep.cli import main
from gramsweep.evaluation.statistics import BenchmarkScores
from gramsweep.report import RunRecord
from gramsweep.report.results import SweepResults
from gramsweep.report.summary import list_findings, write_headline
from gramsweep.settings.report import ReportSettings

RATINGS = np.random.default_rng(0).standard_normal(3000)
PAIRS = create_rated_dataset(RATINGS)
# The strength of the signal, the number of pairs covered, the number of seeds, and the random seed.
SETTINGS = st.tuples(
    st.floats(-1, 3), st.sampled_from([0, 3, 11, 300, 1500, 3000]), st.integers(1, 3), st.integers(0, 99)
)


def rank_settings(settings, datasets=(PAIRS, ANALOGIES)):
    runs, run_results = [], {}
    for label, (strength, covered_count, seed_count, random_seed) in settings.items():
        rng = np.random.default_rng(random_seed)
        for seed in range(seed_count):
            cosines = strength * RATINGS + rng.standard_normal(len(RATINGS))
            is_correct = strength + rng.standard_normal(len(ANALOGIES.task)) > 1
            is_covered = np.arange(len(RATINGS)) < covered_count
            runs.append(RunRecord(f"{label}-{seed}", {}, label=str(label)))
            run_results[runs[-1].name] = [
                create_result(cosines, covered=is_covered),
                create_result(is_correct, "3cosadd", is_covered[: len(is_correct)]),
            ][: len(datasets)]
    return SweepResults(runs, datasets, run_results, ReportSettings())


@given(st.lists(SETTINGS, min_size=2, max_size=4), SETTINGS)
def test_added_setting_changes_neither_means_nor_order(settings, added):
    before = rank_settings(dict(enumerate(settings)))
    after = rank_settings({"added": added, **dict(enumerate(settings))})
    assert [label for label in after.ranks if label != "added"] == list(before.ranks)
    np.testing.assert_equal({label: after.means[label] for label in before.means}, before.means)


@given(st.lists(SETTINGS, min_size=2, max_size=4))
def test_every_leader_has_a_verdict_in_its_favour(settings):
    results = rank_settings(dict(enumerate(settings)))
    wins = {(getattr(pair, pair.verdict, None), pair.benchmark) for pair in results.comparisons}
    for benchmark, outcome in results.outcomes.items():
        assert all((label, benchmark) in wins for label in outcome.leaders)
    assert set(results.undefeated) <= {label for label, _ in wins}
    assert ("best choice" in write_headline(results)) == (results.ranked[0].label in results.undefeated)


def test_setting_with_the_only_verdict_and_the_lowest_mean_is_not_the_best_choice():
    # With 20 pairs, the large difference is undecided. With 3,000, the small one gets a verdict.
    few_pairs = replace(create_rated_dataset(RATINGS[:20]), name="few")
    noise = np.random.default_rng(1).standard_normal(len(RATINGS))
    strengths = {"high": (1.0, 1.0), "low": (1.05, 0.8)}
    run_results = {
        label: [create_result(first * RATINGS + noise), create_result((second * RATINGS + noise)[:20])]
        for label, (first, second) in strengths.items()
    }
    runs = [RunRecord(label, {}, label=label) for label in strengths]
    results = SweepResults(runs, [PAIRS, few_pairs], run_results, ReportSettings())
    assert list(results.ranks) == ["high", "low"] and results.best_setting.label == "high"
    assert write_headline(results) == (
        "high has the highest mean, but low wins on 1 of 2 benchmarks and loses on none: choose by your task."
    )


@given(st.integers(0, 99), st.floats(0, 1), st.floats(0, 1))
def test_covering_only_correct_answers_does_not_raise_the_ranking_score(seed, accuracy, coverage):
    rng = np.random.default_rng(seed)
    is_correct = rng.random(len(ANALOGIES.task)) < accuracy
    masks = {"all": True, "correct": is_correct, "random": rng.random(len(is_correct)) < coverage}
    scores = BenchmarkScores(
        ANALOGIES, {name: [create_result(is_correct, "3cosadd", mask)] for name, mask in masks.items()}
    )
    assert max(map(scores.compute_ranking_score, masks)) == pytest.approx(is_correct.mean())


@pytest.mark.parametrize("covered_count", [3, 11, 300])
def test_perfect_score_on_few_items_neither_ranks_first_nor_leads(covered_count):
    settings = {"narrow": (1000, covered_count, 1, 1), "poor": (0.01, 3000, 1, 2), "good": (0.7, 3000, 1, 3)}
    results = rank_settings(settings, [PAIRS])
    assert results.ranks["good"] == 1 and results.best_setting.label == "good"
    assert results.outcomes["similarity"].leaders == ["good"]
    assert write_headline(results).startswith("good is the best choice")
    assert math.isnan(results.scores["narrow"]["similarity"].value) == (covered_count == 3)
    assert any("narrow" in finding.detail for finding in list_findings(results) if finding.kind == "caveat")


def test_poor_setting_with_wide_coverage_does_not_exclude_better_ones():
    results = rank_settings(
        {"wide": (0, 3000, 1, 1), "good": (2, 900, 1, 2), "fair": (0.5, 900, 1, 3)}, [PAIRS]
    )
    assert results.outcomes["similarity"].winner == "good"


def test_evaluate_ranks_a_150_word_model_last_on_men(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with lzma.open(shared / "data/en/wiki-leads.txt.xz") as file:
        (tmp_path / "corpus.txt").write_bytes(b"".join(file.readlines(3_000_000)))
    grid = {"tiny": {"epochs": 1, "target_size": 150}, "short": {"epochs": 1}, "long": {"epochs": 15}}
    for name, keys in grid.items():
        gramsweep.train("corpus.txt", dims=16, context=5, subwords="none", threads=1, **keys).save(
            f"{name}.fifu"
        )
    arguments = [f"{name}={name}.fifu" for name in grid]
    output = (
        CliRunner()
        .invoke(main, ["evaluate", *arguments, "-b", "men", "--benchmark-folder", shared / "data"])
        .output
    )
    assert [line.split()[0] for line in output.splitlines() if "/3000" in line] == ["long", "short", "tiny"]
    assert "long is the best choice" in output
