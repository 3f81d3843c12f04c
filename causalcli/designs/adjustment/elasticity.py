"""With the dose and the outcome both on a log scale, a slope is an elasticity."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from causalcli.expressions.terms import logged
from causalcli.inference.finding import Finding
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.words import bare, number

if TYPE_CHECKING:
    from causalcli.render.pages.figures import Written


def with_elasticity(finding: Finding, effect: Effect) -> Effect:
    sample = finding.data.example
    if effect.contrast is not None or not sample.is_plain or logged(sample.treatment.label) is None:
        return effect
    figures = effect.estimate, effect.ci_low, effect.ci_high
    if finding.method.scale == "ratio":
        slope, low, high = (math.log(one) if one else -math.inf for one in figures)
    elif finding.method.is_least_squares and logged(effect.outcome):
        slope, low, high = figures
    else:
        return effect
    return replace(
        effect, details={**effect.details, "elasticity": {"estimate": slope, "ci_low": low, "ci_high": high}}
    )


def in_per_cent(result: EstimateResult, effect: Effect, written: "Written", *, causal: bool) -> str:
    found = effect.details["elasticity"]
    figure = partial(number, digits=3) if effect.scale == "lift" else written
    unlogged = logged(effect.outcome)
    outcome = result.named(unlogged) if unlogged else f"the mean of {result.named(effect.outcome)}"
    size, up = figure(abs(found["estimate"])), found["estimate"] >= 0
    change = f"{'raises' if up else 'lowers'} {outcome} by about {size}%"
    if not causal:
        change = f"goes with {outcome} being about {size}% {'higher' if up else 'lower'}"
    aside = " (the interval allows that there is no effect)" if found["ci_low"] <= 0 <= found["ci_high"] else ""
    from causalcli.render.pages.answer import opening_words  # every estimate loads this module, but JSON has no words

    start, dose = opening_words(result, effect), result.named(str(logged(result.treatment)))
    return f"{start}, 1% more {bare(dose)} {change}: the elasticity is {figure(found['estimate'])}{aside}."
