"""The settings that a warm start inherits from the model that it starts from."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gramsweep.errors import SettingsError
from gramsweep.settings.base import Settings
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import Inherited, TrainSettings

if TYPE_CHECKING:
    from gramsweep.embeddings import Embeddings

# Giving a key discards the inherited alternatives that would leave it without effect.
_ALTERNATIVES = {
    "mincount": ["target_size"],
    "context_mincount": ["context_target_size"],
    "context": ["whole_line"],
    "zipf": ["noise", "noise_power"],
    "noise_power": ["noise", "zipf"],
    "json_field": ["layout", "text_column", "group_column", "token_column"],
    "text_column": ["layout", "json_field", "group_column", "token_column"],
    "token_column": ["layout", "json_field", "text_column"],
}
_FINALFRONTIER_MODELS = {"StructuredSkipGram": "structgram", "DirectionalSkipgram": "dirgram"}
_FASTTEXT_CBOW = 1


def inherit_train_keys(model: Embeddings, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `given` train keys, plus the dimensions and the `Inherited` settings of `model`.

    A given subword key is removed if `model` has that value already. Any other stays, and has no effect.
    """
    record = _read_train_record(model)
    subword_keys = {name: record.get(name) for name in ("ngram_mincount", "ngram_target_size")}
    subword_keys |= get_subword_keys(model)
    keys = {
        name: value
        for name, value in given.items()
        if name not in subword_keys or str(value).lower() != str(subword_keys[name])
    }
    inheritable = [name for name in TrainSettings.model_fields if TrainSettings.get_marks(name, Inherited)]
    inherited = {name: record[name] for name in inheritable if name in record}
    return _merge_inherited_keys(TrainSettings, inherited | {"dims": model.dims}, keys)


def inherit_text_keys(model: Embeddings, given: Mapping[str, Any], is_tokens: bool = False) -> dict[str, Any]:
    """Return the `given` text keys, plus the text settings that `model` records.

    If `is_tokens`, the new corpus is an iterable of token lists, which has no encoding or layout.
    """
    if not (record := _get_table(model, "text")):
        return dict(given)
    text = TextSettings.from_record(record, "init_from: text")
    inherited = text.to_token_record() if is_tokens else text.to_record()
    return _merge_inherited_keys(TextSettings, inherited, given)


def check_dims(model: Embeddings, settings: TrainSettings) -> None:
    if model.dims != settings.dims:
        raise SettingsError(
            f"init_from: {settings.init_from} has {model.dims} dimensions; set dims to {model.dims}"
        )


def get_subword_keys(model: Embeddings) -> dict[str, Any]:
    """Return the train keys that describe the subwords of a warm start from `model`."""
    from gramsweep.vocabulary.indexers import ExplicitIndexer, FastTextIndexer, FloretIndexer

    if (indexer := model.indexer) is None or isinstance(indexer, FloretIndexer):
        return {"subwords": "none"}
    keys: dict[str, Any] = {"subwords": "ngrams", "minn": indexer.minn, "maxn": indexer.maxn}
    if not isinstance(indexer, ExplicitIndexer):
        keys["subwords"] = "buckets"
        keys["hash_indexer"] = "fasttext" if isinstance(indexer, FastTextIndexer) else "finalfusion"
        if indexer.size.bit_count() == 1:
            keys["buckets"] = indexer.size.bit_length() - 1
    return keys


def _merge_inherited_keys(
    group: type[Settings], inherited: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Defaults are left out, so that they do not count as the user's explicit choice."""
    discarded = {name for key in given for name in _ALTERNATIVES.get(key, [])}
    changed = {
        name: value
        for name, value in inherited.items()
        if name not in discarded and value != group.model_fields[name].default
    }
    return group.merge_defaults(changed, given)


def _read_train_record(model: Embeddings) -> dict[str, Any]:
    """Files from finalfrontier and fastText give their model type and window."""
    if finalfrontier := _get_table(model, "model_config"):
        model_type = _FINALFRONTIER_MODELS.get(str(finalfrontier.get("model")))
        record = {"model": model_type, "context": finalfrontier.get("context_size")}
    elif fasttext := _get_table(model, "fasttext"):
        record = {"model": fasttext.get("model") == _FASTTEXT_CBOW and "cbow", "context": fasttext.get("ws")}
    else:
        record = {}
    return _get_table(model, "train") or {name: value for name, value in record.items() if value}


def _get_table(model: Embeddings, name: str) -> dict[str, Any]:
    table = model.metadata.get(name)
    return table if isinstance(table, dict) else {}
