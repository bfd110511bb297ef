rule report:
    """Write the tables, the figures and the page."""
    input:
        unpack(bind_inputs(get_report_job)),
    output:
        [get_report_path(name) for name in OUTPUTS if not name.endswith((".html", ".tsv"))],
        page=report(get_report_path("report.html"), category="Report"),
        tables=[report(get_report_path(name), category="Tables") for name in OUTPUTS if name.endswith(".tsv")],
        figures=directory(get_report_path(FIGURE_DIRECTORY)),
        manifest=paths.REPORT_MANIFEST,
    log:
        paths.get_log_pattern(paths.REPORT_MANIFEST, "report"),
    priority: SCORING_PRIORITY
    conda:
        "../envs/environment.yaml"
    threads: bind_threads(get_report_job)
    resources:
        **bind_resources(get_report_job),
    params:
        job=bind_parameters(get_report_job),
    script:
        "../workflow_scripts/report.py"
