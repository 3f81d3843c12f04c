"""The answers of `heterogeneity`: the fifths, the terms, the rules and the gains."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import PercentFormatter

from causalcli.render.pages.figures import contrast_text
from causalcli.render.pages.heterogeneity import FIFTHS, POOR_OVERLAP, advice, direction_text
from causalcli.render.plots.labels import SMALL, WIDTH, fitted
from causalcli.render.plots.style import BLUE, GREEN, GREY, ORANGE, PALE, VERMILION
from causalcli.results.estimate import Effect
from causalcli.results.heterogeneity import ContrastSummary, HeterogeneityResult, Modifier
from causalcli.words import number, p_value, percent


def heterogeneity_plot(result: HeterogeneityResult) -> Figure:
    heights = [6.4 if one.varies.found else 1.8 for one in result.contrasts]
    figure = Figure(figsize=(2.3 * WIDTH, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
    for part, summary, average in zip(parts, result.contrasts, result.estimates, strict=True):
        _draw_contrast(part, result, summary, average)
    return figure


def _draw_contrast(part: SubFigure, result: HeterogeneityResult, summary: ContrastSummary, average: Effect) -> None:
    contrast, outcome = summary.contrast, fitted(result.named(result.outcome), 24)
    treatment = fitted(result.named(result.treatment), 20)
    subject = f"the effect of {treatment} ({fitted(contrast_text(contrast), 24)}) on {outcome}"
    finding = "Evidence" if summary.varies.found else "No evidence"
    title = f"{finding} that {subject} varies (p-value {p_value(summary.varies.p_value)})"
    if result.adjustment_valid is False:
        part.suptitle(f"Not causal: the graph rejects this analysis\n{title}", color=VERMILION)
    elif average.supported is False:
        part.suptitle(f"{POOR_OVERLAP}\n{title}", color=VERMILION)
    else:
        part.suptitle(title)
    leaves = [one for one in result.tree if one.effect.contrast == contrast]
    if not summary.varies.found:
        _draw_effects(part.subplots(), "", [leaves[0].rule], [leaves[0].effect], average)
        return
    (fifths, terms), (rules, gains) = part.subplots(2, 2)
    groups = [one for one in result.groups if one.contrast == contrast]
    _draw_effects(fifths, "By how much?", FIFTHS, groups, average)
    labels = [textwrap.fill(f"{fitted(one.rule, 80)} ({percent(one.share)})", 32) for one in leaves]
    _draw_effects(rules, "For whom?", labels, [one.effect for one in leaves], average)
    for axes in (fifths, rules) if result.cost else ():
        axes.axvline(result.cost, color=ORANGE, linestyle=":", linewidth=1.5)
        axes.set(xlabel="effect (dashed: the average; dotted: the cost)")
    own = [one for one in result.modifiers if one.contrast == contrast]
    terms.barh(range(len(own)), [one.importance for one in own], 0.6, color=BLUE)
    names = [f"{fitted(result.named(one.term), 40)}: {fitted(_short_direction(result, one), 60)}" for one in own]
    names = [textwrap.fill(name, 36, break_long_words=False) for name in names]
    terms.set_yticks(range(len(own)), names, fontsize=SMALL)
    terms.set(title="Which terms matter?", xlabel="importance", xlim=(0, 1), ylim=(max(len(own), 3) - 0.5, -0.5))
    terms.xaxis.set_major_formatter(PercentFormatter(1))
    _draw_gains(gains, result, summary)


def _short_direction(result: HeterogeneityResult, modifier: Modifier) -> str:
    return f"the effect {direction_text(result, modifier, 'values')}"


def _draw_effects(axes: Axes, title: str, labels: Sequence[str], effects: Sequence[Effect], average: Effect) -> None:
    places = range(len(effects))
    axes.axvspan(average.ci_low, average.ci_high, color=PALE)
    axes.axvline(average.estimate, color=GREY, linestyle="--", linewidth=1)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, [one.ci_low for one in effects], [one.ci_high for one in effects], color=BLUE)
    axes.plot([one.estimate for one in effects], places, "o", color=BLUE)
    axes.set_yticks(places, labels, fontsize=SMALL)
    axes.set(title=title, xlabel="effect (dashed: the average)", ylim=(len(effects) - 0.5, -0.5))


def _draw_gains(axes: Axes, result: HeterogeneityResult, summary: ContrastSummary) -> None:
    gains = [one for one in result.targeting if one.contrast == summary.contrast]
    shares = [one.share for one in gains]
    curves = (
        ("over everyone", BLUE, "-", [(one.gain, one.reach * one.se) for one in gains]),
        (
            "over a random choice",
            ORANGE,
            "--",
            [(one.gain_over_random, one.reach * one.se_over_random) for one in gains],
        ),
        ("over nobody", GREEN, ":", [(one.gain_over_nobody, one.reach * one.se_over_nobody) for one in gains]),
    )
    (policy,) = (one for one in result.policy if one.contrast == summary.contrast)
    for label, colour, style, points in curves:
        values, reaches = np.array(points).T
        axes.fill_between(shares, values - reaches, values + reaches, color=colour, alpha=0.2, linewidth=0)
        axes.plot(shares, values, style, color=colour, label=label)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.legend(fontsize=SMALL)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(
        title=f"Is targeting worth it? {advice(policy, number)[0]}",
        xlabel="top share treated",
        ylabel=f"net gain in mean {fitted(result.named(result.outcome), 16)}",
    )
