"""The readout as a picture. Lifts and ratios have no units, so their metrics share one axis."""

import math
from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causalcli.designs.experiment.page import scale_name
from causalcli.render.pages.figures import figure_formats
from causalcli.render.pages.phrases import arm_name, arm_text, by_name, effect_axis, treatment_name
from causalcli.render.plots.forest import MAX_EFFECTS, scale_axis
from causalcli.render.plots.labels import WIDTH, fitted, set_title, wrapped
from causalcli.render.plots.style import BLUE, GREY, INK, VERMILION
from causalcli.render.report_parts import Picture
from causalcli.results.estimate import Effect, EstimateResult


def report_picture(result: EstimateResult) -> Picture:
    first = result.quoted[0]
    assert first.contrast is not None
    baseline = arm_text(result, first.contrast[1])
    caption = f"Each is measured against the baseline ({baseline}). The upright line marks no effect."
    return Picture(partial(readout_figure, result, titled=False), "The effects", caption, natural=True)


def readout_figure(result: EstimateResult, *, titled: bool = True) -> Figure:
    quoted = result.quoted
    # If not all can be drawn, the segments go first.
    drawn = (quoted if len(quoted) <= MAX_EFFECTS else [one for one in quoted if one.group is None])[:MAX_EFFECTS]
    first, panels = drawn[0], dict[str, list[Effect]]()
    places = {key: at for at, key in enumerate(dict.fromkeys((one.outcome, one.contrast) for one in drawn))}
    for effect in sorted(drawn, key=lambda one: places[one.outcome, one.contrast]):  # segments follow their metric
        panels.setdefault(effect.outcome if first.scale == "difference" else "", []).append(effect)
    counts = [len(effects) for effects in panels.values()]
    figure = Figure(
        figsize=(WIDTH + 1.4, (0.7 if titled else 0.4) + 0.75 * len(counts) + 0.36 * sum(counts)), layout="constrained"
    )
    every = figure.subplots(len(counts), squeeze=False, height_ratios=counts)[:, 0]
    for axes, effects in zip(every, panels.values(), strict=True):
        _panel(axes, effects, result)
    assert first.contrast is not None
    arms = {effect.contrast for effect in drawn}
    tried, baseline = (fitted(arm_name(result, arm), 20) for arm in first.contrast)
    if titled:
        set_title(
            figure, f"Effect of {treatment_name(result)}: {tried if len(arms) == 1 else 'each arm'} against {baseline}"
        )
    kind = "confidence sequences" if "sequential" in first.details else "intervals"
    tested = "p-value" if first.p_adjusted is None else "adjusted p-value"
    notes = f"{result.level * 100:g}% {kind}; filled where the {tested} is below {1 - result.level:.3g}"
    if len(drawn) < len(quoted):
        notes += f"\n{len(drawn)} of {len(quoted):,} effects"
    figure.supxlabel(notes, x=0.01, ha="left", color=GREY, size="small")
    return figure


def _panel(axes: Axes, effects: Sequence[Effect], result: EstimateResult) -> None:
    first, written = effects[0], figure_formats(result)
    scale_axis(axes, effects, first)
    left, right = axes.get_xlim()
    axes.axvline(first.null_value, color=INK, linewidth=0.8, zorder=1.6)
    for at, effect in enumerate(effects):
        p_value = effect.p_value if effect.p_adjusted is None else effect.p_adjusted
        colour = VERMILION if result.is_rejected(effect) else BLUE if effect.group is None else GREY
        if not math.isnan(effect.se):
            ends = [max(effect.ci_low, left), min(effect.ci_high, right)]
            axes.plot(ends, [at, at], color=colour, linewidth=2, solid_capstyle="butt")
        face = colour if p_value is not None and p_value < 1 - result.level else "white"
        axes.plot(effect.estimate, at, "o", color=colour, markerfacecolor=face, markersize=7)
        text = written[effect.outcome](effect.estimate)
        axes.text(1.02, at, text, transform=axes.get_yaxis_transform(), va="center", color=colour)
    axes.set_yticks(range(len(effects)), [_label(effect, result) for effect in effects])
    for label, effect in zip(axes.get_yticklabels(), effects, strict=True):
        label.set_color(INK if effect.group is None else GREY)
    axes.set_ylim(len(effects) - 0.4, -0.6)
    axes.set_xlabel(wrapped(effect_axis(result, first), 48) if first.scale == "difference" else scale_name(first))
    axes.tick_params(axis="y", length=0, pad=7)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.set_axisbelow(True)


def _label(effect: Effect, result: EstimateResult) -> str:
    has_arms = len({one.contrast for one in result.quoted}) > 1
    arm = effect.contrast[0] if has_arms and effect.contrast else ""
    if effect.group is not None:
        return f"{fitted(by_name(result), 20)}: {fitted(effect.group, 14)}"
    return wrapped(", ".join(filter(None, [result.named(effect.outcome), arm])), 28)
