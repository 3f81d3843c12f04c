"""The picture of a mediation analysis: the direct and indirect effects beside the total."""

from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causalcli.designs.mediation.page import Split, mediator_name, splits
from causalcli.designs.mediation.sensitivity import MediatorResult
from causalcli.render.pages.figures import figure_formats
from causalcli.render.pages.phrases import effect_axis, treatment_name
from causalcli.render.plots.forest import comparison_of, key_text
from causalcli.render.plots.labels import SMALL, WIDTH, fitted, set_title, wrapped
from causalcli.render.plots.style import BLUE, GREY, INK, ORANGE, SKY
from causalcli.render.report_parts import Part, Picture
from causalcli.results.estimate import EstimateResult

_MOST_PANELS = 8


def report_parts(result: EstimateResult) -> list[Part]:
    caption = f"The two paths together make the total. Lines are {result.level * 100:g}% intervals."
    return [Picture(partial(paths_figure, result), "The two paths", caption, natural=True)]


def paths_figure(result: EstimateResult, *, titled: bool = False) -> Figure:
    every = splits(result)
    shown = every[:_MOST_PANELS]
    figure = Figure(figsize=(WIDTH + 1.2, 0.4 + 1.9 * len(shown)), layout="constrained")
    for axes, split in zip(figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
        _panel(axes, result, split)
    notes = [f"{result.level * 100:g}% intervals"] if titled else []
    if len(shown) < len(every):
        notes.append(f"the first {len(shown)} of {len(every):,} comparisons")
    if notes:
        figure.supxlabel("; ".join(notes), x=0.01, ha="left", color=GREY, size="small")
    if titled:
        doubt = " (not causal)" if result.rejected else ""
        set_title(figure, f"Effect of {treatment_name(result)}, by path{doubt}")
    return figure


def _panel(axes: Axes, result: EstimateResult, split: Split) -> None:
    """Ratios are drawn on a log axis, where they add."""
    total, mediator = split["total"], mediator_name(result)
    adds, written = total.scale in ("difference", "lift"), figure_formats(result)[total.outcome]
    origin = total.null_value
    for row, (path, colour) in enumerate((("direct", SKY), ("indirect", ORANGE), ("total", BLUE))):
        effect = split[path]
        axes.barh(row, effect.estimate - origin, 0.55, origin, color=colour)
        for ends in effect.pieces:
            axes.plot(ends, [row, row], color=INK, linewidth=1.3)
        axes.text(1.02, row, written(effect.estimate), transform=axes.get_yaxis_transform(), va="center", size=SMALL)
    axes.use_sticky_edges = False
    axes.axvline(origin, color=INK, linewidth=0.8)
    if not adds:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("{x:g}" if axes.get_xlim()[1] / axes.get_xlim()[0] < 8 else "")
    axes.set_yticks(range(3), ["direct", wrapped(f"through {mediator}", 20), "total"])
    axes.set_ylim(2.6, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_xlabel(wrapped(effect_axis(result, total), 48))
    axes.set_title(fitted(key_text(result, comparison_of(total)._replace(coordinates=())), 42))


def correlation_figure(result: MediatorResult) -> Figure:
    figure = Figure(figsize=(WIDTH + 0.6, 3.4), layout="constrained")
    axes, rhos = figure.subplots(), [at.rho for at in result.by_rho]
    lows, highs = [at.ci_low for at in result.by_rho], [at.ci_high for at in result.by_rho]
    axes.fill_between(rhos, lows, highs, color=ORANGE, alpha=0.25, linewidth=0)
    axes.plot(rhos, [at.indirect for at in result.by_rho], color=ORANGE, linewidth=2)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.plot(0, result.effect.estimate, "o", color=INK, label="as estimated")
    axes.axvline(result.rho_at_zero, color=GREY, linestyle="--", label=f"gone at {result.rho_at_zero:z.2f}")
    axes.legend(fontsize=SMALL)
    axes.set_xlabel("hidden correlation of mediator and outcome")
    axes.set_ylabel(wrapped(f"effect through {mediator_name(result)}", 34))
    return figure
