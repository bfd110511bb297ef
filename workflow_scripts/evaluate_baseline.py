from gramsweep.sweep.scores import score_baseline
from gramsweep.sweep.script import run_job

with run_job(globals()) as job:
    score_baseline(job)
