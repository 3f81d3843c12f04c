"""The page of `heterogeneity`: four questions, in order."""

import math
from collections.abc import Iterator, Sequence

from causalcli.registry import design_named
from causalcli.render.blocks import Block, Facts, Heading, Hint, Paragraph, TextTable
from causalcli.render.pages.estimate import facts, rejection
from causalcli.render.pages.figures import Written, contrast_text, figure_format, interval_text
from causalcli.results.estimate import Effect
from causalcli.results.heterogeneity import ContrastSummary, Gain, HeterogeneityResult, Modifier
from causalcli.words import bare, listed, number, p_value, percent

FIFTHS = ("lowest fifth", "second", "middle", "fourth", "highest fifth")
POOR_OVERLAP = "Many rows have almost no counterpart in the other arm"
_DIRECTIONS = {
    "rises": "is higher at higher {}",
    "falls": "is lower at higher {}",
    "mixed": "goes both ways",
}
_IF_NEGATIVE = {"rises": "is less negative at higher {}", "falls": "is more negative at higher {}"}


def page(result: HeterogeneityResult) -> list[Block]:
    planned = [("propensity", "the planned shares; only the average of all rows fits its own")]
    own = [("modifiers", listed(result.candidates, limit=20)), *(planned if result.is_planned else ())]
    asked = Facts([*facts(result).pairs, *own])
    blocks = [
        Heading(f"How the effect of {result.named(result.treatment)} on {result.named(result.outcome)} varies"),
        asked,
        *rejection(result),
        *answers(result),
    ]
    if not result.adjustment_reasons:
        assumption = design_named(result.design).assumption(result, result.estimates[0])
        blocks.append(Paragraph(assumption))
    return blocks


def answers(result: HeterogeneityResult) -> Iterator[Block]:
    for summary, average in zip(result.contrasts, result.estimates, strict=True):
        yield from _of_contrast(result, summary, average)
    if len(result.contrasts) > 1:
        yield Paragraph("Each comparison stands alone, so this does not say which of the arms is best for a row.")


def _of_contrast(result: HeterogeneityResult, summary: ContrastSummary, average: Effect) -> Iterator[Block]:
    contrast, written = summary.contrast, figure_format([average])
    which = f" ({contrast_text(contrast)})" if len(result.contrasts) > 1 or result.is_dose else ""
    shown = p_value(summary.varies.p_value)
    test = f"p {shown[0]} {shown[1:]}" if shown.startswith("<") else f"p = {shown}"
    yield Heading(f"Does the effect vary?{which}")
    if average.supported is False:
        yield Paragraph(f"{POOR_OVERLAP}, so much of what follows is extrapolated.", "warn")
        yield Hint("Use --where to keep the rows that could have had either arm.")
    if not summary.varies.found:
        (average,) = (one.effect for one in result.tree if one.effect.contrast == contrast)  # where both arms are
        yield Paragraph(f"There is no evidence that it varies with these modifiers ({test}).", "strong")
        yield Paragraph(
            f"So nobody is ranked, and every row is given the average effect. That is {written(average.estimate)}, "
            f"with a {result.level * 100:g}% interval of {interval_text(average, written)}. "
            "Variation that is too small for these data to show is not ruled out, so a row's own interval is wider."
        )
        if result.cost:
            yield Paragraph(_all_or_none(average, result.cost), "strong")
    else:
        yield Paragraph(f"Yes: it varies by more than chance would explain ({test}).", "strong")
        yield Heading(f"By how much?{which}")
        yield from _fifths(result, summary, average, written)
        yield Heading(f"For whom?{which}")
        yield from _for_whom(result, summary, written)
        yield Heading(f"Is targeting worth it?{which}")
        yield from _targeting(result, summary, written)
    for score in (one for one in result.row_truth or () if one.contrast == contrast):
        yield Paragraph(
            f"By the spec's own functions, true effects have a standard deviation of {number(score.true_sd, 2)}. "
            f"On fresh units the predictions miss them by {number(score.rmse, 2)} (root mean square), "
            f"and {percent(score.coverage)} of the intervals cover them."
        )


def _figures(effect: Effect, written: Written) -> list[str]:
    return [written(effect.estimate), written(effect.se), interval_text(effect, written)]


def _header(result: HeterogeneityResult) -> list[str]:
    return ["effect", "std. error", f"{result.level * 100:g}% interval"]


def _fifths(
    result: HeterogeneityResult, summary: ContrastSummary, average: Effect, written: Written
) -> Iterator[Block]:
    groups = [one for one in result.groups if one.contrast == summary.contrast]
    rows = [
        [name, *_figures(one, written)] for name, one in zip([*FIFTHS, "all rows"], [*groups, average], strict=True)
    ]
    yield TextTable(["predicted effect", *_header(result)], rows, "lrrr")
    yield Paragraph(f"Each row was ranked by a fit that had not seen it (learner: {result.learner}).", "quiet")


def direction_text(result: HeterogeneityResult, modifier: Modifier, name: str | None = None) -> str:
    """A harm that grows is an effect that falls, which is easily misread."""
    is_negative = all(one.estimate < 0 for one in result.groups if one.contrast == modifier.contrast)
    words = _DIRECTIONS | _IF_NEGATIVE if is_negative else _DIRECTIONS
    return (
        words[modifier.direction].format(name or result.named(modifier.term))
        if modifier.direction in words
        else f"is {modifier.direction}"
    )


def _for_whom(result: HeterogeneityResult, summary: ContrastSummary, written: Written) -> Iterator[Block]:
    own = [one for one in result.modifiers if one.contrast == summary.contrast]
    terms = [[result.named(one.term), percent(one.importance), direction_text(result, one)] for one in own]
    if (rest := 1 - sum(one.importance for one in own)) >= 0.01:
        terms.append(["the others", percent(rest), "is not shown to depend on any one"])
    if own:
        yield TextTable(["term", "importance", "the effect"], terms, "lrl")
    leaves = (one for one in result.tree if one.effect.contrast == summary.contrast)
    rows = [[leaf.rule, percent(leaf.share), *_figures(leaf.effect, written)] for leaf in leaves]
    yield TextTable(["rule", "share", *_header(result)], rows, "lrrrr")
    yield Paragraph("Half of the rows chose these rules, and the other half gave their effects.", "quiet")
    if result.is_dose:
        yield Paragraph("If the response is curved, groups also differ in slope by having different doses.", "quiet")


def _targeting(result: HeterogeneityResult, summary: ContrastSummary, written: Written) -> Iterator[Block]:
    gains = [one for one in result.targeting if one.contrast == summary.contrast][1::2]
    (policy,) = (one for one in result.policy if one.contrast == summary.contrast)
    rows = [[f"top {percent(one.share)}", *_gains(one, written)] for one in gains]
    rows.append([f"the {percent(policy.share)} above cost", *_gains(policy, written)])
    yield TextTable(["treat", "vs everyone", "vs at random", "vs nobody"], rows, "lrrr")
    treating = ""
    if summary.contrast is None:
        treating = "Treating is giving one more unit. Each side of a line has its own slope, so lines need not add up. "
    outcome = bare(result.named(result.outcome))
    yield Paragraph(
        f"{treating}These are gains in the mean {outcome} of all rows, with standard errors, net of a cost of "
        f"{result.cost:g} for each row that is treated. More {outcome} counts as better.",
        "quiet",
    )
    yield Paragraph(": ".join(advice(policy, written)), "strong")


def _gains(gain: Gain, written: Written) -> Sequence[str]:
    pairs = (
        (gain.gain, gain.se),
        (gain.gain_over_random, gain.se_over_random),
        (gain.gain_over_nobody, gain.se_over_nobody),
    )
    return [f"{written(value)} ({written(error)})" for value, error in pairs]


def _all_or_none(average: Effect, cost: float) -> str:
    if average.ci_low > cost:
        return f"The effect is clearly above the cost of {cost:g}, so treat everyone, if more counts as better."
    if average.ci_high < cost:
        return f"The effect is clearly below the cost of {cost:g}, so treat nobody, if more counts as better."
    return f"The interval holds the cost of {cost:g}, so it is not clear whether to treat everyone or nobody."


def advice(policy: Gain, written: Written) -> tuple[str, str]:
    """Whether targeting is worth it, and why."""
    if policy.share == 0:
        return "No", "no row's predicted effect is above the cost, so treat nobody."
    if policy.share == 1:
        return "No", "every row's predicted effect is above the cost, so treat everyone."
    if math.isnan(policy.se):
        return "Not clearly", "too few rows fall on one side of the cost to tell."
    rule = f"treating the {percent(policy.share)} whose predicted effect is above the cost"
    rivals = (("everyone", policy.gain, policy.se), ("nobody", policy.gain_over_nobody, policy.se_over_nobody))
    for rival, gain, error in rivals:
        if gain <= policy.reach * error:
            return "Not clearly", f"{rule} is not shown to beat treating {rival}."
    return "Yes", f"{rule} gains {written(policy.gain)} a row over treating everyone, and beats treating nobody."
