"""A page as format-neutral blocks. Every string in them is plain text; each format escapes it in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from causalcli.words import printable, printable_lines

Tone = Literal["plain", "lead", "strong", "quiet", "good", "warn", "bad"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Hint(Paragraph):
    """For whoever runs the command. A report leaves it out."""

    tone: Tone = "quiet"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Short labelled lines."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Code:
    """Text whose spacing matters: never wrapped."""

    text: str
    multiline: bool = False  # its line breaks are meant, so the names in it must be `printable` already

    @property
    def shown(self) -> str:
        return printable_lines(self.text) if self.multiline else printable(self.text)


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = "plain"
    shade: float | None = None  # a heat-map colour, from -1 (orange) through 0 (white) to 1 (blue)


Row = Sequence[str | Cell]


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    rows: Sequence[Row]
    align: str  # one letter a column: l for words, which may wrap; r for figures, which never do


Block = Heading | Paragraph | Bullets | Facts | Code | TextTable


def as_cell(value: str | Cell) -> Cell:
    return value if isinstance(value, Cell) else Cell(value)


def shade_colour(shade: float) -> str:
    """A tint of Okabe and Ito's blue or orange, pale enough for black text."""
    full = (86, 180, 233) if shade > 0 else (230, 159, 0)
    return "#" + "".join(f"{round(255 + (channel - 255) * min(abs(shade), 1)):02x}" for channel in full)
