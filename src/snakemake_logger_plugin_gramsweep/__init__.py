"""The Snakemake logger plugin `gramsweep`: a compact display of a sweep's progress and results.

Snakemake imports this package at every start, for any workflow, so the display is imported only when used.
"""

from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    """Replaces Snakemake's terminal output, unless an option asks for a specific form of that output."""

    writes_to_file = False
    has_filter = has_formatter = True
    needs_rulegraph = False

    def __post_init__(self) -> None:
        options = self.common_settings
        self._reporter = None
        if not any(
            [options.verbose, options.dryrun, options.quiet, options.debug_dag, options.printshellcmds]
        ):
            from snakemake_logger_plugin_gramsweep.reporter import TerminalReporter

            self._reporter = TerminalReporter(options)

    @property
    def writes_to_stream(self) -> bool:
        return self._reporter is not None

    def emit(self, record: LogRecord) -> None:
        try:
            if self._reporter:
                self._reporter.handle_record(record)
        except Exception:
            self.handleError(record)

    def close(self) -> None:
        reporter, self._reporter = self._reporter, None
        if reporter:
            reporter.close()
        super().close()
