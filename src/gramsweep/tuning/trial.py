"""Trains and scores one trial. Its model stays in memory; only per-item results are written."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.postprocess import postprocess_model
from gramsweep.errors import DivergedError
from gramsweep.evaluation import Dataset, Result, evaluate
from gramsweep.report.trials import Trial
from gramsweep.settings.train import TrainSettings
from gramsweep.training import fit
from gramsweep.training.checkpoint import INTERVAL_SECONDS
from gramsweep.training.history import Callback, Epoch, Progress
from gramsweep.tuning.objective import compute_scores, count_covered_items
from gramsweep.tuning.outcome import Outcome, get_result_paths
from gramsweep.tuning.rungs import FINAL_RUNG, get_rung_epochs
from gramsweep.vocabulary import TrainingData
from gramsweep.vocabulary.subwords import Subwords


class _PrunedError(Exception):
    """Ends training without building another model, which `Progress.stop` would do."""


class _MissingRungError(Exception):
    """The process was killed after the checkpoint of a rung's epoch, and before the rung was scored."""


@dataclass
class TrialRunner:
    """Results are written beside `checkpoint`. Without `prune`, only the final model is scored."""

    settings: TrainSettings
    datasets: Sequence[Dataset]
    trial: Trial
    prune: bool
    checkpoint: Path
    threads: int
    checkpoint_seconds: float = INTERVAL_SECONDS
    callback: Callback | None = None

    def run_trial(self, data: TrainingData, subwords: Subwords | None) -> Outcome:
        """Train, or resume from the checkpoint, until the trial is done, is pruned or diverges."""
        self._rungs: list[str] = []
        self._history: Sequence[Epoch] = ()
        fields: dict[str, Any]
        start_time = time.perf_counter()
        try:
            trained = fit(
                data,
                subwords,
                self.settings.remove_postprocessing(),
                threads=self.threads,
                checkpoint=self.checkpoint,
                checkpoint_seconds=self.checkpoint_seconds,
                callback=self._check_rungs,
            )
            self._history = trained.history
            self._save_results(FINAL_RUNG, trained.embeddings)
            fields = {"status": "done", "rungs": [*self._rungs, FINAL_RUNG], "epochs": len(self._history)}
        except _MissingRungError:
            self.checkpoint.unlink()
            return self.run_trial(data, subwords)
        except _PrunedError as error:
            fields = {"status": "pruned", "rungs": self._rungs, "epochs": error.args[0]}
        except DivergedError:
            # The full length is charged: the epoch of the error is unknown if it follows a resume at once.
            fields = {"status": "diverged", "rungs": [], "epochs": self.settings.epochs}
        self.checkpoint.unlink(missing_ok=True)
        # A trial that diverges in its first epoch has no history.
        seconds = sum(epoch.seconds for epoch in self._history) or time.perf_counter() - start_time
        return Outcome(corpus_tokens=data.vocabulary.total_tokens, seconds=seconds, **fields)

    def _check_rungs(self, progress: Progress) -> None:
        self._history = list(progress.history)
        if self.callback:
            self.callback(progress)
        if not self.prune:
            return
        for rung, epoch in get_rung_epochs(self.settings.epochs).items():
            if rung in self._rungs or len(progress.history) < epoch:
                continue
            paths = get_result_paths(self.checkpoint.parent, rung, self.datasets)
            if progress.epoch_ended and len(progress.history) == epoch:
                self._save_results(rung, progress.get_model())
            elif not all(path.exists() for path in paths):
                raise _MissingRungError
            self._rungs.append(rung)
            if self._is_below_threshold(rung, list(map(Result.load, paths))):
                raise _PrunedError(epoch)

    def _is_below_threshold(self, rung: str, results: list[Result]) -> bool:
        # Items that no earlier trial covered may be harder, so the threshold does not apply to them.
        if rung not in self.trial.thresholds or count_covered_items(results) > self.trial.threshold_coverage:
            return False
        score = compute_scores(self.datasets, {rung: results})[rung]
        return math.isnan(score) or score < self.trial.thresholds[rung]

    def _save_results(self, rung: str, model: Embeddings) -> None:
        model = postprocess_model(model, self.settings, threads=self.threads)
        results = evaluate(model, self.datasets, self.threads, model_name=self.checkpoint.parent.name)
        for result, path in zip(
            results, get_result_paths(self.checkpoint.parent, rung, self.datasets), strict=True
        ):
            result.save(path)
