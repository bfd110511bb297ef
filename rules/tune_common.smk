# The functions of tune.smk. `planner` is a TuningPlanner.

from gramsweep.report.trials import TRIAL_TABLE


def read_rounds(has_enough_rounds):
    """Read finished rounds until `has_enough_rounds()`. A cluster job needs only those before its own."""
    rounds = planner.read_rounds()
    while not has_enough_rounds() and (latest_round := next(rounds, None)):
        run_index.add_runs(latest_round.new_runs)


def wait_for_rounds(has_enough_rounds=lambda: False):
    """Make Snakemake run the next round, and then call the input function again, until none is needed."""
    read_rounds(has_enough_rounds)
    if not (has_enough_rounds() or planner.is_finished):
        checkpoints.propose_trials.get(round=len(planner.rounds))
        raise WorkflowError(f"Tuning round {len(planner.rounds)} is outdated; run the sweep again.")


def get_tuned_runs():
    wait_for_rounds()
    return add_final_runs()


@cache
def add_final_runs():
    run_index.add_runs(planner.final_runs)
    return list(planner.final_runs)


def load_tuned_runs():
    read_rounds(lambda: False)
    return add_final_runs() if planner.is_finished else []


def get_round_job(wildcards):
    index = int(wildcards.round)
    wait_for_rounds(lambda: len(planner.rounds) >= index)
    return planner.describe_round(index) if index < len(planner.rounds) + (not planner.is_finished) else None


def get_trial_job(wildcards):
    wait_for_rounds(lambda: wildcards.trial in planner.trial_jobs)
    return planner.trial_jobs.get(wildcards.trial)


def get_summary_job(wildcards):
    wait_for_rounds()
    return planner.summary_job


run_index.load_runs = load_tuned_runs
