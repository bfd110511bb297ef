from pathlib import Path

from gramsweep.io.download import download_file
from gramsweep.sweep.downloads import MAX_DOWNLOAD_BYTES
from gramsweep.sweep.script import log_job

job = globals()["snakemake"]
with log_job(job):
    download_file(**job.params.source, target=Path(job.output[0]), limit=MAX_DOWNLOAD_BYTES)
