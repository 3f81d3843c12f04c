"""How an option is declared, and how a flag, a keyword or a spec's setting becomes its value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from causalcli.errors import InputError, Place
from causalcli.options.converters import Converter
from causalcli.words import suggestion

Record = TypeVar("Record")


@dataclass(frozen=True)
class SpecSetting:
    """A value in a spec's `analysis` block, as the text that was written."""

    value: str | tuple[str, ...]
    place: Place


@dataclass(frozen=True)
class Option:
    help: str
    convert: Converter
    metavar: str | None  # None for a switch
    short: str | None = None
    repeats: bool = False
    group: str | None = None  # alternatives: giving one overrides all of the spec's


def option(default: Any, convert: Converter, metavar: str | None, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(help, convert, metavar, **more)})


def options_of(record: Any) -> dict[str, Option]:
    return {one.name: one.metadata["option"] for one in fields(record)}


def flag(name: str) -> str:
    return "-n" if name == "n" else "--" + name.replace("_", "-")


def reject_unknown(given: Iterable[str], *records: Any) -> None:
    known = [name for record in records for name in options_of(record)]
    for name in given:
        if name not in known:
            raise InputError(f"unknown option {name!r}", suggestion(name, known, "options"))


def resolve(record: type[Record], given: Mapping[str, Any], settings: Mapping[str, SpecSetting]) -> Record:
    """Fill `record` from what was `given` (None is 'not given'), and then from the spec's `settings`."""
    declared = options_of(record)
    explicit = {name: given[name] for name in declared if given.get(name) is not None}
    overridden = {declared[name].group for name, value in explicit.items() if value is not False} - {None}
    values = {name: converted(name, declared[name].convert, value) for name, value in explicit.items()}
    for name, setting in settings.items():
        if name in declared and name not in values and declared[name].group not in overridden:
            values[name] = converted(name, declared[name].convert, setting.value, setting.place)
    return record(**values)


@dataclass(frozen=True)
class Settings:
    """What was `given` as flags or keywords, and what is `written` in the spec."""

    given: Mapping[str, Any]
    written: Mapping[str, SpecSetting] = field(default_factory=dict)

    def of(self, record: type[Record]) -> Record:
        return resolve(record, self.given, self.written)

    def stated(self, record: type | None) -> list[str]:
        """The options of `record` that differ from their defaults."""
        if record is None:
            return []
        values, defaults = vars(self.of(record)), vars(record())
        return [name for name, value in values.items() if value != defaults[name]]


def converted(name: str, convert: Converter, value: Any, place: Place | None = None) -> Any:
    try:
        return convert(value)
    except ValueError as error:
        shown = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
        text = f"a {type(value).__name__}" if hasattr(value, "shape") and value.shape else repr(shown)
        raise InputError(f"{name if place else flag(name)} cannot be {text}", str(error), place) from None
