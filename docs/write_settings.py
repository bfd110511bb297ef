"""Writes settings.md from the declarations in gramsweep.settings."""

from pathlib import Path

from gramsweep.settings.base import Selects, Settings
from gramsweep.settings.benchmark import BenchmarkSettings
from gramsweep.settings.report import ReportSettings
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import Inherited, TrainSettings

INTRODUCTION = """# Settings

<!-- Written by write_settings.py. -->

Train and text keys are also keywords of `gramsweep.train`, and options of `gramsweep skipgram` and
`gramsweep deps`, with `-` for `_`. Giving a key whose condition under "Only with" does not hold is an
error. In a sweep, the key needs an effect in at least one run; the other runs ignore it, and equal runs are
trained once. [The config](../config/README.md) describes the enclosing keys, and `gramsweep COMMAND --help`
lists each command's other options.
"""
GROUPS = {
    "Train keys: under `train:` or `sweep:`": TrainSettings,
    "Text keys: in an entry of `corpora:`": TextSettings,
    "In an entry of `benchmarks:`": BenchmarkSettings,
    "Under `report:`": ReportSettings,
}
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def format_row(group: type[Settings], name: str) -> str:
    field = group.model_fields[name]
    bounds = [
        f"{sign} {getattr(mark, attribute):,}"
        for mark in field.metadata
        for attribute, sign in BOUNDS.items()
        if hasattr(mark, attribute)
    ]
    default = str(field.default).lower() if isinstance(field.default, bool) else field.default
    default = list(default) if isinstance(default, tuple) else default
    notes = [f"Implies `{mark.name}: {str(mark.value).lower()}`." for mark in group.get_marks(name, Selects)]
    notes += ["Inherited with `init_from`." for _ in group.get_marks(name, Inherited)]
    cells = [
        f"`{name}`",
        "" if default in (None, []) else f"`{default}`",
        ", ".join([*group.get_choices(name), *bounds]),
        " ".join([field.description or "", *notes]),
        ", ".join(condition.description for condition in group.get_conditions(name)),
    ]
    return f"| {' | '.join(cells)} |\n"


def render_page() -> str:
    header = "| Key | Default | Values | Meaning | Only with |\n|---|---|---|---|---|\n"
    return INTRODUCTION + "".join(
        f"\n## {title}\n\n{header}{''.join(format_row(group, name) for name in group.model_fields)}"
        for title, group in GROUPS.items()
    )


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(render_page(), encoding="utf-8")
