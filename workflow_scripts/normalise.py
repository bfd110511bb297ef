import math
from pathlib import Path

from gramsweep.corpus import normalise_corpus
from gramsweep.settings.text import TextSettings
from gramsweep.sweep.downloads import get_decompressed_limit, verify_download
from gramsweep.sweep.script import run_job

with run_job(globals()) as job:
    files, limit = list(map(Path, job.arguments["files"])), math.inf
    if checksum := job.arguments["checksum"]:
        verify_download(files[0], checksum)
        limit = get_decompressed_limit(files[0])
    text = TextSettings.parse(job.arguments["text"])
    digest = normalise_corpus(files, text, Path(job.output.text), threads=job.threads, limit=limit)
    job.metadata["text_digest"] = digest
