"""Runs, and the settings that group the runs which differ only in their seed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gramsweep.errors import SettingsError, suggest_choice


@dataclass(frozen=True)
class RunRecord:
    """A model trained by the sweep or, if `settings` is empty, an external baseline."""

    name: str
    settings: Mapping[str, Any]  # the corpus and the train keys; None where a key has no effect
    model: Path | None = None
    items: Path | None = None  # the output directory of `evaluate_to_directory`
    history: Sequence[Mapping[str, Any]] = ()
    seconds: float | None = None
    words_per_second: float | None = None
    peak_mb: float | None = None
    failure: str | None = None
    label: str | None = None  # Runs with one label are seeds of one setting, which gets that label.
    corpus_paths: Sequence[str] = ()  # the CORPUS arguments of `gramsweep reproduce`
    log: Path | None = None
    exports: Sequence[Path] = ()
    tuned_keys: Sequence[str] = ()  # chosen by tuning, so they do not distinguish settings


@dataclass
class Setting:
    """Runs that differ only in their seed. `values` is empty for a baseline."""

    values: dict[str, Any]
    label: str
    runs: list[RunRecord] = field(default_factory=list)

    @property
    def finished_runs(self) -> list[RunRecord]:
        return [run for run in self.runs if run.failure is None]

    @property
    def mean_seconds(self) -> float | None:
        durations = [run.seconds for run in self.finished_runs if run.seconds is not None]
        return sum(durations) / len(durations) if durations else None


def format_value(value: Any) -> str:
    """Format the value of a key as it is written in a config."""
    if isinstance(value, list | tuple):
        return ",".join(map(format_value, value)) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)


def group_runs(runs: Sequence[RunRecord]) -> list[Setting]:
    """Group `runs` into settings, each labelled by its swept keys, as in `skipgram context=5`."""
    settings: dict[str, Setting] = {}
    for run in runs:
        ignored = {"seed", *run.tuned_keys}
        values = {
            key: value for key, value in run.settings.items() if key not in ignored and value is not None
        }
        label = run.label or ("" if run.settings else run.name)
        settings.setdefault(repr((sorted(values.items()), label)), Setting(values, label)).runs.append(run)
    unlabelled = [setting for setting in settings.values() if not setting.label]
    swept_keys = find_swept_keys(unlabelled)
    for setting in unlabelled:
        setting.label = format_label(setting.values, swept_keys) or setting.values.get("model", "default")
    trained_labels = {setting.label for setting in settings.values() if setting.runs[0].settings}
    for setting in settings.values():
        if not setting.runs[0].settings and setting.label in trained_labels:
            setting.label += " (baseline)"
    return list(settings.values())


def find_swept_keys(settings: Sequence[Setting]) -> list[str]:
    """Return the keys with several values. A key that some settings lack counts only if labels need it."""
    settings = [setting for setting in settings if setting.values]
    keys = list(dict.fromkeys(key for setting in settings for key in setting.values))
    swept = {key for key in keys if len(_collect_values(settings, key) - {"None"}) > 1}
    by_label = defaultdict(list)
    for setting in settings:
        by_label[format_label(setting.values, swept)].append(setting)
    swept |= {key for key in keys for group in by_label.values() if len(_collect_values(group, key)) > 1}
    return sorted(swept, key=lambda key: (key != "model", keys.index(key)))


def _collect_values(settings: Iterable[Setting], key: str) -> set[str]:
    return {format_value(setting.values.get(key)) for setting in settings}


def format_label(values: Mapping[str, Any], keys: Iterable[str]) -> str:
    texts = ((key, format_value(values[key])) for key in keys if key in values)
    return " ".join(text if key == "model" else f"{key}={text}" for key, text in texts)


def find_reference(settings: Sequence[Setting], reference: str | Mapping[str, Any]) -> Setting:
    """Return the one setting that `reference` selects: by its label, or by some of its keys and values."""
    if isinstance(reference, str):
        if matches := [setting for setting in settings if setting.label == reference]:
            return matches[0]
        terms = (term.partition("=") for term in reference.replace(",", " ").split())
        selector = {key if equals else "model": value if equals else key for key, equals, value in terms}
    else:
        selector = dict(reference)
    matches = [
        setting
        for setting in settings
        if all(is_same_value(setting.values.get(key), value) for key, value in selector.items())
    ]
    if len(matches) == 1:
        return matches[0]
    text = format_label(selector, selector) if isinstance(reference, Mapping) else reference
    if matches:
        examples = ", ".join(repr(setting.label) for setting in matches[:3])
        raise SettingsError(
            f"report.reference: {text!r} selects {len(matches)} settings; name one, such as {examples}"
        )
    hint = suggest_choice(text, [setting.label for setting in settings])
    raise SettingsError(f"report.reference: {text!r} selects no setting; {hint}")


def is_same_value(actual: Any, requested: Any) -> bool:
    """Compare two values of a key as numbers if both are, and otherwise as text in any case."""
    actual_text, requested_text = format_value(actual).lower(), format_value(requested).lower()
    try:
        return float(actual_text) == float(requested_text)
    except ValueError:
        return actual is not None and actual_text == requested_text
