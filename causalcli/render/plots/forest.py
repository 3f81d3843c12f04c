"""The naive and adjusted estimates, each with its interval."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import blended_transform_factory

from causalcli.render.pages.answer import contrast_text
from causalcli.render.pages.estimate import analysis_name
from causalcli.render.plots.labels import WIDTH, fitted
from causalcli.render.plots.style import BLUE, GREY, INK, VERMILION
from causalcli.results.estimate import Contrast, Effect, EstimateResult

MAX_EFFECTS = 60

Key = tuple[Contrast, str | None]


def grouped_effects(result: EstimateResult) -> dict[Key, list[Effect]]:
    """By contrast and subgroup, as many whole groups as can be drawn."""
    groups: dict[Key, list[Effect]] = {}
    for effect in (*result.naive, *result.estimates):
        groups.setdefault((effect.contrast, effect.group), []).append(effect)
    return dict(list(groups.items())[: MAX_EFFECTS // max(map(len, groups.values()))])


def key_text(result: EstimateResult, key: Key) -> str:
    """What tells one contrast and subgroup from the others; empty if it is the only one."""
    contrast, group = key
    several = len({effect.contrast for effect in result.naive}) > 1
    return ", ".join([contrast_text(contrast)] * several + [f"{result.by} = {group}"] * (group is not None))


def forest_figure(result: EstimateResult) -> Figure:
    rows: list[Effect | str] = []
    for key, effects in grouped_effects(result).items():
        rows += [*filter(None, [key_text(result, key)]), *effects]
    drawn = {at: row for at, row in enumerate(rows) if isinstance(row, Effect)}
    first, pitch = result.estimates[0], 0.36 if len(rows) <= 6 else 0.24
    figure = Figure(figsize=(WIDTH, 0.75 + pitch * len(rows)), layout="constrained")
    axes = figure.subplots()
    _scale(axes, list(drawn.values()), first)
    axes.axvline(first.null_value, color=INK, linewidth=0.8, zorder=1.6)
    for at, effect in drawn.items():
        _draw(axes, at, effect, result)
    across = blended_transform_factory(figure.transFigure, axes.transData)
    for at, row in enumerate(rows):
        if isinstance(row, str):
            backing = {"color": "white", "pad": 1}
            axes.text(
                0.01, at, fitted(row, 42), transform=across, va="center", weight="bold", bbox=backing, in_layout=False
            )
    axes.set_yticks(list(drawn), [analysis_name(effect) for effect in drawn.values()])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    scale = "difference in" if first.scale == "difference" else f"{first.scale.replace('-', ' ')} of"
    axes.set_xlabel(f"{scale} {fitted(result.outcome, 22)}" + ", per unit" * (first.contrast is None))
    axes.tick_params(axis="y", length=0, pad=7)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.set_axisbelow(True)
    return figure


def _pieces(effect: Effect) -> Sequence[tuple[float, float]]:
    """The interval. With a weak instrument it may be unbounded, or two rays."""
    if math.isnan(effect.se):
        return []
    if effect.anderson_rubin is not None and not math.isfinite(effect.ci_high - effect.ci_low):
        return effect.anderson_rubin
    return [(effect.ci_low, effect.ci_high)]


def _scale(axes: Axes, effects: Sequence[Effect], first: Effect) -> None:
    ends = [end for effect in effects for piece in _pieces(effect) for end in piece]
    values = [one for one in (first.null_value, *ends, *(effect.estimate for effect in effects)) if math.isfinite(one)]
    if first.scale == "difference":
        margin = 0.07 * (max(values) - min(values)) or 1
        axes.set_xlim(min(values) - margin, max(values) + margin)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="x", scilimits=(-3, 6), useOffset=False)
        return
    low, high = max(min(values), 1e-12), min(max(values), 1e12)
    margin = max((high / low) ** 0.07, 1.001)
    axes.set(xscale="log", xlim=(low / margin, high * margin))
    powers = LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,), numticks=6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]) if high / low < 5 else powers)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def _draw(axes: Axes, at: int, effect: Effect, result: EstimateResult) -> None:
    naive = effect.method == "naive"
    doubted = not naive and (effect.method in result.rejected_methods or effect.supported is False)
    colour = GREY if naive else VERMILION if doubted else BLUE
    left, right = axes.get_xlim()
    for low, high in _pieces(effect):
        axes.plot([max(low, left), min(high, right)], [at, at], color=colour, linewidth=2, solid_capstyle="butt")
        for edge, arrow, beyond in ((left, "<", low < left), (right, ">", high > right)):
            if beyond:
                axes.plot(edge, at, arrow, color=colour, markersize=6, clip_on=False)
    face = "white" if naive else colour
    axes.plot(effect.estimate, at, "X" if doubted else "o", color=colour, markerfacecolor=face, markersize=7)
