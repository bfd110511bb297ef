"""The job that trains a run's model."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from gramsweep.errors import DivergedError
from gramsweep.io.files import remove_temporary_files
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.sweep.manifests import read_manifest
from gramsweep.sweep.paths import CHECKPOINT_NAME
from gramsweep.sweep.script import RunningJob, measure_peak_mb
from gramsweep.training import fit
from gramsweep.training.checkpoint import INTERVAL_SECONDS
from gramsweep.training.history import Callback, Progress
from gramsweep.training.progress import display_progress
from gramsweep.vocabulary import TrainingData, Vocabulary
from gramsweep.vocabulary.subwords import Subwords, build_subwords
from gramsweep.vocabulary.tokens import map_tokens

log = logging.getLogger(__name__)


@contextmanager
def open_training_data(
    job: RunningJob, settings: TrainSettings
) -> Iterator[tuple[TrainingData, Subwords | None]]:
    """Yield the outputs of the corpus stages or, for a dependency model, the prepared treebank."""
    text = TextSettings.parse_variant(job.arguments["text"])
    if settings.model == "deps":
        from gramsweep.sweep.downloads import verify_download
        from gramsweep.training.dependencies import prepare_dependencies

        if checksum := job.arguments["checksum"]:
            verify_download(Path(job.arguments["files"][0]), checksum)
        with prepare_dependencies(job.arguments["files"], settings, text, threads=job.threads) as treebank:
            yield treebank, build_subwords(treebank.vocabulary, settings, threads=job.threads)
    else:
        vocabulary, tokens = Vocabulary.load(Path(job.input.vocabulary)), map_tokens(Path(job.input.tokens))
        data = TrainingData(vocabulary, tokens, read_manifest(job.input.text)["text_digest"], text)
        yield data, Subwords.load(Path(job.input.subwords)) if job.input.get("subwords") else None


@contextmanager
def track_progress(job: RunningJob) -> Iterator[Callback]:
    """Yield the callback that writes the progress of training to the log and to the logger plugin."""
    with display_progress(bar=False) as log_progress:

        def report_progress(progress: Progress) -> None:
            log_progress(progress)
            job.report_progress(progress.fraction, progress.words_per_second)

        yield report_progress


def train_model(job: RunningJob) -> None:
    """Train, or resume from the checkpoint. If the run diverges, record the `failure` and write no model."""
    settings = TrainSettings.from_record(job.arguments["settings"])
    model_path = Path(job.output.model)
    checkpoint = model_path.with_name(CHECKPOINT_NAME)
    remove_temporary_files(checkpoint)
    try:
        with open_training_data(job, settings) as (data, subwords), track_progress(job) as callback:
            trained = fit(
                data,
                subwords,
                settings,
                threads=job.threads,
                saved_as=(model_path, "finalfusion"),
                checkpoint=checkpoint,
                checkpoint_seconds=job.arguments["checkpoint_seconds"] or INTERVAL_SECONDS,
                callback=callback,
            )
    except DivergedError as error:
        log.warning("Failed: %s", error)
        job.metadata["failure"] = str(error)
    else:
        trained.embeddings.save(model_path, threads=job.threads, overwrite=True)
        seconds = sum(epoch.seconds for epoch in trained.history)
        token_count = sum(epoch.seconds * epoch.words_per_second for epoch in trained.history)
        job.metadata |= {
            "seconds": seconds,
            "threads": job.threads,
            "words_per_second": token_count / seconds,
            "peak_mb": measure_peak_mb(),
            "history": list(map(asdict, trained.history)),
        }
    checkpoint.unlink(missing_ok=True)
