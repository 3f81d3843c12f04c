"""Did the treated move in parallel with their controls before they started?"""

from collections.abc import Iterator

import numpy as np

from causalcli.designs.panel.did import DidFit, leads
from causalcli.designs.panel.layout import Panel
from causalcli.gate.context import Context, PendingTest, about, unable
from causalcli.gate.thresholds import TREND_SHIFT
from causalcli.inference.finding import Finding
from causalcli.inference.multiplicity import bonferroni
from causalcli.numerics.variance import critical_value, two_sided_p
from causalcli.options.gate import Gate
from causalcli.results.refute import Check
from causalcli.words import number

NAME = "pre-trends"
ADVICE = "Choose controls that are more alike, adjust for what drives the trends, or shorten the window with --where."
_POWER = 0.8


def run(context: Context) -> Iterator[Check | PendingTest]:
    for part in context.parts:
        yield tested(part, part, context.gate)


def tested(part: Finding, did: Finding, gate: Gate) -> Check | PendingTest:
    """A verdict on `part`, from `did` on its rows. Half of the level goes to a steady drift, and half to any one lead.

    A joint Wald test of the leads rejects far too often when they are many and the clusters few.
    """
    fit, estimates = did.fit, did.estimates
    assert isinstance(fit, DidFit)
    if fit.drift is None:
        message = "Parallel trends cannot be tested: that needs two periods before a unit starts."
        return unable(part, None, NAME, message)
    before, errors = leads(estimates), estimates.standard_errors
    drift, drift_error, degrees = (
        float(one[0]) for one in (fit.drift.values, fit.drift.standard_errors, fit.drift.degrees)
    )
    if np.isnan(drift_error):
        return unable(part, None, NAME, "There are too few clusters to test parallel trends.")
    pulling = f"the treated drift from their controls by {number(drift, 2)} a period"
    shift = f"{pulling}, which if it went on would add {number(drift * fit.horizon, 2)} to the estimate"
    departures = [(bonferroni(two_sided_p(drift, drift_error, degrees), 2), drift * fit.horizon, shift)]
    for time, at in before.items():
        value = float(estimates.values[at])
        p_value = bonferroni(two_sided_p(value, errors[at], estimates.degrees[at]), 2 * len(before))
        departures.append(
            (p_value, value, f"the gap at event time {time} differs from the base's by {number(value, 2)}")
        )
    least = least_shift(fit.panel, float(errors[0]), gate)
    p_value, size, finding = min(departures, key=lambda one: (abs(one[1]) <= least, one[0]))
    seen = (critical_value(1 - gate.alpha / 4, degrees) + critical_value(2 * _POWER - 1, degrees)) * drift_error
    passing = (
        f"Before the start, {pulling}. The test would usually see a drift of {number(seen, 2)}, which would move the "
        f"estimate by {number(seen * fit.horizon, 2)}; it could miss a smaller one."
    )
    if seen * fit.horizon > abs(estimates.values[0]):
        passing += " So a drift that explains the whole estimate could have gone unseen."
    failing = f"Trends were not parallel before the start: {finding}. {ADVICE}"
    return PendingTest(about(part, None, NAME, "fail", failing, p_value), passing, abs(size) > least)


def least_shift(panel: Panel, error: float, gate: Gate) -> float:
    """That could matter. Differences between the units' levels cancel, so they are no part of the outcome's spread."""
    within = panel.sample.outcome - np.nanmean(panel.outcomes, axis=0)[panel.unit_of]
    return float(np.fmax(gate.tolerance * within.std(), TREND_SHIFT * error))
