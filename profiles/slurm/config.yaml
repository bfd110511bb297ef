# snakemake --profile profiles/slurm
executor: slurm
jobs: 100
latency-wait: 60
# A run that meets its time limit goes on from its checkpoint.
retries: 2
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
