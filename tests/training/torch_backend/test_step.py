"""One batch gives the loss and updates of the NumPy reference and of the Cython kernel."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from training.helpers import format_test_id
from training.kernel_harness import LEARNING_RATE, KernelHarness

pytest.importorskip("torch")

import torch
from training.torch_backend.harness import TorchHarness

from gramsweep.kernels.planner import TILE_LANES
from gramsweep.training.backends.torch import devices
from gramsweep.training.backends.torch.weights import Weights

MODELS = [{"model": model} for model in ("skipgram", "dirgram", "structgram", "cbow", "deps")]
MODELS += [{"model": "cbow", "position_weights": True}]
LOSSES = ["negative-sampling", "sampled-softmax", "softmax"]
HIGH_LR = 0.2  # Its updates are far larger than the unit of the Cython kernel's weights.
CASES = [model | {"loss": loss} for model in MODELS for loss in LOSSES]
CASES += [model | {"subwords": subwords} for model in MODELS for subwords in ("none", "ngrams")]
CASES += [{"zipf": 1, "ns": 1}, {"whole_line": True}, {"whole_line": True, "model": "cbow"}]
SAMPLE_CASES = [{"model": "cbow", "optimizer": "adam"}, MODELS[-1], *({"loss": loss} for loss in LOSSES)]
TRITON_CASES = [*MODELS, {"subwords": "none", "dims": 530}, {"context": 10, "ns": 20}]
TRITON_CASES += [{"loss": loss} for loss in LOSSES[1:]] + [{"optimizer": "adam", "subwords": "none"}]


@pytest.fixture
def create_harness(treebank, tmp_path):
    def create(keys):
        if keys.get("model") != "deps":
            return KernelHarness(**keys)
        (tmp_path / "few").write_text("\n\n".join(treebank.read_text().split("\n\n")[:4]))
        return KernelHarness(tmp_path / "few", context_mincount=1, context_discard=1, **keys)

    return create


def tighten_limits(harness):
    """Make the damping and both reductions of a lane's rate take effect on the harness's small corpus."""
    limits = {"max_input_load": 0.5, "max_output_load": 0.35, "load_per_pair": 0.15}
    harness.examples = replace(harness.examples, max_lane_descent=0.5, untrained_loss=2.5, **limits)
    return harness


def assert_batches_match(actual, expected, tolerance):
    assert actual[:2] == pytest.approx(expected[:2], rel=tolerance / 5)
    for change, expected_change in zip(actual[2], expected[2], strict=True):
        assert np.linalg.norm(change - expected_change) < tolerance * np.linalg.norm(expected_change)


@pytest.mark.parametrize("keys", CASES, ids=format_test_id)
def test_mean_loss_and_updates_match_reference(keys, device, create_harness):
    source, repeat_count, lr = create_harness(keys), 1000, 1e-3
    random_keys = np.random.default_rng(1).integers(2**63, size=repeat_count).tolist()
    loss, pair_count, changes = TorchHarness(source, device).run_batch(random_keys, lr)
    actual = (
        loss / repeat_count,
        pair_count / repeat_count,
        [change / repeat_count / lr for change in changes],
    )
    expected = source.compute_expected_update()
    assert_batches_match(actual, expected, 0.07)
    for update, expected_update in zip(actual[2], expected[2], strict=True):
        assert np.vdot(update, expected_update) == pytest.approx(np.sum(expected_update**2), rel=0.02)


@pytest.mark.parametrize("keys", CASES, ids=format_test_id)
def test_damped_batch_matches_cython_kernel(keys, device, create_harness):
    """The kernel's 8-bit products add up to 15% of noise to one batch's updates, but no bias."""
    source = tighten_limits(create_harness(keys))
    actual = TorchHarness(source, device).run_batch([5], HIGH_LR)
    expected = source.run_batch(5, HIGH_LR)
    assert actual[:2] == pytest.approx(expected[:2], rel=0.01)
    assert_batches_match(actual, expected, 0.2)
    for change, expected_change in zip(actual[2], expected[2], strict=True):
        assert np.vdot(change, expected_change) == pytest.approx(np.sum(change**2), rel=0.02)


@pytest.mark.parametrize("keys", TRITON_CASES, ids=format_test_id)
def test_triton_step_matches_plain_step(keys, triton_device, create_harness):
    source = tighten_limits(create_harness(keys))
    actual, expected = (TorchHarness(source, triton_device, uses_triton) for uses_triton in (True, False))
    for key in range(2 if "optimizer" in keys else 1):
        assert_batches_match(actual.run_batch([key], HIGH_LR), expected.run_batch([key], HIGH_LR), 0.01)


@pytest.mark.parametrize("uses_triton", [False, True])
def test_full_softmax_is_accurate_at_scores_whose_exponentials_overflow(uses_triton, triton_device):
    """A vector that is added to every output row changes neither the loss nor the output rows' updates."""
    source = KernelHarness(loss="softmax", subwords="none")
    results = []
    for score_shift in (0, 100):
        harness = TorchHarness(source, triton_device, uses_triton)
        weights = harness.weights
        for matrix, value in ((weights.inputs, 1), (weights.outputs, score_shift)):
            values = weights.read_matrix(matrix.values)
            values[:, 0] = value
            weights.write_rows(matrix, np.arange(len(values)), values)
        loss, pair_count, changes = harness.run_batch([1])
        results.append((loss, pair_count, changes[1:]))
    assert_batches_match(*results, 0.01)


@pytest.mark.parametrize("keys", [{}, {"loss": "softmax"}, {"optimizer": "adam"}], ids=format_test_id)
def test_block_size_does_not_change_the_updates(keys, monkeypatch):
    source = tighten_limits(KernelHarness(**keys))
    expected = TorchHarness(source, "cpu").run_batch([1, 2])
    monkeypatch.setattr(devices, "get_block_elements", lambda _: 500)
    assert_batches_match(TorchHarness(source, "cpu").run_batch([1, 2]), expected, 1e-3)


@pytest.mark.parametrize("keys", SAMPLE_CASES, ids=format_test_id)
def test_empty_batch_changes_nothing(keys, triton_device):
    """The run that compiles the kernels is such a batch."""
    harness = TorchHarness(KernelHarness(streams=1, **keys), triton_device, uses_triton=True)
    expected = {name: tensor.clone() for name, tensor in harness.weights.get_tensors().items()}
    assert harness.run_batch([None])[:2] == (0, 0)
    assert all(tensor.equal(expected[name]) for name, tensor in harness.weights.get_tensors().items())


@pytest.mark.parametrize("keys", SAMPLE_CASES, ids=format_test_id)
def test_step_reads_no_value_from_the_device(keys):
    """Tensors on the meta device have no values, so a host synchronisation would raise an error."""
    harness, meta = TorchHarness(KernelHarness(**keys), "cpu"), torch.device("meta")
    row_counts = len(harness.weights.inputs.values), len(harness.weights.outputs.values)
    harness.device, harness.weights = meta, Weights(row_counts, 0.1, harness.source.settings, meta, 1)
    assert harness.create_step([0]).run_batch(True).shape == (harness.source.streams,)


def test_adam_matches_reference(device):
    keys = {"subwords": "none", "context": 1, "loss": "softmax", "beta1": 0.7, "beta2": 0.9}
    source = KernelHarness([list("abcdefghij")], 1, optimizer="adam", **keys)
    harness, gradients = TorchHarness(source, device), []
    for key in range(4):
        gradients.append(source.compute_expected_update(harness.read_matrices())[2])
        changes = harness.run_batch([key], 0.02)[2]
        for change, history in zip(changes, zip(*gradients, strict=True), strict=True):
            errors = np.abs(change - reference.compute_adam_update(history, 0.02, 0.7, 0.9))
            assert np.quantile(errors, 0.95) < 0.001  # The reference has no epsilon for tiny gradients.


def test_adam_leaves_unused_rows_unchanged(device):
    source = KernelHarness([[str(number) for number in range(400)]], 1, subwords="none", optimizer="adam")
    harness = TorchHarness(source, device)
    source.streams = 25
    assert all(change.any(axis=1).all() for change in harness.run_batch([0], LEARNING_RATE)[2])
    source.streams = 1
    assert harness.run_batch([1])[2][0].any(axis=1).sum() == TILE_LANES
