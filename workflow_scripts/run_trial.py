from gramsweep.sweep.script import run_job
from gramsweep.sweep.tuning_scripts import run_trial

with run_job(globals()) as job:
    run_trial(job)
