"""The jobs that derive files from a run's model."""

from pathlib import Path

from gramsweep.formats import load
from gramsweep.sweep.manifests import read_failure, read_metadata
from gramsweep.sweep.paths import MODEL_NAME
from gramsweep.sweep.script import RunningJob


def _find_parent_model(job: RunningJob) -> Path | None:
    """Return the model of the job's parent. If that run failed, pass its `failure` on and return None."""
    if failure := read_failure(job.input.parents[0]):
        job.metadata["failure"] = failure
        return None
    return Path(job.input.parents[0]).with_name(MODEL_NAME)


def postprocess_run(job: RunningJob) -> None:
    from gramsweep.embeddings.postprocess import postprocess_model
    from gramsweep.settings.train import TrainSettings

    if model_path := _find_parent_model(job):
        settings = TrainSettings.from_record(job.arguments["settings"])
        model = postprocess_model(load(model_path), settings, threads=job.threads)
        model.save(job.output.model, threads=job.threads, overwrite=True)
        job.metadata |= read_metadata(job.input.parents[0])


def export_run(job: RunningJob) -> None:
    if model_path := _find_parent_model(job):
        load(model_path).save(job.output.export, job.arguments["format"], threads=job.threads, overwrite=True)
