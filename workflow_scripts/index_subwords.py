from pathlib import Path

from gramsweep.settings.train import TrainSettings
from gramsweep.sweep.script import run_job
from gramsweep.vocabulary import Vocabulary
from gramsweep.vocabulary.subwords import build_subwords

with run_job(globals()) as job:
    settings = TrainSettings.from_record(job.arguments["settings"])
    vocabulary = Vocabulary.load(Path(job.input.vocabulary))
    subwords = build_subwords(vocabulary, settings, threads=job.threads)
    assert subwords is not None
    subwords.save(Path(job.output.subwords))
