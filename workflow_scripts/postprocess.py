from gramsweep.sweep.models import postprocess_run
from gramsweep.sweep.script import run_job

with run_job(globals()) as job:
    postprocess_run(job)
