"""Names and legends that fit a plot as narrow as a phone."""

import math
from collections.abc import Mapping
from itertools import accumulate

from matplotlib.artist import Artist
from matplotlib.axes import Axes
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


def legend_below(axes: Axes, keys: Mapping[str, Artist]) -> None:
    """Under the ticks and the axis's label. The figure grows to hold it, so that the plot keeps its size."""
    figure = axes.get_figure(root=True)
    if figure is None or not keys:
        return
    columns = 2 if max(map(cell_len, keys)) <= 27 else 1
    figure.set_figheight(figure.get_figheight() + 0.18 * math.ceil(len(keys) / columns))
    axes.legend(
        keys.values(),
        keys,
        loc="upper right",
        bbox_to_anchor=(1, 0),
        bbox_transform=axes.transAxes + ScaledTranslation(0, -0.48, figure.dpi_scale_trans),
        ncols=columns,
        fontsize=SMALL,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.5,
        handletextpad=0.5,
    )
