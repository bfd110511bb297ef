rule train:
    """Train a model. If the run diverges, only the manifest is written."""
    input:
        unpack(bind_inputs(get_run_job)),
    output:
        manifest=paths.RUN_MANIFEST,
        model=paths.MODEL,
    log:
        paths.get_log_pattern(paths.MODEL, "train"),
    wildcard_constraints:
        run=r"[^/+]+",
    priority: bind_training_priority(get_run_job)
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_run_job)
    resources:
        **bind_resources(get_run_job),
    params:
        job=bind_parameters(get_run_job),
    script:
        "../workflow_scripts/train.py"


rule postprocess:
    """Derive a run's model from that of a trained run."""
    input:
        unpack(bind_inputs(get_run_job)),
    output:
        manifest=paths.RUN_MANIFEST,
        model=paths.MODEL,
    log:
        paths.get_log_pattern(paths.MODEL, "postprocess"),
    wildcard_constraints:
        run=r"[^/+]+\+[^/+]+",
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_run_job)
    resources:
        **bind_resources(get_run_job),
    params:
        job=bind_parameters(get_run_job),
    script:
        "../workflow_scripts/postprocess.py"
