from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score, top_k_accuracy_score
from support.toy_models import score_model

import gramsweep
from gramsweep.embeddings import Embeddings
from gramsweep.errors import InputError, SettingsError
from gramsweep.evaluation import Benchmark
from gramsweep.evaluation.tasks import next_item

ITEMS = [f"item{index}" for index in range(30)]


def create_sequences(count=40):
    rng = np.random.default_rng(0)
    return [rng.choice(30, rng.integers(2, 8), replace=False) for _ in range(count)]


def write_lines(path, sequences):
    path.write_text("".join(" ".join(f"item{index}" for index in sequence) + "\n" for sequence in sequences))
    return path


def create_model(rows_per_word=1):
    rng = np.random.default_rng(1)
    context = rng.standard_normal((30 * rows_per_word, 8), np.float32)
    return Embeddings.from_raw(
        ITEMS, rng.standard_normal((30, 8)), context=context, counts=rng.permutation(30) + 1
    )


@pytest.mark.parametrize(("ranking", "rows_per_word"), [("prediction", 1), ("prediction", 4), ("cosine", 1)])
@pytest.mark.parametrize("k", [1, 10])
def test_metrics_and_control_agree_with_scikit_learn(tmp_path, monkeypatch, ranking, rows_per_word, k):
    monkeypatch.setattr(next_item, "_BATCH_SCORE_COUNT", 7 * 30)
    model, sequences = create_model(rows_per_word), create_sequences()
    path = write_lines(tmp_path / "sessions.txt", sequences)
    dataset, result = score_model(model, path, task="next_item", ranking=ranking, k=k)
    queries, targets = np.array([pair for sequence in sequences for pair in pairwise(sequence)]).T
    candidates = model.vectors if ranking == "cosine" else model.context[rows_per_word // 2 :: rows_per_word]
    for hit_metric, ndcg_metric, scores in (
        ("hit_rate", "ndcg", model.raw(ITEMS)[queries] @ candidates.T),
        ("popularity", "popularity_ndcg", np.tile(model.counts, (len(queries), 1))),
    ):
        scores[np.arange(len(queries)), queries] = -1000
        expected = top_k_accuracy_score(targets, scores, k=k, labels=range(30))
        assert dataset.score(result, hit_metric) == pytest.approx(expected)
        assert dataset.score(result, ndcg_metric) == pytest.approx(
            ndcg_score(np.eye(30)[targets], scores, k=k)
        )
    assert np.bincount(dataset.task.units.ravel()).tolist() == [len(sequence) - 1 for sequence in sequences]


def test_unknown_items_score_zero_and_ties_go_to_the_lower_row(tmp_path):
    model = create_model().replace(context=np.zeros((30, 8), np.float32))
    path = write_lines(tmp_path / "sessions.txt", [[0, 0, 2, 3, 99, 1], [7]])
    dataset, result = score_model(model, path, task="next_item", k=2)
    assert result.status.tolist() == [2, 2, 0, 0]
    assert result.values["ndcg"].tolist() == pytest.approx([1 / np.log2(3), 0, 0, 0])
    assert dataset.score(result) == 0.25
    assert score_model(model, path, task="next_item", k=1000)[1].values["hit_rate"].sum() == 2
    assert not score_model(model, write_lines(path, [[98, 99]]), task="next_item")[1].status.any()


def test_model_trained_on_a_shuffled_table_predicts_its_sequences(tmp_path):
    rows = [(f"s{start}", f"Item {(start + step) % 30}", step) for start in range(300) for step in range(6)]
    path = tmp_path / "sessions.csv"
    pd.DataFrame(rows, columns=["session", "product", "time"]).sample(frac=1, random_state=0).to_csv(path)
    columns = {"group_column": "session", "token_column": "product", "order_column": "time"}
    options = {"model": "dirgram", "dims": 16, "context": 1, "epochs": 20, "discard": 1, "subwords": "none"}
    model = gramsweep.train(path, layout="table", keep_context=True, threads=1, **options, **columns)
    dataset, result = score_model(model, path, k=1, **columns)
    assert result.coverage()["covered"] == 1500
    assert dataset.score(result) > 0.95 and dataset.score(result, "popularity") < 0.1
    assert dataset.describe_input().endswith("first item: sequence=s0, item=Item 0, next=Item 1")


def test_sequences_are_split_whole(tmp_path):
    path = write_lines(tmp_path / "sessions.txt", create_sequences() * 2)
    validation, test = (
        {
            (int(item.sequence_id) - 1) % 40
            for item in Benchmark.of(path, task="next_item", part=part).load().task.items
        }
        for part in ("validation", "test")
    )
    assert validation and test and not validation & test and len(validation | test) == 40


def test_output_rows_are_required_unless_ranking_by_cosine(tmp_path):
    path = write_lines(tmp_path / "sessions.txt", create_sequences())
    assert Benchmark.of(path, task="next_item").needs_output_rows
    assert not Benchmark.of(path, task="next_item", ranking="cosine").needs_output_rows
    with pytest.raises(InputError, match=r"no output rows.*`ranking: cosine`"):
        score_model(create_model().replace(context=None), path, task="next_item")


def test_table_without_column_settings_is_an_error(tmp_path):
    (tmp_path / "sessions.csv").write_text("session,item\n1,red shoe\n1,blue shoe\n")
    with pytest.raises(SettingsError, match="needs both `group_column` and `token_column`"):
        Benchmark.of(tmp_path / "sessions.csv", task="next_item").load()
