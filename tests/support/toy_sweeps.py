"""Sweeps of toy models, and readers for their reports."""

import html
import re

import pandas as pd
from support.toy_models import WORDS, create_noisy_model, write_analogies, write_pairs, write_treebank

from gramsweep.evaluation import Benchmark, evaluate_to_directory
from gramsweep.report import RunRecord, write_report
from gramsweep.settings.benchmark import BenchmarkSettings
from gramsweep.settings.report import ReportSettings

MARKUP = "<script>console.error(1)</script>"


class ToySweep:
    """Runs whose quality is set by the noise in their vectors."""

    def __init__(self, directory):
        self.directory, self.runs = directory, []
        writers = {"pairs": write_pairs, "plurals": write_analogies, "pos": write_treebank}
        self.benchmarks = [Benchmark.of(write(directory / name)) for name, write in writers.items()]

    def rename_benchmark(self, index, name):
        path = str(self.benchmarks[index].files[0])
        self.benchmarks[index] = Benchmark.resolve(name, BenchmarkSettings(path=path))

    def add_runs(self, noise, seeds=(1, 2, 3), words=WORDS, label=None, **settings):
        """Add a setting or, with `label`, a baseline."""
        metadata = {"corpus": {"digest": "c0ffee", "tokens": 1234}}
        history = [{"epoch": epoch, "loss": noise + 1 / epoch} for epoch in (1, 2, 3)]
        for seed in seeds:
            model = create_noisy_model(noise, len(self.runs), words, metadata=metadata)
            if label:
                self.add_model(model, {}, label=label)
            else:
                costs = {"seconds": 2.5, "words_per_second": 1e6, "peak_mb": 80, "history": history}
                self.add_model(
                    model,
                    {"corpus": "toy", "seed": seed, **settings},
                    corpus_paths=["my corpus.txt"],
                    **costs,
                )

    def add_model(self, model, settings, **fields):
        name = f"run{len(self.runs)}"
        path, items = self.directory / f"{name}.fifu", self.directory / name
        model.save(path)
        evaluate_to_directory(items, path, self.benchmarks, threads=1)
        self.runs.append(RunRecord(name, settings, path, items, **fields))

    def write_report(self, config=None, sections=(), threads=1, **keys):
        settings, directory = ReportSettings(**{"perplexities": (), **keys}), self.directory / "results"
        write_report(
            directory, self.runs, self.benchmarks, settings, config=config, sections=sections, threads=threads
        )
        return directory


def read_table(directory, name):
    return pd.read_csv(directory / f"{name}.tsv", sep="\t")


def read_section(directory, name):
    """Return the text of a section of the page, with single spaces."""
    source = re.search(
        rf'(?s)<section id="{name}"[^>]*>(.*?)</section>', (directory / "report.html").read_text()
    )[1]
    return " ".join(html.unescape(re.sub("(?s)<script.*?</script>|<[^>]*>", " ", source)).split())
