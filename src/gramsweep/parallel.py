"""Ordered parallel mapping. The kernels release the GIL, and unlike OpenMP a pool is usable after a fork."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor


def map_in_order[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    worker_count: int,
    create_executor: Callable[[int], Executor] = ThreadPoolExecutor,
) -> Iterator[Result]:
    """Yield `function(item)` in the order of `items`, with at most `2 * worker_count` results buffered."""
    if worker_count == 1:
        yield from map(function, items)
        return
    with create_executor(worker_count) as executor:
        # loky's override of `map` ignores `buffersize`, so call the base implementation.
        yield from Executor.map(executor, function, items, buffersize=2 * worker_count)


def create_process_pool(worker_count: int) -> Executor:
    """Create an executor for functions that hold the GIL.

    The `forkserver` and `spawn` start methods import the main script again, so a script without a `__main__`
    guard would fail. loky does not import it.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    executor: Executor = ProcessPoolExecutor(worker_count)
    return executor
