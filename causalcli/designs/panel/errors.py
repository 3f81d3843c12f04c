"""The errors of did's estimates, to suit the number of clusters that each rests on."""

from dataclasses import replace

import numpy as np

from causalcli.designs.panel.averages import Averages
from causalcli.designs.panel.plan import EVENT_STUDY, Plan
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.values import Floats, Mask
from causalcli.inference.estimates import Estimates
from causalcli.inference.influence import Influence, Scores
from causalcli.numerics.blocks import Held
from causalcli.numerics.evidence import FEWEST_DEGREES, Evidence, leverage_and_degrees
from causalcli.numerics.groups import Grouping
from causalcli.numerics.least_squares import gram
from causalcli.progress import tracked
from causalcli.results.estimate import Key

_FEW_EFFECTIVE = 50  # degrees of freedom
_FEW_TO_POOL = 10  # clusters


def with_errors(plan: Plan, averages: Averages, keyed: dict[Key, int]) -> Estimates:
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
            rest = Plan(plan.sample.take(np.flatnonzero(codes != cluster)), plan.request).point_fit()
        except NotEstimableError:
            continue
        left_out[cluster] = rest.values_at(keys)
    return left_out
