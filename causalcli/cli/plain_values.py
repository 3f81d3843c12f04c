"""Taking a flag's text as it was typed. Typer would load pydantic to check that it is text, which takes 0.1 s."""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import partial
from types import NoneType
from typing import Any, get_args, get_type_hints

from typer.core import TyperCommand, TyperGroup


class PlainValuesCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _take_plainly(self.get_params(ctx), get_type_hints(self.callback))
        return super().parse_args(ctx, args)


class PlainValuesGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _take_plainly(self.get_params(ctx), {})
        return super().parse_args(ctx, args)


def _take_plainly(parameters: Iterable[Any], kinds: Mapping[str, Any]) -> None:
    for one in parameters:
        if one.name in kinds and one.callback is None:
            one.process_value = partial(_value, kinds[one.name], one.process_value)
        elif getattr(one, "is_flag", False) and one.default is None:
            one.default = False  # Typer's own, such as --help. It takes False unchecked, but not None


def _value(kind: Any, by_typer: Callable[[Any, Any], Any], ctx: Any, value: Any) -> Any:
    """Whatever needs converting or refusing is left to Typer."""
    if value is None and NoneType in get_args(kind):
        return None
    if kind in (str, str | None) and _is_text(value):
        return value
    if kind == bool | None and isinstance(value, bool):
        return value
    if kind == list[str] | None and isinstance(value, list | tuple) and all(map(_is_text, value)):
        return list(value)
    if isinstance(kind, type) and issubclass(kind, Enum) and value in [member.value for member in kind]:
        return kind(value)
    return by_typer(ctx, value)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value.isprintable()
