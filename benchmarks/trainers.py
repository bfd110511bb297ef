"""Times gramsweep and its peers, each as a whole process from one text file to a saved model."""

import json
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import gramsweep
from benchmarks.gensim_calls import load_keyed_vectors
from benchmarks.harness import SuiteContext, Timing, time_process
from benchmarks.quality_scores import compute_english_score
from gramsweep import Embeddings
from gramsweep.settings.train import TrainSettings
from tests.support.peers import PEER_PYTHON

FASTTEXT_VERSION = "0.9.3"
SETTING_BY_FASTTEXT_OPTION = {
    "dim": "dims",
    "ws": "context",
    "neg": "ns",
    "t": "discard",
    "lr": "lr",
    "minCount": "mincount",
    "epoch": "epochs",
    "minn": "minn",
    "maxn": "maxn",
    "thread": "threads",
    "seed": "seed",
}


@dataclass(frozen=True)
class TrainingJob:
    """Three epochs with the default settings, except for `overrides`."""

    context: SuiteContext
    corpus: Path
    overrides: Mapping[str, Any] = field(default_factory=dict)
    compute_score: Callable[[Embeddings, Path], float] = compute_english_score

    @property
    def explicit_settings(self) -> dict[str, Any]:
        return {"epochs": 3, "threads": self.context.thread_count, **self.overrides}

    @property
    def settings(self) -> dict[str, Any]:
        return TrainSettings().model_dump() | self.explicit_settings

    @property
    def output_path(self) -> Path:
        return self.context.work_directory / "trained/model"

    def override_settings(self, **settings: Any) -> Self:
        return replace(self, overrides={**self.overrides, **settings})

    def build_command(self, output_path: Path) -> list[object]:
        options = [
            f"--{name.replace('_', '-')}" + ("" if str(value).lower() == "true" else f"={value}")
            for name, value in self.explicit_settings.items()
        ]
        return ["gramsweep", "skipgram", *options, self.corpus, output_path]

    def time_command(
        self, command: list[object], load_model: Callable[[Path], Embeddings] = gramsweep.load
    ) -> Timing:
        """Time `command`, then score and delete the model that it wrote to `output_path`."""
        shutil.rmtree(self.output_path.parent, ignore_errors=True)
        self.output_path.parent.mkdir()
        timing = time_process(*command)
        score = self.compute_score(load_model(self.output_path), self.context.data_directory)
        shutil.rmtree(self.output_path.parent)
        return replace(timing, score=score)


def time_gramsweep(job: TrainingJob, instruction_set: str = "") -> Timing:
    return job.time_command(["env", f"GRAMSWEEP_SIMD={instruction_set}", *job.build_command(job.output_path)])


def time_python_api(job: TrainingJob) -> Timing:
    arguments = f"{str(job.corpus)!r}, {str(job.output_path)!r}, **{job.explicit_settings!r}"
    return job.time_command([sys.executable, "-c", f"import gramsweep; gramsweep.train({arguments})"])


def time_gensim(job: TrainingJob) -> Timing:
    script = Path(__file__).with_name("train_with_gensim.py")
    command = [PEER_PYTHON, "-I", script, job.corpus, job.output_path, json.dumps(job.settings)]
    return job.time_command(command, gramsweep.load if "format" in job.settings else load_keyed_vectors)


def time_fasttext(job: TrainingJob) -> Timing:
    settings = job.settings | ({"maxn": 0} if job.settings["subwords"] == "none" else {})
    command = [_build_fasttext(job.context.work_directory), settings["model"], "-verbose", 0]
    command += ["-input", job.corpus, "-output", job.output_path, "-bucket", 2 ** settings["buckets"]]
    for option, name in SETTING_BY_FASTTEXT_OPTION.items():
        command += [f"-{option}", settings[name]]
    return job.time_command(command, lambda path: gramsweep.load(path.with_suffix(".bin")))


def _build_fasttext(directory: Path) -> Path:
    """Compile fastText from its source distribution, because its wheels use no SIMD instructions."""
    executable, source_name = directory / "fasttext", f"fasttext-{FASTTEXT_VERSION}"
    if not executable.exists():
        download_options = ["--quiet", "--no-deps", "--no-binary=fasttext", "--dest", directory]
        pip_command = [PEER_PYTHON, "-m", "pip", "download", f"fasttext=={FASTTEXT_VERSION}"]
        subprocess.run([*pip_command, *download_options], check=True)
        with tarfile.open(directory / f"{source_name}.tar.gz") as archive:
            archive.extractall(directory)
        flags = ["-std=c++17", "-pthread", "-O3", "-march=native", "-funroll-loops", "-DNDEBUG"]
        sources = (directory / source_name).glob("src/*.cc")
        subprocess.run(["c++", *flags, *sources, "-o", executable], check=True)
    return executable
