"""What every result has: warnings, a JSON form, and a picture of itself for notebooks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from causalcli.results.tidy import Columns, tidy

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1

# Field metadata: left out of the JSON always, or when None.
HIDDEN = {"json": "never"}
OPTIONAL = {"json": "when set"}
INLINE = {"json": "inline"}  # a mapping whose entries stand beside the other fields


@dataclass(frozen=True)
class Notice:
    """A warning. Scripts may match on `code`.

    The gate counts each as a threat to the number, unless it says that it is none or its `check` has raised it.
    """

    code: str
    message: str
    threat: bool = field(default=True, metadata=HIDDEN)
    check: str | None = field(default=None, metadata=HIDDEN)  # that looks for the same fault


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    command: ClassVar[str]
    warnings: tuple[Notice, ...] = field(default=())

    @property
    def exit_code(self) -> int:
        return 0

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, "command": self.command, **plain(self)}

    def tidy(self) -> Columns:
        """The table behind `to_frame` and the `csv` and `latex` formats."""
        return tidy(_with_infinities(self.to_dict(), self))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each effect, or else for each cell of a study, true figure or variable.

        The columns have the names of the JSON's fields. Those that end in `_a` and `_b` are of the two arms that are
        compared. An open end of an interval is infinite, and a figure that could not be had is NaN.
        """
        from causalcli.results.frame import as_frame

        return as_frame(self.tidy())

    def render(self, format: str = "table") -> str:
        """The result as `table`, `json`, `markdown`, `html`, `csv` or `latex` text."""
        from causalcli.render.formats import rendered

        return rendered(self, format)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


@dataclass(frozen=True, kw_only=True, repr=False)
class LabelledResult(Result):
    """A result that speaks of an effect. Its fields hold the columns' names, and its pages the spec's `labels`."""

    labels: Mapping[str, str] = field(default_factory=dict)  # by column or term

    def named(self, term: str) -> str:
        """What a sentence or a picture calls a column, or a term such as `log(wage)`."""
        from causalcli.render.naming import named

        return named(term, self.labels)


def _with_infinities(written: Any, held: Any) -> Any:
    """JSON has null for infinity and NaN alike. The record that it was `written` from tells them apart."""
    if isinstance(written, dict):
        parts = held if isinstance(held, Mapping) else {name: getattr(held, name, None) for name in map(str, written)}
        return {name: _with_infinities(part, parts.get(name)) for name, part in written.items()}
    if isinstance(written, list) and isinstance(held, list | tuple) and len(written) == len(held):
        return list(map(_with_infinities, written, held))
    return float(held) if written is None and isinstance(held, float) and math.isinf(held) else written


def plain(value: Any) -> Any:
    """Records as the dicts, lists and finite numbers that JSON can hold."""
    if is_dataclass(value):
        entries: dict[str, Any] = {}
        for one in fields(value):
            part = getattr(value, one.name)
            if one.metadata == INLINE:
                entries |= plain(dict(part))
            elif one.metadata != HIDDEN and (part is not None or one.metadata != OPTIONAL):
                entries[one.name] = plain(part)
        return entries
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
