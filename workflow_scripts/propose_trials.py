from gramsweep.sweep.script import run_job
from gramsweep.sweep.tuning_scripts import propose_trials

with run_job(globals()) as job:
    propose_trials(job)
