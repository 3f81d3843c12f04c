"""How far the arms differ on each column, before and after weighting: a Love plot."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from causalcli.render.plots.labels import SMALL, WIDTH, fitted, legend_below
from causalcli.render.plots.style import BLUE, GREEN, GREY, INK, PALE, PURPLE
from causalcli.results.estimate import IMBALANCED, Balance
from causalcli.words import listed

MAX_TERMS = 20
_MARKS = ((BLUE, "o"), (GREEN, "s"), (PURPLE, "D"))

Differences = Mapping[str, float]  # by column


def differences(tables: Sequence[Balance]) -> tuple[Differences, dict[str, Differences]]:
    """Those before, and those after each weighting. Methods that share their weights share an entry."""
    sharing: dict[tuple[tuple[str, float], ...], list[str]] = {}
    for table in tables:
        if after := _largest([(term.term, term.after) for term in table.terms]):
            sharing.setdefault(tuple(after.items()), []).append(table.method)
    before = _largest([(term.term, term.before) for term in tables[0].terms])
    return before, {listed(methods): dict(after) for after, methods in sharing.items()}


def _largest(values: Sequence[tuple[str, float]]) -> dict[str, float]:
    """The levels of a large category all go by its name, and the least balanced stands for it."""
    return dict(sorted((pair for pair in values if not math.isnan(pair[1])), key=lambda pair: abs(pair[1])))


def balance_figure(tables: Sequence[Balance]) -> Figure:
    """`tables` are of one contrast and subgroup."""
    before, afters = differences(tables)
    # What weighting left unbalanced must not be crowded out by what it mended.
    left = {name: max((abs(after.get(name, 0)) for after in afters.values()), default=0) for name in before}
    chosen = sorted(before, key=lambda name: (left[name] if left[name] > IMBALANCED else 0, abs(before[name])))[
        -MAX_TERMS:
    ]
    names = sorted(chosen, key=lambda name: abs(before[name]))
    rows = range(len(names))

    figure = Figure(figsize=(WIDTH, 0.8 + 0.22 * max(len(names), 3)), layout="constrained")
    axes = figure.subplots()
    axes.axvspan(-IMBALANCED, IMBALANCED, color=PALE, alpha=0.7, linewidth=0)
    axes.axvline(0, color=INK, linewidth=0.8)
    keys: dict[str, Artist] = {}
    (keys["unadjusted"],) = axes.plot([before[name] for name in names], rows, "o", color=GREY, markerfacecolor="white")
    for (methods, after), (colour, marker) in zip(afters.items(), _MARKS, strict=False):
        values = [after.get(name, math.nan) for name in names]
        (keys[f"after {methods}"],) = axes.plot(values, rows, marker, color=colour, markersize=5, alpha=0.9)
    reach = 1.12 * max(2 * IMBALANCED, *(abs(value) for one in (before, *afters.values()) for value in one.values()))
    axes.set(xlim=(-reach, reach), ylim=(-0.7, len(names) - 0.3), xlabel="standardised difference")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], symmetric=True))
    axes.set_yticks(rows, [fitted(name, 26) for name in names], size=SMALL + 0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y", linewidth=0.6)
    axes.set_axisbelow(True)
    legend_below(axes, keys)
    return figure
