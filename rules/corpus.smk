rule download:
    """Download a corpus and verify its checksum."""
    output:
        paths.DOWNLOAD,
    log:
        paths.get_log_pattern(paths.DOWNLOAD, "{download}"),
    localrule: True
    conda:
        "../envs/environment.yaml"
    params:
        # The file's name holds its checksum, so another address is no reason to download it again.
        source=lambda wildcards, output: get_download_source(wildcards),
    script:
        "../workflow_scripts/download.py"


rule normalise:
    """Tokenise a corpus, one sentence per line."""
    input:
        unpack(bind_inputs(get_normalise_job)),
    output:
        manifest=paths.TEXT_MANIFEST,
        text=paths.TEXT,
    log:
        paths.get_log_pattern(paths.TEXT, "normalise"),
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_normalise_job)
    resources:
        **bind_resources(get_normalise_job),
    params:
        job=bind_parameters(get_normalise_job),
    script:
        "../workflow_scripts/normalise.py"
