import os

import pytest

from gramsweep.sweep.batches import group_evaluation_batches
from gramsweep.sweep.plan import Sweep

DOWNLOAD = {"url": "https://example.org/toy.txt", "sha256": "0" * 64}


@pytest.mark.parametrize(
    ("corpus", "epochs", "seed_count", "expected_sizes"),
    [
        ("toy.txt", 1, 1, [4]),
        ("toy.txt", 1, 3, [9, 3]),
        ("toy.txt", 150, 3, [6, 6]),
        ("toy.txt", 2000, 3, [3, 3, 3, 3]),
        ("toy.txt", 2000, 6, [5, 1] * 4),
        (DOWNLOAD, 1, 3, [3, 3, 3, 3]),
    ],
)
def test_only_short_runs_of_different_settings_share_a_batch(
    tmp_path, monkeypatch, corpus, epochs, seed_count, expected_sizes
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "toy.txt").touch()
    os.truncate("toy.txt", 1_000_000)
    sections = {"sweep": {"dims": [8, 16, 24, 32]}, "seeds": list(range(1, seed_count + 1))}
    runs = Sweep({"corpora": {"toy": corpus}, "train": {"epochs": epochs}, **sections}).runs
    batches = group_evaluation_batches(runs)
    assert list(map(len, batches)) == expected_sizes
    assert sorted(run.name for batch in batches for run in batch) == sorted(run.name for run in runs)
