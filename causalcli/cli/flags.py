"""Flags that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, TypeVar

import typer

from causalcli.options.fields import Option, flag, options_of

Command = TypeVar("Command", bound=Callable[..., Any])


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    MARKDOWN = "markdown"
    CSV = "csv"
    LATEX = "latex"

    @property
    def is_bare_table(self) -> bool:
        return self in (Format.CSV, Format.LATEX)


FormatFlag = Annotated[
    Format, typer.Option("--format", metavar="NAME", help=f"How to print the result: {', '.join(Format)}.")
]
SpecArgument = Annotated[str, typer.Argument(metavar="SPEC", help="A YAML spec or a dagitty text file.")]
SpecFlag = Annotated[
    str | None,
    typer.Option("--spec", "-s", metavar="FILE", help="The graph and defaults. It chooses the adjustment set."),
]
JunitFlag = Annotated[
    str | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML; - prints it in place of the table.")
]
SchedulerFlag = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster.")
]
DataArgument = Annotated[
    str | None,
    typer.Argument(metavar="DATA", help="A data file, or - for stdin. Default: the spec's data, else stdin."),
]


def with_options(*records: type) -> Callable[[Command], Command]:
    """Give a command a flag for each option of these records. It takes them as `**options`; None is 'not given'."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        shared = [_parameter(name, option) for record in records for name, option in options_of(record).items()]
        command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return command

    return decorate


def _parameter(name: str, option: Option) -> inspect.Parameter:
    kind: Any = bool if option.metavar is None else list[str] if option.repeats else str
    names = filter(None, [flag(name), option.short])
    declared = typer.Option(*names, metavar=option.metavar, help=option.help, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, declared]
    )
