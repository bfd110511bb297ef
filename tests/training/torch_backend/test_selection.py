"""What is known about back ends and GPUs without importing PyTorch."""

import sys

import pytest
from training.helpers import train_small_model

from gramsweep.errors import ResourceError
from gramsweep.training.backends import list_visible_gpus


@pytest.mark.parametrize(
    ("entries", "expected"),
    [("", []), ("-1", []), ("3, 1", ["3", "1"]), ("GPU-ab,-1,0", ["GPU-ab"]), ("NoDevFiles", [])],
)
def test_visible_gpus_follow_the_environment(entries, expected, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", entries)
    assert list_visible_gpus() == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [(None, []), ("echo GPU-a; echo GPU-b", ["GPU-a", "GPU-b"]), ("echo No devices were found; exit 6", [])],
)
def test_visible_gpus_come_from_nvidia_smi(script, expected, tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    assert list_visible_gpus() == expected


def test_missing_pytorch_names_the_extra(corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ResourceError, match=r"needs PyTorch.*extra `gpu`"):
        train_small_model(corpus, backend="torch", device="cpu")
