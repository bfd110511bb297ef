"""The implementation of the `skipgram` and `deps` commands."""

import os
import re
from collections.abc import Collection
from typing import Any

import click

from gramsweep.cli.options import add_setting_options, get_given_options, threads_option
from gramsweep.cli.overwrite import overwrite_option
from gramsweep.formatting import format_count
from gramsweep.settings.key_hints import find_key_hint
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings


class TrainingCommand(click.Command):
    """Gives hints for other tools' options, which Click would split into letters: `-input` into `-i`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        is_flag = {name: option.is_flag for option in options for name in option.opts + option.secondary_opts}
        keys = [name[2:] for name in is_flag if name.startswith("--")]
        remaining = iter([] if ctx.resilient_parsing else args)
        for argument in remaining:
            name, separator, _ = argument.partition("=")
            if argument == "--":
                break
            if name in is_flag:
                if not (is_flag[name] or separator):
                    next(remaining, None)  # Its value, which may start with a minus sign.
            elif name.startswith("-") and (hint := find_key_hint(name, keys)):
                raise click.UsageError(f"no option {name}; {re.sub('`(.+?)`', _format_option, hint)}", ctx)
            elif re.match("-[^-f].", name):
                raise click.NoSuchOption(name, possibilities=is_flag, ctx=ctx)
        return super().parse_args(ctx, args)


def _format_option(key: re.Match[str]) -> str:
    return "--" + key[1].replace("_", "-").replace(": ", " ")


def create_training_command(
    name: str, summary: str, skipped_keys: Collection[str], **fixed_keys: Any
) -> click.Command:
    @click.command(
        name,
        cls=TrainingCommand,
        help=f"{summary}\n\nCORPUS is one or more files, directories or globs, plain or compressed.",
    )
    @click.argument("corpus", nargs=-1, required=True, type=click.Path(allow_dash=True))
    @click.argument("output", type=click.Path())
    @add_setting_options(TrainSettings, skipped_keys)
    @add_setting_options(TextSettings, skipped_keys)
    @click.option(
        "-f", "--format", help="Any format of `convert`.  [default: by OUTPUT's suffix, or else finalfusion]"
    )
    @overwrite_option
    @click.option("--escape", is_flag=True, help="Write characters that the format cannot hold as %XX.")
    @threads_option
    @click.option("--resume", is_flag=True, help="Continue from OUTPUT.checkpoint, if there is one.")
    @click.option("--checkpoint-seconds", type=float, help="Minimum time between checkpoints.  [default: 60]")
    def run_training(corpus: tuple[str, ...], output: str, **options: Any) -> None:
        # Before NumPy loads: its BLAS would start threads that spin beside the kernel's.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from gramsweep.training import train
        from gramsweep.training.progress import display_progress

        with display_progress() as show_progress:
            model = train(
                corpus[0] if len(corpus) == 1 else list(corpus),
                output,
                callback=show_progress,
                **get_given_options(options),
                **fixed_keys,
            )
        click.echo(f"Wrote {output}: {format_count(len(model), 'word')}.", err=True)

    return run_training
