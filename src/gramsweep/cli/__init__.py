"""The `gramsweep` command. Each subcommand is the `command` of a module in this package."""

import atexit
import gc
import logging
import os
from importlib import import_module
from typing import Any

import click

from gramsweep import __version__
from gramsweep.errors import GramsweepError, describe_error, suggest_choice

# The summaries are here so that `--help` and completion import no subcommand.
COMMANDS = {
    "init": "Start an experiment directory.",
    "plan": "Show a sweep's runs, their cost, and their status.",
    "skipgram": "Train a model on text.",
    "deps": "Train a model on a dependency treebank.",
    "reproduce": "Train a model again from its record, and compare.",
    "convert": "Write a model in another format.",
    "evaluate": "Score and compare models on benchmarks.",
    "similar": "List a word's nearest neighbours.",
    "analogy": "Complete the analogy: A is to B as C is to which word?",
    "outlier": "Find the word that does not belong in a list.",
    "predict": "List the context words that a model predicts.",
    "info": "Describe a model.",
}
FASTTEXT_COMMAND_HINTS = {
    "cbow": "use `gramsweep skipgram --model cbow`",
    "nn": "did you mean 'similar'?",
    "dump": "did you mean 'info'?",
    "quantize": "`gramsweep convert` quantises a model",
    **dict.fromkeys(
        ["print-word-vectors", "print-sentence-vectors", "print-ngrams"],
        "`gramsweep convert` writes vectors as text, and `gramsweep.load` looks them up in Python",
    ),
    **dict.fromkeys(
        ["supervised", "test", "test-label", "predict", "predict-prob"], "there is no supervised classifier"
    ),
}
INTERRUPTED_EXIT_CODE = 130


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            command: click.Command = import_module(f"gramsweep.cli.{cmd_name}").command
            return command
        if not ctx.resilient_parsing:
            hint = FASTTEXT_COMMAND_HINTS.get(cmd_name) or suggest_choice(cmd_name, COMMANDS)
            ctx.fail(f"no command {cmd_name!r}; {hint}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click exits silently when the reader, such as `head`, closes the pipe.
        except (GramsweepError, OSError) as error:
            raise click.ClickException(describe_error(error)) from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED_EXIT_CODE)


@click.group(
    cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, "-V", "--version", prog_name="gramsweep")
def main() -> None:
    """Fast, reproducible word embeddings."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gramsweep").setLevel(logging.INFO)
    # Each saves tens of milliseconds: a scan of all installed packages, and the collections at exit.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    atexit.register(gc.freeze)
