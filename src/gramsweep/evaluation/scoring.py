"""Scores a model on benchmarks."""

import logging
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from gramsweep import formats
from gramsweep.embeddings import Embeddings
from gramsweep.errors import InputError
from gramsweep.evaluation.benchmark import Benchmark
from gramsweep.evaluation.dataset import Dataset
from gramsweep.evaluation.loading import load_datasets
from gramsweep.evaluation.matching import Matcher
from gramsweep.evaluation.readers.documents import compute_digest
from gramsweep.evaluation.result import Result
from gramsweep.io.files import StrPath, write_atomically
from gramsweep.machine import resolve_thread_count

log = logging.getLogger(__name__)


def evaluate(
    model: Embeddings, datasets: Sequence[Dataset], threads: int | None = None, *, model_name: str = ""
) -> list[Result]:
    """Score a model on each item of each dataset.

    Parameters
    ----------
    model : Embeddings
    datasets : sequence of Dataset
        From `Benchmark.load` or `load_datasets`.
    threads : int, optional
        The default is the number of available CPUs. The results do not depend on it.
    model_name : str, optional
        Names the model in error messages.

    Returns
    -------
    list of Result
        One per dataset. `Dataset.score` aggregates it.

    Examples
    --------
    >>> dataset = Benchmark.of("ws353").load()  # doctest: +SKIP
    >>> (result,) = evaluate(model, [dataset])  # doctest: +SKIP
    """
    matcher, results = Matcher(model), []
    # How BLAS divides a product among its threads may change the last bits.
    with threadpool_limits(1, "blas"):
        for dataset in datasets:
            try:
                results.append(
                    dataset.task.evaluate(matcher, dataset.settings, resolve_thread_count(threads))
                )
            except InputError as error:
                raise InputError(f"scoring {model_name or 'the model'} on {dataset.name}: {error}") from error
    return results


def quick_scores(model: Embeddings, benchmarks: Sequence[StrPath]) -> dict[str, float]:
    """Return the main score on each benchmark, under the default settings.

    Parameters
    ----------
    model : Embeddings
    benchmarks : sequence of str or path
        Known names, paths or custom metrics, as for `Benchmark.of`.

    Returns
    -------
    dict of str to float
        The score by benchmark name. It is NaN if too few items are covered.

    Examples
    --------
    >>> quick_scores(model, ["ws353", "pairs.tsv"])  # doctest: +SKIP
    """
    datasets = load_datasets(benchmarks)
    for dataset in datasets:
        log.info("%s: %s", dataset.name, dataset.describe_input() or dataset.describe_policy())
    results = evaluate(model, datasets)
    return {dataset.name: dataset.score(result) for dataset, result in zip(datasets, results, strict=True)}


def evaluate_to_directory(
    directory: StrPath,
    model: StrPath,
    benchmarks: Sequence[Benchmark | Dataset],
    *,
    threads: int | None = None,
    model_name: str = "",
    model_digest: str | None = None,
) -> None:
    """Write one result file per benchmark to `directory`, reusing those from identical inputs and settings.

    `model_digest` identifies the content of the file `model`. By default it is computed from the file.
    """
    directory, model = Path(directory), Path(model)
    loaded = (benchmark if isinstance(benchmark, Dataset) else benchmark.load() for benchmark in benchmarks)
    datasets = {dataset.filename: dataset for dataset in loaded}
    directory.mkdir(parents=True, exist_ok=True)
    digest_path, digest = directory / "model.digest", (model_digest or compute_digest([model])).encode()
    is_same_model = digest_path.exists() and digest_path.read_bytes() == digest
    for path in directory.glob("*.npz"):
        if not (is_same_model and path.name in datasets and _is_readable_result(path)):
            path.unlink()
    with write_atomically(digest_path) as temporary_path:
        temporary_path.write_bytes(digest)
    if pending := [dataset for filename, dataset in datasets.items() if not (directory / filename).exists()]:
        results = evaluate(
            formats.load(model, threads=threads), pending, threads, model_name=model_name or str(model)
        )
        for dataset, result in zip(pending, results, strict=True):
            result.save(directory / dataset.filename)


def _is_readable_result(path: Path) -> bool:
    try:
        Result.load(path)
    except zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError:
        return False
    return True
