"""An interrupted run resumes, and gives the same weights."""

import random
import signal
import subprocess
import time

import pytest
from training.helpers import (
    COMMAND,
    SMALL_SETTINGS,
    format_options,
    format_test_id,
    hash_weights,
    train_small_model,
)

from gramsweep.errors import InputError
from gramsweep.training import checkpoint


@pytest.fixture(autouse=True)
def unlimited_checkpoint_time(monkeypatch):
    monkeypatch.setattr(checkpoint, "MAX_TIME_FRACTION", 1e9)


def train_until_interrupt(corpus, output, fraction, **keys):
    def interrupt(progress):
        if progress.fraction > fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_small_model(corpus, output, callback=interrupt, **keys)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"model": "structgram", "subwords": "none", "holdout": 0.1},
        {"model": "cbow", "position_weights": True},
        {"optimizer": "adam", "lr": 0.2, "subwords": "none"},  # Its weights exceed their initial range.
    ],
    ids=format_test_id,
)
def test_resuming_with_other_thread_counts_gives_the_same_weights(keys, corpus, tmp_path, many_cpus):
    keys, output, reports = keys | {"epochs": 4, "dims": 70}, tmp_path / "model", []
    for fraction, threads in ((0.01, 2), (0.3, 1), (0.6, 4)):
        train_until_interrupt(corpus, output, fraction, threads=threads, resume=True, **keys)
        assert [path.name for path in tmp_path.iterdir()] == ["model.checkpoint"]
    resumed = train_small_model(corpus, output, resume=True, threads=3, callback=reports.append, **keys)
    assert reports[0].fraction > 0.6
    assert hash_weights(resumed) == hash_weights(train_small_model(corpus, **keys))
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_resuming_after_sigkill_gives_the_same_file(corpus, tmp_path):
    keys, checkpoint_path, rng = (
        SMALL_SETTINGS | {"epochs": 400},
        tmp_path / "model.checkpoint",
        random.Random(1),
    )
    command = [
        *COMMAND,
        "skipgram",
        *format_options(keys),
        "--resume",
        "--checkpoint-seconds=0",
        corpus,
        "model",
    ]

    def get_checkpoint_mtime():
        return checkpoint_path.stat().st_mtime_ns if checkpoint_path.exists() else 0

    for threads in "1212":
        before = get_checkpoint_mtime()
        with subprocess.Popen(
            [*command, "--threads", threads], cwd=tmp_path, stderr=subprocess.DEVNULL
        ) as process:
            wait_until(lambda before=before: get_checkpoint_mtime() > before)
            time.sleep(rng.uniform(0, 0.1))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    assert "Resuming from" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    train_small_model(corpus, tmp_path / "uninterrupted", **keys)
    assert (tmp_path / "model").read_bytes() == (tmp_path / "uninterrupted").read_bytes()


def test_sigint_stops_training_and_keeps_the_existing_output(corpus, tmp_path):
    (tmp_path / "model").write_text("earlier 1 2\n")
    command = [
        *COMMAND,
        "skipgram",
        "--epochs=1000000",
        "--overwrite",
        "--checkpoint-seconds=0",
        corpus,
        "model",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        wait_until((tmp_path / "model.checkpoint").exists)
        process.send_signal(signal.SIGINT)
        stderr = process.communicate(timeout=60)[1]
    assert (process.returncode, stderr.splitlines()[-1]) == (130, "Interrupted.")
    assert (tmp_path / "model").read_text() == "earlier 1 2\n"


def test_foreign_or_damaged_checkpoint_is_never_used(corpus, tmp_path, caplog):
    output, checkpoint_path = tmp_path / "model", tmp_path / "model.checkpoint"
    train_until_interrupt(corpus, output, 0.5)
    with pytest.raises(InputError, match=r"another run \(train.seed is 1 in the checkpoint and 2 in"):
        train_small_model(corpus, output, resume=True, seed=2)
    with pytest.raises(InputError, match=r"another run \(corpus.digest"):
        train_small_model([corpus, corpus], output, resume=True)
    intact = checkpoint_path.read_bytes()
    for damaged in (intact[:-100], intact[:50_000] + b"!!" + intact[50_002:]):
        checkpoint_path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            train_small_model(corpus, output, resume=True)
    assert hash_weights(train_small_model(corpus, output, seed=2)) == hash_weights(
        train_small_model(corpus, seed=2)
    )
    assert "Training from scratch" in caplog.text
