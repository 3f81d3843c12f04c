"""The simulated confounder's grid as a picture: the cells of the printed table, in the same colours."""

import math
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from causalcli.designs.adjustment.confounding.page import grid
from causalcli.designs.adjustment.confounding.records import ConfoundingResult
from causalcli.render.blocks import Cell, TextTable, as_cell, shade_colour
from causalcli.render.plots.labels import SMALL, legend_below, wrapped
from causalcli.render.plots.style import GREY, INK, PALE

_LETTERS_ACROSS, _MOST_ROWS = 70, 13  # that can be read
_POINTS_ACROSS, _LONGEST_FIGURE = 470, 9  # the font's size times the letters that then fit; letters in a cell
_MOST_SHAPES = 900  # more cells than this are stored as an image


def draw_heat_map(axes: Axes, result: ConfoundingResult) -> None:
    table = next(block for block in grid(result) if isinstance(block, TextTable))
    cells = [[as_cell(cell) for cell in row[1:]] for row in table.rows]
    if max(len(cell.text) for row in cells for cell in row) > _LONGEST_FIGURE:
        cells = [list(map(_shortened, row, values)) for row, values in zip(cells, result.grid.estimates, strict=True)]
    colours = [[to_rgb(PALE if cell.shade is None else shade_colour(cell.shade)) for cell in row] for row in cells]
    height, width = len(cells), len(cells[0])
    fine = height * width > _MOST_SHAPES
    axes.pcolormesh(colours, edgecolors="none" if fine else "white", linewidth=0.6, rasterized=fine)
    longest = max(len(text.strip()) for text in (*table.header[1:], *(cell.text for row in cells for cell in row)))
    rows, columns = _spaced(height, _MOST_ROWS), _spaced(width, max(_LETTERS_ACROSS // (longest + 1), 1))
    size = min(SMALL + 0.5, _POINTS_ACROSS / (len(columns) * (longest + 1)))
    for row, column in ((row, column) for row in rows for column in columns):
        cell = cells[row][column]
        colour = GREY if cell.shade is None else INK
        axes.text(column + 0.5, row + 0.5, cell.text.strip(), ha="center", va="center", size=size, color=colour)
    axes.set_xticks([at + 0.5 for at in columns], [table.header[at + 1].strip() for at in columns], size=size + 0.5)
    axes.set_yticks([at + 0.5 for at in rows], [as_cell(table.rows[at][0]).text for at in rows], size=size + 0.5)
    axes.set_xlabel(wrapped(f"confounder's coefficient on {result.named(result.effect.outcome)}", 46))
    axes.set_ylabel(wrapped(f"its coefficient on {result.named(result.treatment)}", 38))
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    _key(axes, [cell for row in cells for cell in row])


def _shortened(cell: Cell, value: float | None) -> Cell:
    if value is None:
        return cell
    digits, power = f"{value:.1e}".split("e")
    star = "*" if cell.text.endswith("*") else ""
    return replace(cell, text=f"{digits}e{int(power)}{star}")


def _key(axes: Axes, cells: list[Cell]) -> None:
    shades = [cell.shade for cell in cells if cell.shade is not None]
    flipped = {cell.shade > 0 for cell in cells if cell.shade is not None and cell.text.endswith("*")}
    keys = {
        f"{word} no effect" + (" (* flipped)" if (sign > 0) in flipped else ""): Patch(color=shade_colour(0.7 * sign))
        for word, sign in (("above", 1), ("below", -1))
        if any(shade * sign > 0 for shade in shades)
    }
    if len(shades) < len(cells):
        keys["impossible"] = Patch(color=PALE)
    legend_below(axes, keys)


def _spaced(count: int, most: int) -> range:
    """Every cell if there is room to write in each, and otherwise evenly spaced ones, away from the edges."""
    step = math.ceil(count / most)
    shown = count // step
    return range((count - 1 - (shown - 1) * step) // 2, count, step)[:shown]
