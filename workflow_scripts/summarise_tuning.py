from gramsweep.sweep.script import run_job
from gramsweep.sweep.tuning_scripts import summarise_tuning

with run_job(globals()) as job:
    summarise_tuning(job)
