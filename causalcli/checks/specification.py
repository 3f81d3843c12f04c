"""Does the estimate move when the confounders enter flexibly, or when the effect may vary with them?

The test is of the difference between the two estimates, so a misfit that does not bias the effect passes.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalcli.analysis.findings import Finding
from causalcli.analysis.prepared import Prepared
from causalcli.checks.base import Context, Trial, about, bonferroni, effect_unit
from causalcli.checks.flexible import ROWS_PER_COLUMN, flexible_covariates
from causalcli.errors import NotEstimableError
from causalcli.estimators.inference import Inference, infer
from causalcli.estimators.shifts import Shift, robust_linear, shifts_between
from causalcli.expressions.parser import quoted_name
from causalcli.expressions.syntax import Name
from causalcli.expressions.values import Floats
from causalcli.models.linear import Regression
from causalcli.models.propensity import Target, fit_propensity
from causalcli.models.sample import Columns, Sample
from causalcli.results.refute import Check
from causalcli.words import listed, number

NAME = "specification"
_MOST_CELLS = 30_000_000  # of the flexible model; beyond that it is fitted on a random part of the rows
_TYPICAL_WIDTH = 120
_MOST_CURVED_MODIFIERS = 24


def run(context: Context) -> Iterator[Check | Trial]:
    for part in context.findings.parts:
        reason = _reason_to_skip(part)
        if reason is None:
            try:
                yield from list(_Comparison(context, part).trials())
                continue
            except NotEstimableError as error:
                reason = f"A more flexible model cannot be fitted: {error.cause}."
        yield about(part, None, NAME, "skipped", reason)


def _reason_to_skip(part: Finding) -> str | None:
    if part.request.method == "dml":
        return "dml's models are flexible already."
    if not len(part.sample.covariates):
        return "Needs adjustment terms."
    return "No valid standard error exists." if np.isnan(part.inference.standard_errors).any() else None


class _Comparison:
    def __init__(self, context: Context, part: Finding) -> None:
        self.context, self.part, whole = context, part, part.sample
        sample = whole.thinned(_MOST_CELLS // (_TYPICAL_WIDTH + 2 * len(whole.covariates)), part.request.seed)
        covariates, products = flexible_covariates(sample, _numeric_factors(context.findings.prepared, sample))
        self.sample, self.flexible = sample, replace(sample, covariates=covariates)
        self.added, self.with_curves = covariates[len(sample.covariates) :], covariates[:products]
        self.base = robust_linear(whole) if part.request.method == "ols" else part.as_difference

    def trials(self) -> Iterator[Check | Trial]:
        part, request, pairs = self.part, self.base.request, self.sample.treatment.pairs
        rivals: list[tuple[bool, list[Shift]]] = []  # whether the effect may vary, and the shift in each contrast
        if part.request.method in ("iv", "frontdoor"):
            rivals.append((False, self._shifts(infer(self.flexible, request))))
        elif part.request.method == "ols":
            rivals.append((False, self._shifts(robust_linear(self.flexible))))
            rivals.append((True, self._shifts(robust_linear(self.flexible, self._modifiers()))))
        else:
            targets = [Target.of(request.estimand, pair) for pair in pairs]
            fits = {target: self._shifts(self._standardised(target)) for target in set(targets)}
            rivals.append((False, [fits[target][contrast] for contrast, target in enumerate(targets)]))
        for contrast in range(len(pairs)):
            yield self._trial(contrast, [(varies, shifts[contrast]) for varies, shifts in rivals])

    def _standardised(self, target: Target) -> Inference:
        propensity = fit_propensity(self.sample) if target.estimand == "ato" else None
        return robust_linear(self.flexible, self._modifiers(), target.members(self.sample, propensity))

    def _modifiers(self) -> Columns:
        """The adjustment terms and then the best curves, as far as the smallest arm can support them."""
        sample = self.sample
        rows = np.bincount(sample.received.astype(np.int64)).min() if sample.treatment.arms else len(sample) // 2
        curved = min(rows // (2 * ROWS_PER_COLUMN) - len(sample.covariates), _MOST_CURVED_MODIFIERS)
        room = min(len(sample.covariates), rows // 5) + max(curved, 0)
        return self.with_curves[:room]

    def _shifts(self, rival: Inference) -> list[Shift]:
        whole = self.part.sample
        if self.sample is not whole:
            # The rows that were left out have no influence on the rival; its weights make up for them.
            influence = np.zeros((len(rival.fit.estimates), len(whole)))
            influence[:, np.searchsorted(whole.positions, self.sample.positions)] = rival.fit.influence
            same_clusters = (
                rival.left_out is not None and whole.clusters and len(rival.left_out) == whole.clusters.count
            )
            left_out = rival.left_out if same_clusters else None
            rival = replace(rival, fit=replace(rival.fit, influence=influence), left_out=left_out)
        return shifts_between(self.base, rival, whole)

    def _trial(self, contrast: int, shifts: list[tuple[bool, Shift]]) -> Trial:
        part, gate = self.part, self.context.gate
        least = max(
            part.as_difference.standard_errors[contrast], gate.tolerance * effect_unit(part.sample, part.sample.outcome)
        )
        large = [(varies, shift) for varies, shift in shifts if abs(shift.size) > least]
        varies, shift = min(large or shifts, key=lambda one: one[1].p_value)
        p_value = bonferroni(shift.p_value, len(shifts))
        # Where the flexible terms alone account for most of the shift, they are the thing to mend.
        if varies and abs(shifts[0][1].size) > abs(shift.size) / 2 and shifts[0][1].p_value < gate.alpha:
            varies, shift = shifts[0]
        before = float(self.base.fit.estimates[contrast])
        what = "estimate" if part.request.scale == "difference" else "difference"
        moved = f"the {what} moves from {number(before, 3)} to {number(before + shift.size, 3)}"
        if number(before, 3) == number(before + shift.size, 3):
            moved = f"the {what} stays at {number(before, 3)}"
        message = f"With curves and interactions {moved}."
        if varies:
            failing = f"The effect varies with the terms. Averaged over the rows, {moved}. Use --method gformula."
        else:
            failing = f"{message} {self._advice(contrast, shift)}" if large and p_value < gate.alpha else message
        return Trial(about(part, contrast, NAME, "fail", failing, p_value), message, bool(large))

    def _advice(self, contrast: int, shift: Shift) -> str:
        """The added terms that account for most of the shift, by Gelbach's (2016) decomposition."""
        base, flexible = Regression(self.sample), Regression(self.flexible).fit()
        weights = base.fit().directions[contrast] @ base.part()[1][:-1] * self.sample.row_weights
        coefficients = flexible.coefficients[1 + len(self.sample.covariates) : flexible.layout.first_treatment]
        parts = dict.fromkeys(self.added.terms, 0.0)
        for term, part in zip(self.added.terms, -coefficients * (self.added.values @ weights), strict=True):
            parts[term] += part / shift.size
        best = sorted(parts, key=parts.__getitem__, reverse=True)[:3]
        named = [term for term in best if parts[term] > max(0.25 * parts[best[0]], 0.1)]
        return f"Add {listed(named)} to --adjust." if named else "Use --method aipw or dml."


def _numeric_factors(prepared: Prepared, sample: Sample) -> dict[str, Floats]:
    """Each numeric factor of the adjustment terms on the sample's rows, by the text that would write it."""
    rows = prepared.rows
    index = slice(None) if len(sample) == len(rows.positions) else np.searchsorted(rows.positions, sample.positions)
    found = {}
    for factor in (factor for term in prepared.question.roles.adjust for factor in term.factors):
        values, root = rows.values[factor], factor.expression.root
        if isinstance(values, np.ndarray):
            found[quoted_name(root.name) if isinstance(root, Name) else factor.expression.text[slice(*root.span)]] = (
                values[index]
            )
    return found
