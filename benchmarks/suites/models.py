"""gramsweep's models, thread counts and interfaces compared with each other and with the peak FLOP rate."""

import shlex
import time
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

import gramsweep
from benchmarks.harness import Row, SuiteContext, Timing, time_call, time_process, write_slice
from benchmarks.sweeps import create_sweep_directory, time_sweep
from benchmarks.trainers import TrainingJob, time_gensim, time_gramsweep, time_python_api

SGEMM_SIZE = 3072


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    for subwords in ("none", "buckets"):
        job = TrainingJob(context, context.get_english_corpus(), {"subwords": subwords})
        variants = {
            "dirgram": (time_gramsweep, {"model": "dirgram"}),
            "structgram": (time_gramsweep, {"model": "structgram"}),
            "One thread": (time_gramsweep, {"threads": 1}),
        }
        if subwords == "none":
            variants |= {
                "From Python": (time_python_api, {}),
                "Workflow, with a report": (_time_workflow, {}),
            }
        else:
            variants["ngrams instead of buckets"] = (time_gramsweep, {"subwords": "ngrams"})
        rows = {name: Row(f"{name}, subwords {subwords}", "`gramsweep skipgram`") for name in variants}
        for seed in context.seeds:
            baseline_timing = time_gramsweep(job.override_settings(seed=seed))
            for name, (time_job, overrides) in variants.items():
                rows[name].timings.append(time_job(job.override_settings(seed=seed, **overrides)))
                rows[name].baseline_timings.append(baseline_timing)
        yield from rows.values()
    job = TrainingJob(context, context.get_english_corpus(), {"subwords": "none", "epochs": 1})
    yield from _measure_oversubscription(job)
    yield _measure_checkpoints(job.override_settings(subwords="buckets", epochs=5))
    yield _measure_peak_fraction(job)

    small_job = TrainingJob(
        context, write_slice(context.get_corpus("en/wiki-17m.txt"), 0.5, 0.51), {"epochs": 15}
    )
    yield context.measure_row(
        "1 MB, all defaults",
        lambda: time_gramsweep(small_job),
        "gensim FastText",
        lambda: time_gensim(small_job),
    )


def _time_workflow(job: TrainingJob) -> Timing:
    directory = create_sweep_directory(job.context, job.corpus, train=job.explicit_settings)
    return time_sweep(directory, "--cores", job.context.thread_count)


def _measure_oversubscription(job: TrainingJob) -> Iterator[Row]:
    def time_concurrent_runs(run_count: int, thread_count: int) -> Timing:
        paths = [job.context.work_directory / f"concurrent-{index}" for index in range(run_count)]
        run = job.override_settings(threads=thread_count)
        commands = [shlex.join(map(str, run.build_command(path))) for path in paths]
        timing = time_process("sh", "-c", " & ".join([*commands, "wait"]))
        for path in paths:
            path.unlink()
        return timing

    cpu_count = job.context.thread_count
    yield job.context.measure_row(
        f"--threads {4 * cpu_count}",
        lambda: time_concurrent_runs(1, 4 * cpu_count),
        f"--threads {cpu_count}",
        lambda: time_concurrent_runs(1, cpu_count),
    )
    yield job.context.measure_row(
        f"4 concurrent runs, {cpu_count} threads each",
        lambda: time_concurrent_runs(4, cpu_count),
        "1 thread each",
        lambda: time_concurrent_runs(4, 1),
    )


def _measure_checkpoints(job: TrainingJob) -> Row:
    """Take both times from one run, because two runs differ by more than the checkpoints cost."""
    reports, timestamps, path = [], [], job.context.work_directory / "checkpointed"

    def record_progress(progress: object) -> None:
        reports.append(progress)
        timestamps.append(time.perf_counter())

    gramsweep.train(job.corpus, path, checkpoint_seconds=0, callback=record_progress, **job.explicit_settings)
    path.unlink()
    total_timing = Timing(timestamps[-1] - timestamps[0])
    kernel_timing = Timing(sum(epoch.seconds for epoch in reports[-1].history))
    return Row(
        "Epochs at the maximum checkpoint rate", "without checkpoints", [total_timing], [kernel_timing]
    )


def _measure_peak_fraction(job: TrainingJob) -> Row:
    reports = []
    gramsweep.train(job.corpus, callback=reports.append, **job.explicit_settings)
    (epoch,) = reports[-1].history
    matrix = np.ones((SGEMM_SIZE, SGEMM_SIZE), np.float32)
    with threadpool_limits(job.context.thread_count, "blas"):
        peak_flops = 2 * SGEMM_SIZE**3 / min(time_call(lambda: matrix @ matrix).seconds for _ in range(5))
    operation_count = epoch.pairs * (1 + job.settings["ns"]) * 6 * job.settings["dims"]
    return Row(
        "One epoch, subwords none",
        "per-pair SGD at the peak rate",
        [Timing(epoch.seconds)],
        [Timing(operation_count / peak_flops)],
        f"the speedup is the fraction of {peak_flops / 1e9:.0f} GFLOP/s, measured with sgemm",
    )
