from gramsweep.sweep.script import run_job
from gramsweep.sweep.training import train_model

with run_job(globals()) as job:
    train_model(job)
