"""Difference-in-differences by Callaway and Sant'Anna (2021): the fit, and errors that suit the number of clusters."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.designs.panel import PanelOptions
from causalcli.designs.panel.averages import DRIFT, OVERALL, Averages, averaged
from causalcli.designs.panel.bands import simultaneous_level
from causalcli.designs.panel.comparisons import RowComparer, UnitComparer
from causalcli.designs.panel.layout import Panel, panel_of
from causalcli.designs.panel.lone_unit import placebo_test
from causalcli.designs.panel.notices import about_fit
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.inference.estimates import Estimates
from causalcli.inference.finding import Finding
from causalcli.inference.fit import Fit, Request
from causalcli.inference.influence import Influence, Scores
from causalcli.inference.thin import Thinness
from causalcli.numerics.blocks import Held
from causalcli.numerics.evidence import FEWEST_DEGREES, Evidence, leverage_and_degrees
from causalcli.numerics.groups import Grouping, Groups, is_constant_within
from causalcli.numerics.least_squares import gram
from causalcli.numerics.variance import cluster_sums, critical_value
from causalcli.progress import tracked
from causalcli.results.base import Notice
from causalcli.results.estimate import Effect, Key

EVENT_STUDY, COHORTS, _DRIFT = "event_study", "cohorts", "drift"
_AMPLE_COHORT = 1000  # units; with so many in each, and none weighted or grouped, no estimate can rest on few
_FEW_EFFECTIVE = 50  # degrees of freedom
_FEW_TO_POOL = 10  # clusters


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


class Plan:
    """One sample, and how its rows are compared and clustered."""

    def __init__(self, sample: Sample, request: Request) -> None:
        self.request, self.controls = request, request.options(PanelOptions).controls or "not-yet"
        self.panel = panel_of(sample.expanded())
        self.sample = self.panel.sample

    @cached_property
    def clusters(self) -> Grouping | None:
        panel = self.panel
        if self.sample.clusters is not None:
            return self.sample.clusters
        if panel.is_repeated and len(panel.units) == 2:
            return None
        column = self.sample.columns["unit"]
        assert isinstance(column, Groups)
        return Grouping(panel.unit_name, panel.unit_of, len(panel.units), self._of_units(column.codes))

    def _of_units(self, values: Integers) -> Integers:
        by_unit = np.empty(len(self.panel.units), dtype=np.int64)
        by_unit[self.panel.unit_of] = values
        return by_unit

    @cached_property
    def comparer(self) -> UnitComparer | RowComparer:
        panel, stated = self.panel, self.sample.clusters
        holds_units = stated is None or is_constant_within(stated.codes, panel.unit_of)
        if not panel.is_repeated and not holds_units:
            assert stated is not None
            cause = f"--cluster {stated.label} splits the rows of a {panel.unit_name}, which are not independent"
            raise InputError(cause, f"cluster by {panel.unit_name}, or by a column that groups whole units")
        if panel.is_repeated and (self.clusters is None or not holds_units or self.covariates_vary_by_row):
            return RowComparer(panel, self.clusters.codes if self.clusters else None)
        return UnitComparer(panel)

    @property
    def has_lone_unit(self) -> bool:
        """Whether one unit alone is treated, and each unit is a cluster of its own."""
        panel, clusters = self.panel, self.clusters
        if clusters is None or panel.treated_units > 1:
            return False
        return clusters.count == len(panel.units) and is_constant_within(clusters.codes, panel.unit_of)

    @property
    def covariates_vary_by_row(self) -> bool:
        return not all(is_constant_within(column, self.panel.cell_of) for column in self.sample.covariates.values)

    def averages(self, *, with_scores: bool) -> Averages:
        cohorts = np.bincount(self.panel.starts)
        is_ample = cohorts[cohorts > 0].min() >= _AMPLE_COHORT and self.panel.is_balanced
        is_ample = is_ample and self.sample.weights is None and self.sample.clusters is None
        never_only = self.controls == "never"
        return averaged(self.comparer, never_only=never_only, with_scores=with_scores, with_loads=not is_ample)

    def keyed(self, averages: Averages) -> dict[Key, int]:
        """Each estimate's row. The drift is last, if there is one."""
        (key,) = self.request.keys(self.sample.treatment)
        rows = {key: OVERALL}
        for time in averages.event_times:
            rows[replace(key, series=EVENT_STUDY, coordinates=(("event_time", time),))] = averages.event_row(time)
        for start in averages.cohorts:
            cohort = (("cohort", self.panel.period(start)),)
            rows[replace(key, series=COHORTS, coordinates=cohort)] = averages.cohort_row(start)
        rows[replace(key, series=_DRIFT)] = DRIFT
        found = averages.found
        return {key: row for key, row in rows.items() if found[row]}

    def by_cluster(self, values: Floats) -> Floats:
        """From (k, holders), which are units if it is they that are compared."""
        stated = self.sample.clusters
        if stated is None or isinstance(self.comparer, RowComparer):
            return values
        return cluster_sums(values, Grouping(stated.label, self._of_units(stated.codes), stated.count))


def point_fit(sample: Sample, request: Request) -> Fit:
    plan = Plan(sample, request)
    averages = plan.averages(with_scores=False)
    keyed = plan.keyed(averages)
    return Fit(tuple(keyed), averages.values[list(keyed.values())])


def find(data: Dataset, request: Request) -> Finding:
    plan = Plan(data.whole("a panel"), request)
    averages = plan.averages(with_scores=True)
    keyed = plan.keyed(averages)
    every = _estimates(plan, averages, keyed)
    shown = sum(key.series != _DRIFT for key in keyed)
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
    p_value, count = placebo_test(plan.panel, effect, lambda rows: point_fit(rows, request).values[0], request.seed)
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


def _estimates(plan: Plan, averages: Averages, keyed: dict[Key, int]) -> Estimates:
    rows, clusters, asked = list(keyed.values()), plan.clusters, plan.request.se
    if asked and clusters is None:
        raise InputError(f"--se {asked} needs clusters, and two groups are too few", "name smaller ones with --cluster")
    scores = plan.by_cluster(averages.scores[rows])
    count = scores.shape[1]
    if count == 1:
        raise NotEstimableError("all rows are in one cluster", "cluster by another column, or by none")
    degrees, is_lone = np.full(len(rows), count - 1.0), np.zeros(len(rows), dtype=bool)
    inflation = np.full((len(rows), 1), np.sqrt(count / (count - 1)))
    if averages.other_loads is not None:
        treated, others = (plan.by_cluster(loads[rows]) for loads in (averages.treated_loads, averages.other_loads))
        is_lone = _rests_on_one(treated) | _rests_on_one(others)
        if not asked:
            leverage, effective = leverage_and_degrees(treated, np.abs(others))
            thin = (effective < _FEW_EFFECTIVE) & ~is_lone
            scores[thin] /= np.sqrt(1 - leverage[thin])
            inflation[thin], degrees[thin] = 1, np.clip(effective[thin], 1, count - 1)
            pair = thin & (effective < FEWEST_DEGREES)
            is_lead = np.array([key.series == EVENT_STUDY and int(key.coordinates[0][1]) < 0 for key in keyed])
            # Only the periods before the start can show that the two are no noisier than the clusters they borrow from.
            if count > _FEW_TO_POOL and (pair & is_lead).any():
                loads, values = treated[pair] + np.abs(others[pair]), averages.values[rows][pair]
                inflation[pair, 0] = _inflation_of_pairs(scores[pair], loads, values, is_lead[pair])
                degrees[pair] = FEWEST_DEGREES
    scores *= inflation
    if clusters is None:
        held = Scores(scores, plan.sample.positions)
    else:
        ids = np.arange(count) if clusters.ids is None else clusters.ids
        held = Scores(scores, ids, Grouping(clusters.label, np.arange(count), count, ids))
    influence, kind = Influence(Held(held), len(rows)), "cr1" if clusters else "hc1"
    estimates = Estimates(tuple(keyed), averages.values[rows], gram(scores), degrees, kind, influence)
    if asked == "jackknife" and not is_lone[0]:
        left_out = _left_out(plan, estimates.keys, count)
        is_lone |= np.isnan(left_out).any(axis=0)
        estimates = estimates.jackknifed(np.where(is_lone, estimates.values, left_out))
    return estimates.without_errors(is_lone.tolist())


def _inflation_of_pairs(scores: Floats, loads: Floats, values: Floats, is_lead: Mask) -> Floats:
    """For estimates that rest on two clusters, which can agree by chance: up to the error that all the clusters imply.

    Where the two were noisier than the rest before the start, the spread after it is raised in proportion.
    """
    evidence, own = Evidence.of_pairs(scores, loads), (scores**2).sum(axis=1)
    before = (values**2 + own)[is_lead].sum() / 2  # with no effect yet, each of the two estimates the variance
    noisier = max(before / max(evidence.pooled[is_lead].sum(), 1e-300), 1)
    evidence = replace(evidence, pooled=evidence.pooled * np.where(is_lead, 1, noisier))
    least = evidence.least_errors(values, np.count_nonzero(loads, axis=1) - 1.0)
    return np.asarray(np.maximum(least / np.maximum(np.sqrt(own), 1e-300), 1))


def _rests_on_one(loads: Floats) -> Mask:
    """One cluster shows nothing of its own side's spread."""
    return np.asarray(np.count_nonzero(loads, axis=1) < 2)


def _left_out(plan: Plan, keys: tuple[Key, ...], count: int) -> Floats:
    """(clusters, k); NaN where an estimate cannot do without the cluster."""
    codes = plan.clusters.codes if plan.clusters else np.arange(count)
    left_out = np.full((count, len(keys)), np.nan)
    for cluster in tracked(range(count), "jackknife", count):
        try:
            rest = point_fit(plan.sample.take(np.flatnonzero(codes != cluster)), plan.request)
        except NotEstimableError:
            continue
        left_out[cluster] = rest.values_at(keys)
    return left_out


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
