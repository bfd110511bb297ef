"""A methods paragraph that describes what the runs did, and the BibTeX of its citations."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from gramsweep import __version__
from gramsweep.evaluation import Dataset
from gramsweep.formatting import format_count, format_list
from gramsweep.report.latex import escape_latex
from gramsweep.report.results import SweepResults
from gramsweep.report.runs import RunRecord, format_value, is_same_value
from gramsweep.report.units import format_percent
from gramsweep.settings.train import TrainSettings

_CITATION = re.compile("\0(.*?)\0")


def cite_reference(*names: str) -> str:
    """Return a marker that cites entries of references.bib by the names in the comments above them."""
    return f"\0{'|'.join(names)}\0"


# A phrase for each key that is always reported. Other keys are reported if they are not at their default.
_KEY_PHRASES = {
    "dims": "{} dimensions",
    "context": "a maximum window radius of {}",
    "epochs": "{} epochs",
    "lr": "an initial learning rate of {}",
    "ns": "{} negative samples",
    "zipf": "a Zipf noise distribution with exponent {}",
    "noise_power": "a unigram noise distribution with exponent {}",
    "discard": "a subsampling threshold of {}",
    "mincount": "a minimum word count of {}",
    "target_size": "a vocabulary of at most {} words",
    "minn": "n-grams of at least {} characters",
    "maxn": "n-grams of at most {} characters",
}
_VALUE_PHRASES = {
    "model": {
        "skipgram": f"skip-gram{cite_reference('Mikolov et al. 2013')}",
        "cbow": f"CBOW{cite_reference('Mikolov et al. 2013')}",
        "structgram": f"structured skip-gram{cite_reference('Ling et al. 2015')}",
        "dirgram": f"directional skip-gram{cite_reference('Song et al. 2018')}",
        "deps": f"dependency-based skip-gram{cite_reference('Levy and Goldberg 2014')}",
    },
    "loss": {
        "negative-sampling": f"negative sampling{cite_reference('Mikolov et al. 2013b')}",
        "sampled-softmax": "a sampled softmax",
        "softmax": "the full softmax",
    },
    "optimizer": {
        "sgd": "stochastic gradient descent",
        "adam": f"Adam{cite_reference('Kingma and Ba 2015')}",
    },
    "subwords": {
        "none": "no subwords",
        "buckets": f"hashed character n-grams{cite_reference('Bojanowski et al. 2017')}",
        "ngrams": f"a table of character n-grams{cite_reference('Bojanowski et al. 2017')}",
    },
}
_REPORTED_DEFAULTS = ("buckets", "batch_size")


@dataclass(frozen=True)
class Methods:
    text: str
    latex: str
    bibtex: str


def write_methods(
    results: SweepResults, corpora: Mapping[str, Mapping[str, Any]], additions: Sequence[str] = ()
) -> Methods:
    """`corpora` maps each corpus name to the metadata of a model trained on it."""
    sentences = [*_describe_training(results, corpora), *additions, *_describe_evaluation(results)]
    # Text and citations alternate.
    parts = _CITATION.split(" ".join(filter(None, sentences)))
    entries, text, latex = _load_bibliography(), "", ""
    cited: dict[str, str] = {}
    for passage, citation in zip(parts[::2], [*parts[1::2], ""], strict=True):
        text, latex = text + passage, latex + escape_latex(passage)
        if names := citation and citation.split("|"):
            keys = {entries[name].partition("{")[2].partition(",")[0]: entries[name] for name in names}
            latex += rf"~\cite{{{','.join(keys)}}}"
            if names != ["gramsweep"]:
                text += f" ({'; '.join(names)})"
            cited |= keys
    return Methods(
        text,
        textwrap.fill(latex, 100, break_long_words=False, break_on_hyphens=False) + "\n",
        "\n".join(f"{entry}\n" for entry in cited.values()),
    )


@cache
def _load_bibliography() -> dict[str, str]:
    source = files("gramsweep.report").joinpath("templates/references.bib").read_text(encoding="utf-8")
    return dict(re.findall(r"(?ms)^% ([^\n]*)\n(@.*?^})", source.replace("VERSION", __version__)))


def find_references(credit: str) -> list[str]:
    """Return the names of the entries of references.bib that a benchmark's `credit` mentions."""
    return [name for name in _load_bibliography() if re.search(rf"{re.escape(name)}\b", credit)]


def collect_key_values(runs: Sequence[RunRecord]) -> dict[str, list[str]]:
    """Return the distinct values that each key has in `runs`."""
    values: dict[str, dict[str, None]] = {}
    for run in runs:
        for key, value in run.settings.items():
            if value is not None:
                values.setdefault(key, {})[format_value(value)] = None
    return {key: list(distinct) for key, distinct in values.items()}


def _format_alternatives(values: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(values[:-1]), *values[-1:]]))


def _describe_training(results: SweepResults, corpora: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    settings = [setting for setting in results.ranked if setting.values]
    runs = [run for run in results.runs if run.settings and run.failure is None]
    if runs:
        values = collect_key_values(runs)
        phrases = {
            key: [names.get(value, value) for value in values.get(key, ())]
            for key, names in _VALUE_PHRASES.items()
        }
        models = format_list(phrases.pop("model")) or "word"
        sources = format_list([_describe_corpus(name, metadata) for name, metadata in corpora.items()])
        software = f"gramsweep {__version__}{cite_reference('gramsweep')}"
        yield f"We trained {models} embeddings with {software} on {sources}."
        terms = [_format_alternatives(names) for names in phrases.values() if names]
        terms += [
            phrase.format(_format_alternatives(values[key])).replace(
                "1 epochs", "1 epoch", values[key] == ["1"]
            )
            for key, phrase in _KEY_PHRASES.items()
            if key in values
        ]
        if terms:
            yield f"Training used {format_list(terms)}."
        if others := [
            f"{key} = {_format_alternatives(values[key])}" for key in values if _is_notable(key, values[key])
        ]:
            yield f"Further options were {format_list(others)}."
        epoch_counts = [
            len(run.history) for run in runs if 0 < len(run.history) < run.settings.get("epochs", 0)
        ]
        if epoch_counts:
            span = " to ".join(map(str, sorted({min(epoch_counts), max(epoch_counts)})))
            yield f"{format_count(len(epoch_counts), 'run')} stopped early, after epoch {span}."
        seed_counts = sorted({len(setting.finished_runs) for setting in settings})
        seeds = format_count(seed_counts[-1], "random seed")
        seeds = f"{seed_counts[0]} to {seeds}" if len(seed_counts) > 1 else seeds
        subject = f"Each of the {len(settings)} settings" if len(settings) > 1 else "The model"
        averaging = ", and we report the mean" if seed_counts[-1] > 1 else ""
        yield f"{subject} was trained with {seeds}{averaging}."
    if failed := results.failed_runs:
        yield f"We excluded {format_count(len(failed), 'run')} that failed."
    if baselines := [setting.label for setting in results.ranked if not setting.values]:
        yield f"We {'also ' if runs else ''}evaluated the existing embeddings {format_list(baselines)}."


def _is_notable(key: str, values: list[str]) -> bool:
    if key in ("corpus", "seed", "noise", *_KEY_PHRASES, *_VALUE_PHRASES):
        return False
    field = TrainSettings.model_fields.get(key)
    return (
        key in _REPORTED_DEFAULTS
        or not field
        or not all(is_same_value(value, field.default) for value in values)
    )


def _describe_corpus(name: str, metadata: Mapping[str, Any]) -> str:
    text, details = metadata.get("text", {}), []
    if "corpus" in metadata:
        details.append(format_count(metadata["corpus"]["tokens"], "token"))
    if "tokenizer" in text:
        details.append(f"{text['tokenizer']} tokenizer")
    steps = {"lowercase": "lowercased", "deduplicate": "duplicate lines removed", "phrases": "phrases joined"}
    details += [phrase for key, phrase in steps.items() if text.get(key)]
    return f"the corpus {name}" + (f" ({', '.join(details)})" if details else "")


def _describe_evaluation(results: SweepResults) -> Iterator[str]:
    if not results.ranked:
        return
    groups: dict[tuple[str, str], list[str]] = {}
    for dataset in results.datasets:
        metric = dataset.task.get_label(dataset.task.metrics[0])
        groups.setdefault((metric, results.describe_policy(dataset)), []).append(
            _describe_benchmark(results, dataset)
        )
    for (metric, policy), benchmarks in groups.items():
        yield f"On {format_list(benchmarks)}, the score is {metric}" + (f" ({policy})." if policy else ".")
    if results.comparisons:
        pairs = f"each setting with {results.reference}" if results.reference else "each pair of settings"
        has_seeds = any(len(setting.finished_runs) > 1 for setting in results.compared)
        sources = "test items and seeds" if has_seeds else "test items"
        procedure = f"step-down max-statistic procedure{cite_reference('Romano and Wolf 2005')}"
        if len(results.compared) < len(results.ranked):
            procedure = f"step-down procedure of Holm{cite_reference('Holm 1979')}"
        yield f"We compared {pairs} on the items that both cover, with jackknife variances over {sources}."
        yield (
            f"The {procedure} controlled the family-wise error rate of the "
            f"{format_count(len(results.comparisons), 'comparison')} at {results.options.alpha:g}."
        )


def _describe_benchmark(results: SweepResults, dataset: Dataset) -> str:
    item_count = len(dataset.task)
    counts = [results.get_coverage(setting, dataset)["covered"] for setting in results.ranked]
    coverages = dict.fromkeys(
        format_percent(count / max(item_count, 1)) for count in (min(counts), max(counts))
    )
    name = dataset.name
    if dataset.known:
        name = dataset.known.title + cite_reference(*find_references(dataset.known.credit))
    return f"{name} with {item_count:,} {dataset.task.item_noun} ({' to '.join(coverages)} covered)"
