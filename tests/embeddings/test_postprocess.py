import numpy as np
import pytest
from support.vector_models import assert_close, create_random_model, save_model
from threadpoolctl import threadpool_limits

from gramsweep.embeddings.postprocess import postprocess_model
from gramsweep.errors import InputError, SettingsError
from gramsweep.formats import load
from gramsweep.settings.train import TrainSettings

WORDS = [f"w{i}" for i in range(1500)]
CONTEXT = np.random.default_rng(2).normal(1, 1, (2 * len(WORDS), 200)).astype(np.float32)
MODEL = create_random_model("finalfusion", WORDS, dims=200, size=2**13, context=CONTEXT)
ALL_SETTINGS = {"center": True, "remove_components": 2, "add_context": 0.5}


@pytest.mark.parametrize("options", [*({key: value} for key, value in ALL_SETTINGS.items()), ALL_SETTINGS])
def test_words_and_ngrams_match_numpy_reference(options):
    settings, raw = TrainSettings.parse(options), MODEL.raw(WORDS)
    context = settings.add_context * (CONTEXT[::2] + CONTEXT[1::2]) / 2
    words = (raw + context).astype(np.float64)
    components = np.linalg.svd(words - words.mean(0), full_matrices=False).Vh[: settings.remove_components]

    def transform_rows(rows):
        rows = rows - words.mean(0) * settings.center
        return rows - rows @ components.T @ components

    result = postprocess_model(MODEL, settings)
    assert_close(result.raw(WORDS), transform_rows(words), 1e-4)
    offsets, indices = MODEL.indexer.index(MODEL.strings)
    word_indices = np.repeat(np.arange(len(WORDS)), np.diff(offsets))
    rows = MODEL.ngram_vectors(indices[:50]) + [
        context[word_indices[indices == row]].mean(0) for row in indices[:50]
    ]
    assert_close(result.ngram_vectors(indices[:50]), transform_rows(rows), 1e-4)
    assert not result.ngram_vectors(np.setdiff1d(np.arange(2**13), indices)).any()
    assert options.items() <= result.metadata["train"].items()
    assert np.array_equal(MODEL.raw(WORDS), raw)


def test_result_is_independent_of_storage_and_thread_count(tmp_path):
    files = []
    for threads, model in ((1, MODEL), (2, load(save_model(MODEL, tmp_path)))):
        with threadpool_limits(threads):
            result = postprocess_model(model, TrainSettings.parse(ALL_SETTINGS), threads=threads)
        files.append(save_model(result, tmp_path, name="result").read_bytes())
    assert files[0] == files[1]


def test_invalid_settings_raise():
    assert postprocess_model(MODEL, TrainSettings()) is MODEL
    with pytest.raises(InputError, match="needs the context vectors"):
        postprocess_model(create_random_model(), TrainSettings(add_context=1))
    with pytest.raises(SettingsError, match="below the 6 dimensions"):
        postprocess_model(create_random_model(), TrainSettings(remove_components=6))
