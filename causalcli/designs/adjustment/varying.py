"""Whether the effect varies with the terms so much that least squares' coefficient is not the average effect."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from causalcli.analysis.findings import Findings, Switch
from causalcli.analysis.prepared import Prepared
from causalcli.data.category import effect_modifiers
from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.designs.adjustment.methods import AbsorbedGFormula, GFormula
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats
from causalcli.inference.estimates import Estimates
from causalcli.inference.finding import Finding
from causalcli.inference.fit import Request
from causalcli.inference.infer import estimates_of
from causalcli.inference.least_squares import LeastSquaresFit, least_squares_fit
from causalcli.inference.shifts import shifts_between
from causalcli.models.borrowing import with_gaps_averaged
from causalcli.models.linear import fit_linear, regressions, solve_supported
from causalcli.numerics.variance import FEW_CLUSTERS
from causalcli.results.base import Notice

ROWS_PER_MODIFIER = 5  # in the smallest arm
_VARYING_LEVEL = 0.01
_EFFECT_VARIES = Notice(
    "effect-varies",
    "the effect varies with the adjustment terms, so the least-squares coefficient is not the average effect. "
    "The answer is gformula's.",
    threat=False,
)


def switch_if_varying(by_outcome: Sequence[Findings]) -> Switch | None:
    """`by_outcome` are least squares' findings."""
    varying = [
        findings.prepared.question.roles.outcome.label for findings in by_outcome if any(map(_varies, findings.judged))
    ]
    return Switch(_standardising, _EFFECT_VARIES, varying) if varying else None


def _standardising(prepared: Prepared) -> Request:
    (request,), example = prepared.requests, prepared.data.example
    method = GFormula if example.category is None else AbsorbedGFormula
    return replace(request, method=method(request.design), estimand="ate", se=request.se if example.clusters else None)


def _varies(ols: Finding) -> bool:
    """Whether the average effect, from slopes of their own in each arm, differs from the coefficient."""
    data, error = ols.data, ols.estimates.standard_errors[0]
    if not _could_vary(data.example, min(data.census.rows, default=0)):
        return False
    try:
        by_arm = _by_arm(data, ols.request)
        if not abs(by_arm.linear.estimates[0] - ols.estimates.values[0]) > error:
            return False
        # Classical influence values spread the residuals evenly, and a comparison needs each row's own.
        plain = LinearRival(data, ols.request).estimates() if ols.estimates.errors == "classical" else ols.estimates
        return shifts_between(plain, by_arm.estimates())[0].p_value < _VARYING_LEVEL
    except NotEstimableError:
        return False


def _could_vary(sample: Sample, smallest_arm: int) -> bool:
    """Whether one coefficient stands for a binary treatment's effect, and there are rows enough to fit more."""
    columns = len(sample.covariates) + (sample.category is not None)
    enough = 0 < ROWS_PER_MODIFIER * columns <= smallest_arm
    return sample.treatment.kind == "binary" and sample.is_plain and enough and not sample.fixed_effects


def _by_arm(data: Dataset, request: Request) -> "LinearRival":
    """Shares of the levels are the census's where the rows are not held; a resampled set of rows has its own."""
    interacted = data.viewed(partial(_interacted, None if data.samples.is_held else data.census.by_level))
    return LinearRival(interacted, request, required=1)


def _interacted(by_level: Floats | None, sample: Sample) -> Sample:
    return sample.interacted(effect_modifiers(sample, by_level))


def linear_by_arm(data: Dataset, request: Request, errors: str | None) -> LeastSquaresFit:
    return _by_arm(data, request).fit(errors)


class LinearRival:
    """A linear fit to compare with. Past its `required` treatment terms, rows that lack an arm borrow an effect."""

    def __init__(
        self, data: Dataset, request: Request, required: int | None = None, target: Floats | None = None
    ) -> None:
        self.data, self.request, self.blocks = data, request, regressions(data, target)
        own = sum(len(term.names) for term in data.example.treatment_terms[:required])
        self.solver = partial(solve_supported, first_optional=self.blocks.example.layout.first_treatment + own)
        self.linear = fit_linear(self.blocks, self.solver)
        has_optional = required is not None and required < len(data.example.treatment_terms)
        if has_optional and (averaged := with_gaps_averaged(data, self.linear)) is not None:
            self.data, self.blocks = averaged, regressions(averaged, target)
            self.linear = fit_linear(self.blocks, self.solver)

    def fit(self, errors: str | None) -> LeastSquaresFit:
        keys = self.request.keys(self.data.example.treatment)
        return least_squares_fit(self.data, self.blocks, self.linear, keys, errors, self.solver)

    def estimates(self) -> Estimates:
        """With cautious errors."""
        example = self.data.example
        clusters = example.clusters
        errors = "hc3" if len(example.absorbed) < 2 and not (clusters and example.fixed_effects) else "cr1"
        fit = self.fit(errors)
        estimates = estimates_of(fit, "cr1" if clusters else errors)
        if clusters is None or clusters.count >= FEW_CLUSTERS or clusters.crossed:
            return estimates
        return estimates.jackknifed(fit.left_out(self.data, self.request))
