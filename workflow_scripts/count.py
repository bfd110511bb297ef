from pathlib import Path

from gramsweep.settings.train import TrainSettings
from gramsweep.sweep.script import run_job
from gramsweep.vocabulary import count_vocabulary

with run_job(globals()) as job:
    settings = TrainSettings.from_record(job.arguments["settings"])
    vocabulary = count_vocabulary(Path(job.input.text), settings, threads=job.threads)
    vocabulary.save(Path(job.output.vocabulary))
