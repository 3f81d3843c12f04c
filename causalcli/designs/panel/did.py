"""Difference-in-differences by Callaway and Sant'Anna (2021), as a method's finding."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.designs.panel.averages import Averages
from causalcli.designs.panel.bands import simultaneous_level
from causalcli.designs.panel.errors import with_errors
from causalcli.designs.panel.layout import Panel
from causalcli.designs.panel.lone_unit import placebo_test
from causalcli.designs.panel.notices import about_fit
from causalcli.designs.panel.plan import COHORTS, DRIFT_SERIES, EVENT_STUDY, Plan
from causalcli.expressions.values import Floats
from causalcli.inference.estimates import Estimates
from causalcli.inference.finding import Finding
from causalcli.inference.fit import Fit, Request
from causalcli.inference.influence import Influence
from causalcli.inference.thin import Thinness
from causalcli.numerics.blocks import Held
from causalcli.numerics.groups import Grouping
from causalcli.numerics.variance import critical_value
from causalcli.results.base import Notice
from causalcli.results.estimate import Effect


@dataclass(frozen=True, eq=False, kw_only=True)
class DidFit(Fit):
    panel: Panel
    clusters: Grouping | None  # of the panel's rows; None where the errors are by row
    drift: Estimates | None  # per period, of the treated against their controls before the start
    horizon: float  # how many periods the average treated row lies from its base
    stranded: float  # the share of the treated with no like among their controls
    bands: Floats  # (k, 2) simultaneous over the event study; NaN for other estimates
    controls: str
    common_leads: dict[int, int]  # those of `leads` that most of the treated have

    def annotated(self, index: int, effect: Effect) -> Effect:
        if effect.series in (EVENT_STUDY, COHORTS) and effect.se_type == "permutation":  # it tests the overall effect
            effect = replace(effect, p_value=None)
        if effect.series == EVENT_STUDY:
            low, high = map(float, self.bands[index])
            return replace(effect, rows=None, events=None, details={"band_low": low, "band_high": high})
        if effect.series == COHORTS:
            size = self.cohort_sizes[effect.coordinates[0][1]]
            return replace(effect, rows=None, events=None, details={"units": size})
        treated = self.panel.treated_units
        units = {
            "treated": treated,
            "never_treated": len(self.panel.units) - treated,
            "always_treated": self.panel.always_treated,
        }
        details = {"units": units, "controls": self.controls, "testable_periods": len(self.common_leads)}
        return replace(effect, rows=None, events=None, details=details)

    @cached_property
    def cohort_sizes(self) -> dict[str | float, int]:
        sizes = np.bincount(self.panel.starts)[: self.panel.never]
        return {self.panel.period(start): int(size) for start, size in enumerate(sizes) if size}


def find(data: Dataset, request: Request) -> Finding:
    plan = Plan(data.whole("a panel"), request)
    averages = plan.averages(with_scores=True)
    keyed = plan.keyed(averages)
    every = with_errors(plan, averages, keyed)
    shown = sum(key.series != DRIFT_SERIES for key in keyed)
    estimates = _part(every, slice(shown))
    thin = estimates.degrees < (plan.clusters.count if plan.clusters else len(plan.sample)) - 1
    times = np.array(averages.event_times)
    weights = averages.weights[averages.event_row(times[0]) : averages.event_row(times[-1]) + 1]
    fit = DidFit(
        estimates.keys,
        estimates.values,
        estimates.influence,
        notices=tuple(about_fit(averages, estimates, plan.comparer, by_row=plan.clusters is None)),
        panel=plan.panel,
        clusters=plan.clusters,
        drift=_part(every, slice(shown, None)) if shown < len(every) else None,
        horizon=float(np.average(times[times >= 0] + 1, weights=weights[times >= 0])),
        stranded=averages.coverage.stranded,
        bands=_bands(estimates, request),
        controls=plan.controls,
        common_leads=_common(leads(estimates), averages),
    )
    thinness = Thinness(thin, thin, estimates.degrees + 1)
    found = Finding(data, request, fit, estimates, notices=fit.notices, thinness=thinness, clusters=plan.clusters)
    return _with_placebos(found, plan) if plan.has_lone_unit else found


def _with_placebos(found: Finding, plan: Plan) -> Finding:
    request, effect = plan.request, float(found.estimates.values[0])
    p_value, count = placebo_test(
        plan.panel, effect, lambda rows: Plan(rows, request).point_fit().values[0], request.seed
    )
    if count == 1:
        return found
    message = f"did's p-value is from giving the same start to each of {count} units, so is at least 1/{count}."
    notices = (*found.notices, Notice("single-cluster", message, threat=False))
    estimates = replace(found.estimates, errors="permutation")
    return replace(found, estimates=estimates, permutation_p=p_value, notices=notices)


def leads(estimates: Estimates) -> dict[int, int]:
    """The index of each estimate before the base period that has a valid error, by event time."""
    valid = ~np.isnan(estimates.standard_errors)
    times = ((int(key.coordinates[0][1]), at) for at, key in enumerate(estimates.keys) if key.series == EVENT_STUDY)
    return {time: at for time, at in times if time < 0 and valid[at]}


def _common(before: dict[int, int], averages: Averages) -> dict[int, int]:
    weights = {time: averages.weights[averages.event_row(time)] for time in before}
    return {time: at for time, at in before.items() if weights[time] >= max(weights.values()) / 2}


def _part(estimates: Estimates, rows: slice) -> Estimates:
    assert estimates.influence is not None
    scores, keys = estimates.influence.blocks.whole(), estimates.keys[rows]
    return Estimates(
        keys,
        estimates.values[rows],
        estimates.covariance[rows, rows],
        estimates.degrees[rows],
        estimates.errors,
        Influence(Held(replace(scores, values=scores.values[rows])), len(keys)),
        None if estimates.left_out is None else estimates.left_out[:, rows],
    )


def _bands(estimates: Estimates, request: Request) -> Floats:
    errors = estimates.standard_errors
    rows = [row for row, key in enumerate(estimates.keys) if key.series == EVENT_STUDY and not np.isnan(errors[row])]
    level = simultaneous_level(estimates.covariance[np.ix_(rows, rows)], request.level, request.seed)
    bands = np.full((len(estimates), 2), np.nan)
    for row in rows:
        bands[row] = (
            estimates.values[row] + np.array([-1, 1]) * critical_value(level, estimates.degrees[row]) * errors[row]
        )
    return bands
