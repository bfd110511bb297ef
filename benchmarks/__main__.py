"""Runs benchmark suites and prints a table for each. A suite is a module in `suites` with `generate_rows`."""

import argparse
import pkgutil
import platform
import re
from importlib import import_module
from pathlib import Path

from benchmarks.harness import TABLE_HEADER, SuiteContext
from gramsweep.kernels.workspace import list_instruction_sets

BENCHMARKS_DIRECTORY = Path(__file__).resolve().parent


def get_cpu_name() -> str:
    cpu_info = Path("/proc/cpuinfo").read_text()
    matches = (
        re.search(f"^{field}\\s*: (.*)", cpu_info, re.MULTILINE)
        for field in ("model name", "cpu family", "model")
    )
    return " / ".join(match[1] for match in matches if match) or platform.machine()


def main() -> None:
    suite_names = [module.name for module in pkgutil.iter_modules([str(BENCHMARKS_DIRECTORY / "suites")])]
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("suites", nargs="*", choices=suite_names, help="the suites to run (default: all)")
    parser.add_argument(
        "--data",
        type=Path,
        default=BENCHMARKS_DIRECTORY.parents[1] / "shared/data",
        help="the directory of corpora and benchmark files",
    )
    parser.add_argument(
        "--quick", action="store_true", help="small inputs, one repeat; default suites: words, subwords"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, help="runs per row, each with its own seed (default: 3)")
    parser.add_argument("--peer-repeats", type=int, help="runs of the headline's peers (default: --repeats)")
    options = parser.parse_args()
    repeat_count = options.repeats or (1 if options.quick else 3)
    context = SuiteContext(
        data_directory=options.data.resolve(),
        work_directory=BENCHMARKS_DIRECTORY / ".work",
        quick=options.quick,
        thread_count=options.threads,
        repeat_count=repeat_count,
        peer_repeat_count=options.peer_repeats or repeat_count,
    )
    context.work_directory.mkdir(exist_ok=True)
    print(f"{get_cpu_name()}, {list_instruction_sets()[0]}, {context.thread_count} threads")
    for name in options.suites or (["words", "subwords"] if context.quick else suite_names):
        print(f"\n## {name}\n\n{TABLE_HEADER}", flush=True)
        for row in import_module(f"benchmarks.suites.{name}").generate_rows(context):
            print(row.format_markdown(), flush=True)


main()
