"""The JSON Schema of a config, for completion and validation in editors.

`python -m gramsweep.settings.schema > config/config.schema.json` regenerates the copy in the repository.
"""

import json
from typing import Any

from gramsweep.settings.base import Settings
from gramsweep.settings.benchmark import BenchmarkSettings
from gramsweep.settings.config import Config, ExecutionSettings
from gramsweep.settings.corpus import CorpusSettings
from gramsweep.settings.report import ReportSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import UNTUNABLE_KEYS, RangeSettings, TuneSettings

Schema = dict[str, Any]
_STRING, _NULL = {"type": "string"}, {"type": "null"}


def format_config_schema() -> str:
    return json.dumps(build_config_schema(), indent=1, ensure_ascii=False) + "\n"


def build_config_schema() -> Schema:
    train_keys = _get_properties(TrainSettings)
    references = {name: {"$ref": f"#/$defs/train_{name}"} for name in train_keys}
    grid = _build_object(
        {
            name: _allow_list(reference) | {"description": train_keys[name].get("description", "")}
            for name, reference in references.items()
        }
    )
    benchmarks = _build_named_entries(BenchmarkSettings, _STRING, _NULL)
    domains = {
        name: {"anyOf": [{"type": "array", "items": reference}, {"$ref": "#/$defs/range"}]}
        for name, reference in references.items()
        if name not in UNTUNABLE_KEYS
    }
    tune_keys = _get_properties(TuneSettings)
    tune_keys["space"]["anyOf"] = [_build_object(domains), _NULL]
    sections = {
        "corpora": _build_named_entries(CorpusSettings, _allow_list(_STRING)),
        "train": _build_object(references | _get_properties(ExecutionSettings)),
        "sweep": _allow_list({"$ref": "#/$defs/grid"}),
        "tune": _build_object(tune_keys),
        "seeds": _allow_list(references["seed"]),
        "benchmarks": _allow_list({"anyOf": [_STRING, {"$ref": "#/$defs/benchmarks"}]}),
        "report": _build_object(_get_properties(ReportSettings)),
    }
    properties = _get_properties(Config)
    for name, section in sections.items():
        properties[name] = {"description": properties[name]["description"], "anyOf": [section, _NULL]}
    definitions = {f"train_{name}": schema for name, schema in train_keys.items()}
    definitions["range"] = _build_object(_get_properties(RangeSettings)) | {"required": ["low", "high"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "gramsweep config",
        **_build_object(properties),
        "required": ["corpora"],
        "$defs": definitions | {"grid": grid, "benchmarks": benchmarks},
    }


def _get_properties(settings_class: type[Settings]) -> dict[str, Schema]:
    """Return the schema of each key. As in the reader, a key may be null, and one value is a list of one."""
    properties: dict[str, Schema] = {}
    for name, schema in settings_class.model_json_schema()["properties"].items():
        del schema["title"]
        annotations = {key: schema.pop(key) for key in ("description", "default") if key in schema}
        choices = [choice for choice in schema.get("anyOf", [schema]) if choice != _NULL]
        choices += [choice["items"] for choice in choices if "items" in choice]
        properties[name] = annotations | {"anyOf": [*choices, _NULL]}
    return properties


def _build_object(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _build_named_entries(settings_class: type[Settings], *short_forms: Schema) -> Schema:
    entry = _build_object(_get_properties(settings_class))
    return {"type": "object", "additionalProperties": {"anyOf": [entry, *short_forms]}}


def _allow_list(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "array", "items": schema}]}


if __name__ == "__main__":
    print(format_config_schema(), end="")
