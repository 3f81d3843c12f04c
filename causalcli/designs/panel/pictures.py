"""The event study, and how the effect's bounds open as trends depart from parallel."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from causalcli.designs.panel.plan import EVENT_STUDY
from causalcli.expressions.values import Floats
from causalcli.render.pages.phrases import group_text, treatment_name
from causalcli.render.plots.labels import fitted, set_title, wrapped
from causalcli.render.plots.style import BLUE, GREY, INK, VERMILION
from causalcli.results.estimate import Effect, EstimateResult

if TYPE_CHECKING:
    from causalcli.designs.panel.breakdown import BreakdownResult

MOST_PLOTS = 12
_WIDTH = 6.4


def event_studies(result: EstimateResult) -> dict[tuple[str, str | None], list[Effect]]:
    """By outcome and subgroup."""
    studies: dict[tuple[str, str | None], list[Effect]] = {}
    for effect in result.series.get(EVENT_STUDY, ()):
        studies.setdefault((effect.outcome, effect.group), []).append(effect)
    return studies


def event_study_figure(result: EstimateResult, *, titled: bool = False) -> Figure:
    studies = event_studies(result)
    shown = list(studies.items())[:MOST_PLOTS]
    figure = Figure(figsize=(_WIDTH, 1.2 + 2.6 * len(shown)), layout="constrained")
    for axes, ((outcome, group), effects) in zip(figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
        _draw_event_study(axes, effects)
        axes.set_ylabel(wrapped(f"effect on {result.named(outcome)}", 32))
        if group is not None:
            axes.set_title(fitted(group_text(result, group), 50))
    axes.set_xlabel("periods since the start")
    if titled:
        some = f" (the first {len(shown)} of {len(studies)})" if len(shown) < len(studies) else ""
        set_title(figure, f"Event study of {treatment_name(result)}{some}")
        figure.supxlabel("\n".join(event_study_notes(result)), x=0.01, ha="left", color=GREY, size="small")
    return figure


def event_study_notes(result: EstimateResult) -> Iterator[str]:
    """On the marks that the picture has."""
    studies = list(event_studies(result).values())[:MOST_PLOTS]
    lacks_error = [np.isnan(effect.se) for effects in studies for effect in effects]
    if not all(lacks_error):
        yield f"Lines are {result.level * 100:g}% intervals; the pale bars hold for all periods at once."
    if any(lacks_error):
        yield "A cross rests on a single unit, and has no interval."
    for effects in studies:
        bottom, top = _view(effects)
        if any(one.details["band_low"] < bottom or one.details["band_high"] > top for one in effects):
            yield "An arrow marks a bar that runs off the plot."
            return


def _view(effects: Sequence[Effect]) -> tuple[float, float]:
    """A far period that rests on two units has a band that would flatten all the rest, so it may be cut."""
    points = [0.0, *(one.estimate for one in effects)]
    bands = np.array([[one.details["band_low"], one.details["band_high"]] for one in effects])
    bottom, top = min(points), max(points)
    if len(finite := bands[np.isfinite(bands).all(axis=1)]):
        room = 1.5 * float(np.median(finite[:, 1] - finite[:, 0]))
        bottom, top = float(np.clip(finite.min(), bottom - room, bottom)), float(np.clip(finite.max(), top, top + room))
    margin = 0.05 * (top - bottom) or 1
    return bottom - margin, top + margin


def _draw_event_study(axes: Axes, effects: Sequence[Effect]) -> None:
    times = np.array([effect.coordinates[0][1] for effect in effects], dtype=float)
    estimate, low, high, band_low, band_high = np.array(
        [[one.estimate, one.ci_low, one.ci_high, one.details["band_low"], one.details["band_high"]] for one in effects]
    ).T
    size = float(np.clip(150 / (np.ptp(times) + 2), 1.5, 6))
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.axvline(-0.5, color=GREY, linewidth=0.8, linestyle="--")
    axes.plot(-1, 0, "o", color=GREY, markerfacecolor="white", markersize=size)
    for own, colour in ((times < 0, GREY), (times >= 0, BLUE)):
        axes.vlines(times[own], band_low[own], band_high[own], color=colour, alpha=0.2, linewidth=1.4 * size)
        axes.vlines(times[own], low[own], high[own], color=colour, linewidth=size / 4)
        for shown, marker in ((own & np.isfinite(low), "o"), (own & np.isnan(low), "x")):
            axes.plot(times[shown], estimate[shown], marker, color=colour, markersize=size)
    axes.set_ylim(*_view(effects))
    mark_clipped(axes, times, band_low, band_high)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def mark_clipped(axes: Axes, places: Floats, lows: Floats, highs: Floats) -> bool:
    """An arrow at the edge, at each place where something runs off the plot. Also says whether there is any."""
    bottom, top = axes.get_ylim()
    sides = ((bottom, "v", places[lows < bottom]), (top, "^", places[highs > top]))
    for edge, arrow, beyond in sides:
        if len(beyond):
            axes.plot(beyond, np.full(len(beyond), edge), arrow, color=GREY, markersize=4.5, clip_on=False)
    return any(len(beyond) for _, _, beyond in sides)


def breakdown_figure(result: "BreakdownResult", *, titled: bool = False) -> Figure:
    figure = Figure(figsize=(_WIDTH, 3.6), layout="constrained")
    axes, effect = figure.subplots(), result.effect
    last = max(result.trend_bounds, key=lambda one: one.multiple)
    ends = np.array([0, 1.4 * result.breakdown_value if 0 < result.breakdown_value < np.inf else last.multiple])
    bias = (last.high - effect.estimate) / last.multiple * ends
    reach = result.reach + (last.ci_high - effect.estimate - result.reach) / last.multiple * ends
    axes.fill_between(ends, effect.estimate - reach, effect.estimate + reach, color=BLUE, alpha=0.15, linewidth=0)
    axes.fill_between(ends, effect.estimate - bias, effect.estimate + bias, color=BLUE, alpha=0.45, linewidth=0)
    axes.axhline(0, color=INK, linewidth=0.8)
    if np.isfinite(result.breakdown_value):
        axes.plot(result.breakdown_value, 0, "o", color=VERMILION, label="breakdown value")
        axes.legend(loc="upper left")
    axes.set_xlim(*ends)
    axes.set_xlabel("later departures, as multiples of the largest earlier one")
    axes.set_ylabel(wrapped(f"effect on {result.named(effect.outcome)}", 34))
    if titled:
        figure.suptitle("The effect and its interval, if trends are not parallel", x=0.01, ha="left", weight="bold")
    return figure
