"""A directory in which tests run the real Snakemake."""

import csv
import re
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import yaml
from click.testing import CliRunner

from gramsweep.cli import main
from gramsweep.sweep import SNAKEFILE

TOPICS = [
    [f"{topic}{letter}" for letter in "abcdefgh"] for topic in ("cat", "sea", "law", "sky", "oak", "pie")
]
CONFIG = {
    "corpora": {"toy": {"path": "toy.txt"}},
    "train": {"dims": 16, "epochs": 5, "context": 3, "discard": 1, "subwords": "none"},
    "benchmarks": {"pairs": {"task": "similarity", "path": "pairs.tsv"}},
    "report": {"perplexities": []},
}
TIMEOUT_SECONDS = 600
MODELS = ["skipgram", "structgram", "dirgram"]
FINISHED_CONFIG = {"sweep": [{"model": MODELS}, {"subwords": "ngrams"}], "export": ["word2vec"]}


@dataclass
class Experiment:
    directory: Path

    @classmethod
    def create(cls, directory, text):
        directory.mkdir()
        (directory / "toy.txt").write_text(text)
        related = [f"{topic[i]}\t{topic[i + 1]}\t9\n" for topic in TOPICS for i in range(3)]
        unrelated = [f"{TOPICS[k][i]}\t{TOPICS[k - 1][i]}\t1\n" for k in range(6) for i in range(3)]
        (directory / "pairs.tsv").write_text("".join(related + unrelated))
        return cls(directory)

    def write_config(self, name="sweep.yaml", train=(), **sections):
        config = CONFIG | sections | {"train": CONFIG["train"] | dict(train)}
        (self.directory / name).write_text(yaml.safe_dump(config))

    def build_command(self, *arguments):
        has_snakefile = (self.directory / "Snakefile").exists()
        source = [] if has_snakefile else ["--snakefile", str(SNAKEFILE), "--configfile", "sweep.yaml"]
        return [sys.executable, "-m", "snakemake", *source, "--cores", "16", *arguments]

    def run_snakemake(self, *arguments, prefix=(), **options):
        """Return the exit code and the output of both streams."""
        command = [*prefix, *self.build_command(*arguments)]
        options = {"timeout": TIMEOUT_SECONDS, **options}
        process = subprocess.run(command, cwd=self.directory, capture_output=True, text=True, **options)
        return process.returncode, process.stdout + process.stderr

    def run_jobs(self, *arguments):
        """Return the number of jobs of each rule that Snakemake planned at its start."""
        old_logs = set(self.directory.glob(".snakemake/log/*"))
        exit_code, output = self.run_snakemake(*arguments)
        assert exit_code == 0, output
        new_logs = set(self.directory.glob(".snakemake/log/*")) - old_logs
        text = "".join(log.read_text() for log in new_logs) or output
        counts = re.findall(r"^(\w+) +(\d+)$", text, re.MULTILINE)
        return {rule: int(count) for rule, count in counts if rule not in ("all", "total")}

    def run_plan(self):
        with chdir(self.directory):
            result = CliRunner().invoke(main, ["plan", "sweep.yaml"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    def read_table(self, name):
        with (self.directory / f"results/{name}.tsv").open(newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    def find_models(self):
        return {path.parent.name: path for path in sorted(self.directory.glob("results/runs/*/model.fifu"))}
