"""The treated beside their synthetic control, and their gap among the placebos'."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from causalcli.designs.panel.synthetic.finding import Gap
from causalcli.render.pages.phrases import group_text, treatment_name
from causalcli.render.plots.labels import fitted, set_title, wrapped
from causalcli.render.plots.style import BLUE, GREY, INK, VERMILION
from causalcli.results.estimate import EstimateResult

_MOST_PLOTS = 8
_MOST_LINES = 60


def gap_figure(result: EstimateResult, *, titled: bool = False) -> Figure:
    paths: dict[tuple[object, ...], list[Gap]] = {}
    for gap in result.records["gaps"]:
        paths.setdefault((gap.method, gap.outcome, gap.group, gap.cohort), []).append(gap)
    shown = list(paths.values())[:_MOST_PLOTS]
    figure = Figure(figsize=(7.6, 0.6 + 2.7 * len(shown)), layout="constrained")
    for (left, right), path in zip(figure.subplots(len(shown), 2, squeeze=False), shown, strict=True):
        first, periods = path[0], [one.period for one in path]
        is_labelled = isinstance(first.period, str)
        times = np.arange(len(path), dtype=float) if is_labelled else np.array(periods, dtype=float)
        left.plot(times, [one.treated for one in path], color=BLUE, label="treated")
        left.plot(times, [one.synthetic for one in path], color=VERMILION, linestyle="--", label="synthetic")
        left.set_ylabel(wrapped(result.named(first.outcome), 28))
        group = "" if first.group is None else f", {group_text(result, first.group)}"
        left.set_title(fitted(f"{first.method}, from {first.cohort}{group}", 40), loc="left")
        _draw_gaps(right, times, path)
        start = periods.index(first.cohort)
        for axes in (left, right):
            axes.axvline((times[start - 1] + times[start]) / 2, color=GREY, linewidth=0.8, linestyle=":")
            axes.set_xlabel(fitted(result.named(result.columns["time"][0]), 36))
            axes.legend(loc="best")
            if is_labelled:
                ticks = np.unique(np.linspace(0, len(path) - 1, 3).astype(int))
                axes.set_xticks(ticks, [fitted(str(periods[tick]), 12) for tick in ticks])
            else:
                axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    some = f" (the first {len(shown)} of {len(paths)})" if len(shown) < len(paths) else ""
    if titled or some:
        set_title(figure, f"Effect of {treatment_name(result)}, by synthetic control{some}")
    return figure


def _draw_gaps(axes: Axes, times: np.ndarray, path: Sequence[Gap]) -> None:
    gaps, placebos = np.array([one.gap for one in path]), np.array([one.placebos[:_MOST_LINES] for one in path])
    if placebos.size:
        axes.plot(times, placebos, color=GREY, alpha=0.35, linewidth=0.6)[0].set_label("placebos")
        # A donor that nothing resembles would flatten all the rest.
        reach = 1.3 * max(np.abs(gaps).max(), np.quantile(np.abs(placebos).max(axis=0), 0.9))
        if reach > 0:
            axes.set_ylim(-reach, reach)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.plot(times, gaps, color=BLUE, linewidth=1.8, label="treated")
    axes.set_ylabel("gap")
