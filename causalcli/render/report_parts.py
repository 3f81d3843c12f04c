"""What a report's sections are made of, besides blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalcli.render.blocks import Block, Tone
from causalcli.render.plots.style import Plot


@dataclass(frozen=True)
class Picture:
    plot: Plot
    title: str  # leads the caption, and is what a screen reader calls it
    caption: str
    natural: bool = False  # keeps near its own size, and scrolls if that does not fit


@dataclass(frozen=True)
class Panel:
    """Blocks set off from the text."""

    blocks: Sequence[Block]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Tiles:
    """Headline figures: a label, the figure, and a remark."""

    figures: Sequence[tuple[str, str, str]]
    answers: int = 1  # so many come first, and stand out


@dataclass(frozen=True)
class Folded:
    """Detail that is shown on request."""

    summary: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Beside:
    """Side by side, where the page is wide enough."""

    parts: Sequence[Picture | Block]


Part = Block | Picture | Panel | Tiles | Folded | Beside


def unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")
