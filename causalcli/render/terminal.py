"""Blocks as rich text for a terminal or a log."""

import sys
from collections.abc import Iterable

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from causalcli.render.blocks import (
    Block,
    Bullets,
    Cell,
    Code,
    Facts,
    Heading,
    Paragraph,
    TextTable,
    as_cell,
    shade_colour,
)
from causalcli.words import inert, printable

_STYLES = {
    "plain": "",
    "lead": "",
    "strong": "bold",
    "quiet": "dim",
    "good": "green",
    "warn": "yellow",
    "bad": "bold red",
}
_WIDEST_PROSE = 100
_LONGEST_UNBROKEN = 20


def to_terminal(blocks: Iterable[Block], *, styled: bool = False) -> str:
    """`styled` follows stdout's width and colours; otherwise the text is plain and 80 columns wide."""
    console = Console(file=sys.stdout) if styled else Console(width=80, color_system=None)
    if styled and console.legacy_windows:  # its console would show the colour codes as text
        console = Console(file=sys.stdout, color_system=None)
    if not console.is_terminal and not sys.stdout.isatty():
        console.width = max(console.width, 80)
    parts = [_drawn(console, block) for block in blocks]
    return inert("\n\n".join("\n".join(line.rstrip() for line in part.splitlines()) for part in parts) + "\n")


def _drawn(console: Console, block: Block) -> str:
    prose = min(console.width, _WIDEST_PROSE)
    with console.capture() as capture:
        match block:
            case Heading(text):
                console.print(_text(Cell(text, "strong")), width=prose)
            case Paragraph(text, tone):
                console.print(_text(Cell(text, tone)), width=prose)
            case Code():
                console.print(Text(block.shown), soft_wrap=True)
            case Bullets(items):
                console.print(_hanging(("-", item) for item in items), width=prose)
            case Facts(pairs):
                console.print(_hanging((Cell(label + " ", "quiet"), text) for label, text in pairs), width=prose)
            case TextTable():
                console.print(_table(block, console.width), crop=False)
    return capture.get()


def _text(value: str | Cell) -> Text:
    cell = as_cell(value)
    shading = "" if cell.shade is None else f" black on {shade_colour(cell.shade)}"
    return Text(printable(cell.text), style=(_STYLES[cell.tone] + shading).strip(), overflow="fold")


def _hanging(rows: Iterable[tuple[str | Cell, str]]) -> RichTable:
    grid = RichTable.grid(padding=(0, 1, 0, 0))
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*map(_text, row))
    return grid


def _table(block: TextTable, available: int) -> RichTable:
    rows = [[_text(value) for value in row] for row in block.rows]
    widths = _widths(block, rows, available - 2 * (len(block.header) - 1))
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    # A table of figures that cannot fit runs past the margin: a number is never cut or split.
    table.width = sum(widths) + 2 * (len(widths) - 1)
    for title, align, width in zip(block.header, block.align, widths, strict=True):
        table.add_column(_text(title), justify="right" if align == "r" else "left", width=width, overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _widths(block: TextTable, rows: list[list[Text]], available: int) -> list[int]:
    """Each column's full width, with the widest wrappable ones narrowed until the table fits."""
    full, least = [], []
    for index, (title, align) in enumerate(zip(block.header, block.align, strict=True)):
        texts = [printable(title), *(row[index].plain for row in rows)]
        full.append(max(map(cell_len, texts)) or 1)
        word = min(max((cell_len(word) for text in texts for word in text.split()), default=1), _LONGEST_UNBROKEN)
        least.append(max([word, *map(cell_len, texts[1:])]) if align == "r" else word)
    widths = [min(width, max(available, floor)) for width, floor in zip(full, least, strict=True)]
    while sum(widths) > available:
        slack = [width - floor for width, floor in zip(widths, least, strict=True)]
        if max(slack) <= 0:
            break
        widths[slack.index(max(slack))] -= 1
    return widths
