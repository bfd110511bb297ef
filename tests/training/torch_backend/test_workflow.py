"""A sweep trains with both back ends."""

import pytest
from sweep.experiment import Experiment

from gramsweep import load

pytest.importorskip("torch")


def test_sweep_compares_the_back_ends(device, corpus, tmp_path):
    experiment = Experiment.create(tmp_path / "experiment", corpus.read_text())
    sweep = [{"backend": "cython"}, {"backend": "torch", "device": device}]
    experiment.write_config(train={"batch_size": 512, "epochs": 3}, sweep=sweep)
    experiment.run_jobs()
    models = {
        model.metadata["train"]["backend"]: model for model in map(load, experiment.find_models().values())
    }
    assert models["torch"].metadata["train"]["device"] == device
    assert models["torch"].loss_history == pytest.approx(models["cython"].loss_history, rel=0.02)
