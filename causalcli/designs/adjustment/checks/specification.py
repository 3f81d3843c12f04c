"""Does the estimate move when the confounders enter flexibly, or when the effect may vary with them?

The test is of the difference between the two estimates, so a misfit that does not bias the effect passes.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from causalcli.designs.adjustment.checks import log_scale
from causalcli.designs.adjustment.checks.culprits import culprits
from causalcli.designs.adjustment.checks.rivals import Rivals
from causalcli.designs.adjustment.checks.selection import ROWS_PER_COLUMN
from causalcli.errors import NotEstimableError
from causalcli.gate.context import Context, PendingTest, about, effect_unit, unable
from causalcli.gate.thresholds import UNSETTLING_SHIFT
from causalcli.inference.finding import Finding
from causalcli.inference.shifts import Shift
from causalcli.results.refute import Check, Verdict
from causalcli.words import listed, number

NAME = "specification"
_MENDED = 0.4  # of the least shift that matters: what the advice may leave
_VARYING_SHARE = 0.25  # of the level, for ols; the rest is for the flexible terms
_SECOND_OPINION = 3  # a doubt that is already significant is settled at this many times the level


def run(context: Context) -> Iterator[Check | PendingTest]:
    for part in context.parts:
        sample, treatment = part.sample, part.sample.treatment
        if not (len(sample.covariates) or sample.category or (treatment.kind == "dose" and not treatment.is_slope)):
            yield about(part, None, NAME, "skipped", "Needs terms to --adjust for.")
        elif np.isnan(part.estimates.standard_errors).any():
            yield unable(part, None, NAME, "With no valid standard error, the data cannot tell.")
        else:
            yield from _checked(context, part)


def _checked(context: Context, part: Finding) -> list[Check | PendingTest]:
    try:
        if part.method.scale:
            return list(log_scale.checked(context, part))
        rivals = Rivals(context.prepared, part)
        if not rivals.model.has_room:
            return [unable(part, None, NAME, "There are too few rows to try a more flexible model.")]
        return [_Trial(context, rivals, contrast).result() for contrast in part.headline]
    except NotEstimableError as error:
        return [about(part, None, NAME, _unfinished(part), f"A more flexible model cannot be fitted: {error.cause}.")]


def _unfinished(part: Finding) -> Verdict:
    """Only too few rows, or clusters, excuse a model that cannot be fitted."""
    sample = part.sample
    units = min(*sample.rows_by_arm, len(sample), sample.cluster_count or len(sample))
    return "warn" if units < ROWS_PER_COLUMN * (len(sample.covariates) + 2) else "fail"


class _Trial:
    """Of one contrast."""

    def __init__(self, context: Context, rivals: Rivals, contrast: int) -> None:
        self.rivals, self.part, self.contrast, self.alpha = rivals, rivals.part, contrast, context.gate.alpha
        tolerated = context.gate.tolerance * effect_unit(self.part.sample, self.part.sample.outcome)
        self.least = max(float(self.part.as_difference.estimates.standard_errors[contrast]), tolerated)

    def result(self) -> Check | PendingTest:
        rivals, flexible = self.rivals, self.rivals.flexible[self.contrast]
        if rivals.is_ols:
            return self._with_varying(flexible, rivals.varying[self.contrast])
        if not (rivals.needs_second_opinion and self._is_large(flexible) and flexible.p_value < self.alpha):
            return self._pending(flexible, flexible.p_value)
        try:
            second = rivals.second_opinion[self.contrast]
        except NotEstimableError as error:
            doubt = f"With curves and interactions {self._moved(flexible)}"
            message = f"{doubt}, and {self.part.method.name} cannot be fitted with them: {error.cause}."
            check = about(self.part, self.contrast, NAME, _unfinished(self.part), message, flexible.p_value)
            return PendingTest(check, f"{doubt}.", large=True)
        return self._pending(second, max(flexible.p_value, second.p_value / _SECOND_OPINION))

    def _is_large(self, shift: Shift) -> bool:
        return abs(shift.size) > self.least

    def _with_varying(self, flexible: Shift, varying: Shift) -> PendingTest:
        shared = {flexible: flexible.p_value / (1 - _VARYING_SHARE), varying: varying.p_value / _VARYING_SHARE}
        shift = min(flexible, varying, key=lambda one: (not self._is_large(one), shared[one]))
        p_value = min(shared[shift], 1)
        # Where the flexible terms alone account for most of the shift, they are the thing to mend.
        is_most = abs(flexible.size) > max(abs(shift.size) / 2, self.least) and flexible.p_value < self.alpha
        if shift is flexible or is_most:
            return self._pending(flexible, p_value)
        advice = "Use --method gformula"
        if self.part.sample.fixed_effects:
            advice = "Let the formula interact them with the treatment"
        failing = f"The effect varies with the terms. Averaged over the rows, {self._moved(varying)}. {advice}."
        return self._pending(varying, p_value, failing)

    def _pending(self, shift: Shift, p_value: float, failing: str | None = None) -> PendingTest:
        message, large = f"With curves and interactions {self._moved(shift)}.", self._is_large(shift)
        if failing is None:
            failing = f"{message} {self._advice()}" if large and p_value < self.alpha else message
        doubt = None
        if abs(shift.size) > UNSETTLING_SHIFT * self.least:
            doubt = f"{message} The data cannot tell whether that is chance."
        return PendingTest(about(self.part, self.contrast, NAME, "fail", failing, p_value), message, large, doubt)

    def _advice(self) -> str:
        rivals, named = self.rivals, []
        # A design's further estimates, such as an indirect effect, are no contrast of the linear model.
        if self.contrast < len(self.part.sample.treatment.pairs):
            with suppress(NotEstimableError):
                named = culprits(rivals.model, rivals.linear_model, self.contrast, _MENDED * self.least)
        if named:
            return f"Add {listed(named, limit=len(named))} to --adjust."
        if rivals.adjusts and not self.part.sample.fixed_effects:
            return "No short list of terms mends that; use --method dml."
        return f"Add {listed(rivals.model.labels, limit=len(rivals.model.labels))} to --adjust."

    def _moved(self, shift: Shift) -> str:
        before = float(self.rivals.base.values[self.contrast])
        what = "estimate" if self.part.request.scale == "difference" else "difference"
        start, end = number(before, 3), number(before + shift.size, 3)
        return f"the {what} stays at {start}" if start == end else f"the {what} moves from {start} to {end}"
