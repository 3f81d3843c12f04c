"""The errors that users see: a place, a cause and a fix."""

import unicodedata
from dataclasses import dataclass

from causalcli.words import printable

_SHOWN = 100  # characters of a long source line


@dataclass(frozen=True)
class Place:
    """Where something was written. Lines and columns count from 1; `source` is the text of that line."""

    file: str
    line: int | None = None
    column: int | None = None
    source: str | None = None
    width: int = 1

    def __str__(self) -> str:
        position = [] if self.line is None else [self.line, self.column]
        return ":".join([self.file, *(str(part) for part in position if part is not None)])

    def excerpt(self) -> list[str]:
        """The source line, with the span marked under it."""
        if self.source is None:
            return []
        start = (self.column or 1) - 1
        cut = max(start - _SHOWN // 2, 0) if len(self.source) > _SHOWN else 0
        text = self.source[cut : cut + _SHOWN].replace("\t", " ")
        lead, tail = "..." * (cut > 0), "..." * (len(self.source) > cut + _SHOWN)
        gutter = str(self.line or "")
        lines = [f"{gutter} | {lead}{text}{tail}"]
        if self.column is not None:
            before, marked = text[: start - cut], text[start - cut :][: self.width]
            lines.append(f"{' ' * len(gutter)} | {' ' * _cells(lead + before)}{'^' * max(_cells(marked), 1)}")
        return lines


def _cells(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(letter) in "WF" else not unicodedata.combining(letter)
        for letter in printable(text)
    )


class CausalError(Exception):
    """Something the user can put right. `str(error)` is the whole message."""

    exit_code: int

    def __init__(self, cause: str, fix: str | None = None, place: Place | None = None) -> None:
        super().__init__(cause, fix, place)
        self.cause, self.fix, self.place = cause, fix, place

    def __str__(self) -> str:
        lines = [self.cause]
        if self.place is not None:
            lines += [f"  --> {self.place}", *self.place.excerpt()]
        if self.fix is not None:
            lines.append(f"help: {self.fix}")
        return printable("\n".join(lines))


class InputError(CausalError):
    """A spec, a file or an option is wrong."""

    exit_code = 2


class NotEstimableError(CausalError):
    """The input is fine, but it cannot answer the question."""

    exit_code = 3
