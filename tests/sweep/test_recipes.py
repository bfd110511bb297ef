"""Each recipe in config/, on a little real text."""

import lzma

import pytest
import yaml
from click.testing import CliRunner
from sweep.experiment import Experiment

from gramsweep.cli import main
from gramsweep.cli.init import RECIPES
from gramsweep.settings.config import Config
from gramsweep.settings.yaml_file import read_yaml

# The text, the runs of one seed, and a benchmark with the score that the best of them must reach.
EXPECTED = {
    "best": ("en/wiki-leads", 1, "ws353", 0.3),
    "german": ("de/novels", 2, "de-syntactic", 0.03),
    "items": (None, 6, None, None),  # tests/corpus/test_items_recipe.py runs it.
    "japanese": ("ja/aozora-raw", 2, "ja-verb", 0.0),
    "softmax": ("en/wiki-leads", 2, "google", 0.02),
    "text8": ("en/wiki-leads", 3, "google", 0.05),
    "textbook": ("en/wiki-leads", 1, "ws353", 0.1),
    "tuned": (None, 3, None, None),  # tests/tuning runs a smaller search.
}


def init_recipe(directory, recipe):
    assert CliRunner().invoke(main, ["init", str(directory), "--recipe", recipe]).exit_code == 0
    return read_yaml(directory / "config/config.yaml")


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_is_a_valid_config(recipe, tmp_path):
    config = Config.parse(init_recipe(tmp_path, recipe))
    assert len(config.expand_grids()) == EXPECTED[recipe][1] * max(len(config.seeds), 1)


@pytest.mark.parametrize("recipe", [recipe for recipe in RECIPES if EXPECTED[recipe][0]])
def test_a_recipe_runs_and_learns(recipe, shared, tmp_path):
    config, (text, run_count, benchmark, min_score) = init_recipe(tmp_path, recipe), EXPECTED[recipe]
    with lzma.open(shared / f"data/{text}.txt.xz") as file:
        (tmp_path / "text").write_bytes(b"".join(file.readlines(3_000_000)))
    for corpus in config["corpora"].values():
        corpus |= {"path": "text", "url": None, "md5": None}
    if config["train"].get("subwords", "buckets") == "buckets" and "subwords" not in config.get("sweep", {}):
        config["train"]["buckets"] = 16
    config["train"] |= {"dims": 32, "epochs": 5} | ({"target_size": 1000} if recipe == "softmax" else {})
    config |= {"seeds": [1], "benchmark_folder": str(shared / "data/eval")}
    config["report"] = config.get("report", {}) | {"perplexities": [5] * (recipe == "japanese")}
    (tmp_path / "config/config.yaml").write_text(yaml.safe_dump(config))
    experiment = Experiment(tmp_path)
    experiment.run_jobs()
    assert [run["status"] for run in experiment.read_table("runs")] == ["done"] * run_count
    scores = [float(row["score"]) for row in experiment.read_table("scores") if row["benchmark"] == benchmark]
    assert max(scores) > min_score
