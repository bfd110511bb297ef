import json
from pathlib import Path
from typing import Any

import click
import tomli_w

from gramsweep.cli.queries import add_load_options, escape_for_terminal, model_argument
from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import QuantisedRows
from gramsweep.formats import load_with_format


@click.command("info")
@model_argument
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@add_load_options
def command(path: Path, as_json: bool, **load_options: Any) -> None:
    """Describe MODEL: its format, size, subwords and stored settings."""
    model, format = load_with_format(path, **load_options)
    summary = {"format": format, **_summarise_model(model)}
    if as_json:
        click.echo(json.dumps({**summary, "metadata": model.metadata}, indent=2, default=str))
        return
    for name, value in summary.items():
        click.echo(f"{name + ':':<13}{value:,}" if isinstance(value, int) else f"{name + ':':<13}{value}")
    if model.metadata:
        click.echo("\n".join(["", *map(escape_for_terminal, tomli_w.dumps(model.metadata).splitlines())]))


def _summarise_model(model: Embeddings) -> dict[str, Any]:
    indexer, rows = model.indexer, model.word_rows
    return {
        "words": len(model),
        "dimensions": model.dims,
        "subwords": f"{indexer.minn} to {indexer.maxn} characters, {indexer.describe()}"
        if indexer
        else "none",
        "storage": f"quantised, {len(rows.centroids)} bytes per row"
        if isinstance(rows, QuantisedRows)
        else "float32",
        "counts": "none" if model.counts is None else "stored",
        "contexts": "none" if model.context is None else f"{len(model.context) // len(model)} per word",
    }
