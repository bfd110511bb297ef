"""A key that the user sets takes effect or is an error."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gramsweep.errors import SettingsError
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings

VALUES = {
    "model": ["skipgram", "cbow", "deps"],
    "subwords": ["none", "buckets", "ngrams"],
    "loss": ["softmax", "negative-sampling"],
    "noise": ["zipf", "counts"],
    "optimizer": ["sgd", "adam"],
    "context": [2, 10],
    "ns": [5],
    "zipf": [0, 0.5],
    "noise_power": [-0.5, 0.75],
    "buckets": [18],
    "ngram_mincount": [2],
    "mincount": [5],
    "target_size": [100],
    "beta1": [0.5],
    "whole_line": [True],
    "position_weights": [True],
    "use_root": [True],
    "freeze": [True],
    "init_from": ["old.fifu"],
    "patience": [3],
}


@given(st.lists(st.sampled_from([(name, value) for name in VALUES for value in VALUES[name]]), max_size=4))
def test_accepted_keys_are_recorded_and_the_record_parses(items):
    keys = dict(items)
    try:
        settings = TrainSettings.parse(keys)
    except SettingsError as error:
        assert any(name in str(error) for name in keys)
        assume(False)
    assert keys.items() <= settings.to_record().items()
    assert TrainSettings.parse(settings.to_record()) == settings


@pytest.mark.parametrize(
    ("group", "keys", "message"),
    [
        (TrainSettings, {"subwords": "none", "buckets": 21}, "buckets: has an effect only with `subwords: b"),
        (TrainSettings, {"noise": "zipf", "noise_power": 1}, "noise_power: .* only with `noise: counts`"),
        (TrainSettings, {"noise": "counts", "zipf": 0}, "zipf: .* only with `noise: zipf`"),
        (TrainSettings, {"loss": "softmax", "noise_power": 1}, "^noise_power: .* only with `loss: "),
        (TrainSettings, {"zipf": 1, "noise_power": 1}, "give only one, or set noise"),
        (TrainSettings, {"beta1": 0.5}, "beta1: .* `optimizer: adam`"),
        (TrainSettings, {"freeze": True}, "freeze: .* `init_from`"),
        (TextSettings, {"phrase_mincount": 3}, "phrase_mincount: .* `phrases` above 0"),
    ],
)
def test_key_without_effect_raises(group, keys, message):
    with pytest.raises(SettingsError, match=message):
        group.parse(keys)


def test_exponent_selects_its_noise():
    assert TrainSettings.parse({"noise_power": 0.75}).noise == "counts"
    assert TrainSettings.parse({"zipf": 0.5}).noise == "zipf"


def test_turning_off_an_inapplicable_feature_is_accepted():
    assert TrainSettings.parse({"freeze": False, "ngram_target_size": None}) == TrainSettings()


def test_record_with_a_key_without_effect_parses():
    assert TrainSettings.from_record({"subwords": "none", "buckets": 3}) == TrainSettings(subwords="none")


@pytest.mark.parametrize("order", [1, -1])
def test_key_needs_an_effect_in_only_one_variant(order):
    variants = [{"subwords": subwords, "buckets": 18} for subwords in ("none", "buckets")][::order]
    TrainSettings.check_variants(variants)
    assert {TrainSettings.parse_variant(keys).to_record().get("buckets") for keys in variants} == {None, 18}
    with pytest.raises(SettingsError, match=r"sweep\.buckets: has an effect only with"):
        TrainSettings.check_variants([*variants, {"subwords": "none", "buckets": 10}], "sweep")


def test_device_index_is_used_but_not_recorded():
    settings = TrainSettings.parse({"backend": "torch", "device": "CUDA:1"})
    assert (settings.remove_postprocessing().device, settings.to_record()["device"]) == ("cuda:1", "cuda")
    assert not {"backend", "device", "batch_size"} & TrainSettings().to_record().keys()
    with pytest.raises(SettingsError, match="only with `backend: torch`"):
        TrainSettings.parse({"device": "cuda"})
    with pytest.raises(SettingsError, match="'gpu' is not a device"):
        TrainSettings.parse({"backend": "torch", "device": "gpu"})
