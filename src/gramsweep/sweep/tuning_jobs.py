"""Describes the jobs of a sweep with `tune:`.

The search proceeds in rounds. The job of a round reads all finished trials, and lists in its manifest the
trials that run next. The round that proposes none is the last, and determines the winners.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from gramsweep.report.trials import TRIAL_TABLE, Trial, find_winner_index
from gramsweep.settings.config import Section
from gramsweep.settings.tune import TuneSettings, dump_space
from gramsweep.sweep import paths
from gramsweep.sweep.digests import compute_value_digest
from gramsweep.sweep.jobs import JobPlanner, JobSpec
from gramsweep.sweep.manifests import read_manifest
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.resources import PROCESS_BYTES, ResourceRequest
from gramsweep.sweep.runs import Run, build_name
from gramsweep.sweep.tuning_studies import Study, create_studies
from gramsweep.sweep.tuning_threads import RoundEstimator
from gramsweep.sweep.tuning_winners import build_winner_config, name_winner_configs

_SAMPLING_REQUEST = ResourceRequest(1, 2 * PROCESS_BYTES, 1e6, 30)


@dataclass(frozen=True)
class Round:
    """A round whose job has run. `trials` and `trial_jobs` have a list for each study."""

    trials: list[list[Trial]]
    trial_jobs: list[list[JobSpec]]
    new_runs: list[Run]  # Of the trials that it proposed.

    @property
    def is_last(self) -> bool:
        return all(trial.status for trials in self.trials for trial in trials)


def create_planner(sweep: Sweep) -> JobPlanner:
    return TuningPlanner(sweep, sweep.tune) if sweep.tune else JobPlanner(sweep)


class TuningPlanner(JobPlanner):
    def __init__(self, sweep: Sweep, options: TuneSettings) -> None:
        super().__init__(sweep)
        self.options = options
        self.studies = create_studies(sweep, options)
        self.rounds: list[Round] = []
        self.trial_jobs: dict[str, JobSpec] = {}  # By the wildcard `trial`.
        self._round_jobs: list[JobSpec] = []

    @property
    def is_finished(self) -> bool:
        return bool(self.rounds) and self.rounds[-1].is_last

    def read_rounds(self) -> Iterator[Round]:
        """Read and yield each further round whose manifest is current."""
        while not self.is_finished and not self.is_pending(job := self.describe_round(len(self.rounds))):
            trials = [[Trial(**trial) for trial in study] for study in read_manifest(job.manifest)["trials"]]
            self.rounds.append(self._create_round(trials, job.manifest))
            yield self.rounds[-1]

    def describe_round(self, index: int) -> JobSpec:
        """Describe a round, of which all earlier ones have been read."""
        if index == len(self._round_jobs):
            self._round_jobs.append(self._create_round_job(index))
        return self._round_jobs[index]

    def _create_round_job(self, index: int) -> JobSpec:
        trial_jobs = self.rounds[index - 1].trial_jobs if index else [[] for _ in self.studies]
        searches = [
            {"point": study.point, "space": dump_space(study.space), "untuned_values": study.untuned_values}
            for study in self.studies
        ]
        # A round cannot reach a larger `trials`, so raising that leaves the earlier rounds current.
        trial_count = min(self.options.max_trial_count, (index + 1) * self.options.generation_size)
        options = self.options.model_dump(exclude={"space", "objective"})
        identities = [
            [study.corpus.name, study.untuned_run.fingerprint, dump_space(study.space)]
            for study in self.studies
        ]
        return JobSpec(
            self.sweep.format_path(paths.ROUND_MANIFEST, round=str(index)),
            lambda estimator: _SAMPLING_REQUEST,
            {
                "studies": compute_value_digest(identities),
                "objective": self._objective_fingerprints,
                "options": options | {"trials": trial_count},
            },
            {
                "searches": searches,
                "trial_counts": list(map(len, trial_jobs)),
                "objective": self._objective_arguments,
                "options": options,
            },
            parents=[job for jobs in trial_jobs for job in jobs],
            source_files=self.sweep.benchmark_files,
        )

    def _create_round(self, trials: list[list[Trial]], round_manifest: str) -> Round:
        previous_jobs = self.rounds[-1].trial_jobs if self.rounds else [[] for _ in self.studies]
        round_runs: list[Run] = []
        # The threads of a trial follow from the trials that run beside it.
        get_estimator = cache(lambda machine: RoundEstimator(self.sweep, machine, round_runs))

        def describe_trial(study: Study, index: int, trial: Trial) -> JobSpec:
            run = study.create_run(self.sweep, trial.values, self.options.trial_seed)
            round_runs.append(run.trained_run)
            training = self.describe_run(run.trained_run)
            fields = {name: getattr(trial, name) for name in ("values", "thresholds", "threshold_coverage")}
            proposal = {"proposal": fields, "prune": self.options.prune}
            fingerprint = run.fingerprint | proposal | {"objective": self._objective_fingerprints}
            words = [study.corpus.name, run.settings.model, f"trial-{index}"]
            name = build_name(words, [study.corpus.name, fingerprint])
            arguments = proposal | {
                "settings": run.fingerprint["settings"] | {"device": run.settings.device},
                "objective": self._objective_arguments,
            }
            job = JobSpec(
                self.sweep.format_path(paths.TRIAL_MANIFEST, trial=name),
                lambda estimator: get_estimator(estimator.machine).estimate_training(run.trained_run),
                fingerprint,
                {**training.arguments, **arguments},
                stage_inputs={**training.stage_inputs, "proposal": round_manifest},
                source_files=[*training.source_files, *self.sweep.benchmark_files],
                trained_run=run.trained_run,
            )
            return self.trial_jobs.setdefault(name, job)

        jobs = [
            known
            + [
                describe_trial(study, index, trial)
                for index, trial in enumerate(listed[len(known) :], len(known))
            ]
            for study, listed, known in zip(self.studies, trials, previous_jobs, strict=True)
        ]
        return Round(trials, jobs, round_runs)

    @cached_property
    def winner_values(self) -> dict[Study, Section]:
        """Available once the search is finished, as are the members below."""
        return {
            study: trials[find_winner_index(trials)].values
            for study, trials in zip(self.studies, self.rounds[-1].trials, strict=True)
        }

    @cached_property
    def final_runs(self) -> dict[Run, Study]:
        """Each winner with each seed of the config."""
        return {
            study.create_run(self.sweep, values, seed): study
            for study, values in self.winner_values.items()
            for seed in study.seeds
        }

    @cached_property
    def summary_job(self) -> JobSpec:
        """The job that writes the table of trials and the winners' configs."""
        last_round = self.describe_round(len(self.rounds) - 1)
        configs = {
            name: build_winner_config(self.sweep, study, values)
            for name, (study, values) in zip(self._config_names, self.winner_values.items(), strict=True)
        }
        arguments = self._search_arguments | {"configs": configs}
        return JobSpec(
            self.sweep.format_path(paths.TUNING_MANIFEST),
            lambda estimator: _SAMPLING_REQUEST,
            {"content": compute_value_digest([arguments["searches"], configs])},
            arguments,
            outputs=[
                self.sweep.format_path(paths.REPORT_FILE, name=name)
                for name in (TRIAL_TABLE, paths.WINNERS_NAME)
            ],
            parents=[last_round],
        )

    def describe_report(self, runs: Sequence[Run]) -> JobSpec:
        job = super().describe_report(runs)
        if not self.is_finished or not all(run in self.final_runs for run in runs):
            return job
        studies = [self.final_runs[run] for run in runs]
        records = [
            record | {"tuning": {"label": study.label, "tuned_keys": list(study.space)}}
            for record, study in zip(job.arguments["runs"], studies, strict=True)
        ]
        tuning = self._search_arguments | {
            "objective": self._objective_arguments,
            "options": self.options.model_dump(),
        }
        arguments = {**job.arguments, "runs": records, "tuning": tuning}
        return replace(job, arguments=arguments, parents=[*job.parents, self.summary_job])

    @cached_property
    def _config_names(self) -> list[str]:
        return name_winner_configs([study.label for study in self.studies])

    @cached_property
    def _search_arguments(self) -> dict[str, Any]:
        """The input of `gramsweep.sweep.tuning_scripts.read_searches`."""
        searches = [
            {
                "label": study.label,
                "space": dump_space(study.space),
                "untuned_values": study.untuned_values,
                "config_path": f"{paths.WINNERS_NAME}/{name}",
            }
            for study, name in zip(self.studies, self._config_names, strict=True)
        ]
        return {"searches": searches, "last_round": self.describe_round(len(self.rounds) - 1).manifest}

    @cached_property
    def _objective_fingerprints(self) -> dict[str, Any]:
        return self.get_benchmark_fingerprints(self.sweep.objective)

    @cached_property
    def _objective_arguments(self) -> dict[str, Any]:
        return self.get_benchmark_arguments(self.sweep.objective)
