"""Chooses the batch count and thread count of each kernel call. Neither affects a result."""

import time
from collections.abc import Callable

CALL_SECONDS = 0.1  # Ctrl-C is handled and progress is reported between calls.
TRIAL_SECONDS = 0.02
MIN_TRIAL_INTERVAL, MAX_TRIAL_INTERVAL = 4, 32  # In calls.


class ThreadCountTuner:
    """Threads synchronise thousands of times a second, so on oversubscribed CPUs fewer threads are faster.

    Periodically, a short trial call uses twice or half as many threads, and the faster count is kept.
    """

    def __init__(self, max_threads: int) -> None:
        self.threads = self._max_threads = max_threads
        self._batches_per_second = 10.0
        self._trial_interval = self._calls_until_trial = MIN_TRIAL_INTERVAL
        self._try_more = False

    def run_batches(self, run_kernel: Callable[[int, int], int], max_batches: int) -> tuple[int, bool]:
        """Call `run_kernel(batch_count, threads)`. Return the batches done, and whether the streams ended."""
        is_trial = self._calls_until_trial <= 0 and self._max_threads > 1
        threads = self._choose_trial_thread_count() if is_trial else self.threads
        seconds = TRIAL_SECONDS if is_trial else CALL_SECONDS
        requested = min(max_batches, max(1, round(self._batches_per_second * seconds)))
        start = time.perf_counter()
        completed = run_kernel(requested, threads)
        speed = completed / (time.perf_counter() - start)
        if completed == requested and not is_trial:
            self._batches_per_second = min(speed, 30 * self._batches_per_second)
            self._calls_until_trial -= 1
        elif completed == requested:
            if speed > self._batches_per_second:
                self.threads, self._batches_per_second, self._trial_interval = threads, speed, 1
            else:
                self._try_more = not self._try_more
                self._trial_interval = min(2 * self._trial_interval, MAX_TRIAL_INTERVAL)
            self._calls_until_trial = self._trial_interval
        return completed, completed < requested

    def _choose_trial_thread_count(self) -> int:
        if self.threads == 1 or (self._try_more and self.threads < self._max_threads):
            return min(2 * self.threads, self._max_threads)
        return self.threads // 2
