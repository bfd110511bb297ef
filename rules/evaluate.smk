rule evaluate:
    """Score a batch of runs on the benchmarks. The wildcard is the first of these runs."""
    input:
        unpack(bind_inputs(get_evaluate_job)),
    output:
        manifest=paths.SCORES_MANIFEST,
    log:
        paths.get_log_pattern(paths.SCORES_MANIFEST, "evaluate"),
    priority: SCORING_PRIORITY
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_evaluate_job)
    resources:
        **bind_resources(get_evaluate_job),
    params:
        job=bind_parameters(get_evaluate_job),
    script:
        "../workflow_scripts/evaluate.py"


rule evaluate_baseline:
    """Score a model that the sweep did not train."""
    input:
        unpack(bind_inputs(get_baseline_job)),
    output:
        manifest=paths.BASELINE_SCORES_MANIFEST,
    log:
        paths.get_log_pattern(paths.BASELINE_SCORES_MANIFEST, "evaluate"),
    priority: SCORING_PRIORITY
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_baseline_job)
    resources:
        **bind_resources(get_baseline_job),
    params:
        job=bind_parameters(get_baseline_job),
    script:
        "../workflow_scripts/evaluate_baseline.py"
