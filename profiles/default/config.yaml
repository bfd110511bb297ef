# Snakemake applies this profile by itself.
keep-going: true
rerun-incomplete: true
# Not `code`: a reinstall renews the scripts' times, and would train every run again.
rerun-triggers: [mtime, params, input, software-env]
scheduler: greedy
# A compact progress display. `--verbose` and `--quiet` give Snakemake's own output.
logger: [gramsweep]
