import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeClassifier
from support.toy_models import (
    WORDS,
    create_model,
    create_noisy_model,
    score_model,
    write_analogies,
    write_pairs,
    write_treebank,
)

import gramsweep
from gramsweep.embeddings import Embeddings
from gramsweep.evaluation import Benchmark, evaluate, evaluate_to_directory, quick_scores, scoring
from gramsweep.evaluation.tasks.similarity import Similarity
from gramsweep.evaluation.tasks.tagging import RIDGE_PENALTY, predict_held_out


def call_gensim(words, vectors, method, calls, **options):
    """Runs in the peer interpreter, and calls `method` with each tuple of arguments in `calls`."""
    from gensim.models import KeyedVectors

    model = KeyedVectors(vectors.shape[1])
    model.add_vectors(words, vectors)
    results = [getattr(model, method)(*arguments, **options) for arguments in calls]
    return [(float(rho[0]), missing) for _, rho, missing in results] if "pairs" in method else results


@pytest.fixture
def run_gensim(peers):
    return lambda model, *arguments, **options: peers.call(
        call_gensim, list(model.words), np.array(model.vectors), *arguments, **options
    )


def write_text_file(directory, text, name="benchmark.txt"):
    (directory / name).write_text(text)
    return directory / name


@pytest.mark.parametrize("file", ["wordsim353.tsv", "simlex999.txt"])
@pytest.mark.parametrize("unknown", ["skip", "zero"])
def test_similarity_agrees_with_gensim(run_gensim, gensim_data, file, unknown):
    words = sorted(set((gensim_data / file).read_text().lower().split()))[::-1][:400]
    model = Embeddings.from_raw(words, np.random.default_rng(0).standard_normal((len(words), 20)))
    [(rho, missing)] = run_gensim(
        model, "evaluate_word_pairs", [[str(gensim_data / file)]], dummy4unknown=unknown == "zero"
    )
    dataset, result = score_model(model, gensim_data / file, unknown=unknown)
    assert dataset.score(result) == pytest.approx(rho, abs=1e-6)
    assert result.coverage()["missing"] / len(dataset.task) == pytest.approx(missing / 100)
    assert 0 < missing < 100


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
@pytest.mark.filterwarnings("ignore:An input array is constant")
def test_rank_correlation_agrees_with_scipy_under_ties(pairs):
    cosines, ratings = np.array(pairs).T
    task = Similarity([("a", "b", rating) for rating in ratings])
    expected = spearmanr(cosines, ratings).statistic
    assert task.compute_score(cosines, np.ones(len(pairs), bool)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("candidates", [300_000, 290])
def test_analogies_agree_with_gensim_question_by_question(run_gensim, tmp_path, candidates):
    model, path = create_noisy_model(0.5), write_analogies(tmp_path / "questions.txt")
    [(score, sections)] = run_gensim(
        model, "evaluate_word_analogies", [[str(path)]], restrict_vocab=candidates
    )
    dataset, result = score_model(model, path, candidates=candidates)
    questions = np.stack([dataset.task.describe_items()[column] for column in "abcd"], axis=1)
    correct = [tuple(map(str.upper, words)) for words in questions[result.values["3cosadd"]]]
    assert correct == sections[-1]["correct"]
    assert result.coverage()["covered"] == len(correct) + len(sections[-1]["incorrect"])
    assert 0.2 < dataset.score(result) == pytest.approx(score) and score < 0.9
    for items, section in zip(dataset.task.get_categories().values(), sections, strict=False):
        assert result.values["3cosadd"][items].sum() == len(section["correct"])


def test_3cosmul_agrees_with_gensim_question_by_question(run_gensim, tmp_path):
    model = create_noisy_model(0.5)
    dataset, result = score_model(model, write_analogies(tmp_path / "questions.txt"))
    items = dataset.task.describe_items()
    calls = [([b, c], [a]) for a, b, c in zip(*(items[column] for column in "abc"), strict=True)]
    neighbours = run_gensim(model, "most_similar_cosmul", calls, topn=1)
    expected = [nearest[0][0] == d for nearest, d in zip(neighbours, items["d"], strict=True)]
    assert result.values["3cosmul"].tolist() == expected != result.values["3cosadd"].tolist()


def test_results_are_the_same_at_any_thread_count(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "resolve_thread_count", int)
    rng = np.random.default_rng(0)
    words = [f"filler{index}" for index in range(2000)] + WORDS
    model = Embeddings.from_raw(
        words, np.vstack([rng.standard_normal((2000, 16)), create_noisy_model(0.3).vectors])
    )
    dataset = Benchmark.of(write_analogies(tmp_path / "questions.txt")).load()
    one, *more = (evaluate(model, [dataset], threads)[0].values for threads in (1, 2, 3, 16))
    assert 0.2 < one["3cosadd"].mean() < 1
    for values in more:
        np.testing.assert_equal(values, one)


def test_any_listed_answer_is_correct_and_one_known_answer_covers_a_question(tmp_path):
    model = create_model(sky=[1, 0, 0], blue=[1, 0, 1], ant=[0, 1, 0], red=[0, 1, 1], black=[-1, -1, -1])
    path = write_text_file(tmp_path, "sky\tblue\nant\tblack/mauve/red\nyak\tblack\n")
    dataset, result = score_model(model, path, task="analogy")
    assert dataset.task.describe_items()["d"][0] == "black/mauve/red"
    assert result.status.tolist() == [2, 0, 2, 0, 0, 0]
    assert result.values["3cosadd"][0]


@pytest.mark.parametrize("unknown", ["subwords", "skip", "zero"])
def test_coverage_is_three_of_four_under_each_policy(tmp_path, unknown):
    model = create_model(a=[1, 0], b=[1, 0.1], c=[1, 1], d=[0.1, 1])
    dataset, result = score_model(
        model, write_text_file(tmp_path, "a b 9\na c 5\na d 1\na zzz 7\n"), unknown=unknown
    )
    assert result.coverage() == {"covered": 3, "total": 4, "known": 3, "built": 0, "missing": 1}
    assert dataset.score(result) == pytest.approx(0.4 if unknown == "zero" else 1)
    assert dataset.get_policy()["unknown"] == unknown


def test_words_built_from_subwords_are_counted_separately(tmp_path, shared):
    model = gramsweep.load(shared / "golden/skipgram-buckets.fifu")
    first, second = model.words[:2]
    path = write_text_file(tmp_path, f"{first}\t{second}\t1\n{first}\tunheardof\t2\n")
    _, result = score_model(model, path)
    assert result.coverage() == {"covered": 2, "total": 2, "known": 1, "built": 1, "missing": 0}
    assert result.values["spearman"][1] == pytest.approx(model[first] @ model["unheardof"], abs=1e-6)
    assert score_model(model, path, unknown="skip")[1].coverage()["missing"] == 1


def test_an_exact_match_wins_and_collisions_are_counted(tmp_path):
    vectors = {
        "Masse": [0, 1],
        "maße": [1, 0],
        "masse": [1, 1],
        "ılık": [-1, 0],
        "ilik": [0, -1],
        "x": [1, 0],
    }
    path = write_text_file(tmp_path, "x maße 1\nx masse 2\nx MASSE 3\nx ılık 4\nx ILIK 5\n")
    _, folded = score_model(create_model(**vectors), path)
    assert folded.values["spearman"] == pytest.approx([1, 0.5**0.5, 0, -1, 0])
    assert (folded.coverage()["covered"], folded.collisions) == (5, 2)
    _, exact = score_model(create_model(**vectors), path, case="exact")
    assert (exact.status.tolist(), exact.collisions) == ([2, 2, 0, 2, 0], 0)


@pytest.mark.parametrize(("case", "correct"), [("fold", True), ("exact", False)])
def test_folding_excludes_other_cases_of_the_question_and_accepts_those_of_the_answer(
    tmp_path, case, correct
):
    model = create_model(a=[1, 0, 0], b=[1, 0, 1], c=[0, 1, 0], C=[-0.2, 1, 0.7], D=[0, 1, 1], d=[-1, -1, 0])
    _, result = score_model(model, write_text_file(tmp_path, "a b c d\n"), case=case)
    assert result.values["3cosadd"].tolist() == [correct]


def test_a_benchmark_is_normalised_as_the_corpus_was(tmp_path):
    metadata = {"gramsweep": {}, "text": {"tokenizer": "unicode", "lowercase": True, "digits": "zero"}}
    model = Embeddings.from_raw(["mp0", "file"], np.eye(2), metadata=metadata)
    assert score_model(model, write_text_file(tmp_path, "MP3 ﬁle 1\n"), case="exact")[1].status.tolist() == [
        2
    ]


@pytest.mark.parametrize("write", [write_pairs, write_analogies, write_treebank])
@pytest.mark.filterwarnings("error")
def test_a_model_that_covers_nothing_has_no_score(tmp_path, write):
    dataset, result = score_model(create_model(x=[1, 0], y=[0, 1]), write(tmp_path / "benchmark"))
    assert np.isnan(dataset.score(result)) and result.coverage()["covered"] == 0


def test_the_probe_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    tags, folds = rng.integers(4, size=300), rng.integers(5, size=300)
    features = (rng.standard_normal((4, 10))[tags] + 2 * rng.standard_normal((300, 10))).astype(np.float32)
    predictions = predict_held_out(features, tags, folds)
    for fold_mask in (folds == fold for fold in range(5)):
        peer = RidgeClassifier(RIDGE_PENALTY).fit(features[~fold_mask].astype(float), tags[~fold_mask])
        assert predictions[fold_mask].tolist() == peer.predict(features[fold_mask]).tolist()


def test_the_probe_beats_its_controls_only_when_vectors_hold_the_tag(tmp_path):
    path = write_treebank(tmp_path / "toy.conllu")
    dataset, result = score_model(create_noisy_model(0.1), path)
    assert dataset.score(result) > 0.85
    assert max(dataset.score(result, "majority"), dataset.score(result, "random")) < 0.6
    assert dataset.score(score_model(create_noisy_model(100), path)[1]) < 0.6


def test_a_word_type_is_one_item_with_its_most_frequent_spelling_and_tag(tmp_path):
    tokens = [("Run", "NOUN"), ("run", "VERB"), ("run", "VERB"), ("NA", "X"), ("untagged", "_")]
    text = "".join(f"1\t{form}\t_\t{tag}\t_\t_\t0\troot\t_\t_\n\n" for form, tag in tokens)
    items = Benchmark.of(write_text_file(tmp_path, text, "toy.conllu")).load().task.describe_items()
    assert dict(zip(items["word"], items["tag"], strict=True)) == {"run": "VERB", "NA": "X"}


def test_quick_scores_are_named_after_the_files(tmp_path):
    paths = [write_pairs(tmp_path / "pairs.tsv"), str(write_analogies(tmp_path / "plurals.txt"))]
    assert quick_scores(create_noisy_model(0), paths) == pytest.approx({"pairs": 1, "plurals": 1}, abs=0.02)


def test_only_what_has_changed_is_evaluated_again(tmp_path):
    model, directory = tmp_path / "model.fifu", tmp_path / "items"
    pairs, questions = write_pairs(tmp_path / "pairs.tsv"), write_analogies(tmp_path / "questions.txt")

    def list_rescored(*paths, **settings):
        before = {(file.name, file.stat().st_mtime_ns) for file in directory.glob("*.npz")}
        evaluate_to_directory(directory, model, [Benchmark.of(path, **settings) for path in paths])
        after = {(file.name, file.stat().st_mtime_ns) for file in directory.glob("*.npz")}
        assert len(after) == len(paths)
        return sorted(name.partition("-")[0] for name, _ in after - before)

    create_noisy_model(0.5).save(model)
    assert list_rescored(pairs) == ["pairs"]
    assert list_rescored(pairs, questions) == ["questions"]
    assert list_rescored(pairs, questions) == []
    assert list_rescored(write_pairs(pairs, 100), questions) == ["pairs"]
    create_noisy_model(0.6).save(model)
    assert list_rescored(pairs, questions) == ["pairs", "questions"]
    assert list_rescored(pairs, case="exact") == ["pairs"]

    os.utime(model, (0, 0))
    assert list_rescored(pairs, case="exact") == []
    size = model.stat().st_size
    create_noisy_model(0.7).save(model)
    os.utime(model, (0, 0))
    assert model.stat().st_size == size and list_rescored(pairs, case="exact") == ["pairs"]
    for size in (100, 0):
        os.truncate(next(directory.glob("*.npz")), size)
        assert list_rescored(pairs, case="exact") == ["pairs"]


def test_dotted_capital_i_folds_to_one_letter(tmp_path):
    _, result = score_model(
        create_model(insan=[1, 0], İyi=[0, 1]), write_text_file(tmp_path, "İnsan iyi 1\n")
    )
    assert result.status.tolist() == [2]
