"""An estimate in plain sentences."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from causalcli.registry import design_named
from causalcli.render.pages.figures import Written, contrast_text, coordinates_text, figure_formats, in_hundredths
from causalcli.render.pages.missing import repair_assumption
from causalcli.render.pages.phrases import action, by_name, chance_of, chance_word, is_yes_or_no, under_arm, where_text
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.words import listed, number, p_value

_MOST_SENTENCES = 3
_WHOSE = {"att": " among the treated", "atc": " among the controls", "ato": " among rows that could be in either arm"}


def headlines(result: EstimateResult) -> list[Effect]:
    """The effects that the answer speaks of."""
    design = design_named(result.design)
    return [effect for effect in result.quoted if design.is_headline(effect) and not result.is_rejected(effect)]


def statements(result: EstimateResult, effects: Sequence[Effect]) -> list[str]:
    formats, design = figure_formats(result), design_named(result.design)
    return [design.statement(result, effect, formats[effect.outcome]) for effect in effects]


def assumption_sentence(result: EstimateResult, *, of_each: bool) -> str:
    effects = [effect for effect in result.quoted if not result.is_rejected(effect)]
    supported = [effect for effect in effects if effect.supported is not False]
    own = design_named(result.design).assumption
    assumption = result.assumption or own(result, (supported or effects)[0]) + repair_assumption(result)
    if 0 < len(supported) < len(effects):
        assumption += " The arms overlap too little for the effects that are marked as unsupported."
    if not of_each:
        return assumption
    return re.sub("^This is( causal)?", lambda found: "Each effect is causal" if found[1] else "Each is", assumption)


def answer_sentences(result: EstimateResult) -> Iterator[str]:
    if effects := headlines(result):
        found = statements(result, effects) if len(effects) <= _MOST_SENTENCES else []
        yield " ".join([*found, assumption_sentence(result, of_each=not found)])


def further_sentences(result: EstimateResult) -> Iterator[str]:
    """Whether the effect differs between subgroups, and what the spec says that it is."""
    formats, has_outcomes = figure_formats(result), len(result.outcomes) > 1
    has_contrasts = len({effect.contrast for effect in result.quoted}) > 1
    for test in result.heterogeneity:
        if test.method == result.answer and test.p_value is not None:
            labels = [
                result.named(test.outcome) if has_outcomes else "",
                contrast_text(test.contrast) if has_contrasts else "",
            ]
            which = ", ".join(filter(None, [*labels, coordinates_text(test.coordinates)]))
            verdict = "differs" if test.p_value < 1 - result.level else "does not clearly differ"
            subject = f"The effect ({which})" if which else "The effect"
            yield f"{subject} {verdict} by {by_name(result)} (p-value {p_value(test.p_value)})."
    truths = []
    for truth in result.spec_truth:
        labels = [
            result.named(truth.outcome) if has_outcomes else "",
            truth.estimand,
            contrast_text(truth.contrast) if has_contrasts else "",
        ]
        which = ", ".join(filter(None, [*labels, coordinates_text(truth.coordinates)]))
        truths.append(f"{formats[truth.outcome](truth.value)} ({which})")
    if truths:
        yield f"By the spec's own functions, the true effect is {listed(truths)}."


def average_effect(
    result: EstimateResult,
    effect: Effect,
    written: Written,
    *,
    causal: bool = True,
    of: str = "",
    start: str = "",
    doing: str = "",
) -> str:
    """Without `causal`, the treatment only "goes with" the difference.

    `of` names a risk that is not the outcome's, `start` says for whom the effect is, and `doing` what is done.
    """
    outcome = result.named(effect.outcome)
    is_risk = any(one.risk_of for one in result.outcomes if one.outcome == effect.outcome)
    if of:
        outcome = of
    elif is_risk or effect.outcome in result.events:
        outcome = chance_of(result, effect.outcome)
    elif effect.scale == "ratio":
        outcome = f"the mean of {outcome}"
    if effect.pieces and effect.pieces[0][0] == -math.inf and effect.pieces[-1][1] == math.inf:
        unknown = f"data cannot tell the size, or even the sign, of the effect on {outcome}"
        return f"{start}, the {unknown}." if start else f"The {unknown}{where_text(result, effect.group)}."
    if effect.scale not in ("difference", "lift"):
        what = f"the odds of {result.named(effect.outcome)}" if effect.scale == "odds-ratio" else outcome
        change = f"{'multiplies' if causal else 'goes with multiplying'} {what} by {written(effect.estimate)}"
    else:
        size, up = size_text(result, effect, written, abs(effect.estimate)), effect.estimate >= 0
        change = f"{'raises' if up else 'lowers'} {outcome} by {size}"
        change = change if causal else f"goes with {outcome} being {size} {'higher' if up else 'lower'}"
    asides = []
    if effect.arm_means and not effect.means_extrapolated:
        has_columns = any(result.columns.values()) and not of
        is_modelled = result.adjust or result.fixed_effects or has_columns or not effect.rows
        as_mean: Callable[[float], str] = written if effect.scale == "difference" else partial(number, digits=3)
        if _is_in_percent(result, effect):
            as_mean = partial(_as_percentage, as_mean)
        means = " and ".join(as_mean(mean) + _side(result, arm) for arm, mean in effect.arm_means.items())
        asides.append(f"{'adjusted ' if is_modelled else ''}{chance_word(result) if is_risk else 'mean'}s {means}")
    if any(low <= effect.null_value <= high for low, high in effect.pieces):
        asides.append("the interval allows that there is no effect")
    elif not effect.pieces and effect.p_value is not None and effect.p_value >= 1 - result.level:
        asides.append("by the test, that could be chance")
    aside = f" ({'; '.join(asides)})" if asides else ""
    start = start or opening_words(result, effect) + _whose(result, effect)
    return f"{start}, {doing or action(result, effect.contrast)} {change}{aside}."


def size_text(result: EstimateResult, effect: Effect, written: Written, size: float) -> str:
    """A difference, for a sentence."""
    if effect.scale == "difference" and _is_in_percent(result, effect):
        return f"{in_hundredths(written, size)} percentage points"
    return written(size)


def _as_percentage(written: Callable[[float], str], share: float) -> str:
    return f"{in_hundredths(written, share)}%"


def _is_in_percent(result: EstimateResult, effect: Effect) -> bool:
    """The mean of a 0/1 outcome is. A cohort's risks stay fractions, as epidemiologists write them."""
    is_chance = any(one.risk_of for one in result.outcomes if one.outcome == effect.outcome)
    return is_chance and chance_word(result) != "risk"


def opening_words(result: EstimateResult, effect: Effect) -> str:
    return "On average" if effect.group is None else f"Where {by_name(result)} is {effect.group}"


def _side(result: EstimateResult, arm: str) -> str:
    """Where the sentence names no arms, a mean must say which it is of."""
    if not is_yes_or_no(result):
        return ""
    return " with it" if arm == result.treated_arm else " without"


def _whose(result: EstimateResult, effect: Effect) -> str:
    """Only 1 against 0, or yes against no, says which arm is the treated one."""
    is_plain = effect.contrast == ("1", "0") or (effect.contrast and effect.contrast[0] == result.treated_arm)
    if effect.estimand in ("att", "atc") and effect.contrast and not is_plain:
        return f" among rows {under_arm(result, effect.contrast[0 if effect.estimand == 'att' else 1])}"
    if effect.estimand == "conditional" and (result.adjust or result.fixed_effects):
        return " among rows that are otherwise alike"
    return _WHOSE.get(effect.estimand, "")
