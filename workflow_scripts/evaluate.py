from gramsweep.sweep.scores import score_runs
from gramsweep.sweep.script import run_job

with run_job(globals()) as job:
    score_runs(job)
