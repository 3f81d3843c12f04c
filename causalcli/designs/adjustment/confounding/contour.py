"""The estimate under a confounder of each strength, with benchmark bounds (Cinelli and Hazlett 2020)."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from causalcli.designs.adjustment.confounding.grid import plausible_range
from causalcli.designs.adjustment.confounding.records import Bound, ConfoundingResult
from causalcli.render.pages.figures import figure_format
from causalcli.render.plots.labels import SMALL, fitted, legend_below, wrapped
from causalcli.render.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, VERMILION
from causalcli.words import listed, percent

_MARKS = ((BLUE, "D"), (GREEN, "s"), (PURPLE, "v"), (ORANGE, "P"))
_STEPS = 70
_APART = 0.07  # of the axes: the least distance between two labelled points

Point = tuple[float, float]


def draw_contour(axes: Axes, result: ConfoundingResult) -> None:
    effect, robustness = result.effect, result.robustness_value
    benchmarks, left_out = _strongest(result.bounds)
    points = [_place(bound) for bounds in benchmarks.values() for bound in bounds]
    reach = [min(max(2 * robustness, 1e-3, *(1.2 * point[side] for point in points)), 1) for side in (0, 1)]
    axes.set(xlim=(0, reach[0]), ylim=(0, reach[1]))
    _lines(axes, result, (reach[0], reach[1]))
    keys = {
        f"no confounder: {figure_format([result.effect])(effect.estimate)}": _marked(axes, [(0, 0)], INK, "^"),
        f"robustness value: {percent(robustness)}": _marked(axes, [(robustness, robustness)], VERMILION, "o"),
        "no effect": Line2D([], [], color=VERMILION, linestyle="--", linewidth=1.8),
    }
    labelled: list[Point] = [(0, 0)]
    for (name, bounds), (colour, marker) in zip(benchmarks.items(), _MARKS, strict=False):
        key = f"as strong as {fitted(result.named(name), 30)}"
        while key in keys:  # two long names can be cut to the same text
            key += " "
        keys[key] = _marked(axes, list(map(_place, bounds)), colour, marker)
        for bound in reversed(bounds):
            x, y = _place(bound)
            if all(math.dist((x / reach[0], y / reach[1]), other) > _APART for other in labelled):
                labelled.append((x / reach[0], y / reach[1]))
                style = {"size": SMALL, "weight": "bold", "bbox": {"color": "white", "alpha": 0.8, "pad": 0.3}}
                axes.annotate(f"{bound.multiple:g}×", (x, y), (5, 4), textcoords="offset points").set(**style)
    if impossible := [f"{bound.multiple:g}× {bound.benchmark}" for bound in result.bounds if not bound.feasible]:
        keys[f"impossible: {fitted(listed(impossible, limit=2), 34)}"] = Line2D([], [], linestyle="")
    if left_out:
        keys[f"and {left_out:,} weaker, not shown"] = Line2D([], [], linestyle="")
    across = "the weights" if result.robustness_of == "weights" else result.named(result.treatment)
    axes.set_xlabel(wrapped(f"confounder's partial R² with {across}", 46))
    axes.set_ylabel(wrapped(f"its partial R² with {result.named(result.effect.outcome)}", 38))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    legend_below(axes, keys)


def _place(bound: Bound) -> Point:
    return bound.r2_treatment or 0, bound.r2_outcome or 0


def _strongest(bounds: Sequence[Bound]) -> tuple[dict[str, list[Bound]], int]:
    """The possible bounds of as many benchmarks as there are marks for, and the number of the others."""
    by_name: dict[str, list[Bound]] = {}
    for bound in sorted((bound for bound in bounds if bound.feasible), key=lambda bound: bound.multiple):
        by_name.setdefault(bound.benchmark, []).append(bound)
    names = sorted(by_name, key=lambda name: -math.prod(_place(by_name[name][0])))
    return {name: by_name[name] for name in names[: len(_MARKS)]}, len(names[len(_MARKS) :])


def _marked(axes: Axes, points: Sequence[Point], colour: str, marker: str) -> Line2D:
    x, y = zip(*points, strict=True)
    return axes.plot(x, y, marker, color=colour, markeredgecolor="white", markersize=7.5, clip_on=False, zorder=4)[0]


def _lines(axes: Axes, result: ConfoundingResult, reach: Point) -> None:
    # The bias grows as a square root, so the lines bend most near the axes and need more points there.
    steps = np.linspace(0, 1, _STEPS) ** 2
    across, up = steps * min(reach[0], 0.995), steps * reach[1]
    estimates = np.ma.masked_invalid([[result.bias.adjusted(x, y) for x in across.tolist()] for y in up.tolist()])
    null = result.effect.null_value
    # Towards an R² of 1 the bias has no bound; levels from that corner would leave the rest empty.
    usual = estimates[:, across <= 0.8].compressed()
    if not usual.size or np.ptp(usual) <= 1e-9 * np.abs(usual).max():
        return
    low, high = np.clip([usual.min(), usual.max()], *plausible_range(result.effect))
    ticks = null + np.asarray(MaxNLocator(8, steps=[1, 2, 2.5, 5, 10]).tick_values(low - null, high - null))
    levels = [level for level in ticks if low < level < high and abs(level - null) > 1e-9 * (high - low)]
    if levels:
        lines = axes.contour(across, up, estimates, levels, colors=GREY, linewidths=0.8, linestyles="solid")
        # Each line is labelled where it crosses the diagonal, far from the axes that they all crowd against.
        diagonal = estimates.diagonal()
        crossings = [int(np.abs(diagonal - level).argmin()) for level in levels]
        places = [(across[at], up[at]) for at in crossings if _is_clear(steps[at], result.robustness_value, reach)]
        if places:
            written = (lambda lift: f"{100 * lift:,.6g}%") if result.effect.scale == "lift" else "{:,.6g}".format
            axes.clabel(lines, manual=places, fmt=written, fontsize=SMALL, colors=INK, inline_spacing=3)
    if estimates.min() < null < estimates.max():
        axes.contour(across, up, estimates, [null], colors=VERMILION, linewidths=1.8, linestyles="dashed")


def _is_clear(step: float, robustness: float, reach: Point) -> bool:
    """Whether a label this far along the diagonal stays inside the axes, and off the robustness value."""
    return 0.05 < step < 0.95 and math.dist((step, step), (robustness / reach[0], robustness / reach[1])) > 0.05
