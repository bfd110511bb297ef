"""The kernel's loss and updates are, in expectation, those of the NumPy reference."""

import math

import numpy as np
import pytest
import reference
from training.helpers import (
    format_test_id,
    train_with_history,
)
from training.kernel_harness import KernelHarness

SUBWORDS = [
    {"subwords": "none"},
    {"subwords": "buckets"},
    {"subwords": "buckets", "hash_indexer": "fasttext"},
    {"subwords": "ngrams"},
]
MODELS = [{"model": model} for model in ("skipgram", "dirgram", "structgram", "cbow")]
MODELS += [{"model": "cbow", "position_weights": True}]
LOSSES = ["negative-sampling", "sampled-softmax", "softmax"]
OTHER_CASES = [
    {"zipf": 0},
    {"zipf": 1, "ns": 1},
    {"noise": "zipf"},
    {"noise_power": -0.5},
    {"context": 1},
    {"dims": 170},
    {"whole_line": True},
    {"whole_line": True, "model": "dirgram"},
    {"whole_line": True, "model": "cbow"},
]
CASES = [model | subwords for model in MODELS for subwords in SUBWORDS]
CASES += [model | {"loss": loss} for model in MODELS for loss in LOSSES[1:]] + OTHER_CASES


def assert_matches_reference(harness):
    (loss, pairs, updates), (expected_loss, expected_pairs, expected_updates) = (
        harness.compute_mean_update(1500),
        harness.compute_expected_update(),
    )
    assert pairs == pytest.approx(expected_pairs, rel=0.01)
    assert loss / pairs == pytest.approx(expected_loss / expected_pairs, rel=0.01)
    for update, expected in zip(updates, expected_updates, strict=True):
        assert np.linalg.norm(update - expected) < 0.06 * np.linalg.norm(expected)
        assert np.vdot(update, expected) == pytest.approx(np.vdot(expected, expected), rel=0.02)


@pytest.mark.parametrize("keys", CASES, ids=format_test_id)
def test_loss_and_updates_match_reference(keys):
    assert_matches_reference(KernelHarness(**keys))


@pytest.mark.parametrize("keys", SUBWORDS + [{"loss": loss} for loss in LOSSES[1:]], ids=format_test_id)
def test_loss_and_updates_match_reference_on_trees(keys, treebank, tmp_path):
    (tmp_path / "few").write_text("\n\n".join(treebank.read_text().split("\n\n")[:4]))
    assert_matches_reference(
        KernelHarness(tmp_path / "few", model="deps", context_mincount=1, context_discard=1, **keys)
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", MODELS, ids=format_test_id)
def test_reference_gradients_match_finite_differences(model, loss):
    harness = KernelHarness(loss=loss, **model)
    matrices, rng = harness.read_matrices(), np.random.default_rng(0)
    for index, descent in enumerate(harness.compute_expected_update(undivided=False)[2]):
        perturbation = 1e-5 * rng.standard_normal(descent.shape)
        below, above = (
            harness.compute_expected_update(
                [*matrices[:index], matrices[index] + change, *matrices[index + 1 :]]
            )[0]
            for change in (-perturbation, perturbation)
        )
        assert (below - above) / 2 == pytest.approx(np.vdot(descent, perturbation), rel=1e-5)


def test_adam_matches_reference():
    harness = KernelHarness(
        [list("abcdefghij")],
        1,
        subwords="none",
        context=1,
        loss="softmax",
        optimizer="adam",
        beta1=0.7,
        beta2=0.9,
    )
    updates = []
    for key in range(4):
        updates.append(harness.compute_expected_update()[2][0])
        change, expected = (
            harness.run_batch(key, 0.02)[2][0],
            reference.compute_adam_update(updates, 0.02, 0.7, 0.9),
        )
        # Adam magnifies small gradients, and with them the error of the 8-bit products.
        assert (np.quantile(np.abs(change - expected), [0.75, 0.95]) < [0.001, 0.004]).all()


def test_epoch_losses_match_textbook_skipgram(corpus):
    lines = [line.split() for line in corpus.read_text().splitlines()][:1500]
    _, actual = train_with_history(lines, subwords="none", dims=16, context=2, zipf=0, epochs=3, mincount=1)
    expected = reference.train_skipgram(lines, 1000, epochs=3)[2]
    assert [epoch.loss for epoch in actual] == pytest.approx(expected, rel=0.07)
    assert expected[-1] < 0.8 * expected[0]


@pytest.mark.parametrize("threads", [1, 4])
def test_untrained_loss_is_ln_2_per_score_at_any_thread_count(corpus, many_cpus, threads):
    _, (epoch,) = train_with_history(corpus, dims=300, lr=1e-9, epochs=1, threads=threads)
    assert epoch.loss / 6 == pytest.approx(math.log(2), rel=0.003)
