"""`gramsweep.train`: every stage from a corpus to a model, in one call."""

import logging
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, cast

from gramsweep.corpus import Source
from gramsweep.corpus.sources import is_column_table
from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.postprocess import postprocess_model
from gramsweep.errors import SettingsError
from gramsweep.formats import check_exportable, check_words_are_writable, load, resolve_format
from gramsweep.io.files import StrPath, remove_temporary_files
from gramsweep.machine import resolve_thread_count
from gramsweep.settings.key_hints import suggest_key
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TREEBANK_TEXT_KEYS, TrainSettings
from gramsweep.training.backends import resolve_device
from gramsweep.training.checkpoint import INTERVAL_SECONDS
from gramsweep.training.dependencies import prepare_dependencies
from gramsweep.training.fitting import fit
from gramsweep.training.history import Callback
from gramsweep.training.inheritance import check_dims, get_subword_keys, inherit_text_keys, inherit_train_keys
from gramsweep.training.output import check_output, list_source_paths, preserve_model
from gramsweep.vocabulary import TrainingData, prepare_training_data
from gramsweep.vocabulary.subwords import build_subwords

log = logging.getLogger(__name__)
IN_MEMORY_MODEL = "<Embeddings>"  # Recorded as `init_from`, in place of a file name.


def train(
    corpus: Source = None,  # type: ignore[assignment]
    output: StrPath | None = None,
    *,
    format: str | None = None,
    overwrite: bool = False,
    escape: bool = False,
    threads: int | None = None,
    resume: bool = False,
    checkpoint_seconds: float = INTERVAL_SECONDS,
    callback: Callback | None = None,
    **keys: Any,
) -> Embeddings:
    """Train word embeddings on a corpus.

    The same corpus, settings and seed give the same model at any thread count.

    Parameters
    ----------
    corpus : path, list of paths, or iterable of token lists
        Required. A path is a file, a directory or a glob; files may be compressed. An iterable is read once.
    output : path, optional
        Also save the model there. A long run then keeps the checkpoint `OUTPUT.checkpoint`.
    format : str, optional
        The format of `output`. By default it follows from the suffix, and otherwise is "finalfusion".
    overwrite : bool, default False
        Replace `output` even if it is not recognised as a model. A corpus file is never replaced.
    escape : bool, default False
        Write the characters that `format` cannot hold in a word as %XX, instead of raising an error.
    threads : int, optional
        The number of threads. By default, and at most, the CPUs available to this process.
    resume : bool, default False
        Continue from the checkpoint of `output`, if there is one.
    checkpoint_seconds : float, default 60
        The minimum time between two checkpoints.
    callback : callable, optional
        Called with a `gramsweep.training.Progress` about ten times a second and after each epoch. It can
        inspect the model with `progress.get_model()`, and end training early with `progress.stop()`.
    **keys
        Train keys and text keys, such as `model`, `dims`, `epochs` and `tokenizer`; docs/settings.md lists
        them. `init_from` is a path or an `Embeddings`, whose text and model settings are the defaults.

    Returns
    -------
    Embeddings
        The trained model, with its word `counts` and its `loss_history`.

    Raises
    ------
    SettingsError
        If a key is unknown, is out of range, or would have no effect.
    InputError
        If the corpus cannot be used, or `output` cannot be replaced or cannot hold a word.
    ResourceError
        If there is too little memory or disk space. This is checked before training.
    DivergedError
        If the loss or the weights grow without bound.
    OSError
        If saving fails. The exception's attribute `model` is then the trained model.

    Examples
    --------
    >>> import gramsweep
    >>> baskets = [["bread", "butter", "jam"], ["tea", "milk"]] * 100
    >>> model = gramsweep.train(baskets, dims=8, epochs=3, discard=1, subwords="none")
    >>> len(model), len(model.loss_history)
    (5, 3)
    """
    _check_key_names(keys)
    if corpus is None:  # It has a default so that `sentences=` and `input=` get their hints.
        raise TypeError("train() missing 1 required positional argument: 'corpus'")
    threads = resolve_thread_count(threads)
    text, settings, initial_model = _resolve_settings(corpus, keys, threads)
    resolve_device(settings)  # A missing GPU is reported before the corpus is read.
    output_format = resolve_format(output or "", format)
    subword_keys = None if initial_model is None else get_subword_keys(initial_model)
    check_exportable(output_format, TrainSettings.from_record(subword_keys) if subword_keys else settings)
    checkpoint = None
    if output is not None:
        output = Path(output).expanduser()
        check_output(corpus, output, output_format, overwrite)
        checkpoint = output.with_name(f"{output.name}.checkpoint")
    elif resume:
        raise SettingsError("resume: the checkpoint is beside the output; give the same output as before")
    elif format or escape or checkpoint_seconds != INTERVAL_SECONDS:
        name = "format" if format else "escape" if escape else "checkpoint_seconds"
        raise SettingsError(f"{name}: has an effect only with `output`; give one, or remove it")

    with prepare_data(corpus, text, settings, threads) as data:
        if output and not escape:
            old_words = [] if initial_model is None else initial_model.words
            check_words_are_writable([*data.vocabulary.words, *old_words], output_format)
        model = train_model(
            data,
            settings,
            threads,
            initial_model=initial_model,
            saved_as=(output, output_format) if output else None,
            checkpoint=checkpoint,
            checkpoint_seconds=checkpoint_seconds,
            resume=resume,
            callback=callback,
        )
    if output and checkpoint:
        with preserve_model(model, output):
            model.save(output, output_format, overwrite=overwrite, escape=escape, threads=threads)
        checkpoint.unlink(missing_ok=True)
        remove_temporary_files(checkpoint)
        remove_temporary_files(output)
    return model


def prepare_data(
    corpus: Source, text: TextSettings, settings: TrainSettings, threads: int
) -> AbstractContextManager[TrainingData]:
    if settings.model == "deps":
        return prepare_dependencies(cast(StrPath, corpus), settings, text, threads=threads)
    return prepare_training_data(corpus, text, settings, threads=threads)


def train_model(data: TrainingData, settings: TrainSettings, threads: int, **options: Any) -> Embeddings:
    """Index the subwords, train and post-process. `options` are passed to `fit`."""
    if not settings.init_from and settings.remove_components >= len(data.vocabulary):
        raise SettingsError(f"remove_components: must be below the {len(data.vocabulary):,} words")
    subwords = None if settings.init_from else build_subwords(data.vocabulary, settings, threads=threads)
    model = fit(data, subwords, settings.remove_postprocessing(), threads=threads, **options).embeddings
    saved_as = options.get("saved_as")
    with preserve_model(model, saved_as[0] if saved_as else None):
        return postprocess_model(model, settings, threads=threads)


def _check_key_names(keys: dict[str, Any]) -> None:
    known = [*TrainSettings.model_fields, *TextSettings.model_fields]
    if unknown := [name for name in keys if name not in known]:
        hint = suggest_key(unknown[0], [*known, *(train.__kwdefaults__ or {})])
        raise SettingsError(f"{unknown[0]}: no such setting; {hint}")


def _resolve_settings(
    corpus: Source, keys: dict[str, Any], threads: int
) -> tuple[TextSettings, TrainSettings, Embeddings | None]:
    """Return the text and train settings, and the model that `init_from` names."""
    text_keys = {name: value for name, value in keys.items() if name in TextSettings.model_fields}
    train_keys = {name: value for name, value in keys.items() if name not in text_keys}
    if isinstance(initial_model := keys.get("init_from"), Embeddings):
        train_keys["init_from"] = IN_MEMORY_MODEL
    elif path := TrainSettings.parse({"init_from": initial_model}).init_from:
        initial_model = load(path, threads=threads)
    else:
        initial_model = None
    if initial_model is not None:
        train_keys = inherit_train_keys(initial_model, train_keys)
        text_keys = inherit_text_keys(
            initial_model, text_keys, not (list_source_paths(corpus) or is_column_table(corpus))
        )
    settings = TrainSettings.parse(train_keys)
    if initial_model is not None:
        check_dims(initial_model, settings)
    if settings.model == "deps":
        for name in sorted(text_keys.keys() - TREEBANK_TEXT_KEYS):
            if text_keys.pop(name) and name in keys:
                raise SettingsError(f"{name}: has no effect on a treebank, which is tokenised; remove it")
    if inherited := [
        f"{name}={value}" for name, value in (train_keys | text_keys).items() if name not in keys
    ]:
        log.info("Inherited from %s: %s.", settings.init_from, ", ".join(inherited))
    return TextSettings.parse(text_keys), settings, initial_model
