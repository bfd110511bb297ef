"""Finds the runs that a job's wildcards refer to."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from gramsweep.sweep.runs import Run

_STAGE_WILDCARDS = ("text", "vocabulary", "subwords")


class RunIndex:
    """`load_runs` returns runs that are not in the config, such as those that a checkpoint has chosen.

    It is called when wildcards match no known run, which is how a cluster job finds such a run.
    """

    def __init__(self, runs: Iterable[Run]) -> None:
        self.load_runs: Callable[[], Iterable[Run]] = tuple
        self._runs: dict[tuple[str, ...], Run] = {}
        self.add_runs(runs)

    def add_runs(self, runs: Iterable[Run]) -> None:
        for run in runs:
            self._runs["run", run.name] = run
            self._runs["run", run.trained_run.name] = run.trained_run
            stage_names: Sequence[str] = [run.wildcards[name] for name in _STAGE_WILDCARDS]
            for depth in range(1, len(stage_names) + 1):
                self._runs.setdefault(("stage", *stage_names[:depth]), run)

    def find_run(self, wildcards: Mapping[str, str]) -> Run | None:
        """Return the run that `wildcards` name or, for a corpus stage, any run that uses the stage."""
        if "run" in wildcards:
            key: tuple[str, ...] = ("run", wildcards["run"])
        else:
            key = ("stage", *(wildcards[name] for name in _STAGE_WILDCARDS if name in wildcards))
        if key not in self._runs:
            self.add_runs(self.load_runs())
        return self._runs.get(key)
