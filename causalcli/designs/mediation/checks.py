"""Does the split into direct and indirect effects change when the terms, or the mediator, may have curves?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import one_term
from causalcli.designs.adjustment.checks import specification as adjusting
from causalcli.designs.mediation import MEDIATOR
from causalcli.designs.mediation.formula import fit, mediator_of
from causalcli.designs.mediation.paths import path_of
from causalcli.errors import NotEstimableError
from causalcli.gate.context import Context, PendingTest, about, effect_unit, unable
from causalcli.gate.thresholds import UNSETTLING_SHIFT
from causalcli.inference.finding import Finding
from causalcli.inference.infer import estimates_of
from causalcli.inference.multiplicity import bonferroni
from causalcli.inference.shifts import Shift, shifts_between
from causalcli.results.refute import Check
from causalcli.words import number

NAME = "mediator-form"
_DEGREE = 3


def specification(context: Context) -> Iterator[Check | PendingTest]:
    """That of adjustment, whose search for curves and products then looks for what predicts the mediator too."""
    return adjusting.run(replace(context, parts=list(map(_with_mediator_as_term, context.parts))))


def _with_mediator_as_term(part: Finding) -> Finding:
    mediator = mediator_of(part.sample)
    terms = {MEDIATOR: one_term(MEDIATOR, mediator[None] - mediator.mean())}
    return replace(part, data=Dataset.of(replace(part.sample, terms=terms)))


def mediator_form(context: Context) -> Iterator[Check | PendingTest]:
    for part in context.parts:
        values = len(np.unique(mediator_of(part.sample)))
        if values == 2:
            yield about(part, None, NAME, "skipped", "A mediator with two values has no curve.")
        elif np.isnan(part.estimates.standard_errors).any():
            yield unable(part, None, NAME, "With no valid standard error, the data cannot tell.")
        else:
            yield _with_curves(context, part, range(2, min(_DEGREE, values - 1) + 1))


def _with_curves(context: Context, part: Finding, degrees: range) -> Check | PendingTest:
    """A parabola has more power than a cubic, whose fit rests on the few most extreme rows."""
    straight = part.as_difference
    estimates = replace(straight.estimates, left_out=None)
    least = np.maximum(
        estimates.standard_errors, context.gate.tolerance * effect_unit(part.sample, part.sample.outcome)
    )
    tried: list[tuple[int, Shift]] = []
    for degree in degrees:
        with suppress(NotEstimableError):
            curved = estimates_of(fit(part.data, straight.request, "sandwich", degree), "sandwich")
            shifts = enumerate(shifts_between(estimates, curved))
            tried += ((index, shift) for index, shift in shifts if path_of(estimates.keys[index]) != "total")
    if not tried:
        return unable(part, None, NAME, "The mediator has too few values in an arm to try a curve.")
    index, shift = min(tried, key=lambda one: (abs(one[1].size) <= least[one[0]], one[1].p_value))
    before = float(estimates.values[index])
    moved = f"{path_of(estimates.keys[index])} effect goes from {number(before, 3)} to {number(before + shift.size, 3)}"
    found, size = f"With a curve in the mediator, the {moved}.", abs(shift.size) / least[index]
    advice = "Give --through the mediator on a scale where its effect is straight, such as its log."
    check = about(part, None, NAME, "fail", f"{found} {advice}", bonferroni(shift.p_value, len(tried)))
    doubt = f"{found} The data cannot tell whether that is chance." if size > UNSETTLING_SHIFT else None
    return PendingTest(check, found, bool(size > 1), doubt)
