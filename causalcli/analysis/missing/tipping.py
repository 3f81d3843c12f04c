"""How different the missing outcomes would have to be to erase the effect: delta adjustment (NRC 2010).

Were an arm's missing outcomes all higher by one than the analysis takes them to be, the difference between the arms
would move by that method's estimate of the effect on "is in this arm, and has no outcome".
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from causalcli.analysis.missing.repair import dropping, lost_outcomes, own_outcome_columns
from causalcli.analysis.prepared import Prepared
from causalcli.data.dataset import Dataset
from causalcli.data.extract import row_count
from causalcli.data.sample import Sample
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.values import Column, Floats, any_missing
from causalcli.inference.finding import Finding
from causalcli.numerics.variance import critical_value
from causalcli.results.base import Notice
from causalcli.results.sensitivity import SensitivityResult, TippingPoint
from causalcli.words import number


@dataclass(frozen=True)
class _Side:
    """The rows whose treatment is above `low`, and at most `high`."""

    name: str
    low: float
    high: float

    def marked(self, sample: Sample) -> Sample:
        """With an outcome of 1 for those that lack their own, and 0 for all other rows."""
        outcome = sample.outcome * ((self.low < sample.received) & (sample.received <= self.high))
        return replace(sample, outcome=outcome, outcome_centre=0.0, binary_outcome=False)


@dataclass(frozen=True)
class _IsLost:
    """Compared by value, since on a cluster its factor is copied."""

    names: tuple[str, ...]

    def __call__(self, columns: Mapping[str, Column]) -> Floats:
        return any_missing(columns, self.names).astype(float)


def with_tipping_points(
    result: SensitivityResult, prepared: Prepared, finding: Finding, index: int
) -> SensitivityResult:
    """As it was if no outcome is missing, or the design makes up for no gaps. A warning names any that has no value."""
    if not finding.design.repairs or finding.estimates.keys[index].coordinates:  # that is only a part of the effect
        return result
    try:
        everyone = _with_lost_as_outcome(prepared, finding.request.group)
    except (InputError, NotEstimableError) as error:
        return _warned(result, f"there is no tipping point for the missing {result.effect.outcome}: {error.cause}.")
    if everyone is None:
        return result
    points = []
    for side in _sides(everyone, finding.estimates.keys[index].contrast):
        marked = everyone.viewed(side.marked)
        if not (missing := marked.samples.total(_marked_rows)):
            continue
        try:
            points.append(_point(side.name, missing, marked, finding.as_difference, index))
        except NotEstimableError as error:
            message = f"there is no tipping point for the rows with {side.name} and no {result.effect.outcome}"
            result = _warned(result, f"{message}: {error.cause}.")
    return replace(result, tipping_points=tuple(points) or None)


def _warned(result: SensitivityResult, message: str) -> SensitivityResult:
    return replace(result, warnings=(*result.warnings, Notice("no-tipping-point", message, threat=False)))


def _with_lost_as_outcome(prepared: Prepared, group: str | None) -> Dataset | None:
    """The rows that lack nothing but perhaps the outcome, with an outcome of 1 where they do. None if no row does."""
    question, subgroup = prepared.question, prepared.subgroups[group]
    if prepared.repair and prepared.repair.fills_covariates:
        lost = lost_outcomes(question, prepared.extract, prepared)[subgroup.rows]
        return Dataset.of(subgroup.data.whole().with_outcome(lost.astype(float)))
    roles, names = question.roles, own_outcome_columns(question.roles)
    if prepared.encoding.tally.missing.keys().isdisjoint(names):
        return None
    assert prepared.again is not None
    is_lost = replace(roles.outcome, calculate=_IsLost(names), may_be_blank=names)
    try:
        everyone = prepared.again(replace(dropping(question), roles=replace(roles, outcome=is_lost)))
    except NotEstimableError:  # that outcome is 0 in every row
        cause = "every row that lacks it lacks another value too"
        raise NotEstimableError(cause, "use --missing impute") from None
    return everyone.subgroups[group].data


def _marked_rows(sample: Sample) -> int:
    return row_count(sample.outcome > 0, sample.copies)


def _point(rows: str, missing: int, marked: Dataset, finding: Finding, index: int) -> TippingPoint:
    estimates, request = finding.estimates, finding.request
    slope = float(request.fit(marked).values_at((estimates.keys[index],))[0])
    if not abs(slope) > 0:
        raise NotEstimableError("their outcomes would not move the estimate", "adjust for fewer terms")
    estimate = float(estimates.values[index])
    reach = critical_value(request.level, float(estimates.degrees[index])) * float(estimates.standard_errors[index])
    spare, shift = math.copysign(max(abs(estimate) - reach, 0), estimate), -estimate / slope
    possible = abs(shift) <= 1 or not finding.data.example.binary_outcome
    return TippingPoint(rows, missing, shift, shift / finding.data.census.outcome_sd, -spare / slope, possible)


def _sides(data: Dataset, contrast: tuple[str, str] | None) -> list[_Side]:
    label, arms = data.example.treatment.label, data.example.treatment.arms
    if arms and contrast:
        return [_Side(f"{label} = {arm}", arms.index(arm) - 1, arms.index(arm)) for arm in contrast]
    middle = data.samples.total(_total_dose) / data.rows
    return [
        _Side(f"{label} > {number(middle, 3)}", middle, math.inf),
        _Side(f"{label} <= {number(middle, 3)}", -math.inf, middle),
    ]


def _total_dose(sample: Sample) -> float:
    return float(sample.received.sum() if sample.copies is None else sample.received @ sample.copies)
