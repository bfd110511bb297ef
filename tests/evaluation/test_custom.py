import os
import sys

import numpy as np
import pytest
from support.toy_models import WORDS, create_noisy_model

from gramsweep.errors import InputError, SettingsError
from gramsweep.evaluation import Benchmark, Result, evaluate, evaluate_to_directory, quick_scores
from gramsweep.settings.benchmark import BenchmarkSettings

METRIC = "def score_items(model):\n    return {word: 10 * model[word][0] for word in model.words}\n"


@pytest.fixture
def write_metric(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write_metric(source=METRIC, name="metric.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
        os.utime(name, (0, 0))
        return f"{name}:score_items"

    return write_metric


def test_the_score_is_the_mean_of_the_returned_values(write_metric):
    model = create_noisy_model(0.5)
    expected = {"score_items": pytest.approx(10 * model.vectors[:, 0].mean(), abs=1e-6)}
    assert quick_scores(model, [write_metric()]) == expected
    write_metric(name="user_metrics/ranking.py")
    assert quick_scores(model, ["user_metrics.ranking:score_items"]) == expected


def test_results_with_different_ids_are_aligned(write_metric, tmp_path):
    source = "def score_items(model):\n    return {(len(model), 'x'): 4, 7: len(model), 'a': None}\n"
    dataset = Benchmark.of(write_metric(source)).load()
    results = [evaluate(create_noisy_model(0, words=WORDS[:count]), [dataset])[0] for count in (2, 8)]
    results[0].save(tmp_path / "result.npz")
    aligned, (first, second) = dataset.align_results([Result.load(tmp_path / "result.npz"), results[1]])
    assert aligned.task.describe_items() == {"item": ["2 x", "7", "8 x", "a"]}
    assert (first.status.tolist(), second.status.tolist()) == ([2, 2, 0, 0], [0, 2, 2, 0])
    assert (aligned.score(first), aligned.score(second)) == (3, 6)
    assert dataset.compute_validation_scores(results) == [(4 + 2 + 2) / 3, (2 + 8 + 4) / 3]


def test_item_ids_are_split_and_excluded(write_metric):
    function, model = write_metric(), create_noisy_model(0)
    options = {"part": "validation"}, {"part": "test"}, {"exclude_validation": {"x": {"function": function}}}
    results = evaluate(model, [Benchmark.of(function, **settings).load() for settings in options])
    validation, test, remaining = (result.item_ids for result in results)
    assert sorted(validation + test) == sorted(WORDS) and remaining == test and 100 < len(test) < 200


def test_editing_the_function_its_imports_or_its_data_scores_again(write_metric, tmp_path):
    function = write_metric("import metric_helper\n" + METRIC)
    write_metric("import json\n", "metric_helper.py")
    write_metric("1", "data/data.json")
    create_noisy_model(0).save("model.fifu")
    benchmark = Benchmark.resolve("mine", BenchmarkSettings.parse({"function": function, "path": "data"}))
    assert [file.name for file in benchmark.input_files] == ["data.json", "metric.py", "metric_helper.py"]

    def score_model_file():
        evaluate_to_directory("items", "model.fifu", [benchmark])
        (path,) = (tmp_path / "items").glob("*.npz")
        return path.name, Result.load(path).values["score"]

    first_name, first_values = score_model_file()
    write_metric("import metric_helper\n" + METRIC.replace("10", "20"))
    second_name, second_values = score_model_file()
    np.testing.assert_allclose(second_values, 2 * first_values)
    write_metric("import math\n", "metric_helper.py")
    third_name = score_model_file()[0]
    write_metric("2", "data/data.json")
    assert len({first_name, second_name, third_name, score_model_file()[0]}) == 4


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return {'a': model['no such word']}", "metric.py, line 2: UnknownWordError"),
        ("x = 0\n    return 1 / x", "metric.py, line 3: ZeroDivisionError"),
        ("raise SystemExit(0)", "metric.py, line 2: SystemExit"),
        ("return 0.5", "metric.py:score_items returned 0.5; return a mapping"),
        ("return {}", "metric.py:score_items returned no items"),
        ("return {'a': '0.5'}", "metric.py:score_items returned '0.5' for item 'a'"),
        ("return {'a': float('inf')}", "metric.py:score_items returned inf for item 'a'"),
        ("return {1: 0, '1': 0}", "metric.py:score_items returned the item id '1' twice"),
    ],
)
def test_failure_names_the_run_and_the_location(write_metric, body, message):
    dataset = Benchmark.of(write_metric(f"def score_items(model):\n    {body}\n")).load()
    with pytest.raises(InputError, match=f"scoring run-7 on score_items: {message}"):
        evaluate(create_noisy_model(0), [dataset], model_name="run-7")


@pytest.mark.parametrize(
    ("source", "function", "message"),
    [
        ("\ndef score_items(model)\n", "metric.py:score_items", "metric.py, line 2: SyntaxError"),
        ("import no_such_module\n", "metric.py:score_items", "metric.py, line 1: ModuleNotFoundError"),
        (METRIC, "metric.py:score_item", "no function 'score_item'; did you mean 'score_items'"),
        (METRIC, "metrics.py:score_items", "no file metrics.py"),
        (METRIC, "no_such_module:score_items", "no module 'no_such_module'"),
        (METRIC, "metric.py", "should be written as `file.py:name`"),
        (METRIC, None, "function: is required"),
    ],
)
def test_invalid_function_is_reported_before_scoring(write_metric, source, function, message):
    write_metric(source)
    with pytest.raises((InputError, SettingsError), match=message):
        Benchmark.resolve("mine", BenchmarkSettings.parse({"task": "custom", "function": function})).load()
