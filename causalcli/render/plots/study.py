"""A study's scores as curves, against the size or a swept param."""

import itertools
import math
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter
from matplotlib.typing import LineStyleType

from causalcli.render.pages.study import distinctions
from causalcli.render.plots.style import GREY, SERIES
from causalcli.results.study import StudyCell, StudyResult

_LOOKS: Sequence[tuple[str, LineStyleType]] = (("o", "-"), ("s", "--"), ("^", ":"), ("D", "-."))
_LEGEND_COLUMNS, _MOST_TICKS = 3, 7
_TITLES = {"bias": "Bias", "rmse": "RMSE", "coverage": "Coverage", "power": "Power", "refuted": "Refuted"}


def study_plot(result: StudyResult) -> Figure:
    cells = [*result.cells, *result.searched]
    name, position = _axis(result, cells)
    series = _series(result, cells, name, position)
    scores = [score for score in _TITLES if score != "refuted" or any(one.refuted is not None for one in cells)]
    rows, legend_rows = math.ceil(len(scores) / 2), math.ceil(len(series) / _LEGEND_COLUMNS)
    figure = Figure(figsize=(9, 2.8 * rows + 0.25 * legend_rows + 0.6), layout="constrained")
    title = f"The {result.named_effect}: {result.runs:,} runs a point"
    figure.suptitle(f"{title}, with 95% Monte Carlo intervals", x=0.01, ha="left", wrap=True)
    places = sorted({position(cell) for cell in cells})
    looks = [(_LOOKS[index % len(_LOOKS)], SERIES[index % len(SERIES)]) for index in range(len(series))]
    for index, score in enumerate(scores, 1):
        axes = figure.add_subplot(rows, 2, index)
        for order, (own, ((marker, dashes), colour)) in enumerate(zip(series.values(), looks, strict=True)):
            shown = [cell for cell in own if getattr(cell, score) is not None]
            axes.errorbar(
                [position(cell) if len(places) > 1 else order for cell in shown],
                [getattr(cell, score) for cell in shown],
                [1.96 * getattr(cell.mc_se, score) for cell in shown],
                color=colour,
                marker=marker,
                linestyle=dashes,
                markersize=4,
                elinewidth=0.8,
            )
        _dress(axes, result, score)
        if len(places) == 1:
            axes.set(xticks=[], xlim=(-1, len(series)), xlabel=f"{cells[0].n:,} rows")
        else:
            _dress_positions(axes, name, places)
    handles = [Line2D([], [], color=colour, marker=marker, linestyle=dashes) for (marker, dashes), colour in looks]
    figure.legend(handles, list(series), loc="outside lower center", ncols=_LEGEND_COLUMNS)
    return figure


def _axis(result: StudyResult, cells: Sequence[StudyCell]) -> tuple[str | None, Callable[[StudyCell], float]]:
    """The swept param with the most values, or None for the size, which wins a tie and any search for power."""
    counts = {name: len({cell.params[name] for cell in cells}) for name in result.swept}
    name = max(counts, key=counts.__getitem__, default=None)
    if name is None or result.searched or counts[name] <= len({cell.n for cell in cells}):
        return None, lambda cell: cell.n
    return name, lambda cell: cell.params[name]


def _series(
    result: StudyResult, cells: Sequence[StudyCell], axis: str | None, position: Callable[[StudyCell], float]
) -> dict[str, list[StudyCell]]:
    keys, sized = distinctions(result), axis is not None and len({cell.n for cell in cells}) > 1
    series: dict[str, dict[float, StudyCell]] = {}
    for cell in cells:
        parts = [
            read(cell) if title in ("method", "contrast") else f"{title} = {read(cell)}"
            for title, read in keys
            if title != axis
        ]
        if sized:
            parts.insert(0, f"n = {cell.n:,}")
        series.setdefault(", ".join(parts), {}).setdefault(position(cell), cell)
    return {label: [points[place] for place in sorted(points)] for label, points in series.items()}


def _dress(axes: Axes, result: StudyResult, score: str) -> None:
    is_share = score not in ("bias", "rmse")
    is_logged = not is_share and result.scale != "difference"
    axes.set_title(f"{_TITLES[score]} (log scale)" if is_logged else _TITLES[score])
    axes.grid(axis="y")
    mark = {"bias": 0.0, "coverage": result.level, "power": result.target_power}.get(score)
    if mark is not None:
        axes.axhline(mark, color=GREY, linewidth=0.8, linestyle="--", zorder=1.8)
    if is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_ylim(min(axes.get_ylim()[0], result.level - 0.12) if score == "coverage" else -0.03, 1.02)
    elif score == "rmse":
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])


def _dress_positions(axes: Axes, name: str | None, places: Sequence[float]) -> None:
    axes.set_xlabel(name or "rows")
    if name is not None:
        return
    axes.set_xscale("log")
    span = math.log(places[-1] / places[0])
    if all(math.log(high / low) > span / _MOST_TICKS for low, high in itertools.pairwise(places)):
        axes.set_xticks(places)
    else:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 5 else (1,)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
