"""The adapter between a sweep and the Snakemake process that runs it.

This is the only module that uses Snakemake's internals. It adds what Snakemake has no public interface for:

- A job runs again if its manifest is outdated, whatever the file dates and `.snakemake/` say.
- A run that diverges has no model, and its job still succeeds. A `checkpoint` for each run would do the same,
  but Snakemake updates the whole graph after each one, which takes time quadratic in the number of runs.
- Local jobs are limited to the machine's CPUs, memory and GPUs.
- The logger plugin learns which jobs are going to run.
- The lock of a killed sweep is removed.
"""

import atexit
import gc
import json
import logging
import os
import sysconfig
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from filelock import FileLock, Timeout
from snakemake.exceptions import WorkflowError
from snakemake.io import ancient
from snakemake.logging import logger
from snakemake.pathvars import Pathvars
from snakemake.utils import update_config

from gramsweep.errors import InputError, ResourceError
from gramsweep.io.files import StrPath
from gramsweep.machine import get_available_cpus, get_available_memory
from gramsweep.settings.yaml_file import read_yaml
from gramsweep.sweep import DEFAULT_CONFIG, paths
from gramsweep.sweep.events import PLUGIN_VARIABLE, Schedule, ScheduledJob
from gramsweep.sweep.jobs import JobSpec
from gramsweep.sweep.manifests import Status, read_failure
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.resources import Machine, ResourceEstimator, count_gpus
from gramsweep.sweep.runs import Run
from gramsweep.sweep.script import exit_on_user_error
from gramsweep.sweep.tuning_cost import estimate_unscheduled_runs
from gramsweep.sweep.tuning_jobs import TuningPlanner, create_planner
from gramsweep.training.backends import check_backend_installed, list_visible_gpus

Workflow = Any
MAX_LISTED_SOURCES = 20  # Snakemake prints a job's inputs with every message about it.


def read_config(workflow: Workflow, default: StrPath = DEFAULT_CONFIG) -> dict[str, Any]:
    """Read a sweep's config in a Snakefile.

    Unlike the `configfile:` directive, this never mixes the default file with another one, and it converts
    each value by the type of its key.

    Parameters
    ----------
    workflow : snakemake.workflow.Workflow
        The global `workflow` of the Snakefile.
    default : str or path-like, default="config/config.yaml"
        The file to read if the command line has no `--configfile`.

    Returns
    -------
    dict
        The merged files, overridden by the values of `--config`.

    Examples
    --------
    In a Snakefile::

        module vectors:
            snakefile: SNAKEFILE
            config: read_config(workflow, "vectors.yaml")
    """
    default_path = Path(default) if Path(default).exists() else Path(workflow.basedir, default)
    values: dict[str, Any] = {}
    with exit_on_user_error():
        for path in workflow.overwrite_configfiles or [default_path]:
            update_config(values, read_yaml(path))
    update_config(values, workflow.config_settings.config)
    workflow.pathvars.update(Pathvars.from_config(values))
    return values


class Session:
    """Validates the config while the Snakefile is parsed. In a module, `config` is that of the host."""

    def __init__(self, workflow: Workflow, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._jobs: dict[str, JobSpec] = {}
        self._scheduled_jobs: dict[str, ScheduledJob] = {}
        self._is_attached = False
        self._machine: Machine | None = None
        gc.freeze()  # Later collections skip the modules that Snakemake has imported.
        atexit.register(gc.freeze)  # Skips the collection at exit, which takes 0.4 s.
        library_logger = logging.getLogger("gramsweep")
        library_logger.handlers, library_logger.propagate = [_NoticeHandler()], False
        library_logger.setLevel(logging.INFO)
        values = config if config and not workflow.modifier.is_main_snakefile() else read_config(workflow)
        pathvars = {name: workflow.pathvars.apply(f"<{name}>") for name in ("results", "logs")}
        with exit_on_user_error():
            self.sweep = Sweep(values, pathvars)
            self.planner = create_planner(self.sweep)
        # For envs/environment.post-deploy.sh, which installs this gramsweep into a conda environment.
        os.environ.setdefault("GRAMSWEEP_SOURCE", _get_install_url())
        os.environ["GRAMSWEEP_PYTHON"] = sysconfig.get_python_version()

    @cached_property
    def estimator(self) -> ResourceEstimator:
        if not self._workflow.is_main_process:
            return ResourceEstimator(self.sweep, None, ())
        pending_runs = self.planner.list_pending_trainings() or self.sweep.trained_runs
        return ResourceEstimator(self.sweep, self._machine, pending_runs)

    def resolve_inputs(self, job: JobSpec) -> dict[str, Any]:
        """Return the named inputs of `job`, flagged so that it runs exactly if its manifest requires it."""
        self._attach()
        self._jobs[job.manifest] = job
        stage_inputs, parents = job.stage_inputs, [parent.manifest for parent in job.parents]
        if self._workflow.is_main_process:
            status = self.planner.get_status(job)
            mtimes = [
                path.stat().st_mtime for path in map(Path, [job.manifest, *job.outputs]) if path.exists()
            ]
            if status is Status.CURRENT:
                # A parent that is only newer was touched or copied. The others pass on a `--forcerun`.
                oldest = min(mtimes, default=0)
                parents = [ancient(path) if Path(path).stat().st_mtime > oldest else path for path in parents]
                if not self._is_anything_forced():
                    # Snakemake would run this job if another one needs a deleted input to be made again.
                    stage_inputs = {name: path for name, path in stage_inputs.items() if Path(path).exists()}
            elif mtimes and not (job.is_intermediate and status is Status.INCOMPLETE):
                self._workflow.dag.forcefiles.add(job.manifest)
        sources = job.source_files if len(job.source_files) <= MAX_LISTED_SOURCES else ()
        inputs = {name: ancient(path) for name, path in stage_inputs.items()}
        return inputs | {"parents": parents, "sources": list(map(ancient, sources))}

    def get_script_parameters(self, job: JobSpec) -> dict[str, Any]:
        """On a cluster, the scheduler assigns the GPU. Locally, the job has to claim one."""
        parameters = self.planner.get_script_parameters(job)
        if self._machine and job.trained_run and job.trained_run.uses_gpu and self._gpu_ids:
            parameters["gpu"] = {
                "gpu_ids": self._gpu_ids,
                "slot_count": self._machine.gpu_count,
                "device": job.trained_run.settings.device,
                "lock_directory": str(self._workflow.persistence.path),
            }
        return parameters

    @cached_property
    def _gpu_ids(self) -> list[str]:
        return list_visible_gpus()

    def _is_anything_forced(self) -> bool:
        settings = self._workflow.dag_settings
        return bool(settings.forceall or settings.forcerun or settings.forcetargets)

    def _attach(self) -> None:
        """Run once, from the first input function: the graph and the executor do not exist during parsing."""
        if self._is_attached:
            return
        self._is_attached = True
        workflow = self._workflow
        workflow.dag.check_and_touch_output = self._wrap_output_check(workflow.dag.check_and_touch_output)
        workflow.dag.update_needrun = self._wrap_needrun_update(workflow.dag.update_needrun)
        # The list of a job's inputs also changes with a path or a deleted input. The manifest decides.
        input_changed = workflow.persistence.input_changed
        workflow.persistence.input_changed = lambda job, file=None: (
            () if self._find_job(job) else input_changed(job, file)
        )
        if not workflow.is_main_process:
            return
        is_executing = workflow.executor_plugin is not None and not workflow.dryrun
        self._machine = _limit_to_machine(workflow, self.sweep) if workflow.local_exec else None
        if workflow.local_exec and is_executing:
            _remove_default_rate_limit(workflow.scheduling_settings)
        if PLUGIN_VARIABLE in os.environ:
            workflow.dag.dag_processors.append(SimpleNamespace(process=self._log_schedule))
        with exit_on_user_error():
            self.sweep.check_benchmarks(download=is_executing)
            if is_executing:
                _check_writable(Path(self.sweep.results_directory))
                if self._machine:
                    _check_backends(self.planner.list_pending_trainings(), self._machine)
                _remove_stale_lock(workflow)
            self.planner.describe_report(self.sweep.runs)  # Computes the digest of every input.
        self.sweep.save_digests(with_results=is_executing)
        atexit.register(self.sweep.save_digests, with_results=is_executing)

    def _log_schedule(self) -> None:
        dag, jobs = self._workflow.dag, {}
        for snakemake_job in dag.needrun_jobs():
            if job := self._find_job(snakemake_job):
                if job.manifest not in self._scheduled_jobs:
                    self._scheduled_jobs[job.manifest] = ScheduledJob(job.manifest, self._estimate_share(job))
                jobs[dag.jobid(snakemake_job)] = self._scheduled_jobs[job.manifest]
        report_manifest = self.sweep.format_path(paths.REPORT_MANIFEST)
        has_report = any(
            snakemake_job.output.get("manifest") == report_manifest for snakemake_job in dag.jobs
        )
        schedule = Schedule(jobs, self.sweep.results_directory if has_report else None)
        if isinstance(self.planner, TuningPlanner) and any(job.is_checkpoint for job in dag.needrun_jobs()):
            runs = estimate_unscheduled_runs(self.planner, self._machine, has_final_runs=has_report)
            schedule = replace(schedule, unscheduled_runs=runs)
        logger.info("", extra={"schedule": schedule})

    def _estimate_share(self, job: JobSpec) -> float:
        """Return the seconds that `job` adds to the sweep if it trains a model, and otherwise 0."""
        if not job.trained_run:
            return 0
        request = job.estimate(self.estimator)
        return request.seconds / self.estimator.count_concurrent_jobs(request)

    def _find_job(self, snakemake_job: Any) -> JobSpec | None:
        return self._jobs.get(snakemake_job.output.get("manifest"))

    def _wrap_needrun_update(self, update: Callable[..., Any]) -> Callable[..., Any]:
        """Snakemake does not examine the descendants of a job that runs, since it expects them to run too.

        An `ancient` input breaks that chain, so a pending job below a repeated corpus stage would be skipped.
        """
        dag = self._workflow.dag
        search = dag.bfs

        def search_except_descendants(direction: Any, *jobs: Any, **options: Any) -> Any:
            if direction is dag.depending and all(map(self._find_job, jobs)):
                return iter(jobs)
            return search(direction, *jobs, **options)

        async def update_needrun(*arguments: Any, **options: Any) -> None:
            dag.bfs = search_except_descendants
            try:
                await update(*arguments, **options)
            finally:
                dag.bfs = search

        return update_needrun

    def _wrap_output_check(self, check: Callable[..., Any]) -> Callable[..., Any]:
        async def check_outputs(snakemake_job: Any, **options: Any) -> None:
            job = self._find_job(snakemake_job)
            if job and not options.get("ignore_missing_output"):
                self.planner.forget_status(job)
                self._workflow.dag.forcefiles.discard(job.manifest)
                # A touch would invalidate the signatures in the manifest, and dates decide nothing here.
                options |= {"no_touch": True, "check_output_mtime": False}
                other_outputs = [path for path in snakemake_job.output if path != job.manifest]
                await check(snakemake_job, **options | {"ignore_missing_output": other_outputs})
                if failure := read_failure(job.manifest):
                    dag = self._workflow.dag
                    requested = set(dag.targetfiles).union(*dag.depending[snakemake_job].values())
                    for path in requested.intersection(other_outputs):
                        raise WorkflowError(f"{path} is requested, but cannot be made: {failure}")
                    return
            await check(snakemake_job, **options)

        return check_outputs


def _get_install_url() -> str:
    origin = json.loads(distribution("gramsweep").read_text("direct_url.json") or "{}")
    if version_control := origin.get("vcs_info"):
        return f"{version_control['vcs']}+{origin['url']}@{version_control['commit_id']}"
    return str(origin.get("url", ""))


def _limit_to_machine(workflow: Workflow, sweep: Sweep) -> Machine:
    """Declare the resources `cpus`, `mem_mb` and `gpu`. With `--jobs`, Snakemake itself ignores `--cores`."""
    cpu_count = get_available_cpus()
    cores = min(workflow.resource_settings.cores or cpu_count, cpu_count)
    amounts = {"cpus": cores, "mem_mb": get_available_memory() // 10**6, "gpu": count_gpus(sweep)}
    for name, amount in amounts.items():
        if name in workflow.global_resources:
            amounts[name] = workflow.global_resources[name].value
        elif amount:
            workflow.register_resource(name, amount)
    return Machine(cores, amounts["mem_mb"] * 10**6, workflow.nodes, amounts["gpu"])


def _remove_default_rate_limit(settings: Any) -> None:
    """Local jobs never reach the default of 100 starts a second, but its timer delays the exit."""
    if (limit := settings.max_jobs_per_timespan) and (limit.max_jobs, limit.timespan) == (100, 1):
        settings.max_jobs_per_timespan = None


def _check_backends(runs: list[Run], machine: Machine) -> None:
    for run in runs:
        check_backend_installed(run.settings)
        if run.uses_gpu and not machine.gpu_count:
            raise ResourceError("backend: torch found no GPU; set `device: cpu` or `backend: cython`")


class _NoticeHandler(logging.Handler):
    """Passes the library's messages, such as those about downloads, to Snakemake's logger."""

    def emit(self, record: logging.LogRecord) -> None:
        logger.log(record.levelno, record.getMessage(), extra={"is_notice": True})


def _check_writable(directory: Path) -> None:
    existing = next(path for path in (directory, *directory.parents) if path.exists())
    if not os.access(existing, os.W_OK):
        raise InputError(
            f"{existing}: is not writable; set `pathvars: {{results: DIRECTORY}}` to one that is"
        )


def _remove_stale_lock(workflow: Workflow) -> None:
    """Snakemake's lock outlives a killed process. A file lock does not, and the marker shows the kill."""
    marker = workflow.persistence.path / "gramsweep.running"
    lock = FileLock(workflow.persistence.path / "gramsweep.lock")
    # If another sweep is alive or the file system has no locks, Snakemake's own lock decides.
    with suppress(Timeout, OSError, NotImplementedError):
        lock.acquire(blocking=False)
        if marker.exists():
            workflow.persistence.cleanup_locks()
            (workflow.persistence.path / "locks").mkdir(exist_ok=True)  # The cleanup removes it too.
        marker.touch()
        atexit.register(lock.release)
        atexit.register(marker.unlink, missing_ok=True)
