import json
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from support.toy_models import (
    WORDS,
    create_noisy_model,
    score_model,
    write_analogies,
    write_pairs,
    write_treebank,
)

from gramsweep.errors import InputError
from gramsweep.evaluation import Benchmark
from gramsweep.evaluation.splits import create_split_key, get_part
from gramsweep.evaluation.tasks.similarity import Similarity
from gramsweep.settings.benchmark import BenchmarkSettings


def load_items(path, **settings):
    return Benchmark.of(path, **settings).load().task.items


def test_the_assignment_is_fixed_and_ignores_order_and_case():
    # Expected values from `printf 'pair\tcat\tdog' | sha256sum`, and likewise for the second pair.
    assert get_part(create_split_key("pair", "Dog", "cat")) == "test"
    assert get_part(create_split_key("pair", "TIGER", "cat")) == "validation"


@pytest.mark.parametrize("write", [write_pairs, write_treebank])
def test_validation_and_test_items_partition_the_benchmark(tmp_path, write):
    path = write(tmp_path / "benchmark")
    items, validation, test = (load_items(path, part=part) for part in ("all", "validation", "test"))
    assert sorted(validation + test) == sorted(items)
    assert 0.4 < len(validation) / len(items) < 0.6
    dataset, result = score_model(create_noisy_model(0.1), path, part="test")
    assert result.coverage()["total"] == len(test) and dataset.score(result) > 0.8
    assert dataset.filename != Benchmark.of(path, part="validation").load().filename


def test_no_word_pair_is_in_the_analogies_of_both_parts(tmp_path):
    path = tmp_path / "questions.txt"
    stems = list(permutations(range(20), 2))
    path.write_text("".join(f"a{i} b{i} a{j} b{j}\nB{i} A{i} B{j} A{j}\n" for i, j in stems))
    validation, test = (
        {word[1:] for question in load_items(path, part=part) for pair in question[:2] for word in pair}
        for part in ("validation", "test")
    )
    assert validation and test and not validation & test and len(validation | test) == 20


def test_items_shared_with_a_validation_set_are_dropped(tmp_path):
    objective, other = write_pairs(tmp_path / "objective.tsv"), tmp_path / "other.tsv"
    shared, validation = load_items(objective)[:50], load_items(objective, part="validation")
    other.write_text("".join(f"{b.upper()} {a} 1\n{a} unseen 2\n" for a, b, _ in shared))
    settings = BenchmarkSettings.parse(
        {"path": str(other), "exclude_validation": {"mine": {"path": str(objective)}}}
    )
    benchmark = Benchmark.resolve(
        "other", BenchmarkSettings.parse(json.loads(json.dumps(settings.to_record())))
    )
    dataset = benchmark.load()
    remaining = [(a, b.lower()) for b, a, rating in dataset.task.items if rating == 1]
    assert remaining == [pair[:2] for pair in shared if pair not in validation]
    assert 10 < len(remaining) < 40 and len(dataset.task) == 50 + len(remaining)
    assert benchmark.input_files == [other, objective]
    write_pairs(objective, 100)
    assert benchmark.load().filename != dataset.filename
    with pytest.raises(InputError, match="leave no pairs"):
        load_items(objective, part="validation", exclude_validation={"mine": {"path": str(objective)}})


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 4), st.booleans()), min_size=2, max_size=25))
def test_uncovering_a_pair_never_raises_the_validation_score(rows):
    cosines, ratings, is_covered = map(np.array, zip((5, 5, True), *rows, strict=True))
    task = Similarity([("a", "b", rating) for rating in ratings])
    score = task.compute_validation_score(cosines, is_covered)
    assert -1 <= score <= 1 + 1e-12
    for index in np.flatnonzero(is_covered):
        assert task.compute_validation_score(cosines, is_covered & (np.arange(len(task)) != index)) <= score


@pytest.mark.parametrize("write", [write_pairs, write_analogies, write_treebank])
def test_validation_score_ignores_items_that_no_model_covers(tmp_path, write):
    dataset, result = score_model(create_noisy_model(0.5, words=WORDS[:200]), write(tmp_path / "benchmark"))
    assert result.coverage()["missing"]
    assert dataset.compute_validation_scores([result]) == pytest.approx([dataset.score(result)], abs=1e-5)


def test_validation_score_equals_the_score_at_full_coverage(tmp_path):
    dataset, result = score_model(create_noisy_model(0.5), write_pairs(tmp_path / "pairs.tsv"))
    expected = spearmanr(result.values["spearman"], dataset.task.ratings).statistic
    assert dataset.compute_validation_scores([result]) == pytest.approx([expected], abs=1e-5)


@pytest.mark.parametrize("write", [write_pairs, write_analogies, write_treebank])
def test_exact_model_with_low_coverage_loses_to_a_noisy_model(tmp_path, write):
    path = write(tmp_path / "benchmark")
    dataset, noisy = score_model(create_noisy_model(0.5), path)
    _, small = score_model(create_noisy_model(0, words=WORDS[:120]), path)
    noisy_score, small_score = dataset.compute_validation_scores([noisy, small])
    assert noisy_score > small_score and dataset.score(small) > small_score
