"""Normalising, counting and encoding a corpus, compared with gensim."""

from collections.abc import Iterator

from benchmarks.gensim_calls import time_simple_preprocess, time_vocabulary_scan
from benchmarks.harness import Row, SuiteContext, time_call
from gramsweep.corpus import normalise_corpus
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.vocabulary import count_vocabulary, encode_corpus

RAW_TEXT_COPY_COUNT = 10  # One copy of the raw sample is too short to time.


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    for name in ["en/wiki-leads.txt"] if context.quick else ["en/wiki-17m.txt", "de/novels.txt"]:
        yield from _measure_stages(context, name)
    yield _measure_tokenizer(context)


def _measure_stages(context: SuiteContext, corpus_name: str) -> Iterator[Row]:
    corpus, threads = context.get_corpus(corpus_name), context.thread_count
    text_path, tokens_path = context.work_directory / "normalised.txt", context.work_directory / "tokens.u32"
    normalise_corpus(corpus, TextSettings(), text_path)
    vocabulary = count_vocabulary(text_path, TrainSettings())
    stages = {
        "Normalise": lambda: normalise_corpus(corpus, TextSettings(), text_path, threads=threads),
        "Count": lambda: count_vocabulary(text_path, TrainSettings(), threads=threads),
        "Encode": lambda: encode_corpus(text_path, vocabulary, tokens_path, threads=threads),
    }
    rows = {stage: Row(f"{stage} {corpus.name}", "gensim scan_vocab") for stage in stages}
    for _ in range(context.repeat_count):
        scan_timing = time_vocabulary_scan(corpus, threads)
        for stage, row in rows.items():
            row.timings.append(time_call(stages[stage]))
            row.baseline_timings.append(scan_timing)
    yield from rows.values()


def _measure_tokenizer(context: SuiteContext) -> Row:
    raw_path, text_path = context.work_directory / "raw.txt", context.work_directory / "normalised.txt"
    raw_path.write_bytes(context.get_corpus("en/raw-sample.txt").read_bytes() * RAW_TEXT_COPY_COUNT)
    settings = TextSettings(tokenizer="unicode", lowercase=True)
    row = context.measure_row(
        "Tokenise raw English",
        lambda: time_call(
            lambda: normalise_corpus(raw_path, settings, text_path, threads=context.thread_count)
        ),
        "gensim simple_preprocess",
        lambda: time_simple_preprocess(raw_path),
    )
    row.note = "gramsweep also writes the tokens to a file"
    return row
