"""GPUs are simulated by CUDA_VISIBLE_DEVICES: these tests cover scheduling, and train on none."""

import os
import re
import threading
from contextlib import ExitStack

import pytest
import yaml

from gramsweep.sweep.gpus import claim_gpu


@pytest.fixture(autouse=True)
def two_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")


def test_concurrent_runs_are_spread_over_the_gpus(tmp_path):
    assigned = []
    with ExitStack() as claims:
        for _ in range(4):
            claims.enter_context(claim_gpu(["4", "7"], 4, None, tmp_path))
            assigned.append(os.environ["CUDA_VISIBLE_DEVICES"])
    assert assigned == ["4", "7", "4", "7"]


def test_a_named_device_waits_for_its_own_gpu(tmp_path):
    has_claimed = threading.Event()

    def claim_second_gpu():
        with claim_gpu(["4", "7"], 2, "cuda:1", tmp_path):
            has_claimed.set()

    with claim_gpu(["4", "7"], 2, "cuda:1", tmp_path):
        threading.Thread(target=claim_second_gpu).start()
        assert not has_claimed.wait(0.2)
    assert has_claimed.wait(60) and os.environ["CUDA_VISIBLE_DEVICES"] == "4,7"


def test_only_gpu_runs_request_a_gpu(experiment):
    grids = [{"backend": ["cython", "torch"]}, {"backend": "torch", "device": ["cpu", "cuda:0", "cuda:1"]}]
    config = {"corpora": {"toy": "toy.txt"}, "sweep": grids}
    (experiment.directory / "sweep.yaml").write_text(yaml.safe_dump(config))
    exit_code, output = experiment.run_snakemake("--dry-run")
    jobs = re.findall(
        r"^rule train:.*?wildcards: run=(\S+).*?resources: ([^\n]*)", output, re.MULTILINE | re.DOTALL
    )
    assert exit_code == 0 and len(jobs) == 4
    for name, resources in jobs:
        assert ("gpu=1" in resources) == ("backend-torch" in name and "device-cpu" not in name)


def test_a_missing_gpu_stops_before_the_first_job(experiment, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    experiment.write_config(train={"backend": "torch"})
    exit_code, output = experiment.run_snakemake()
    assert exit_code == 1 and re.search("found no GPU|extra", output.splitlines()[-1])
    assert not (experiment.directory / "results").exists()
