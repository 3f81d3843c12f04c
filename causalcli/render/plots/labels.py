"""Names and legends that fit a plot as narrow as a phone."""

import math
import textwrap
from collections.abc import Mapping
from itertools import accumulate

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation
from rich.cells import cell_len

from causalcli.render.plots.style import FONT_SIZE
from causalcli.words import printable

WIDTH = 4.6  # inches: two plots fit across a page, and one stays legible on a phone
SMALL = FONT_SIZE - 1.5


def fitted(text: str, width: int) -> str:
    """One line of at most `width` letters. The middle goes, since like names tend to differ at an end."""
    line = " ".join(printable(text).split())
    if cell_len(line) <= width:
        return line
    start, end = (
        sum(used <= room for used in accumulate(map(cell_len, letters)))
        for letters, room in ((line, width // 2), (line[::-1], (width - 1) // 2))
    )
    return f"{line[:start]}…{line[len(line) - end :]}"


def wrapped(text: str, width: int, lines: int = 2) -> str:
    """On up to so many `lines`, broken between words. Only what is longer still is cut."""
    found = textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(fitted(line, width) for line in [*found[: lines - 1], " ".join(found[lines - 1 :])] if line)


def set_title(figure: Figure, text: str) -> None:
    """For a figure that stands on its own. It grows to hold a second line."""
    title = wrapped(text, int(8.6 * figure.get_figwidth()))
    figure.set_figheight(figure.get_figheight() + 0.2 * title.count("\n"))
    figure.suptitle(title, x=0.01, ha="left", weight="bold")


def legend_below(axes: Axes, keys: Mapping[str, Artist]) -> None:
    """Under the ticks and the axis's label. The figure grows to hold it, so that the plot keeps its size."""
    figure = axes.get_figure(root=True)
    if figure is None or not keys:
        return
    columns = 2 if max(map(cell_len, keys)) <= 27 else 1
    figure.set_figheight(figure.get_figheight() + 0.18 * math.ceil(len(keys) / columns))
    drop = 0.48 + 0.17 * axes.get_xlabel().count("\n")  # inches
    axes.legend(
        keys.values(),
        keys,
        loc="upper right",
        bbox_to_anchor=(1, 0),
        bbox_transform=axes.transAxes + ScaledTranslation(0, -drop, figure.dpi_scale_trans),
        ncols=columns,
        fontsize=SMALL,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.5,
        handletextpad=0.5,
    )
