"""How a group of settings is declared, validated and recorded.

A key that a user sets takes effect or is an error. `OnlyWith` declares when a key has an effect, and
`Selects` declares the choice that giving a key implies.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from gramsweep.errors import SettingsError, suggest_choice


@dataclass(frozen=True)
class Stage:
    """Marks the first stage whose result depends on a setting. Unmarked train keys belong to `train`."""

    name: Literal["vocabulary", "subwords", "train", "postprocess"]


@dataclass(frozen=True)
class OnlyWith:
    """Marks a setting that has an effect only if `holds(settings)`. Otherwise it is reset to its default."""

    description: str
    holds: Callable[[Any], bool]
    hint: str = "remove it, or change that setting"


@dataclass(frozen=True)
class Selects:
    """Marks a setting that, when it is given, sets the key `name` to `value` unless that is given too."""

    name: str
    value: Any


class Settings(BaseModel):
    """Declare a field as `name: Annotated[type, Field(limits, description=...), marks] = default`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate a user's `values`. `where` is their location in a config, such as `corpora.wiki`."""
        return cls._parse_values(values, where, None)

    @classmethod
    def parse_variant(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Like `parse`, but reset the keys that have no effect. `check_variants` reports those."""
        return cls._parse_values(values, where, {})

    @classmethod
    def from_record(cls, record: Mapping[str, Any], where: str = "") -> Self:
        """Read what `to_record` returned in this version or an earlier one."""
        return cls.parse_variant(record, where)

    @classmethod
    def check_variants(cls, variants: Iterable[Mapping[str, Any]], where: str = "") -> None:
        """Raise SettingsError for a key and value that have no effect in any of the `variants` with them."""
        problems: dict[tuple[str, str], str | None] = {}
        for values in variants:
            ignored: dict[str, str] = {}
            cls._parse_values(values, where, ignored)
            for name, value in values.items():
                if problems.setdefault((name, repr(value)), ignored.get(name)) and name not in ignored:
                    problems[name, repr(value)] = None
        for (name, _), problem in problems.items():
            if problem:
                raise SettingsError(f"{where}{'.' if where else ''}{name}: {problem}")

    @classmethod
    def merge_defaults(cls, defaults: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
        """Return `values`, and those of the other `defaults` that have an effect beside them."""
        merged = {**defaults, **values}
        settings = cls.parse_variant(merged)
        return {name: value for name, value in merged.items() if name in values or settings.has_effect(name)}

    @classmethod
    def _parse_values(cls, values: Mapping[str, Any], where: str, ignored: dict[str, str] | None) -> Self:
        """If `ignored` is a dict, the keys without effect are described there and raise no error."""
        try:
            return cls.model_validate(values, context=ignored)
        except ValidationError as error:
            details = error.errors()[0]
            key = ".".join(filter(None, [where, *map(str, details["loc"][:1])]))
            raise SettingsError(": ".join(filter(None, [key, cls._describe_error(details)]))) from None

    @classmethod
    def _describe_error(cls, details: ErrorDetails) -> str:
        name, value = str(details["loc"][0]) if details["loc"] else "", details["input"]
        if details["type"] == "extra_forbidden":
            return f"no such setting; {cls.suggest_key(name)}"
        if hint := cls.suggest_value(name, value):
            return f"{value!r} is not valid; {hint}"
        if details["type"] == "literal_error" and cls.get_choices(name):
            return f"{value!r} is not a choice; {suggest_choice(value, cls.get_choices(name))}"
        if details["type"] == "value_error":
            return str(details["ctx"]["error"])
        if details["type"] == "missing":
            return "is required"
        return f"{details['msg'].removeprefix('Input ')}, not {value!r:.60}"

    @classmethod
    def suggest_key(cls, name: str) -> str:
        """Return the hint that ends the message about the unknown key `name`."""
        return suggest_choice(name, cls.model_fields)

    @classmethod
    def suggest_value(cls, name: str, value: object) -> str | None:
        """Return a specific hint for the invalid `value` of the key `name`, if there is one."""
        return None

    @classmethod
    def get_choices(cls, name: str) -> tuple[str, ...]:
        annotation = cls.model_fields[name].annotation
        literals = [member for member in (annotation, *get_args(annotation)) if get_origin(member) is Literal]
        return tuple(choice for literal in literals for choice in get_args(literal))

    @classmethod
    def get_marks[Mark](cls, name: str, mark_type: type[Mark]) -> list[Mark]:
        return [mark for mark in cls.model_fields[name].metadata if isinstance(mark, mark_type)]

    @classmethod
    def get_stage(cls, name: str) -> str:
        return next((mark.name for mark in cls.get_marks(name, Stage)), "train")

    @classmethod
    def get_conditions(cls, name: str) -> list[OnlyWith]:
        return cls.get_marks(name, OnlyWith)

    def has_effect(self, name: str) -> bool:
        return all(condition.holds(self) for condition in self.get_conditions(name))

    def to_record(self, *stages: str) -> dict[str, Any]:
        """Return the values that affect the result (of `stages`, if any are named), for `from_record`."""
        return {
            name: value
            for name, value in self.model_dump(mode="json", exclude_none=True).items()
            if self.has_effect(name) and (not stages or self.get_stage(name) in stages)
        }

    @model_validator(mode="wrap")
    @classmethod
    def _validate_group(
        cls, values: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if not isinstance(values, Mapping):
            return handler(values)
        values = {name: cls._normalise_value(name, value) for name, value in values.items()}
        settings = handler(cls._find_selected_values(values) | values)
        settings.check()
        for name, problem in settings._reset_ineffective_keys(values).items():
            if info.context is None:
                raise ValueError(f"{name}: {problem}")
            info.context[name] = problem
        return settings

    @classmethod
    def _normalise_value(cls, name: str, value: Any) -> Any:
        """Reject a boolean for a number, and match a choice in any letter case."""
        if name not in cls.model_fields:
            return value
        annotation = cls.model_fields[name].annotation
        if isinstance(value, bool) and {int, float} & {annotation, *get_args(annotation)}:
            raise ValueError(f"{name}: should be a number, not {str(value).lower()}")
        if isinstance(value, str):
            return {choice.lower(): choice for choice in cls.get_choices(name)}.get(value.lower(), value)
        return value

    @classmethod
    def _find_selected_values(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        selected: dict[str, Any] = {}
        selectors: dict[str, str] = {}
        for name in filter(cls.model_fields.__contains__, values):
            for mark in cls.get_marks(name, Selects):
                if mark.name in values or values[name] is None:
                    continue
                if selected.setdefault(mark.name, mark.value) != mark.value:
                    raise ValueError(
                        f"{name}: selects `{mark.name}: {mark.value}`, but {selectors[mark.name]} selects "
                        f"`{mark.name}: {selected[mark.name]}`; give only one, or set {mark.name}"
                    )
                selectors[mark.name] = name
        return selected

    def _reset_ineffective_keys(self, given: Mapping[str, Any]) -> dict[str, str]:
        """Reset them to their defaults, so that a sweep trains equal settings once. Describe the `given`."""
        problems = {}
        for name, field in type(self).model_fields.items():
            if unmet := [condition for condition in self.get_conditions(name) if not condition.holds(self)]:
                default = field.get_default(call_default_factory=True)
                # Turning off what is off by default, as in `freeze: false`, gives what was asked for.
                if name in given and (default or getattr(self, name)):
                    condition = f"with {unmet[0].description}".replace("with no ", "without ")
                    problems[name] = f"has an effect only {condition}; {unmet[0].hint}"
                self.__dict__[name] = default
        return problems

    def check(self) -> None:
        """Raise ValueError for values that conflict with each other."""
