from gramsweep.sweep.models import export_run
from gramsweep.sweep.script import run_job

with run_job(globals()) as job:
    export_run(job)
