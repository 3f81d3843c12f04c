"""The treated beside their synthetic control, and their gap among the placebos'."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from causalcli.designs.panel.pictures import mark_clipped
from causalcli.designs.panel.synthetic.finding import Gap
from causalcli.designs.panel.synthetic.page import treated_name
from causalcli.render.pages.phrases import group_text, treatment_name
from causalcli.render.plots.labels import SMALL, fitted, set_title, wrapped
from causalcli.render.plots.style import BLUE, GREY, INK, VERMILION
from causalcli.results.estimate import EstimateResult

_MOST_PLOTS = 8
_MOST_LINES = 60


def gap_figure(result: EstimateResult, *, titled: bool = False) -> Figure:
    paths: dict[tuple[object, ...], list[Gap]] = {}
    for gap in result.records["gaps"]:
        paths.setdefault((gap.method, gap.outcome, gap.group, gap.cohort), []).append(gap)
    shown = list(paths.values())[:_MOST_PLOTS]
    cohorts = len({gap.cohort for gap in result.records["gaps"]})
    figure = Figure(figsize=(7.6, 0.6 + 2.8 * len(shown)), layout="constrained")
    is_clipped = False
    for (left, right), path in zip(figure.subplots(len(shown), 2, squeeze=False), shown, strict=True):
        first, periods = path[0], [one.period for one in path]
        is_labelled = isinstance(first.period, str)
        times = np.arange(len(path), dtype=float) if is_labelled else np.array(periods, dtype=float)
        treated = _treated(result, first) if cohorts == 1 else "treated"
        left.plot(times, [one.treated for one in path], color=BLUE, label=treated)
        left.plot(times, [one.synthetic for one in path], color=VERMILION, linestyle="--", label="synthetic control")
        left.set_ylabel(wrapped(result.named(first.outcome).removeprefix("the "), 32))
        group = "" if first.group is None else f", {group_text(result, first.group)}"
        if len(paths) > 1:
            left.set_title(fitted(f"{first.method}, from {first.cohort}{group}", 40), loc="left")
        is_clipped |= _draw_gaps(right, times, path, treated)
        start = periods.index(first.cohort)
        for axes in (left, right):
            axes.axvline((times[start - 1] + times[start]) / 2, color=GREY, linewidth=0.8, linestyle=":")
            axes.set_xlabel(fitted(result.named(result.columns["time"][0]), 36))
            axes.legend(loc="best", fontsize=SMALL, frameon=True, edgecolor="none", framealpha=0.9)
            if is_labelled:
                ticks = np.unique(np.linspace(0, len(path) - 1, 3).astype(int))
                axes.set_xticks(ticks, [fitted(str(periods[tick]), 12) for tick in ticks])
            else:
                axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    if is_clipped:
        figure.supxlabel(
            "An arrow marks a placebo that runs off the plot.", x=0.99, ha="right", color=GREY, size="small"
        )
    some = f" (the first {len(shown)} of {len(paths)})" if len(shown) < len(paths) else ""
    if titled or some:
        set_title(figure, f"Effect of {treatment_name(result)}, by synthetic control{some}")
    return figure


def _treated(result: EstimateResult, gap: Gap) -> str:
    key = gap.method, gap.outcome, gap.group
    effect = next(one for one in result.estimates if (one.method, one.outcome, one.group) == key)
    return fitted(treated_name(result, effect), 24)


def _draw_gaps(axes: Axes, times: np.ndarray, path: Sequence[Gap], treated: str) -> bool:
    """Also says whether any placebo runs off the plot."""
    gaps, placebos = np.array([one.gap for one in path]), np.array([one.placebos[:_MOST_LINES] for one in path])
    if placebos.size:
        count = len(path[0].placebos)
        label = "placebos" if count <= _MOST_LINES else f"{_MOST_LINES} of {count} placebos"
        axes.plot(times, placebos, color=GREY, alpha=0.35, linewidth=0.6)[0].set_label(label)
        # A donor that nothing resembles would flatten all the rest.
        reach = 1.3 * max(np.abs(gaps).max(), np.quantile(np.abs(placebos).max(axis=0), 0.9))
        if reach > 0:
            axes.set_ylim(-reach, reach)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.plot(times, gaps, color=BLUE, linewidth=1.8, label=treated)
    axes.set_ylabel("gap")
    return bool(placebos.size) and mark_clipped(axes, times, placebos.min(axis=1), placebos.max(axis=1))
