"""Loads several benchmarks with one set of options, as a command line gives them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gramsweep.errors import SettingsError
from gramsweep.evaluation.benchmark import COMMON_SETTINGS, Benchmark, describe_tasks_using
from gramsweep.evaluation.dataset import Dataset
from gramsweep.evaluation.readers.documents import Source
from gramsweep.evaluation.tasks import detect_task, get_task_class
from gramsweep.io.files import StrPath
from gramsweep.settings.benchmark import BenchmarkSettings

_LAYOUT_SETTINGS = {"task", "encoding", "column", "word_columns"}


def load_datasets(
    names: Sequence[StrPath], directory: StrPath | None = None, **options: object
) -> list[Dataset]:
    """Load several benchmarks, and apply each option to those whose task uses it.

    Parameters
    ----------
    names : sequence of str or path
        As for `Benchmark.of`. Benchmarks whose short names are equal are named as they were given.
    directory : str or path, optional
        A directory with local copies of known benchmarks.
    **options
        Benchmark settings. Those that describe a layout apply only to your own files, if there are any.
        An option that applies to no benchmark is an error.

    Returns
    -------
    list of Dataset

    Examples
    --------
    >>> men, google = load_datasets(["men", "google"], candidates=30_000)  # doctest: +SKIP
    """
    options = {key: value for key, value in options.items() if value is not None}
    settings = BenchmarkSettings.parse(options)
    benchmarks = {name: Benchmark.of(name, directory) for name in names}
    name_counts = Counter(benchmark.name for benchmark in benchmarks.values())
    own_files = [name for name, benchmark in benchmarks.items() if benchmark.get_declared_task() is None]
    datasets, unused_keys = [], set(options)
    for name, benchmark in benchmarks.items():
        task_class = benchmark.get_declared_task() or (
            get_task_class(settings.task) if settings.task else None
        )
        task_class = task_class or detect_task(
            Source(benchmark.files, settings.encoding or "utf-8"), settings
        )
        keys = options.keys() & (COMMON_SETTINGS | task_class.default_settings.keys())
        if own_files and name not in own_files:
            keys -= _LAYOUT_SETTINGS
        unused_keys -= keys
        configured = Benchmark.of(name, directory, **{key: options[key] for key in keys})
        datasets.append(
            replace(configured, name=benchmark.name if name_counts[benchmark.name] == 1 else str(name))
        )
    for key in sorted(unused_keys):
        raise SettingsError(
            f"`{key}` has no effect on these benchmarks; use it with {describe_tasks_using(key)}"
        )
    return [benchmark.load() for benchmark in datasets]
