"""The commands that load and reproduce the model of a run."""

import os
import shlex
from pathlib import Path

from gramsweep.report.runs import RunRecord, format_value


def list_commands(run: RunRecord, example_word: str | None) -> dict[str, str]:
    """Return commands by their purpose. They run in the directory in which the sweep ran."""
    path = str(run.model)
    commands = {"Load it in Python": f"import gramsweep\nmodel = gramsweep.load({path!r})"}
    if example_word:
        separator = ["--"] * example_word.startswith("-")
        query = ["gramsweep", "similar", _format_path(path), *separator, example_word]
        commands["Query it"] = shlex.join(query)
    if run.settings:
        options = []
        if init_from := run.settings.get("init_from"):
            options += ["--init-from", _format_path(init_from)]
        if run.settings.get("early_stopping") == "watch":
            options += ["--watch", format_value(run.settings["watch"])]
        corpus = map(_format_path, run.corpus_paths or ["CORPUS"])
        reproduction = ["gramsweep", "reproduce", _format_path(path), *corpus, *options]
        commands["Train it again and check that it is identical"] = shlex.join(reproduction)
    return commands


def _format_path(path: str) -> str:
    """Return `path` so that it is not parsed as an option and needs no expansion by the shell."""
    return f".{os.sep}{path}" if path.startswith("-") else str(Path(path).expanduser())
