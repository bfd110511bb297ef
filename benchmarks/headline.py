"""The headline comparison: skipgram with the default settings, on each SIMD build that this CPU supports."""

from collections.abc import Callable, Iterator, Mapping

from benchmarks.harness import Row, SuiteContext, Timing
from benchmarks.trainers import TrainingJob, time_gramsweep
from gramsweep.kernels.workspace import list_instruction_sets


def compare_with_peers(
    context: SuiteContext, subwords: str, peers: Mapping[str, Callable[[TrainingJob], Timing]]
) -> Iterator[Row]:
    builds = list_instruction_sets()[:-1] or ["portable"]
    timings = {name: [] for name in (*builds, *peers)}
    for seed in context.seeds:
        overrides = {"subwords": subwords, "seed": seed, "epochs": 1 if context.quick else 3}
        job = TrainingJob(context, context.get_english_corpus(), overrides)
        for build in builds:
            timings[build].append(time_gramsweep(job, build))
        if seed <= context.peer_repeat_count:
            for name, time_peer in peers.items():
                timings[name].append(time_peer(job))
    for build in builds:
        for name in peers:
            yield Row(f"skipgram, subwords {subwords}, {build}", name, timings[build], timings[name])
