import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifierCV
from support.toy_models import create_noisy_model, score_model

from gramsweep.errors import InputError
from gramsweep.evaluation import Benchmark
from gramsweep.evaluation.tasks.classification import RIDGE_PENALTIES


def create_table(count=200):
    """Most words of a `plural` text start with `many`, and those of a `singular` text with `one`."""
    rng = np.random.default_rng(0)
    labels = rng.choice(["plural", "singular"], count, p=[0.6, 0.4])
    shares = np.where(labels == "plural", 0.8, 0.2)
    texts = [
        " ".join(f"{'many' if rng.random() < share else 'one'}{rng.integers(150)}" for _ in range(8))
        for share in shares
    ]
    return pd.DataFrame({"id": range(count), "text": texts, "label": labels})


def score_table(path, table, model=None, **settings):
    table.to_csv(path, index=False)
    return score_model(model or create_noisy_model(0.3), path, task="classification", **settings)


def test_predictions_agree_with_scikit_learn_fold_by_fold(tmp_path):
    table, model = create_table(), create_noisy_model(0.3)
    dataset, result = score_table(tmp_path / "texts.csv", table, model)
    features = np.array([model[text.split()].mean(axis=0) for text in table.text], np.float64)
    folds, labels = dataset.task.describe_items()["fold"], table.label.to_numpy(str)
    for is_held_out in (folds == fold for fold in range(5)):
        scaled = (features - features[~is_held_out].mean(axis=0)) / features[~is_held_out].std(axis=0)
        classifier = RidgeClassifierCV(RIDGE_PENALTIES).fit(scaled[~is_held_out], labels[~is_held_out])
        expected = classifier.predict(scaled[is_held_out]) == labels[is_held_out]
        assert result.values["accuracy"][is_held_out].tolist() == expected.tolist()
        assert abs((labels[is_held_out] == "plural").sum() - (labels == "plural").sum() / 5) < 1
    assert dataset.score(result, "majority") == (labels == "plural").mean()
    assert dataset.score(result) > 0.85 > 0.75 > dataset.score(result, "random")


def test_score_is_independent_of_format_row_order_case_and_punctuation(tmp_path):
    table = create_table(80)
    dataset, result = score_table(tmp_path / "texts.csv", table)
    variant = table[::-1].rename(columns={"text": "Body", "label": "Topic"})
    variant.to_parquet(tmp_path / "texts.parquet")
    (tmp_path / "texts.txt").write_text(
        "Export, 2026\r\n" + variant.to_csv(sep=";").upper() + ";;;\n9;9;unlabelled;\n"
    )
    for name in ("texts.parquet", "texts.txt"):
        _, other = score_model(
            create_noisy_model(0.3), tmp_path / name, text_column="body", label_column="topic"
        )
        assert other.values["accuracy"][::-1].tolist() == result.values["accuracy"].tolist()
    _, punctuated = score_table(
        tmp_path / "raw.csv", table.assign(text=table.text.str.title().str.replace(" ", ", ") + "!")
    )
    assert punctuated.coverage()["covered"] == 80 and dataset.score(punctuated) > 0.8


def test_equal_texts_share_a_fold_and_a_part(tmp_path):
    table = create_table(60)
    table = pd.concat([table, table.assign(text=table.text.str.upper())])
    dataset, _ = score_table(tmp_path / "texts.csv", table)
    assert dataset.task.folds[:60].tolist() == dataset.task.folds[60:].tolist()
    assert dataset.task.units.max() == 59
    validation, test = (
        {
            text.lower()
            for text in Benchmark.of(tmp_path / "texts.csv", task="classification", part=part)
            .load()
            .task.texts
        }
        for part in ("validation", "test")
    )
    assert not validation & test and len(validation | test) == 60


def test_text_without_a_known_word_counts_as_wrong(tmp_path):
    table = create_table(60)
    table.loc[:29, "text"] = [f"unknown{index}" for index in range(30)]
    dataset, result = score_table(tmp_path / "texts.csv", table)
    skipping, _ = score_table(tmp_path / "texts.csv", table, unknown="skip")
    assert result.coverage()["missing"] == 30
    assert dataset.score(result) == pytest.approx(skipping.score(result) / 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label_column": "id"}, "20 distinct labels.*check `label_column`"),
        ({"text_column": "body"}, "`text_column`"),
    ],
)
def test_wrong_column_raises_an_error_that_names_the_setting(tmp_path, settings, message):
    with pytest.raises(InputError, match=f"texts.csv.*{message}"):
        score_table(tmp_path / "texts.csv", create_table(20), **settings)
