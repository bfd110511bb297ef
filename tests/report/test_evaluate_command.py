import re
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from support.toy_models import create_noisy_model, write_analogies, write_pairs

from gramsweep.cli import main
from gramsweep.evaluation import quick_scores


@pytest.fixture(autouse=True)
def model_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs(tmp_path / "pairs.tsv")
    write_analogies(tmp_path / "plurals.txt")
    for name, noise in (("good", 0.1), ("poor", 1)):
        (tmp_path / name).mkdir()
        for seed in (1, 2, 3):
            create_noisy_model(noise, seed).save(f"{name}/{seed}.bin", format="word2vec")


def run_evaluate(arguments):
    return CliRunner().invoke(main, ["evaluate", *arguments.split()])


def test_one_model_is_scored_with_coverage_and_policy():
    output = run_evaluate("poor/1.bin -b plurals.txt --candidates 290 --case exact").output
    assert "exact case; unknown words skipped; answers among the first 290 words" in output
    assert re.search(r"1.bin .* 174/264 +174 +0 +90", output)
    expected = quick_scores(create_noisy_model(1), ["pairs.tsv"])["pairs"]
    assert f"1.bin    {expected:.4f}" in run_evaluate("poor/1.bin --benchmark pairs.tsv").output


def test_models_are_compared_and_those_with_one_name_are_seeds():
    output = run_evaluate("poor/1.bin good/1.bin -b pairs.tsv").output
    assert "good/1.bin wins on pairs." in output and "Seed noise is unknown" in output
    seeds = " ".join(f"{name}={name}/{seed}.bin" for name in ("poor", "good") for seed in (1, 2, 3))
    output = run_evaluate(f"{seeds} -b pairs.tsv -b plurals.txt").output
    assert "good wins on pairs and plurals." in output and "Seed noise" not in output


def test_names_are_printed_verbatim_with_the_columns_and_first_item(tmp_path):
    output = run_evaluate("[red]:smile:=good/1.bin poor=poor/1.bin -b pairs.tsv --reference poor").output
    assert "[red]:smile: beats the reference, poor," in output and re.search(r"\[red]:smile: +0\.9", output)
    first, second, _ = (tmp_path / "pairs.tsv").read_text().split(maxsplit=2)
    assert f"rating from column 3; first item: word1={first}, word2={second}" in output


def test_output_directory_contains_the_report_and_per_item_results(tmp_path):
    assert run_evaluate("good/1.bin -b pairs.tsv -b plurals.txt -o new/report").exit_code == 0
    directory = tmp_path / "new/report"
    assert pd.read_csv(directory / "scores.tsv", sep="\t").metric.tolist() == [
        "spearman",
        "3cosadd",
        "3cosmul",
    ]
    item, model = (
        pd.read_csv(next(directory.glob("items/pairs*.tsv")), sep="\t").iloc[0],
        create_noisy_model(0.1),
    )
    assert item["1.bin:cosine"] == pytest.approx(model[item.word1] @ model[item.word2], abs=1e-6)
    assert item["1.bin:status"] == "known"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("good/1.bin -b ws535", "did you mean 'ws353'?"),
        ("good/1.bin -b pears.tsv", "pears.tsv: no such benchmark file"),
        ("good/1.bin poor/2.bin -b pairs.tsv --reference 3.bin", "'3.bin' selects no setting"),
        ("good/1.bin gone.bin -b pairs.tsv", "gone.bin: No such file"),
        ("good/1.bin -b pairs.tsv --unknown skipp", "did you mean 'skip'?"),
        ("good/1.bin -b pairs.tsv --task tagging", "pairs.tsv, line 1: CoNLL-U has 10 columns"),
        ("good/1.bin -b good/1.bin", "1.bin: line"),
    ],
)
def test_invalid_input_gives_a_one_line_error(arguments, message):
    result = run_evaluate(arguments)
    assert result.exit_code == 1 and message in result.output and result.output.count("\n") == 1


def test_scoring_imports_no_heavy_library():
    code = """import sys, gramsweep, gramsweep.report
from gramsweep.evaluation import quick_scores
quick_scores(gramsweep.load("good/1.bin"), ["pairs.tsv", "plurals.txt"])
print(*{"pandas", "scipy", "sklearn", "jinja2", "matplotlib", "requests"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
