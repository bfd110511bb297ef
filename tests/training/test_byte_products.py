"""The 8-bit products stay accurate, and equal in every build, on weights that strain their 16-bit sums."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from training.helpers import format_test_id
from training.kernel_harness import KernelHarness

from gramsweep.kernels.workspace import list_instruction_sets

RNG = random.Random(0)
WORDS = ["".join(RNG.choices("abcdefgh", k=5)) for _ in range(60)]
LINES = [RNG.choices(WORDS, k=32)]
PATTERNS = {
    "normal": lambda rng, shape: rng.normal(0, 0.3, shape).clip(-1, 1),
    "parallel": lambda rng, shape: np.ones(shape),
    "one column": lambda rng, shape: rng.choice([-1, 1], shape) * (np.arange(shape[1]) < 1),
    "two columns": lambda rng, shape: rng.choice([-1, 1], shape) * (np.arange(shape[1]) < 2),
    "mixed norms": lambda rng, shape: rng.uniform(-1, 1, shape) * 0.1 ** rng.integers(4, size=(shape[0], 1)),
}


def create_harness(pattern, scale, seed=0, **keys):
    harness, rng = KernelHarness(LINES, 1, **keys), np.random.default_rng(seed)
    for matrix in (harness.weights.inputs, harness.weights.outputs):
        values = scale * PATTERNS[pattern](rng, (len(matrix), harness.settings.dims))
        harness.weights.write_rows(matrix, np.arange(len(matrix)), values)
    return harness


@given(
    pattern=st.sampled_from(list(PATTERNS)),
    scale=st.sampled_from([0.002, 0.3, 5.9]),
    seed=st.integers(0, 9),
    lr=st.sampled_from([1e-6, 0.05, 3]),
    dims=st.sampled_from([1, 2, 65, 330]),
    model=st.sampled_from(["skipgram", "structgram", "cbow"]),
    ns=st.sampled_from([1, 40]),
)
def test_every_build_gives_the_same_batch(lr, **options):
    results = []
    for name in list_instruction_sets():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GRAMSWEEP_SIMD", name)
            results.append(create_harness(context=10, **options).run_batch(1, lr))
    for result in results[1:]:
        np.testing.assert_equal(result, results[0])


@pytest.mark.parametrize(
    ("pattern", "scale", "keys"),
    [
        ("parallel", 0.2, {"dims": 1}),
        ("two columns", 0.7, {"dims": 100}),
        ("mixed norms", 0.3, {"dims": 100}),
        ("normal", 0.2, {"dims": 1000}),
        # These tiles have several times the slots of one product.
        ("normal", 1, {"model": "structgram"}),
        ("normal", 1, {"ns": 40}),
        ("normal", 1, {"model": "structgram", "loss": "softmax"}),
    ],
    ids=lambda value: format_test_id(value) if isinstance(value, dict) else None,
)
def test_a_full_tile_matches_the_reference(pattern, scale, keys):
    harness = create_harness(pattern, scale, subwords="none", context=6, **keys)
    harness.examples = replace(harness.examples, max_lane_descent=1e6)
    loss, pair_count, updates = harness.compute_mean_update(1000)
    expected_loss, expected_pair_count, expected_updates = harness.compute_expected_update()
    assert loss / pair_count == pytest.approx(expected_loss / expected_pair_count, rel=0.01)
    for update, expected in zip(updates, expected_updates, strict=True):
        assert np.linalg.norm(update - expected) < 0.12 * np.linalg.norm(expected)
        assert np.vdot(update, expected) == pytest.approx(np.vdot(expected, expected), rel=0.04)
