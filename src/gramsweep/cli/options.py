"""Command-line options generated from declared settings."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

import click

from gramsweep.settings.base import Settings

Command = TypeVar("Command", bound=Callable[..., Any])

threads_option = click.option("--threads", type=int, help="Threads to use.  [default: the CPUs available]")


def add_setting_options(group: type[Settings], skip: Collection[str] = ()) -> Callable[[Command], Command]:
    """Add an option per setting. One that is not given arrives as None, and values stay text."""

    def add_options(command: Command) -> Command:
        for name, field in reversed(group.model_fields.items()):
            if name in skip:
                continue
            flag, choices = "--" + name.replace("_", "-"), group.get_choices(name)
            description = field.description or ""
            if field.annotation is bool:
                # The negative form overrides a setting that a warm start inherits.
                option = click.option(f"{flag}/--no-{flag[2:]}", name, default=None, help=description)
            else:
                option = click.option(
                    flag,
                    name,
                    metavar=f"[{'|'.join(choices)}]" if choices else "VALUE",
                    help=description
                    if field.default in (None, ())
                    else f"{description}  [default: {field.default}]",
                    shell_complete=_create_completer(choices),
                )
            command = option(command)
        return command

    return add_options


def _create_completer(choices: tuple[str, ...]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    return lambda _context, _option, prefix: [choice for choice in choices if choice.startswith(prefix)]


def get_given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
