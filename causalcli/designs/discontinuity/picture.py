"""Binned means against the running variable, with the line fitted on each side of the cutoff."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causalcli.designs.discontinuity.binned import Binned
from causalcli.designs.discontinuity.page import running_name
from causalcli.render.pages.figures import figure_formats, interval_text
from causalcli.render.pages.phrases import group_text, treatment_name
from causalcli.render.plots.labels import SMALL, WIDTH, fitted, set_title, wrapped
from causalcli.render.plots.style import BLUE, GREY, INK, PALE, VERMILION
from causalcli.render.report_parts import Beside, Part, Picture
from causalcli.results.estimate import EstimateResult

_MOST_PANELS = 8
_PANEL_HEIGHT = 2.9  # inches
_CORRECTION = "The effect corrects the lines for any bend in the trend."


def titled_figure(result: EstimateResult) -> Figure:
    records = result.records["binned"]
    figure = _figure(result, records[:_MOST_PANELS])
    notes = ["Dots are means in bins, out to four bandwidths.", "Lines are fitted within the shaded bandwidth."]
    if result.adjust:
        notes.append("Both are adjusted for the covariates.")
    notes.append(_CORRECTION)
    if len(records) > _MOST_PANELS:
        notes.append(f"These are the first {_MOST_PANELS} of {len(records)} panels.")
    figure.set_figheight(figure.get_figheight() + 0.75)
    set_title(figure, f"Effect of {treatment_name(result)}")
    figure.supxlabel("\n".join(notes), x=0.01, ha="left", color=GREY, size="small")
    return figure


def report_pictures(result: EstimateResult) -> list[Part]:
    records = result.records["binned"]
    caption = "Dots are means in bins, out to four bandwidths. The lines are fitted within the shaded bandwidth."
    if result.adjust:
        caption += " Both are adjusted for the covariates."
    caption += f" {_CORRECTION} So it differs from what the lines alone give."
    if len(records) > _MOST_PANELS:
        caption += f" Only the first {_MOST_PANELS} of {len(records)} pictures are shown."
    is_alone = len(records) == 1
    pictures = [
        Picture(partial(_figure, result, (one,)), f"The {one.response} on each side of the cutoff", caption, is_alone)
        for one in records[:_MOST_PANELS]
    ]
    return [*pictures] if is_alone else [Beside(pictures[start : start + 2]) for start in range(0, len(pictures), 2)]


def _figure(result: EstimateResult, records: tuple[Binned, ...]) -> Figure:
    columns = 1 if len(records) <= 2 else 2
    rows = -(-len(records) // columns)
    figure = Figure(
        figsize=(WIDTH * columns + (1.2 if len(result.records["binned"]) == 1 else 0), _PANEL_HEIGHT * rows),
        layout="constrained",
    )
    for place, record in enumerate(records, 1):
        _panel(figure.add_subplot(rows, columns, place), result, record)
    return figure


def _panel(axes: Axes, result: EstimateResult, record: Binned) -> None:
    effect = next(one for one in result.quoted if (one.outcome, one.group) == (record.outcome, record.group))
    cutoff, most = effect.details["cutoff"], max(record.below.rows + record.above.rows)
    for side, colour in ((record.below, BLUE), (record.above, VERMILION)):
        furthest = side.running[-1] - cutoff
        offsets = np.array([0, np.copysign(min(effect.details["bandwidth"], abs(furthest)), furthest)])
        axes.axvspan(*(cutoff + offsets), color=PALE, alpha=0.6, linewidth=0)
        sizes = 5 + 25 * np.array(side.rows) / most
        axes.scatter(side.running, side.means, sizes, color=colour, alpha=0.6, linewidths=0, zorder=2)
        axes.plot(cutoff + offsets, side.at_cutoff + side.slope * offsets, color=colour, linewidth=2, zorder=3)
    axes.axvline(cutoff, color=INK, linewidth=0.8)
    name = record.outcome if record.response == "outcome" else result.treatment
    axes.set_xlabel(wrapped(running_name(result), 44))
    axes.set_ylabel(wrapped(f"mean of {result.named(name)}", 28))
    axes.locator_params(axis="x", nbins=5)
    title = [] if record.group is None else [fitted(group_text(result, record.group), 40)]
    if record.response == "outcome":
        written = figure_formats(result)[record.outcome]
        found = (
            "too weak to estimate"
            if effect.se_misleads
            else f"{written(effect.estimate)} {interval_text(effect, written)}"
        )
        treated = (
            f"; treated {effect.details['treated_side']}"
            if effect.details["sharp"] and effect.contrast == ("1", "0")
            else ""
        )
        title.append(f"effect {found}{treated}")
        if not effect.se_misleads:
            title.append(f"the lines alone give {written(effect.details['conventional']['estimate'])}")
    axes.set_title("\n".join(title), size=SMALL)
