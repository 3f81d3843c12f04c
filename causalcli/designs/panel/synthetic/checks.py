"""Abadie's (2021) checks of a synthetic control: its fit, a false start, and leaving out each donor."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalcli.designs.panel.synthetic import finding
from causalcli.designs.panel.synthetic.pool import FEWEST_DONORS, FEWEST_PERIODS
from causalcli.gate.context import Context, PendingTest, about, unable
from causalcli.gate.thresholds import INFLUENTIAL_SHIFT, TREND_SHIFT
from causalcli.inference.finding import Finding
from causalcli.numerics.variance import critical_value, two_sided_p
from causalcli.results.refute import Check
from causalcli.words import counted, number

_MOST_LEFT_OUT = 20  # of the heaviest donors


def _fit(part: Finding) -> finding.SyntheticFit:
    assert isinstance(part.fit, finding.SyntheticFit)
    return part.fit


def closeness(context: Context) -> Iterator[Check]:
    for part in context.parts:
        pool = _fit(part).pool
        is_close, missed = finding.closeness(pool)
        if is_close:
            yield about(part, 0, "overlap", "pass", f"The synthetic control {missed}.")
        else:
            yield about(part, 0, "overlap", "fail", f"The synthetic control {missed}. {finding.poor_fit_advice(pool)}")


def backdated(context: Context) -> Iterator[Check | PendingTest]:
    """Pretend that the last third of the time before the first start was treated. Nothing should be found there."""
    for part in context.parts:
        pool = _fit(part).pool
        end = int(pool.starts.min())
        held_out = max(end // 3, 1)
        if end - held_out < FEWEST_PERIODS or not pool.placebos:
            yield unable(part, None, "pre-trends", "There are too few periods or donors to try a false start.")
            continue
        starts = np.full(len(pool.starts), end - held_out)
        earlier = replace(pool, treated=pool.treated[:end], donors=pool.donors[:end], starts=starts)
        effect, error = earlier.comparison.effect, earlier.error
        reach = critical_value(part.request.level, earlier.degrees) * error
        found = (
            f"With the start moved {counted(held_out, 'period')} earlier, the effect before the real start is "
            f"{number(effect, 3)}, give or take {number(reach, 3)}."
        )
        failing = f"{found} The treated were already leaving their synthetic control: check the start, and the donors."
        check = about(part, 0, "pre-trends", "fail", failing, two_sided_p(effect, error, earlier.degrees))
        yield PendingTest(check, found, abs(effect) > max(TREND_SHIFT * pool.error, 1e-6 * float(np.ptp(pool.donors))))


def without_each_donor(context: Context) -> Iterator[Check]:
    for part in context.parts:
        panel, pool = _fit(part).panel, _fit(part).pool
        before, weights = pool.comparison.effect, pool.comparison.weights
        if len(weights) <= FEWEST_DONORS or not pool.placebos:
            yield unable(part, 0, "influence", "There are too few donors to leave one out.")
            continue
        heaviest = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), _MOST_LEFT_OUT)]
        after = {at: pool.without(np.array([at])).comparison.effect for at in heaviest}
        donor = max(after, key=lambda at: abs(after[at] - before))
        name = f"{panel.unit_name} {panel.unit(pool.donor_units[donor])}"
        moved = f"Without {name} the estimate moves from {number(before, 3)} to {number(after[donor], 3)}"
        if abs(after[donor] - before) <= max(INFLUENTIAL_SHIFT * pool.error, 1e-6 * abs(before)):
            yield about(part, 0, "influence", "pass", f"{moved}, within a standard error. No other donor matters more.")
        else:
            yield about(part, 0, "influence", "warn", f"{moved}. Check that nothing else happened to it.")
