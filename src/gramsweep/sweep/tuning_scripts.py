"""The jobs that propose trials, run one, and summarise the search."""

import logging
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gramsweep.evaluation import Dataset
from gramsweep.io.files import remove_temporary_files, write_atomically
from gramsweep.report.trials import SearchRecord, Trial, write_trial_table
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import TuneSettings, parse_space
from gramsweep.sweep.manifests import read_manifest
from gramsweep.sweep.paths import CHECKPOINT_NAME
from gramsweep.sweep.scores import resolve_benchmarks
from gramsweep.sweep.script import RunningJob
from gramsweep.tuning.outcome import FinishedTrials, Outcome, get_result_paths

if TYPE_CHECKING:
    from gramsweep.report import Section

log = logging.getLogger(__name__)
_CONFIG_HEADER = """# The winner of a search. Its benchmarks leave out the validation items that chose it.
# Run it from the directory of that search: snakemake --cores 16 --configfile {path}
"""


def _load_objective(arguments: Mapping[str, Any]) -> list[Dataset]:
    return [benchmark.load() for benchmark in resolve_benchmarks(arguments["objective"])]


def propose_trials(job: RunningJob) -> None:
    """List in the manifest, for each study, the finished trials with their scores, and the next ones."""
    from gramsweep.tuning.search import Search

    arguments, manifests = job.arguments, map(Path, job.input.parents)
    datasets, options = _load_objective(arguments), TuneSettings.parse(arguments["options"])
    job.metadata["trials"] = []
    for study, trial_count in zip(arguments["searches"], arguments["trial_counts"], strict=True):
        finished = FinishedTrials(datasets)
        for path in islice(manifests, trial_count):
            manifest = read_manifest(path)
            finished.add_trial(Trial(**manifest["proposal"]), Outcome(**manifest["outcome"]), path.parent)
        search = Search(study["point"], parse_space(study["space"]), study["untuned_values"], options)
        trials = finished.score_trials() + search.propose_trials(len(finished), finished.score_trials)
        job.metadata["trials"].append(list(map(asdict, trials)))


def run_trial(job: RunningJob) -> None:
    from gramsweep.sweep.training import open_training_data, track_progress
    from gramsweep.training.checkpoint import INTERVAL_SECONDS
    from gramsweep.tuning.trial import TrialRunner

    arguments, directory = job.arguments, Path(job.output.manifest).parent
    settings, datasets = TrainSettings.from_record(arguments["settings"]), _load_objective(arguments)
    trial = Trial(**arguments["proposal"])
    log.debug("Trying %s, with the pruning thresholds %s.", trial.values, trial.thresholds)
    remove_temporary_files(directory / CHECKPOINT_NAME)
    with open_training_data(job, settings) as (data, subwords), track_progress(job) as callback:
        runner = TrialRunner(
            settings,
            datasets,
            trial,
            arguments["prune"],
            directory / CHECKPOINT_NAME,
            job.threads,
            arguments["checkpoint_seconds"] or INTERVAL_SECONDS,
            callback,
        )
        outcome = runner.run_trial(data, subwords)
    log.debug("Status %s in epoch %d.", outcome.status, outcome.epochs)
    job.undeclared_files += [
        path for rung in outcome.rungs for path in get_result_paths(directory, rung, datasets)
    ]
    job.metadata |= {
        "proposal": arguments["proposal"],
        "outcome": asdict(outcome),
        "seconds": outcome.seconds,
    }
    if outcome.status != "diverged":
        job.metadata["words_per_second"] = outcome.epochs * outcome.corpus_tokens / outcome.seconds


def read_searches(arguments: Mapping[str, Any]) -> list[SearchRecord]:
    return [
        SearchRecord(
            **search | {"space": parse_space(search["space"])}, trials=[Trial(**trial) for trial in trials]
        )
        for search, trials in zip(
            arguments["searches"], read_manifest(arguments["last_round"])["trials"], strict=True
        )
    ]


def summarise_tuning(job: RunningJob) -> None:
    import yaml

    searches = read_searches(job.arguments)
    write_trial_table(Path(job.output.trials), searches)
    for search in searches:
        if search.winner.final_score is None:
            log.warning("No trial of %s has a score, so its first trial is retrained.", search.label)
    directory = Path(job.output.winners)
    directory.mkdir(exist_ok=True)
    for name, config in job.arguments["configs"].items():
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
        header = _CONFIG_HEADER.format(path=shlex.quote(str(directory / name)))
        with write_atomically(directory / name) as temporary_path:
            temporary_path.write_text(header + text, encoding="utf-8")


def build_report_section(arguments: Mapping[str, Any]) -> Section:
    from gramsweep.report.tuning import build_tuning_section

    options = TuneSettings.parse(arguments["options"])
    return build_tuning_section(read_searches(arguments), _load_objective(arguments), options)
