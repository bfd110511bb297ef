# Each rule has a function from its wildcards to a JobSpec. The bind_* functions turn that function into the
# rule's inputs, threads, resources and parameters.

import math
import re
from functools import cache

from gramsweep.formats import FORMATS
from gramsweep.report import FIGURE_DIRECTORY, OUTPUTS
from gramsweep.sweep import paths
from gramsweep.sweep.jobs import get_baseline_wildcard
from gramsweep.sweep.plan import EXPORT_FORMATS
from gramsweep.sweep.script import exit_on_user_error
from gramsweep.sweep.session import Session
from gramsweep.sweep.wildcards import RunIndex

# Scoring comes before further training, so that its errors show early. Exports come last, beside the report.
SCORING_PRIORITY = 1000

session = Session(workflow, config)
sweep, planner = session.sweep, session.planner
with exit_on_user_error():
    run_index = RunIndex(sweep.runs)


def get_reported_runs():
    return get_tuned_runs() if sweep.tune else sweep.runs


def get_run_manifests(wildcards=None):
    """A manifest stands for its job here, because a run that diverges has no model and no exports."""
    return [job.manifest for job in planner.list_run_jobs(get_reported_runs())]


def select_by_run(describe_job):
    """Return the function from wildcards to `describe_job(run)`, or to None for a run of another config."""

    def get_job(wildcards):
        run = run_index.find_run(dict(wildcards.items()))
        return run and describe_job(run)

    return get_job


get_normalise_job = select_by_run(cache(planner.describe_normalisation))
get_count_job = select_by_run(cache(planner.describe_counting))
get_subword_job = select_by_run(cache(planner.describe_subword_indexing))
get_encode_job = select_by_run(cache(planner.describe_encoding))
get_run_job = select_by_run(cache(planner.describe_run))
describe_report = cache(planner.describe_report)


evaluations = {}


def get_evaluate_job(wildcards):
    manifest = sweep.format_path(paths.SCORES_MANIFEST, run=wildcards.run)
    if manifest not in evaluations:
        evaluations.update({job.manifest: job for job in planner.list_evaluations(get_reported_runs())})
    return evaluations.get(manifest)


def get_export_job(wildcards):
    return get_export_function(EXPORT_FORMATS[wildcards.suffix])(wildcards)


@cache
def get_export_function(format):
    return select_by_run(cache(lambda run: planner.describe_export(run, format)))


def get_baseline_job(wildcards):
    names = [name for name in sweep.baselines if get_baseline_wildcard(name) == wildcards.baseline]
    return planner.describe_baseline_evaluation(names[0]) if names else None


def get_report_job(wildcards):
    return describe_report(tuple(get_reported_runs()))


def get_download_source(wildcards):
    path = sweep.format_path(paths.DOWNLOAD, download=wildcards.download)
    settings = next(corpus.settings for corpus in sweep.corpora if corpus.files == [path])
    return {"url": settings.url, "checksum": settings.checksum}


def get_report_path(name):
    return paths.REPORT_FILE.format(name=name)


def bind_inputs(get_job):
    def get_inputs(wildcards):
        if job := get_job(wildcards):
            return session.resolve_inputs(job)
        # A missing input makes Snakemake use an existing file as it is, or else report this text.
        return [f"{wildcards[0]} is not part of this config; `gramsweep plan` lists the runs"]

    return get_inputs


def bind_threads(get_job):
    return lambda wildcards: get_job(wildcards).estimate(session.estimator).threads


def bind_resources(get_job):
    """The n-th attempt gets n times the estimated memory and time."""

    def estimate(wildcards):
        return get_job(wildcards).estimate(session.estimator)

    return {
        "cpus": lambda wildcards, threads: threads,
        "mem_mb": lambda wildcards, attempt: estimate(wildcards).mem_mb * attempt,
        "gpu": lambda wildcards: estimate(wildcards).gpu_count or None,
        "disk_mb": lambda wildcards: estimate(wildcards).disk_mb,
        "runtime": lambda wildcards, attempt: estimate(wildcards).runtime * attempt,
    }


def bind_training_priority(get_job):
    """Long runs start first, so that no core is idle at the end."""

    def get_priority(wildcards):
        cost = session.estimator.estimate_cost(get_job(wildcards).trained_run)
        return 1 + round(10 * math.log2(1 + cost.core_seconds))

    return get_priority


def bind_parameters(get_job):
    # Snakemake does not compare parameters whose function takes `output`. The manifest decides on reruns.
    return lambda wildcards, output: session.get_script_parameters(get_job(wildcards))
