"""Proposes the trials of one setting with Optuna's samplers.

Trial i belongs to generation i // generation_size, and is a function of the earlier generations alone. The
budget only decides where this sequence ends, so neither it nor the order of execution changes a trial.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, QMCSampler, RandomSampler, TPESampler

from gramsweep.errors import SettingsError
from gramsweep.report.trials import Trial
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import Domain, Range, Space, TuneSettings, is_ordered
from gramsweep.tuning.rungs import compute_thresholds
from gramsweep.tuning.space import apply_values, is_valid_point

# Draws per trial of a generation. A draw is rejected if it repeats a trial or its keys conflict.
_SAMPLER_DRAWS, _RANDOM_DRAWS = 4, 50
_MAX_ENUMERATED_POINTS = 10_000

type Values = dict[str, Any]


@dataclass(frozen=True)
class Search:
    point: Mapping[str, Any]  # The train keys that are given.
    space: Space
    untuned_values: Mapping[str, Any]
    options: TuneSettings

    def propose_trials(self, finished_count: int, score_trials: Callable[[int], list[Trial]]) -> list[Trial]:
        """Return the trials that can run next, or none if the budget or the space is exhausted.

        `score_trials(count)` returns the first `count` of the `finished_count` trials that have run.
        """
        options = self.options
        if finished_count >= options.max_trial_count:
            return []
        start = finished_count - finished_count % options.generation_size
        history = score_trials(start)
        thresholds = compute_thresholds(history) if options.prune else {}
        generation = self._sample_generation(history)
        proposals = generation[finished_count - start : options.max_trial_count - start]
        if options.tokens:
            proposals = self._limit_to_tokens(proposals, score_trials(finished_count), options.tokens)
        if not (proposals or finished_count):
            raise SettingsError(
                "tune.space: every sampled combination of its keys is invalid; change a range"
            )
        coverage = max((trial.covered_count for trial in history), default=0)
        return [Trial(values, thresholds, coverage) for values in proposals]

    def parse_settings(self, values: Values) -> TrainSettings:
        return TrainSettings.parse_variant(apply_values(self.point, values))

    def _limit_to_tokens(self, proposals: list[Values], trials: Sequence[Trial], budget: int) -> list[Values]:
        """Keep the proposals that fit `budget` if none is pruned. The first trial measures the corpus."""
        if not trials:
            return proposals[:1]
        remaining_tokens = budget - sum(trial.tokens for trial in trials)
        for index, values in enumerate(proposals):
            remaining_tokens -= self.parse_settings(values).epochs * trials[0].corpus_tokens
            if remaining_tokens < 0:
                return proposals[:index]
        return proposals

    def _sample_generation(self, history: Sequence[Trial]) -> list[Values]:
        seen = {self.parse_settings(trial.values) for trial in history}

        def is_new(values: Values) -> bool:
            if not is_valid_point(apply_values(self.point, values)):
                return False
            previous_count = len(seen)
            seen.add(self.parse_settings(values))
            return len(seen) > previous_count

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            return list(
                islice(filter(is_new, self._iterate_candidates(history)), self.options.generation_size)
            )

    def _iterate_candidates(self, history: Sequence[Trial]) -> Iterator[Values]:
        size = self.options.generation_size
        seed = int(np.random.SeedSequence([self.options.seed, len(history)]).generate_state(1)[0])
        if len(history) < self.options.startup_trial_count:
            # The sequence restarts in each generation, and the caller skips the points that it has seen.
            sampler = QMCSampler(scramble=True, seed=self.options.seed)
            preferred = self._draw_values(sampler, len(history) + _SAMPLER_DRAWS * size, is_first=True)
        else:
            tpe_sampler = TPESampler(n_startup_trials=0, multivariate=True, constant_liar=True, seed=seed)
            preferred = self._draw_values(tpe_sampler, _SAMPLER_DRAWS * size, history)
        random_values = self._draw_values(RandomSampler(seed), _RANDOM_DRAWS * size)
        return chain(preferred, random_values, self._enumerate_values())

    def _draw_values(
        self, sampler: BaseSampler, count: int, history: Sequence[Trial] = (), *, is_first: bool = False
    ) -> Iterator[Values]:
        """Yield `count` draws. With `is_first`, the first has the untuned values that lie in the space."""
        study = optuna.create_study(sampler=sampler, direction="maximize")
        distributions = {key: _create_distribution(domain) for key, domain in sorted(self.space.items())}
        for trial, rank in zip(history, _rank_trials(history), strict=True):
            parameters = self._encode_values(trial.values)
            study.add_trial(optuna.create_trial(params=parameters, distributions=distributions, value=rank))
        untuned = {key: value for key, value in self.untuned_values.items() if value in self.space[key]}
        if is_first:
            study.enqueue_trial(self._encode_values(untuned))
        for index in range(count):
            # The trial stays in the state RUNNING, so that TPE places the next draw elsewhere.
            parameters = study.ask(distributions).params
            values = {
                key: domain.round_value(parameters[key])
                if isinstance(domain, Range)
                else domain[parameters[key]]
                for key, domain in self.space.items()
            }
            yield values | untuned if is_first and index == 0 else values

    def _encode_values(self, values: Mapping[str, Any]) -> Values:
        """Return Optuna's parameters for `values`: a choice is represented by its index."""
        domains = {key: self.space[key] for key in values}
        return {
            key: values[key] if isinstance(domain, Range) else domain.index(values[key])
            for key, domain in domains.items()
        }

    def _enumerate_values(self) -> Iterator[Values]:
        """Yield all points of a small discrete space, of which random draws may miss the last few."""
        axes: list[Sequence[Any]] = []
        for _, domain in sorted(self.space.items()):
            if isinstance(domain, Range) and not domain.is_integer:
                return
            axes.append(range(int(domain.low), int(domain.high) + 1) if isinstance(domain, Range) else domain)
        if math.prod(map(len, axes)) <= _MAX_ENUMERATED_POINTS:
            yield from (dict(zip(sorted(self.space), values, strict=True)) for values in product(*axes))


def _create_distribution(domain: Domain) -> BaseDistribution:
    if not isinstance(domain, Range):
        count = len(domain)
        return IntDistribution(0, count - 1) if is_ordered(domain) else CategoricalDistribution(range(count))
    if domain.is_integer:
        return IntDistribution(int(domain.low), int(domain.high), log=domain.log)
    return FloatDistribution(domain.low, domain.high, log=domain.log)


def _rank_trials(trials: Sequence[Trial]) -> list[int]:
    """TPE uses only the order of its values: done trials by score, then pruned ones, then the rest."""

    def get_sort_key(trial: Trial) -> tuple[float, ...]:
        if trial.score is None or trial.status == "diverged":
            return (0,)
        return (2, 0, trial.score) if trial.status == "done" else (1, len(trial.rung_scores), trial.score)

    keys = list(map(get_sort_key, trials))
    ranks = {key: rank for rank, key in enumerate(sorted(keys))}
    return [ranks[key] for key in keys]
