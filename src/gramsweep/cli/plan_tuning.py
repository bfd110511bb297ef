"""The part of `gramsweep plan` that lists the trials of a config with `tune:`."""

from collections.abc import Callable

import click
from rich.table import Column, Table
from rich.text import Text

from gramsweep.formatting import format_count
from gramsweep.report.trials import format_domain
from gramsweep.sweep.resources import Machine
from gramsweep.sweep.tuning_cost import TimeRange, estimate_study_costs
from gramsweep.sweep.tuning_jobs import TuningPlanner
from gramsweep.sweep.units import format_duration, format_size


def print_tuning_plan(planner: TuningPlanner, machine: Machine, print_table: Callable[[Table], None]) -> None:
    list(planner.read_rounds())
    if planner.is_finished:
        trial_count = sum(map(len, planner.rounds[-1].trials))
        click.echo(f"Tuning is done, after {format_count(trial_count, 'trial')}. The winners' runs:\n")
        return
    costs = estimate_study_costs(planner, machine)
    numeric_columns = [Column(name, justify="right") for name in ("done", "to do", "memory", "time")]
    table = Table("setting", *numeric_columns, "space", box=None, pad_edge=False)
    for cost in costs:
        space = ", ".join(f"{key} ({format_domain(domain)})" for key, domain in cost.study.space.items())
        table.add_row(
            Text(cost.study.label),
            *(str(cost.done_count), str(cost.remaining_count)),
            *(format_size(cost.memory_mb), _format_time(cost.trial_time), Text(space)),
        )
    print_table(table)
    trials = format_count(sum(cost.remaining_count for cost in costs), "trial")
    runs = format_count(sum(len(cost.study.seeds) for cost in costs), "run")
    trial_time = sum((cost.trial_time for cost in costs), TimeRange())
    final_time = sum((cost.final_time for cost in costs), TimeRange())
    disk = format_size(sum(cost.final_disk_mb for cost in costs))
    objective = ", ".join(benchmark.name for benchmark in planner.sweep.objective)
    click.echo(
        f"\n{trials} left, scored on {objective}: about {_format_time(trial_time)} if none stops early."
    )
    click.echo(f"Then {runs} of the winners: about {_format_time(final_time)} and {disk} of disk.")
    total_time = trial_time + final_time
    click.echo(f"In all about {_format_time(total_time)} on {format_count(machine.cores, 'CPU')}.")
    if total_time.high_seconds > total_time.low_seconds + 1:
        click.echo("The higher figure applies if the best values are among the slowest quarter of the space.")
    if max(cost.memory_mb for cost in costs) > (memory_mb := machine.memory_bytes // 10**6):
        click.echo(f"Only {format_size(memory_mb)} of memory is free; lower dims, or narrow the space.")


def _format_time(time_range: TimeRange) -> str:
    bounds = map(format_duration, (time_range.low_seconds, time_range.high_seconds))
    return " to ".join(dict.fromkeys(bounds))
