checkpoint propose_trials:
    """Score the finished trials, and propose the next ones."""
    input:
        unpack(bind_inputs(get_round_job)),
    output:
        manifest=paths.ROUND_MANIFEST,
    log:
        paths.get_log_pattern(paths.ROUND_MANIFEST, "round-{round}"),
    wildcard_constraints:
        round=r"\d+",
    priority: SCORING_PRIORITY
    localrule: True
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_round_job)
    resources:
        **bind_resources(get_round_job),
    params:
        job=bind_parameters(get_round_job),
    script:
        "../workflow_scripts/propose_trials.py"


rule run_trial:
    """Train a model and score it on the validation items. The model is not saved."""
    input:
        unpack(bind_inputs(get_trial_job)),
    output:
        manifest=paths.TRIAL_MANIFEST,
    log:
        paths.get_log_pattern(paths.TRIAL_MANIFEST, "trial"),
    wildcard_constraints:
        trial=r"[^/]+",
    priority: bind_training_priority(get_trial_job)
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_trial_job)
    resources:
        **bind_resources(get_trial_job),
    params:
        job=bind_parameters(get_trial_job),
    script:
        "../workflow_scripts/run_trial.py"


rule summarise_tuning:
    """Write the table of trials, and a config for each winner."""
    input:
        unpack(bind_inputs(get_summary_job)),
    output:
        trials=report(get_report_path(TRIAL_TABLE), category="Tables"),
        winners=directory(get_report_path(paths.WINNERS_NAME)),
        manifest=paths.TUNING_MANIFEST,
    log:
        paths.get_log_pattern(paths.TUNING_MANIFEST, "tuning"),
    priority: SCORING_PRIORITY
    localrule: True
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_summary_job)
    resources:
        **bind_resources(get_summary_job),
    params:
        job=bind_parameters(get_summary_job),
    script:
        "../workflow_scripts/summarise_tuning.py"
