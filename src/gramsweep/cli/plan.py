"""`gramsweep plan`: the runs of a sweep, their state and their estimated cost."""

from pathlib import Path

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gramsweep.cli.plan_tuning import print_tuning_plan
from gramsweep.formatting import format_count
from gramsweep.machine import get_available_cpus, get_available_memory
from gramsweep.settings.yaml_file import read_yaml
from gramsweep.sweep import DEFAULT_CONFIG, paths
from gramsweep.sweep.jobs import JobPlanner, JobSpec
from gramsweep.sweep.manifests import Status, read_failure
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.resources import Machine, ResourceEstimator, ResourceRequest, count_gpus
from gramsweep.sweep.tuning_jobs import TuningPlanner, create_planner
from gramsweep.sweep.units import format_duration, format_size

_UNLIMITED_WIDTH = 1000  # A run's name is never wrapped or cut, so that it can be copied.


@click.command("plan")
@click.argument("config", type=click.Path(path_type=Path), default=DEFAULT_CONFIG)
@click.option(
    "--cores", type=click.IntRange(1, 4096), help="As for snakemake.  [default: the CPUs available]"
)
def command(config: Path, cores: int | None) -> None:
    """Check CONFIG (config/config.yaml), and list its runs with their state and cost. Starts no job."""
    sweep = Sweep(read_yaml(config))
    sweep.check_benchmarks(download=False)
    planner = create_planner(sweep)
    machine = Machine(cores or get_available_cpus(), get_available_memory(), gpu_count=count_gpus(sweep))
    if isinstance(planner, TuningPlanner):
        print_tuning_plan(planner, machine, _print_table)
        if not planner.is_finished:
            sweep.save_digests(with_results=False)
            return
        sweep.runs = list(planner.final_runs)
        sweep.trained_runs = list(dict.fromkeys(run.trained_run for run in sweep.runs))
    estimator = ResourceEstimator(sweep, machine, planner.list_pending_trainings() or sweep.trained_runs)
    numeric_columns = [Column(name, justify="right") for name in ("threads", "memory", "disk", "time")]
    table = Table("state", *numeric_columns, "run", box=None, pad_edge=False)
    pending_requests = []
    for run in dict.fromkeys(sweep.trained_runs + sweep.runs):
        job = planner.describe_run(run)
        request = job.estimate(estimator)
        sizes = format_size(request.mem_mb), format_size(request.disk_mb)
        duration = format_duration(request.seconds)
        table.add_row(_get_state(planner, job), str(request.threads), *sizes, duration, Text(run.name))
        if planner.is_pending(job):
            pending_requests.append(request)
    _print_table(table)
    counts = f"{format_count(len(sweep.runs), 'run')}, {format_count(len(sweep.benchmarks), 'benchmark')}"
    click.echo(f"\n{counts}. {_summarise_cost(pending_requests, estimator, machine)}")
    for line in _describe_other_work(planner):
        click.echo(line)
    sweep.save_digests(with_results=False)


def _print_table(table: Table) -> None:
    for line in Console(width=_UNLIMITED_WIDTH).render_lines(table, pad=False):
        click.echo("".join(segment.text for segment in line).rstrip())


def _get_state(planner: JobPlanner, job: JobSpec) -> str:
    status = planner.get_status(job)
    if status is Status.CURRENT:
        return "failed" if read_failure(job.manifest) else "done"
    if Path(job.manifest).with_name(paths.CHECKPOINT_NAME).exists():
        return "stopped"
    return "outdated" if status is Status.OUTDATED else "to do"


def _summarise_cost(requests: list[ResourceRequest], estimator: ResourceEstimator, machine: Machine) -> str:
    if not requests:
        return "Nothing is left to train."
    largest = max(requests, key=lambda request: request.mem_mb)
    memory_mb, cpu_count = machine.memory_bytes // 10**6, get_available_cpus()
    concurrency = min(estimator.count_concurrent_jobs(largest), len(requests))
    duration = format_duration(sum(request.seconds for request in requests) / concurrency)
    disk = format_size(sum(request.disk_mb for request in requests))
    lines = [f"{len(requests)} left, {concurrency} at a time: about {duration} and {disk} of disk."]
    if machine.cores > cpu_count:
        lines.append(f"That is on {machine.cores} CPUs. Only {cpu_count} are available, so it takes longer.")
    if largest.memory_bytes > machine.memory_bytes:
        lines.append(f"Only {format_size(memory_mb)} of memory is free; lower dims or raise mincount.")
    return "\n".join(lines)


def _describe_other_work(planner: JobPlanner) -> list[str]:
    sweep, lines = planner.sweep, []
    jobs = {
        "evaluation": planner.list_evaluations(sweep.runs),
        "export": [planner.describe_export(run, format) for run in sweep.runs for format in sweep.exports],
        "report": [planner.describe_report(sweep.runs)],
    }
    pending_counts = {noun: sum(map(planner.is_pending, jobs[noun])) for noun in jobs}
    if pending := [format_count(count, noun) for noun, count in pending_counts.items() if count]:
        lines.append(f"Other jobs to run: {', '.join(pending)}.")
    runs_directory = Path(sweep.format_path(paths.RUN_DIRECTORY, run=""))
    names = {run.name for run in sweep.trained_runs + sweep.runs}
    if other_count := sum(path.name not in names for path in runs_directory.glob("*/")):
        lines.append(
            f"{runs_directory} also holds {format_count(other_count, 'run')} of other inputs or settings."
        )
    return lines
