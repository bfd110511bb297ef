"""Benchmarks, per-item results and the statistics that compare them."""

from gramsweep.evaluation.benchmark import Benchmark
from gramsweep.evaluation.dataset import Dataset
from gramsweep.evaluation.loading import load_datasets
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.scoring import evaluate, evaluate_to_directory, quick_scores

__all__ = [
    "Benchmark",
    "Dataset",
    "Result",
    "evaluate",
    "evaluate_to_directory",
    "load_datasets",
    "quick_scores",
]
