"""The context in which every workflow script runs: logging, error messages and the manifest."""

import gc
import logging
import os
import resource
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gramsweep import __version__
from gramsweep.errors import GramsweepError, InputError, describe_error
from gramsweep.io.files import remove_temporary_files
from gramsweep.sweep.digests import Signature, get_signature
from gramsweep.sweep.events import LOG_FORMAT, PLUGIN_VARIABLE, get_progress_path, write_progress
from gramsweep.sweep.manifests import write_manifest

log = logging.getLogger("gramsweep")
_INTERRUPTED_EXIT_CODE = 130
_GC_THRESHOLD = 200_000  # Net allocations between collections. The default is 2,000.
_PROGRESS_INTERVAL_SECONDS = 10
_PROGRESS_FILE_INTERVAL_SECONDS = 0.25


@dataclass
class RunningJob:
    input: Any  # Snakemake's named inputs and outputs.
    output: Any
    threads: int
    arguments: Mapping[str, Any]
    log_path: str
    metadata: dict[str, Any] = field(default_factory=dict)  # The script fills in these two, for the manifest.
    undeclared_files: list[Path] = field(default_factory=list)
    _initial_fraction: float | None = None
    _last_progress_time: float = 0

    def report_progress(self, fraction: float, words_per_second: float) -> None:
        """Tell the logger plugin how much of the training that this job started with is done."""
        if self._initial_fraction is None:
            self._initial_fraction = fraction if fraction < 1 else 0
        if (
            PLUGIN_VARIABLE in os.environ
            and time.time() - self._last_progress_time > _PROGRESS_FILE_INTERVAL_SECONDS
        ):
            self._last_progress_time = time.time()
            job_fraction = (fraction - self._initial_fraction) / (1 - self._initial_fraction)
            write_progress(self.log_path, job_fraction, words_per_second)


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Turn an error that the user can fix into one line without a traceback."""
    try:
        yield
    except (GramsweepError, OSError) as error:
        sys.exit(f"Error: {describe_error(error)}")


@contextmanager
def run_job(script_globals: Mapping[str, Any]) -> Iterator[RunningJob]:
    """Yield the job of a script, and write its manifest if the block succeeds."""
    snakemake = script_globals["snakemake"]
    parameters = snakemake.params.job
    with log_job(snakemake):
        _check_version(parameters["version"])
        outputs = list(map(Path, snakemake.output))
        for output in outputs:
            remove_temporary_files(output)
        job = RunningJob(
            snakemake.input, snakemake.output, snakemake.threads, parameters["arguments"], snakemake.log[0]
        )
        _check_signatures(parameters["signatures"])
        with _claim_gpu(parameters.get("gpu")):
            yield job
        _check_signatures(parameters["signatures"])
        files = [file for output in outputs for file in _list_files(output)] + job.undeclared_files
        manifest = Path(snakemake.output.manifest)
        write_manifest(manifest, files, parameters["fingerprint"], parameters["parents"], job.metadata)


@contextmanager
def log_job(snakemake: Any) -> Iterator[None]:
    """Send messages to the job's log and the terminal, and exit without a traceback on a user's error."""
    with exit_on_user_error():
        file_handler = logging.FileHandler(snakemake.log[0], encoding="utf-8")
    file_handler.setFormatter(logging.Formatter(LOG_FORMAT))
    file_handler.addFilter(_lower_format_notices)
    log.handlers, log.propagate = [file_handler], False
    log.setLevel(logging.DEBUG)
    if not os.environ.get(PLUGIN_VARIABLE):
        log.addHandler(
            _create_terminal_handler(snakemake.wildcards[0] if snakemake.wildcards else snakemake.rule)
        )
    # Imports and parsed benchmarks create many objects and few cycles.
    gc.set_threshold(_GC_THRESHOLD)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # The search reads every installed distribution.
    start_time = time.perf_counter()
    try:
        yield
        log.debug("Done in %.2f s, using %.0f MB.", time.perf_counter() - start_time, measure_peak_mb())
    except (GramsweepError, OSError) as error:
        log.error("Error: %s", describe_error(error))
        sys.exit(1)
    except KeyboardInterrupt:
        log.error("Interrupted.")
        sys.exit(_INTERRUPTED_EXIT_CODE)
    except Exception as error:
        log.exception("Error: %r", error)
        sys.exit(1)
    finally:
        get_progress_path(snakemake.log[0]).unlink(missing_ok=True)
        gc.freeze()  # Skips the collection at exit, which takes a tenth of a short job's time.


def _claim_gpu(options: Mapping[str, Any] | None) -> AbstractContextManager[None]:
    if not options:
        return nullcontext()
    from gramsweep.sweep.gpus import claim_gpu

    return claim_gpu(**options)


def _lower_format_notices(record: logging.LogRecord) -> bool:
    """Keep a notice about an export format off the terminal, where it would appear once for each run."""
    if record.name == "gramsweep.formats":
        record.levelno, record.levelname = logging.DEBUG, "DEBUG"
    return True


def _create_terminal_handler(job_name: str) -> logging.Handler:
    last_progress_time = time.time()

    def limit_progress_rate(record: logging.LogRecord) -> bool:
        nonlocal last_progress_time
        if record.name == "gramsweep.training.progress":
            if record.created - last_progress_time < _PROGRESS_INTERVAL_SECONDS:
                return False
            last_progress_time = record.created
        return True

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(job)s: %(message)s", defaults={"job": job_name}))
    handler.setLevel(logging.INFO)
    handler.addFilter(limit_progress_rate)
    return handler


def _list_files(output: Path) -> list[Path]:
    return [file for file in (output, *sorted(output.glob("**/*"))) if file.is_file()]


def _check_version(sweep_version: str) -> None:
    if sweep_version != __version__:
        raise InputError(
            f"the sweep runs gramsweep {sweep_version}, but this job's environment has {__version__}; "
            "install the same version there"
        )


def _check_signatures(signatures: Mapping[str, Signature]) -> None:
    """Prevent a result from being recorded under the digest of an earlier version of its input."""
    for path, (size, mtime, _) in signatures.items():
        if get_signature(path)[:2] != [size, mtime]:
            raise InputError(f"{path}: changed after the sweep started; run the same command again")


def measure_peak_mb() -> float:
    if sys.platform == "linux":
        # On Linux, `getrusage` starts from the peak of the parent process.
        kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        return round(int(kilobytes) * 1024 / 1e6, 1)
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 1)
