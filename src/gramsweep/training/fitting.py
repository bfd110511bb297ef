"""One run, from token ids to a model."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from gramsweep.embeddings import Embeddings
from gramsweep.errors import InputError
from gramsweep.formats import get_format, load
from gramsweep.machine import require_disk, require_memory, resolve_thread_count
from gramsweep.settings.train import TrainSettings
from gramsweep.training import cost
from gramsweep.training.checkpoint import INTERVAL_SECONDS, Checkpoint, CheckpointError
from gramsweep.training.examples import Examples
from gramsweep.training.history import Callback, Epoch, RunControl
from gramsweep.training.metadata import add_history, build_metadata
from gramsweep.training.model_builder import ModelBuilder
from gramsweep.training.pairing import Pairing
from gramsweep.training.trainer import Trainer
from gramsweep.training.validation import EpochValidator
from gramsweep.training.warm_start import WarmStartBuilder
from gramsweep.vocabulary import TrainingData
from gramsweep.vocabulary.subwords import Subwords

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    embeddings: Embeddings
    history: list[Epoch]


def fit(
    data: TrainingData,
    subwords: Subwords | None,
    settings: TrainSettings,
    *,
    threads: int | None = None,
    initial_model: Embeddings | None = None,
    saved_as: tuple[Path, str] | None = None,
    checkpoint: Path | None = None,
    checkpoint_seconds: float = INTERVAL_SECONDS,
    resume: bool | None = None,
    callback: Callback | None = None,
) -> Trained:
    """Train a model on prepared data, without post-processing.

    `saved_as` is the path and format that the caller will write; the free disk space is checked first. An
    existing `checkpoint` is used if `resume` is True, or by default if it belongs to this run. The caller
    removes it once the model is saved. `initial_model` is `settings.init_from`, if it is loaded already.
    """
    threads = resolve_thread_count(threads)
    if settings.init_from and initial_model is None:
        initial_model = load(settings.init_from, threads=threads)
    validator, metadata = EpochValidator(settings, threads), build_metadata(data, settings, initial_model)
    if initial_model is not None:
        builder: ModelBuilder = WarmStartBuilder(data.vocabulary, initial_model, settings, threads)
    else:
        builder = ModelBuilder(data.vocabulary, subwords, settings)
    if saved_as:
        _require_output_space(builder, *saved_as)
    trainer = _create_trainer(data, builder, threads)
    checkpointer = Checkpoint(checkpoint, trainer, metadata, checkpoint_seconds) if checkpoint else None
    if checkpointer and checkpointer.path.exists():
        _restore_checkpoint(checkpointer, resume)

    def build_model() -> Embeddings:
        history = trainer.progress.history
        is_stopped = control.is_stop_requested and len(history) < settings.epochs
        return builder.build_model(trainer.backend, add_history(metadata, history, is_stopped), threads)

    control = RunControl(build_model)
    _run_epochs(trainer, validator, control, checkpointer, callback)
    if not settings.keep_context:
        trainer.backend.release_training_memory()  # Before the float32 vectors are allocated.
    return Trained(build_model(), trainer.progress.history)


def _require_output_space(builder: ModelBuilder, path: Path, format: str) -> None:
    table_rows = builder.indexer.size if builder.indexer and get_format(format).keeps_subwords else 0
    ngram_count = min(len(builder.inputs.ngrams), table_rows)
    size = cost.estimate_file_size(builder.settings.dims, builder.inputs.word_count, ngram_count, table_rows)
    require_disk(path, size, "free some space, lower dims or raise mincount")


def _create_trainer(data: TrainingData, builder: ModelBuilder, threads: int) -> Trainer:
    settings, inputs = builder.settings, builder.inputs
    examples, pairing = Examples.from_data(data, inputs, settings), Pairing.from_settings(settings)
    input_row_count = inputs.row_count + pairing.offset_row_count
    output_row_count = (
        examples.output_row_count
        if settings.model == "deps"
        else inputs.word_count * pairing.output_rows_per_word
    )
    required_bytes = cost.estimate_memory(settings, inputs.word_count, input_row_count, output_row_count)
    required_bytes += cost.estimate_batch_memory(
        settings, examples.stream_count, examples.max_scored_slots, examples.output_row_count
    )
    keys_to_lower = "dims or context" if settings.model == "structgram" else "dims"
    keys_to_lower += " or batch_size" if settings.batch_size else ""
    require_memory(required_bytes, "training", f"lower {keys_to_lower}, or raise mincount")
    trainer = Trainer(examples, (input_row_count, output_row_count), settings, threads)
    builder.initialise_weights(trainer.backend)
    return trainer


def _restore_checkpoint(checkpoint: Checkpoint, resume: bool | None) -> None:
    if resume is False:
        log.warning("Training from scratch; to continue from %s, interrupt and resume.", checkpoint.path)
        return
    try:
        checkpoint.restore_state()
    except CheckpointError as error:
        if resume:
            raise CheckpointError(f"{error}; repeat that run's command, or do not resume") from None
        log.warning("%s, so training starts from scratch.", error)


def _run_epochs(
    trainer: Trainer,
    validator: EpochValidator,
    control: RunControl,
    checkpoint: Checkpoint | None,
    callback: Callback | None,
) -> None:
    history, epochs = trainer.progress.history, trainer.settings.epochs

    def run_step() -> bool:
        if epoch_ended := trainer.train_batches():
            trainer.finish_epoch(validator.compute_scores(control.build_model))
        return epoch_ended

    # Ctrl-C interrupts only the main thread, so it never leaves a step half done.
    with ThreadPoolExecutor(1, "gramsweep-training") as executor:
        try:
            while not (len(history) == epochs or control.is_stop_requested or validator.should_stop(history)):
                epoch_ended = executor.submit(run_step).result()
                if checkpoint:
                    checkpoint.save_if_due()
                if callback:
                    control.run_callback(
                        callback, replace(trainer.report_progress(), epoch_ended=epoch_ended)
                    )
        except KeyboardInterrupt:
            executor.shutdown()
            if checkpoint:
                checkpoint.save_if_quick()
            raise
    trainer.check_divergence()
    if control.is_stop_requested:
        return
    if len(history) < epochs:
        log.info("Stopped early: no improvement in %d epochs.", trainer.settings.patience)
    if not trainer.progress.has_trained_pairs:
        raise InputError(
            "training saw no pair of words: no line kept two tokens after the cutoff and subsampling; "
            "raise discard, lower mincount, or put each sentence on one line"
        )
