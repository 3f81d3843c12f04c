"""The checks that unit and period effects bring with them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample, one_term
from causalcli.designs.panel import pre_trends
from causalcli.designs.panel.did import DidFit
from causalcli.designs.panel.periods import times_of
from causalcli.designs.panel.two_way.as_did import as_did, units_and_periods
from causalcli.designs.panel.two_way.structure import Structure
from causalcli.designs.panel.two_way.words import SPECIFICATION, weighting
from causalcli.errors import InputError, NotEstimableError
from causalcli.gate.context import Context, PendingTest, about, unable
from causalcli.gate.thresholds import NEGATIVE_WEIGHT, TREND_SHIFT
from causalcli.inference.finding import Finding
from causalcli.numerics.groups import Grouping, Groups
from causalcli.numerics.variance import two_sided_p
from causalcli.results.refute import Check
from causalcli.words import number


def _did_beside(context: Context, part: Finding) -> Finding | None:
    return next(
        (one for one in context.prepared.once(as_did).findings if one.request.group == part.request.group), None
    )


def parallel_before(structure: Structure, context: Context) -> Iterator[Check | PendingTest]:
    for part in context.parts:
        # A model of ratios needs trends that are parallel in logarithms, which did does not test.
        did = _did_beside(context, part) if structure.is_adoption and part.method.is_least_squares else None
        yield pre_trends.tested(part, did, context.gate) if did else _next_periods_treatment(structure, context, part)


def _next_periods_treatment(structure: Structure, context: Context, part: Finding) -> Check | PendingTest:
    """In the model itself, what has not happened yet must have no effect (Wooldridge 2010)."""
    try:
        sample = _with_lead(structure, context, part.sample)
        lead = part.method.find(Dataset.of(sample), replace(part.request, se=None, through_statsmodels=False)).estimates
    except (InputError, NotEstimableError) as error:
        return unable(part, None, pre_trends.NAME, f"Parallel trends cannot be tested: {error.cause}.")
    value, spread = float(lead.values[0]), float(lead.standard_errors[0])
    if np.isnan(spread):
        return unable(part, None, pre_trends.NAME, "There are too few clusters to test parallel trends.")
    kind = "log ratio" if part.method.scale else "coefficient"
    found = f"next period's {sample.treatment.label} has a {kind} of {number(value, 2)}, where it should have none"
    failing = f"Trends were not parallel: {found}. {pre_trends.ADVICE}"
    check = about(part, None, pre_trends.NAME, "fail", failing, two_sided_p(value, spread, lead.degrees[0]))
    passing = f"In the same model, {found}. The test could miss one below about {number(4 * spread, 2)}."
    least = np.fmax(TREND_SHIFT * part.estimates.standard_errors[0], context.gate.tolerance * abs(part.fit.values[0]))
    return PendingTest(check, passing, bool(abs(value) > least))


def _with_lead(structure: Structure, context: Context, sample: Sample) -> Sample:
    """The rows whose unit is seen next period, with that period's treatment. A dose's own becomes a covariate."""
    units, periods = units_and_periods(context.prepared, structure, sample)
    ranks = np.unique(times_of(periods.keys, structure.period.label), return_inverse=True)[1]
    cells = units.codes * (len(ranks) + 1) + ranks[periods.codes]
    seen, firsts = np.unique(cells, return_index=True)
    places = np.minimum(np.searchsorted(seen, cells + 1), len(seen) - 1)
    kept, lead = seen[places] == cells + 1, sample.received[firsts[places]]
    if structure.is_binary:
        kept &= sample.received != sample.treatment.pairs[0][0]
    else:
        own = one_term(sample.treatment.label, sample.received[None] - sample.treatment.reference)
        sample = replace(sample, covariates=sample.covariates + own)
    if not kept.any() or len(ranks) < 3:
        raise NotEstimableError("that needs two periods before the treatment changes", "add earlier periods")
    if not context.prepared.question.analysis.cluster:
        sample = replace(sample, clusters=Grouping(structure.unit.label, units.codes) if len(units.keys) > 2 else None)
    return replace(sample.plain(), received=lead).take(np.flatnonzero(kept))


def agrees_with_did(structure: Structure, context: Context) -> Iterator[Check | PendingTest]:
    """Uneven weights on the treated rows matter only if their effects differ, and then the two estimates do."""
    for part in context.parts:
        if part.method.scale:
            is_harmful = structure.negative_weights[1] < -NEGATIVE_WEIGHT
            message = (
                f"A linear model would give {weighting(structure)}, and {part.method.name} has the same fault. "
                "Use --where to keep the units of one start and those that are never treated."
            )
            yield about(part, 0, SPECIFICATION, "fail" if is_harmful else "warn", message)
        if not part.method.is_least_squares or not part.sample.is_plain:
            continue
        weights, did = f"Two-way fixed effects give {weighting(structure)}", _did_beside(context, part)
        if did is None or np.isnan(did.estimates.standard_errors[0]):
            is_harmful = structure.negative_weights[1] < -NEGATIVE_WEIGHT
            why = context.prepared.once(as_did).obstacle or "did has no valid error"
            message = f"{weights}. Whether that matters cannot be tested: {why}."
            yield about(part, 0, SPECIFICATION, "fail" if is_harmful else "warn", message)
            continue
        assert isinstance(did.fit, DidFit)
        gap = float(part.estimates.values[0] - did.estimates.values[0])
        error = float(np.fmin(part.estimates.standard_errors[0], did.estimates.standard_errors[0]))
        p_value = two_sided_p(gap, _error_of_gap(part, did), did.estimates.degrees[0])
        found = f"{weights}. Comparing each cohort with untreated units gives {number(did.estimates.values[0], 3)}"
        advice = f"Use --unit {structure.unit.label} --time {structure.period.label} in place of the fixed effects."
        failing = f"{found}, not {number(part.estimates.values[0], 3)}. {advice}"
        is_large = abs(gap) > max(error, pre_trends.least_shift(did.fit.panel, error, context.gate))
        yield PendingTest(about(part, 0, SPECIFICATION, "fail", failing, p_value), f"{found}.", is_large)


def _error_of_gap(part: Finding, did: Finding) -> float:
    """From both estimates' influence values, summed over did's clusters."""
    fit = did.fit
    assert isinstance(fit, DidFit) and fit.influence is not None
    influence = (part.request.fit(part.data, "hc1") if part.estimates.errors == "classical" else part.fit).influence
    assert influence is not None
    scores = fit.influence.values[0]
    if fit.clusters is None:
        return float(np.linalg.norm(influence.values[0]) + np.linalg.norm(scores))  # the most that it can be
    # Least squares also has the rows of units that did leaves out, which are clusters of their own.
    whole, units = did.sample, did.sample.columns["unit"]
    assert isinstance(units, Groups)
    codes = whole.clusters.codes if whole.clusters else units.codes
    gaps = np.bincount(codes, influence.values[0])
    theirs = np.empty(len(scores), dtype=np.int64)
    theirs[fit.clusters.codes] = codes[np.searchsorted(whole.positions, fit.panel.sample.positions)]
    gaps[theirs] -= scores
    return float(np.linalg.norm(gaps))
