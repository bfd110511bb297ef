rule count:
    """Count the words of the text and apply the cutoff."""
    input:
        unpack(bind_inputs(get_count_job)),
    output:
        manifest=paths.VOCABULARY_MANIFEST,
        vocabulary=paths.VOCABULARY,
    log:
        paths.get_log_pattern(paths.VOCABULARY, "count"),
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_count_job)
    resources:
        **bind_resources(get_count_job),
    params:
        job=bind_parameters(get_count_job),
    script:
        "../workflow_scripts/count.py"


rule index_subwords:
    """List the n-gram rows of each word in the vocabulary."""
    input:
        unpack(bind_inputs(get_subword_job)),
    output:
        manifest=paths.SUBWORDS_MANIFEST,
        subwords=paths.SUBWORDS,
    log:
        paths.get_log_pattern(paths.SUBWORDS, "{subwords}"),
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_subword_job)
    resources:
        **bind_resources(get_subword_job),
    params:
        job=bind_parameters(get_subword_job),
    script:
        "../workflow_scripts/index_subwords.py"


rule encode:
    """Write the text as ids of the vocabulary's words."""
    input:
        unpack(bind_inputs(get_encode_job)),
    output:
        manifest=paths.TOKENS_MANIFEST,
        tokens=paths.TOKENS,
    log:
        paths.get_log_pattern(paths.TOKENS, "encode"),
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_encode_job)
    resources:
        **bind_resources(get_encode_job),
    params:
        job=bind_parameters(get_encode_job),
    script:
        "../workflow_scripts/encode.py"
