"""A model of each released format version loads completely. Add files here; never modify them."""

from pathlib import Path

import numpy as np

import gramsweep


def test_format_1_model_loads():
    model = gramsweep.load(Path(__file__).with_name("format-1.fifu"))
    assert (model.words, model.counts.tolist()) == (["the", "über", "cat"], [100, 50, 50])
    assert model.metadata["gramsweep"]["format"] == 1
    assert model.metadata["train"]["model"] == "dirgram"
    np.testing.assert_allclose(
        model.raw(["ÜBER", "cats"]), [[1.909624, -0.03327], [1.929126, -0.1396]], atol=1e-6
    )
    np.testing.assert_allclose(
        model.context_vectors("cat"), [[-0.747314, -0.414551], [-1.171387, -0.134766]], atol=1e-6
    )
