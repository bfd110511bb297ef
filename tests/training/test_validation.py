"""The history, validation, early stopping, callbacks and the progress display."""

import logging
import os
import pickle
import pty
import subprocess

import numpy as np
import pytest
from sweep.experiment import TOPICS
from training.helpers import (
    COMMAND,
    SMALL_SETTINGS,
    format_options,
    hash_weights,
    train_small_model,
    train_with_history,
)

import gramsweep


@pytest.fixture
def pairs(tmp_path):
    similar = [f"{topic[0]} {topic[1]} 9\n" for topic in TOPICS]
    dissimilar = [f"{TOPICS[k][0]} {TOPICS[k - 1][1]} 1\n" for k in range(len(TOPICS))]
    (tmp_path / "pairs.txt").write_text("".join(similar + dissimilar))
    return tmp_path / "pairs.txt"


def test_validation_does_not_change_the_weights(corpus, pairs, caplog):
    caplog.set_level(logging.INFO, "gramsweep")
    model, history = train_with_history(corpus, epochs=3, watch=[pairs], watch_neighbours=True)
    assert hash_weights(model) == hash_weights(train_small_model(corpus, epochs=3))
    assert [epoch.epoch for epoch in history] == [1, 2, 3]
    assert history[0].loss > history[1].loss > history[2].loss
    assert history[-1].scores["pairs"] > 0.8
    assert caplog.text.count("Nearest to ") >= 3 * 4


def test_held_out_lines_are_scored_and_never_trained(corpus):
    lines = [*map(str.split, corpus.read_text().splitlines()[:1000]), *[["only", "last"]] * 100]
    untrained, (trained, history) = (
        train_small_model(lines, lr=1e-12, subwords="none"),
        train_with_history(lines, holdout=0.1, subwords="none"),
    )
    assert (trained.raw("only") == untrained.raw("only")).all()
    assert history[-1].holdout_loss > history[-1].loss


def test_early_stopping_on_the_held_out_loss(corpus):
    lines = map(str.split, corpus.read_text().splitlines()[:1500])
    _, history = train_with_history(lines, epochs=500, holdout=0.2, early_stopping="holdout", patience=3)
    losses = [epoch.holdout_loss for epoch in history]
    assert losses.index(min(losses)) == len(losses) - 4 < 400


def test_early_stopping_on_a_score(corpus, pairs):
    _, history = train_with_history(corpus, epochs=50, watch=[pairs], early_stopping="watch")
    scores = [epoch.scores["pairs"] for epoch in history]
    assert scores.index(max(scores)) == len(scores) - 3 < 40


def test_progress_is_a_bar_on_a_terminal_and_lines_in_a_log(corpus, tmp_path):
    command = [*COMMAND, "skipgram", *format_options(SMALL_SETTINGS), corpus, tmp_path / "model"]
    logged = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    *epochs, last = logged.splitlines()
    assert [line[:16] for line in epochs] == ["Epoch 1/2: loss ", "Epoch 2/2: loss "]
    assert last.startswith(f"Wrote {tmp_path / 'model'}: ")
    controller, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}, check=True)
    displayed = os.read(controller, 1 << 16).decode(errors="replace")
    os.close(controller)
    os.close(terminal)
    assert "words/s" in displayed and " left" in displayed and "%" in displayed


def test_every_model_stores_its_counts_and_losses(corpus, tmp_path):
    model, history = train_with_history(corpus, output=tmp_path / "model", epochs=3, holdout=0.1, center=True)
    tokens = corpus.read_text().split()
    for candidate in (model, gramsweep.load(tmp_path / "model")):
        assert candidate.counts.tolist() == [tokens.count(word) for word in model.words]
        assert candidate.loss_history == pytest.approx([epoch.loss for epoch in history], rel=1e-5)
        expected = [epoch.holdout_loss for epoch in history]
        assert candidate.holdout_loss_history == pytest.approx(expected, rel=1e-5)


def test_callback_inspects_the_model_without_changing_training(corpus):
    snapshots = []

    def take_snapshot(progress):
        if progress.epoch_ended:
            snapshots.append(progress.get_model())
        assert pickle.loads(pickle.dumps(progress)) == progress

    model = train_small_model(corpus, epochs=3, callback=take_snapshot)
    assert [len(snapshot.loss_history) for snapshot in snapshots] == [1, 2, 3]
    assert len(set(map(hash_weights, snapshots))) == 3
    assert (
        hash_weights(snapshots[-1])
        == hash_weights(model)
        == hash_weights(train_small_model(corpus, epochs=3))
    )


@pytest.mark.parametrize("epoch_count", [0, 2])
def test_callback_stops_training_and_the_model_is_saved(corpus, tmp_path, epoch_count):
    snapshots = []

    def stop_training(progress):
        if len(progress.history) == epoch_count:
            snapshots.append(progress.get_model())
            progress.stop()

    model = train_small_model(corpus, tmp_path / "model", epochs=10**6, callback=stop_training)
    (snapshot,) = snapshots
    assert len(model.loss_history) == epoch_count
    assert np.array_equal(gramsweep.load(tmp_path / "model").vectors, snapshot.vectors)
    assert model.metadata["gramsweep"]["stopped_by_callback"]
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_progress_cannot_control_a_finished_run(corpus):
    reports = []
    train_small_model(corpus, callback=reports.append)
    with pytest.raises(RuntimeError, match="only inside the callback"):
        reports[-1].get_model()
