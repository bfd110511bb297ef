from dataclasses import replace

import pytest

import gramsweep
from gramsweep.evaluation import Benchmark, evaluate
from gramsweep.report.trials import Trial, find_winner_index
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.tuning.outcome import FinishedTrials
from gramsweep.tuning.trial import TrialRunner
from gramsweep.vocabulary import prepare_training_data

KEYS = {"dims": 16, "epochs": 4, "context": 3, "discard": 1, "subwords": "none"}
UNPRUNED = Trial({})


class Runner:
    def __init__(self, directory, benchmark=None):
        self.directory = directory
        self.dataset = Benchmark.of(benchmark or directory / "pairs.tsv", part="validation").load()
        self.finished = FinishedTrials([self.dataset])

    def run_trial(self, trial=UNPRUNED, threads=1, callback=None, **keys):
        settings, directory = TrainSettings.parse(KEYS | keys), self.directory / f"trial{len(self.finished)}"
        directory.mkdir(exist_ok=True)
        runner = TrialRunner(
            settings, [self.dataset], trial, True, directory / "checkpoint", threads, 1e-9, callback
        )
        with prepare_training_data(self.directory / "toy.txt", TextSettings(), settings, threads=1) as data:
            self.finished.add_trial(trial, runner.run_trial(data, None), directory)
        assert {path.suffix for path in directory.iterdir()} <= {".npz"}
        return replace(self.finished.score_trials()[-1], seconds=0)


@pytest.fixture
def runner(experiment):
    return Runner(experiment.directory)


def test_the_score_is_that_of_the_postprocessed_model_at_any_thread_count(runner):
    keys = {"add_context": 0.5, "center": True}
    trial = runner.run_trial(**keys)
    (result,) = evaluate(gramsweep.train(runner.directory / "toy.txt", **KEYS, **keys), [runner.dataset])
    assert trial.score == pytest.approx(runner.dataset.score(result), abs=1e-5)
    assert (trial.status, trial.tokens, list(trial.rung_scores)) == (
        "done",
        4 * 4800,
        ["quarter", "half", "final"],
    )
    assert runner.run_trial(threads=2, **keys) == trial


def test_a_trial_below_a_threshold_is_pruned_unless_it_covers_more_items(runner):
    complete = runner.run_trial()
    score, coverage = complete.rung_scores["half"], complete.covered_count
    pruned = runner.run_trial(Trial({}, {"half": score + 1e-6}, coverage))
    assert (pruned.status, pruned.epochs, pruned.score) == ("pruned", 2, score)
    assert runner.run_trial(Trial({}, {"half": score}, coverage)).status == "done"
    assert runner.run_trial(Trial({}, {"half": 1}, coverage - 1)).status == "done"


def test_a_diverged_trial_has_the_lowest_score(runner):
    trial = runner.run_trial(lr=1e6)
    assert (trial.status, trial.score) == ("diverged", -1)


@pytest.mark.parametrize("interrupted_epoch", [2, 3], ids=["before the rung is scored", "after it"])
def test_an_interrupted_trial_resumes_to_the_same_scores(runner, interrupted_epoch):
    def interrupt(progress):
        if len(progress.history) == interrupted_epoch:
            raise KeyboardInterrupt

    expected = runner.run_trial()
    with pytest.raises(KeyboardInterrupt):
        runner.run_trial(callback=interrupt)
    assert (runner.directory / "trial1/checkpoint").exists()
    assert runner.run_trial() == expected


def test_a_trial_cannot_win_a_custom_metric_by_covering_fewer_items(experiment):
    metric = experiment.directory / "metric.py"
    metric.write_text(
        "def score_items(model):\n    return {word: -rank for rank, word in enumerate(model.words)}\n"
    )
    runner = Runner(experiment.directory, f"{metric}:score_items")
    small_score_alone = runner.run_trial(target_size=10).score
    assert small_score_alone > runner.run_trial().score
    runner.run_trial(lr=1e6)
    small, full, diverged = trials = runner.finished.score_trials()
    assert find_winner_index(trials) == 1 and diverged.score <= small.score < full.score
    assert runner.finished.score_trials(1)[0].score == small_score_alone
