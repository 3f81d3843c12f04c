"""Each arm's fitted chances of treatment, back to back."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from causalcli.render.plots.labels import WIDTH, fitted, legend_below
from causalcli.render.plots.style import BLUE, INK, ORANGE
from causalcli.results.estimate import Balance

# The roundest first: each is marked if there is still room for it.
_CHANCES = (0.5, 0.1, 0.01, 1e-4, 1e-6, 1e-3, 1e-5, 0.3, 0.2, 0.4, 0.05, 0.02, 5e-3, 2e-3, 5e-4, 2e-4)
_APART = 0.15  # of the axis


def overlap_figure(table: Balance, arm_text: Callable[[str], str] = "arm {}".format) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.8), layout="constrained")
    axes, edges = figure.subplots(), table.propensity_edges
    keys: dict[str, Artist] = {}
    for (arm, counts), side, colour in zip(table.propensity_counts.items(), (1, -1), (BLUE, ORANGE), strict=True):
        shares = side * np.array(counts) / sum(counts)
        # The outline keeps a bin of a few rows from vanishing.
        drawn = axes.stairs(np.where(shares, shares, np.nan), edges, fill=True, color=colour, linewidth=0.8)
        keys[f"{fitted(arm_text(arm), 40)} ({'above' if side > 0 else 'below'})"] = drawn
    axes.axhline(0, color=INK, linewidth=0.5)
    ticks = _ticks(edges[0], edges[-1])
    axes.set_xticks(list(ticks), [f"{100 * chance:.6g}%" for chance in ticks.values()])
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * abs(share):g}%")
    axes.set_xlabel("fitted chance of being in the upper arm")
    axes.set_ylabel("share of the arm's rows")
    legend_below(axes, keys)
    return figure


def _ticks(low: float, high: float) -> dict[float, float]:
    """Round chances, by their log odds."""
    ticks: dict[float, float] = {}
    for chance in (one for small in _CHANCES for one in (small, 1 - small)):
        place = math.log(chance / (1 - chance))
        room = _APART * (high - low) * (1.4 if min(chance, 1 - chance) < 1e-4 else 1)
        if low - 1e-6 <= place <= high + 1e-6 and all(abs(place - other) >= room for other in ticks):
            ticks[place] = chance
    return ticks
