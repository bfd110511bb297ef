from pathlib import Path

from gramsweep.sweep.script import run_job
from gramsweep.vocabulary import Vocabulary, encode_corpus

with run_job(globals()) as job:
    vocabulary = Vocabulary.load(Path(job.input.vocabulary))
    encode_corpus(Path(job.input.text), vocabulary, Path(job.output.tokens), threads=job.threads)
