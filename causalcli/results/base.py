"""What every result has: warnings, a JSON form, and a picture of itself for notebooks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, ClassVar

SCHEMA = 1

# Field metadata: left out of the JSON always, or when None.
HIDDEN = {"json": "never"}
OPTIONAL = {"json": "when set"}


@dataclass(frozen=True)
class Notice:
    """A warning. Scripts may match on `code`."""

    code: str
    message: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    command: ClassVar[str]
    warnings: tuple[Notice, ...] = field(default=())

    @property
    def exit_code(self) -> int:
        return 0

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, "command": self.command, **plain(self)}

    def render(self, format: str = "table") -> str:
        """The result as `table`, `json`, `markdown` or `html` text."""
        from causalcli.render.formats import rendered

        return rendered(self, format)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


def plain(value: Any) -> Any:
    """Records as the dicts, lists and finite numbers that JSON can hold."""
    if is_dataclass(value):
        held = ((one, getattr(value, one.name)) for one in fields(value) if one.metadata != HIDDEN)
        return {one.name: plain(part) for one, part in held if part is not None or one.metadata != OPTIONAL}
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
