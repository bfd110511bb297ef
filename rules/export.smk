rule export:
    """Write a run's model in another format."""
    input:
        unpack(bind_inputs(get_export_job)),
    output:
        manifest=paths.EXPORT_MANIFEST,
        export=paths.EXPORT,
    log:
        paths.get_log_pattern(paths.EXPORT, "export{suffix}"),
    wildcard_constraints:
        suffix="|".join(
            re.escape(suffix)
            for suffix, name in EXPORT_FORMATS.items()
            if not FORMATS[name].word_list_suffix
        ),
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_export_job)
    resources:
        **bind_resources(get_export_job),
    params:
        job=bind_parameters(get_export_job),
    script:
        "../workflow_scripts/export.py"


# These formats list their words in a second file.
for format, entry in FORMATS.items():
    if entry.word_list_suffix:

        rule:
            name:
                f"export_{format}"
            input:
                unpack(bind_inputs(get_export_function(format))),
            output:
                manifest=paths.EXPORT_MANIFEST.replace("{suffix}", entry.suffix),
                export=paths.EXPORT.replace("{suffix}", entry.suffix),
                words=paths.EXPORT.replace("{suffix}", entry.word_list_suffix),
            log:
                paths.get_log_pattern(paths.EXPORT, f"export{entry.suffix}"),
            conda:
                "../envs/environment.yaml"
            threads: bind_threads(get_export_function(format))
            resources:
                **bind_resources(get_export_function(format)),
            params:
                job=bind_parameters(get_export_function(format)),
            script:
                "../workflow_scripts/export.py"
