"""The record of a hyperparameter search, and its table. `gramsweep.tuning` fills it in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from gramsweep.report.runs import format_value
from gramsweep.settings.tune import Domain, Range, Space

TRIAL_TABLE = "trials.tsv"


@dataclass(frozen=True)
class Trial:
    """A proposed trial or, once it has a `status`, a finished one. All fields are JSON values."""

    values: dict[str, Any]
    # By rung: the validation score below which the trial is pruned there.
    thresholds: dict[str, float] = field(default_factory=dict)
    # The maximum `covered_count` behind `thresholds`. A trial that covers more items is not pruned.
    threshold_coverage: int = 0
    status: Literal["done", "pruned", "diverged"] | None = None
    score: float | None = None  # For a pruned trial, the score at the rung where it stopped.
    rung_scores: dict[str, float] = field(default_factory=dict)
    covered_count: int = 0  # Of validation items.
    epochs: int = 0  # The epochs that count against the budget.
    corpus_tokens: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return self.epochs * self.corpus_tokens

    @property
    def final_score(self) -> float | None:
        """The score of a trial that can win."""
        return self.score if self.status == "done" else None


@dataclass(frozen=True)
class SearchRecord:
    """The finished trials of one setting."""

    label: str
    space: Space
    trials: Sequence[Trial]
    untuned_values: Mapping[str, Any]
    config_path: str  # The winner's config, relative to the results directory.

    @property
    def winner_index(self) -> int:
        return find_winner_index(self.trials)

    @property
    def winner(self) -> Trial:
        return self.trials[self.winner_index]

    @property
    def untuned_score(self) -> float | None:
        return self.trials[0].final_score if self.trials[0].values == self.untuned_values else None


def format_tuned_value(value: Any) -> str:
    return "null" if value is None else format_value(value)


def format_domain(domain: Domain) -> str:
    if isinstance(domain, Range):
        return f"{domain.low:g} to {domain.high:g}" + ", log scale" * domain.log
    return ", ".join(map(format_tuned_value, domain))


def find_winner_index(trials: Sequence[Trial]) -> int:
    """Return the index of the first trial with the highest final score, or 0 if no trial has one."""
    scores = {index: trial.final_score for index, trial in enumerate(trials) if trial.final_score is not None}
    return max(scores, key=scores.__getitem__, default=0)


def write_trial_table(path: Path, searches: Sequence[SearchRecord]) -> None:
    from gramsweep.report.tables import write_table  # Imports SciPy.

    keys = list(dict.fromkeys(key for search in searches for key in search.space))
    winners = [search.winner for search in searches]
    rows = (
        [
            *(search.label, index, *map(trial.values.get, keys)),
            None if trial.score is None else round(trial.score, 6),
            *(trial.status, round(trial.seconds, 2), trial.tokens, trial is winner),
        ]
        for search, winner in zip(searches, winners, strict=True)
        for index, trial in enumerate(search.trials)
    )
    columns = ["setting", "trial", *keys, "validation_score", "status", "seconds", "tokens", "chosen"]
    write_table(path, columns, rows)
