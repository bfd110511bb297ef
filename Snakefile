# From corpora to trained embeddings and a report. config/README.md lists the config's keys, and
# src/gramsweep/sweep/paths.py the paths of the results.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"


wildcard_constraints:
    text=r"[^/]+",
    vocabulary=r"[^/]+",
    run=r"[^/]+",


include: "rules/corpus.smk"
include: "rules/vocabulary.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"
include: "rules/export.smk"


if sweep.tune:

    include: "rules/tune_common.smk"
    include: "rules/tune.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
        get_run_manifests if sweep.tune else get_run_manifests(),
    localrule: True
