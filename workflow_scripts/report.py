from gramsweep.sweep.scores import write_sweep_report
from gramsweep.sweep.script import run_job

with run_job(globals()) as job:
    write_sweep_report(job)
