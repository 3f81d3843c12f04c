"""An estimate in plain sentences."""

import math
import re
from collections.abc import Callable, Iterator

from causalcli.results.estimate import Contrast, Effect, EstimateResult
from causalcli.words import listed, number, p_value

Written = Callable[[float | None], str]

_MOST_SENTENCES = 3
_WHOSE = {"att": " among the treated", "atc": " among the controls", "ato": " among rows that could be in either arm"}


def contrast_text(contrast: Contrast) -> str:
    return "per unit" if contrast is None else f"{contrast[0]} vs {contrast[1]}"


def interval_text(effect: Effect, written: Written) -> str:
    if math.isnan(effect.se):
        return "n/a"
    pieces = [(effect.ci_low, effect.ci_high)]
    if effect.anderson_rubin is not None and not all(map(math.isfinite, pieces[0])):
        pieces = list(effect.anderson_rubin)
    return " and ".join(f"[{written(low)}, {written(high)}]" for low, high in pieces) or "empty"


def answer_sentences(result: EstimateResult, written: Written) -> Iterator[str]:
    effects = [effect for effect in result.estimates if effect.method == result.answer]
    if result.answer not in result.rejected_methods:
        found = [_finding(result, effect, written) for effect in effects] if len(effects) <= _MOST_SENTENCES else []
        condition = _condition(result, effects[0])
        yield " ".join([*found, condition]) if found else condition.replace("This is", "Each effect is", 1)
    for effect in result.estimates:
        if effect.first_stage_f is not None and effect.anderson_rubin is not None:
            pieces = " and ".join(f"[{written(low)}, {written(high)}]" for low, high in effect.anderson_rubin)
            where = "" if effect.group is None else f" where {result.by} is {effect.group}"
            yield f"First-stage F{where}: {number(effect.first_stage_f, 3)}. Anderson-Rubin set: {pieces or 'empty'}."
    for test in result.heterogeneity:
        if test.method == result.answer and test.p_value is not None:
            which = f" ({contrast_text(test.contrast)})" * (len({one.contrast for one in effects}) > 1)
            verdict = "differs" if test.p_value < 1 - result.level else "does not clearly differ"
            yield f"The effect{which} {verdict} by {result.by} (p-value {p_value(test.p_value)})."
    if result.spec_truth:
        several = len(result.spec_truth) > 1
        truths = (
            f"{written(one.value)} ({one.estimand}{f', {contrast_text(one.contrast)}' * several})"
            for one in result.spec_truth
        )
        yield f"By the spec's own functions, the true effect is {listed(truths)}."


def _finding(result: EstimateResult, effect: Effect, written: Written) -> str:
    treatment, outcome, contrast = result.treatment, result.outcome, effect.contrast
    if outcome in result.events:
        outcome = f"the chance that {outcome} is {result.events[outcome]}"
    elif effect.scale == "ratio":
        outcome = f"the mean of {outcome}"
    adjusted = bool(
        result.adjust or result.fixed_effects or effect.method in ("iv", "frontdoor") or result.adjustment_valid
    )
    if re.search(r"[<>=]", treatment) and not treatment.endswith(")"):
        treatment = f"({treatment})"
    action = (
        f"one unit more of {treatment}"
        if contrast is None
        else f"{treatment} = {contrast[0]} rather than {contrast[1]}"
    )
    if effect.scale != "difference":
        what = f"the odds of {result.outcome}" if effect.scale == "odds-ratio" else outcome
        change = f"{'multiplies' if adjusted else 'goes with multiplying'} {what} by {written(effect.estimate)}"
    else:
        size, up = written(abs(effect.estimate)), effect.estimate >= 0
        change = f"{'raises' if up else 'lowers'} {outcome} by {size}"
        change = change if adjusted else f"goes with {outcome} being {size} {'higher' if up else 'lower'}"
    asides = ["means " + " and ".join(map(written, effect.arm_means.values()))] if effect.arm_means else []
    if effect.ci_low <= effect.null_value <= effect.ci_high:
        asides.append("the interval includes no effect")
    start = "On average" if effect.group is None else f"Where {result.by} is {effect.group}"
    aside = f" ({'; '.join(asides)})" * bool(asides)
    return f"{start}{_WHOSE.get(effect.estimand, '')}, {action} {change}{aside}."


def _condition(result: EstimateResult, effect: Effect) -> str:
    """What has to be true for the number to be the causal effect."""
    treatment, outcome = result.treatment, result.outcome
    if effect.supported is False:
        return "The arms overlap too little for the data to support this."
    if effect.method == "iv":
        instruments = listed(result.instruments)
        return (
            f"This is the effect on those whose {treatment} is moved by {instruments}, provided that {instruments} "
            f"is as good as random and reaches {outcome} only through {treatment}."
        )
    if result.adjustment_valid:
        return "This is the causal effect if the graph is right."
    if effect.method == "frontdoor":
        mediators = listed(result.mediators)
        return f"This is causal if {treatment} acts only through {mediators}, and nothing hidden affects {mediators}."
    if not (result.adjust or result.fixed_effects):
        return f"Nothing is adjusted for, so this is causal only if {treatment} was randomised."
    terms = [*result.adjust, *result.fixed_effects]
    held = listed(terms) if len(terms) <= 3 else "these terms"
    return f"This is causal if adjusting for {held} removes all confounding and adds none."
