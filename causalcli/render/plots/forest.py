"""The naive and adjusted estimates, each with its interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import blended_transform_factory

from causalcli.render.pages.figures import analysis_name, contrast_text, coordinates_text, figure_formats
from causalcli.render.pages.phrases import effect_axis, group_text, method_title, treatment_name
from causalcli.render.plots.labels import WIDTH, fitted, set_title, wrapped
from causalcli.render.plots.style import BLUE, GREY, INK, VERMILION
from causalcli.results.estimate import Contrast, Coordinates, Effect, EstimateResult
from causalcli.words import bare

MAX_EFFECTS = 60


class Comparison(NamedTuple):
    """What the effects of several methods have in common."""

    outcome: str
    contrast: Contrast
    group: str | None
    coordinates: Coordinates = ()


def comparison_of(effect: Effect) -> Comparison:
    return Comparison(effect.outcome, effect.contrast, effect.group, effect.coordinates)


def grouped_effects(result: EstimateResult) -> dict[Comparison, list[Effect]]:
    """As many whole groups as can be drawn."""
    groups: dict[Comparison, list[Effect]] = {}
    for effect in (*result.naive, *(result.complete_cases or ()), *result.estimates):
        groups.setdefault(comparison_of(effect), []).append(effect)
    return dict(list(groups.items())[: MAX_EFFECTS // max(map(len, groups.values()))])


def key_text(result: EstimateResult, key: Comparison, *, with_outcome: bool = True) -> str:
    """What tells one comparison from the others; empty if it is the only one."""
    labels = [
        result.named(key.outcome) if with_outcome and len(result.outcomes) > 1 else "",
        contrast_text(key.contrast) if len({effect.contrast for effect in result.estimates}) > 1 else "",
        coordinates_text(key.coordinates),
        group_text(result, key.group),
    ]
    return ", ".join(filter(None, labels))


def forest_figure(result: EstimateResult) -> Figure:
    """A panel for each outcome, since each has units of its own."""
    panels: dict[str, list[Effect | str]] = {}
    for key, effects in grouped_effects(result).items():
        panels.setdefault(key.outcome, []).extend(
            [*filter(None, [key_text(result, key, with_outcome=False)]), *effects]
        )
    counts = [len(rows) for rows in panels.values()]
    pitch = 0.4 if sum(counts) <= 6 else 0.26
    figure = Figure(figsize=(WIDTH + 1.6, 0.75 * len(counts) + pitch * sum(counts)), layout="constrained")
    for axes, rows in zip(
        figure.subplots(len(counts), squeeze=False, height_ratios=counts)[:, 0], panels.values(), strict=True
    ):
        _panel(figure, axes, rows, result)
    return figure


def titled_forest_figure(result: EstimateResult) -> Figure:
    """To stand on its own, without a report's caption."""
    figure = forest_figure(result)
    notes = [f"{result.level * 100:g}% intervals", *([f"where {fitted(result.where, 48)}"] if result.where else [])]
    if len({effect.method for effect in result.estimates}) > 1:
        notes.append("the answer is in bold")
    if any(result.is_rejected(effect) or effect.supported is False for effect in result.estimates):
        notes.append("a cross is not supported")
    figure.set_figheight(figure.get_figheight() + 0.6)
    set_title(figure, f"Effect of {treatment_name(result)}")
    figure.supxlabel(
        "\n".join("; ".join(notes[start : start + 2]) for start in range(0, len(notes), 2)),
        x=0.01,
        ha="left",
        color=GREY,
        size="small",
    )
    return figure


def _panel(figure: Figure, axes: Axes, rows: Sequence[Effect | str], result: EstimateResult) -> None:
    drawn = {at: row for at, row in enumerate(rows) if isinstance(row, Effect)}
    last = drawn[len(rows) - 1]
    written = figure_formats(result)[last.outcome]
    scale_axis(axes, list(drawn.values()), last)
    axes.axvline(last.null_value, color=INK, linewidth=0.8, zorder=1.6)
    for at, effect in drawn.items():
        _draw(axes, at, effect, result)
        axes.text(1.02, at, written(effect.estimate), transform=axes.get_yaxis_transform(), va="center")
    across = blended_transform_factory(figure.transFigure, axes.transData)
    for at, row in enumerate(rows):
        if isinstance(row, str):
            backing = {"color": "white", "pad": 1}
            axes.text(
                0.01, at, fitted(row, 56), transform=across, va="center", weight="bold", bbox=backing, in_layout=False
            )
    axes.set_yticks(list(drawn), [_row_name(result, effect) for effect in drawn.values()])
    if len({effect.method for effect in result.estimates}) > 1:
        for label, effect in zip(axes.get_yticklabels(), drawn.values(), strict=True):
            label.set_fontweight("bold" if effect.method == result.answer else "normal")
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlabel(wrapped(effect_axis(result, last), 44))
    axes.tick_params(axis="y", length=0, pad=7)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.set_axisbelow(True)


def _row_name(result: EstimateResult, effect: Effect) -> str:
    """In words, unless there are several methods: then as the tables have them."""
    if effect.is_naive:
        return "unadjusted"
    if len({one.method for one in result.estimates}) > 1:
        return analysis_name(effect)
    return "complete cases only" if effect.is_of_complete_cases else fitted(bare(method_title(result, effect)), 36)


def scale_axis(axes: Axes, effects: Sequence[Effect], first: Effect) -> None:
    ends = [end for effect in effects for piece in effect.pieces for end in piece]
    values = [one for one in (first.null_value, *ends, *(effect.estimate for effect in effects)) if math.isfinite(one)]
    if first.scale in ("difference", "lift"):
        margin = 0.07 * (max(values) - min(values)) or 1
        axes.set_xlim(min(values) - margin, max(values) + margin)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="x", scilimits=(-3, 6), useOffset=False)
        if first.scale == "lift":
            axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:zg}%")
        return
    low, high = max(min(values), 1e-12), min(max(values), 1e12)
    margin = max((high / low) ** 0.07, 1.001)
    axes.set(xscale="log", xlim=(low / margin, high * margin))
    powers = LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,), numticks=6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]) if high / low < 5 else powers)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def _draw(axes: Axes, at: int, effect: Effect, result: EstimateResult) -> None:
    naive = effect.is_naive or effect.is_of_complete_cases
    doubted = not naive and (result.is_rejected(effect) or effect.supported is False)
    colour = GREY if naive else VERMILION if doubted else BLUE
    left, right = axes.get_xlim()
    for low, high in effect.pieces:
        axes.plot([max(low, left), min(high, right)], [at, at], color=colour, linewidth=2, solid_capstyle="butt")
        for edge, arrow, beyond in ((left, "<", low < left), (right, ">", high > right)):
            if beyond:
                axes.plot(edge, at, arrow, color=colour, markersize=6, clip_on=False)
    face = "white" if naive else colour
    axes.plot(effect.estimate, at, "X" if doubted else "o", color=colour, markerfacecolor=face, markersize=7)
