"""The checks of adjustment, for risks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.designs.adjustment.checks import overlap as arms_overlap
from causalcli.designs.survival import RiskMethod, StandardisedHazard
from causalcli.designs.survival.arms import as_adjustment
from causalcli.designs.survival.flexible import Flexible
from causalcli.errors import NotEstimableError
from causalcli.gate import negative_control as controls
from causalcli.gate.context import Context, PendingTest, about, unable
from causalcli.gate.thresholds import UNSETTLING_SHIFT
from causalcli.inference.finding import Finding
from causalcli.inference.multiplicity import bonferroni
from causalcli.inference.shifts import Shift, shifts_between
from causalcli.results.refute import Check
from causalcli.words import listed, number

_NAME = "specification"


def overlap(context: Context) -> Iterator[Check]:
    return arms_overlap.run(_as_adjustment(context))


def negative_control(context: Context) -> Iterator[Check | PendingTest]:
    """The control is an ordinary outcome, not a time."""
    return controls.run(_as_adjustment(context))


def _as_adjustment(context: Context) -> Context:
    return replace(context, parts=[part.once(as_adjustment) for part in context.parts])


def specification(context: Context) -> Iterator[Check | PendingTest]:
    """Do the risks move when the terms enter flexibly or, for weighted curves, when censoring may depend on them?"""
    for part in context.parts:
        if not (len(part.sample.covariates) or part.sample.category):
            yield about(part, None, _NAME, "skipped", "Needs terms to --adjust for.")
        elif np.isnan(part.estimates.standard_errors).any():
            yield unable(part, None, _NAME, "With no valid standard error, the data cannot tell.")
        else:
            yield from _checked(context, part)


def _checked(context: Context, part: Finding) -> Iterator[Check | PendingTest]:
    base, flexible = part.as_difference, Flexible(part)
    if not flexible.has_room:
        yield unable(part, None, _NAME, "There are too few events to try a more flexible model.")
        return
    rivals: list[tuple[str, str, list[Shift]]] = []

    def rival(method: RiskMethod) -> list[Shift]:
        found = method.find(Dataset.of(flexible.sample), replace(base.request, method=method))
        return shifts_between(base.estimates, found.estimates)

    assert isinstance(part.method, RiskMethod)
    try:
        if flexible.added:
            rivals.append(
                ("With curves and interactions", f"Add {listed(flexible.added)} to --adjust.", rival(part.method))
            )
        if part.method.weights_rows and flexible.predict_censoring and part.request.estimand != "ato":
            when = f"When censoring may depend on {listed(flexible.predict_censoring, limit=3)}, as it does here,"
            rivals.append((when, "Use --method gformula.", rival(StandardisedHazard(part.design))))
    except NotEstimableError as error:
        yield about(part, None, _NAME, "fail", f"A more flexible model cannot be fitted: {error.cause}.")
        return
    if part.method.weights_rows and flexible.predict_censoring and part.request.estimand == "ato":
        message = f"Censoring depends on {listed(flexible.predict_censoring, limit=3)}, which weighted curves ignore."
        yield about(part, None, _NAME, "warn", f"{message} Use --method gformula, with another estimand.")
    elif not rivals:
        yield about(part, None, _NAME, "pass", "The data call for no curve or interaction of the terms.")
    for index in part.headline if rivals else ():
        yield _trial(context, part, index, [(when, advice, shifts[index]) for when, advice, shifts in rivals])


def _trial(context: Context, part: Finding, index: int, rivals: list[tuple[str, str, Shift]]) -> PendingTest:
    base = part.as_difference
    assert base.fit.arm_means is not None
    risk, before = float(base.fit.arm_means[index].mean()), float(base.estimates.values[index])
    tolerated = context.gate.tolerance * np.sqrt(max(risk * (1 - risk), 0))
    least = max(float(base.estimates.standard_errors[index]), tolerated)
    when, advice, shift = min(rivals, key=lambda one: (abs(one[2].size) <= least, one[2].p_value))
    message = f"{when} the risk difference goes from {number(before, 3)} to {number(before + shift.size, 3)}."
    doubt = (
        f"{message} The data cannot tell whether that is chance."
        if abs(shift.size) > UNSETTLING_SHIFT * least
        else None
    )
    check = about(part, index, _NAME, "fail", f"{message} {advice}", bonferroni(shift.p_value, len(rivals)))
    return PendingTest(check, message, bool(abs(shift.size) > least), doubt)
