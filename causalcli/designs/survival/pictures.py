"""The curves, with the numbers at risk beneath them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from causalcli.designs.survival.curves import Curve
from causalcli.designs.survival.page import event_name
from causalcli.render.blocks import TextTable
from causalcli.render.pages.figures import coordinate_text, figure_formats
from causalcli.render.pages.phrases import arm_name, arm_text, by_name, group_text, treatment_name
from causalcli.render.plots.labels import SMALL, WIDTH, fitted, wrapped
from causalcli.render.plots.style import SERIES
from causalcli.render.report_parts import Part, Picture
from causalcli.results.estimate import EstimateResult

_MOST_PANELS, _MOST_CURVES = 4, len(SERIES)
_APART = 0.014  # of the axis, so that no bar hides another
_HEIGHT, _LINE = 2.7, 0.2  # inches, of a panel and of a row of numbers


def curves_figure(result: EstimateResult) -> Figure:
    """The answer's, with a panel for each subgroup."""
    groups: dict[str | None, list[Curve]] = {}
    for curve in result.records["curves"]:
        if curve.method == result.answer:
            groups.setdefault(curve.group, []).append(curve)
    panels = [curves[:_MOST_CURVES] for curves in groups.values()][:_MOST_PANELS]
    heights = [height for curves in panels for height in (_HEIGHT, _LINE * len(curves))]
    figure = Figure(figsize=(WIDTH + 1.4, sum(heights) + 1.1 * len(panels)), layout="constrained")
    pairs = figure.subplots(len(heights), height_ratios=heights).reshape(-1, 2)
    for (above, below), curves in zip(pairs, panels, strict=True):
        _draw(above, curves, result)
        _count(below, above, curves, result)
    drawn, count = sum(map(len, panels)), sum(map(len, groups.values()))
    if drawn < count:
        figure.supxlabel(f"The first {drawn} of {count} curves", fontsize=SMALL)
    return figure


def _label(curve: Curve, curves: Sequence[Curve], result: EstimateResult) -> str:
    among = f", among {arm_name(result, str(curve.among))}" if len({one.among for one in curves}) > 1 else ""
    return arm_text(result, curve.arm) + among


def _draw(axes: Axes, curves: Sequence[Curve], result: EstimateResult) -> None:
    last = curves[0].time[-1]
    for place, (curve, colour) in enumerate(zip(curves, SERIES, strict=False)):
        label, dashes = fitted(_label(curve, curves, result), 40), "--" if place % 2 else "-"
        axes.step(curve.time, curve.risk, dashes, where="post", color=colour, label=label)
        for one in curve.horizons:
            at = one.at + _APART * last * (place - (len(curves) - 1) / 2)
            axes.plot([at, at], [one.ci_low, one.ci_high], "_-", color=colour, linewidth=1, markersize=5)
            axes.plot([at], [one.risk], "o", color=colour, markersize=3.5)
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, last)
    axes.set_xticks([tick for tick in ticks if 0 <= tick <= last * (1 + 1e-9)])
    axes.set(xlim=(-0.06 * last, 1.06 * last), ylim=(0, None), xlabel=wrapped(result.named(result.outcome), 50))
    axes.yaxis.set_major_formatter(lambda risk, _: f"{100 * risk:g}%")
    axes.grid(axis="y")
    axes.legend(loc="upper left", fontsize=SMALL)
    how = "adjusted" if result.adjust else "unadjusted"
    if result.answer in result.rejected_methods:
        how += " (not causal)"
    where = "" if curves[0].group is None else f"\n{fitted(group_text(result, curves[0].group), 40)}"
    axes.set_title(wrapped(f"Risk of {event_name(result)}, {how}", 46) + where)


def _count(axes: Axes, above: Axes, curves: Sequence[Curve], result: EstimateResult) -> None:
    for place, (curve, colour) in enumerate(zip(curves, SERIES, strict=False)):
        for tick in above.get_xticks():
            count = curve.at_risk[int(np.abs(np.array(curve.time) - tick).argmin())]
            axes.text(tick, place, f"{count:,}", ha="center", va="center", fontsize=SMALL, color=colour)
    axes.set(xlim=above.get_xlim(), ylim=(len(curves) - 0.5, -0.5), xticks=[])
    axes.set_yticks(range(len(curves)), [fitted(arm_name(result, curve.arm), 12) for curve in curves], fontsize=SMALL)
    axes.tick_params(length=0, pad=8)
    axes.spines[:].set_visible(False)
    axes.set_title(fitted(f"Number at risk, by {treatment_name(result)}", 60), fontsize=SMALL, pad=2)


def report_pictures(result: EstimateResult) -> list[Part]:
    caption = (
        f"The share that would have had the event under each treatment. Bars are {result.level * 100:g}% intervals. "
        "The numbers at risk count each arm's own rows, unweighted."
    )
    return [Picture(partial(curves_figure, result), "Risk curves", caption, natural=True)]


def risks_table(result: EstimateResult) -> TextTable:
    curves = [curve for curve in result.records["curves"] if curve.method == result.answer]
    written, by = figure_formats(result)[result.outcome], [by_name(result)] if result.by else []
    rows = [
        [
            *([str(curve.group)] if by else []),
            _label(curve, curves, result),
            coordinate_text(one.at),
            written(one.risk),
            "n/a" if np.isnan(one.ci_low) else f"[{written(one.ci_low)}, {written(one.ci_high)}]",
        ]
        for curve in curves
        for one in curve.horizons
    ]
    return TextTable([*by, "if", "at", "risk", f"{result.level * 100:g}% interval"], rows, "l" * len(by) + "llrr")
