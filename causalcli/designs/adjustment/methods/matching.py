"""Nearest-neighbour matching on the propensity, with replacement and with ties averaged."""

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.designs.adjustment.methods.arm_means import WeightedFit, chord_slopes, on_scale
from causalcli.designs.adjustment.methods.leftover import NO_CHANCE, Leftover
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.inference.fit import Fit, Request, sandwich_counts
from causalcli.inference.influence import Influence
from causalcli.models.propensity import Population, Propensity, overlapping_propensity
from causalcli.numerics.bases import bends
from causalcli.numerics.least_squares import with_intercept
from causalcli.numerics.level_columns import LevelColumns

_TIED = 1e-12  # propensities this close differ only by rounding


def fit(data: Dataset, request: Request, errors: str | None) -> Fit:
    sample = data.whole()
    propensity, keys = overlapping_propensity(sample), request.keys(sample.treatment)
    (pair,) = sample.treatment.pairs
    target = Population.of(request.estimand, pair)
    members = target.members(sample, propensity) > 0
    order = np.argsort(propensity.chances[1])
    weights = np.zeros((2, len(sample)))
    for row, arm in zip(weights, pair, strict=True):
        in_arm = sample.received[order] == arm
        donors, recipients = order[in_arm], order[~in_arm & members[order]]
        row[donors] = members[donors] + _times_used(propensity.chances[1][donors], propensity.chances[1][recipients])
    weights /= members.sum()
    centred = weights @ (sample.outcome - sample.outcome_centre)
    estimates, slopes = on_scale(centred[None], sample.outcome_centre, request.scale)
    if errors is None:
        return Fit(keys, estimates)
    first, second = (
        _influence(sample, propensity, target, members, arm, row) for arm, row in zip(pair, weights, strict=True)
    )
    leftover, signed = Leftover(sample, propensity), (weights[0] - weights[1])[None]
    outcome_weights = signed * chord_slopes(centred[None], sample.outcome_centre, request.scale)
    found = WeightedFit(
        keys,
        estimates,
        Influence.of((slopes[0, 0] * first - slopes[0, 1] * second)[None], sample, leftover.outcomes(outcome_weights)),
        sandwich_counts(data)[0],
        centred[None] + sample.outcome_centre,
        propensity=propensity,
        weights=signed,
    )
    return leftover.noted(found, outcome_weights, request)


def _times_used(donors: Floats, recipients: Floats) -> Floats:
    """How often each of the sorted `donors` stands in for a recipient. Equally near donors share the use."""
    starts = np.concatenate([[True], np.diff(donors) > _TIED])
    tie: Integers = np.cumsum(starts) - 1
    scores, sizes = donors[starts], np.bincount(tie)
    above = np.searchsorted(scores, recipients)
    neighbours = np.clip([above - 1, above], 0, len(scores) - 1)
    distances = np.abs(scores[neighbours] - recipients)
    nearest = distances <= distances.min(axis=0) + _TIED
    shares = nearest / (nearest * sizes[neighbours]).sum(axis=0)
    return np.asarray(np.bincount(neighbours.ravel(), shares.ravel(), len(scores))[tie], dtype=float)


def _influence(
    sample: Sample, propensity: Propensity, target: Population, members: Mask, arm: int, weights: Floats
) -> Floats:
    """Of one arm's mean: Abadie and Imbens (2016), with splines for the outcome's mean given the propensity."""
    assert propensity.model is not None
    chances, in_arm = propensity.chances, sample.received == arm
    outcome = sample.outcome - sample.outcome_centre
    log_odds = np.log(chances[1] / chances[0])
    finite = log_odds[chances.min(axis=0) > NO_CHANCE]
    if len(finite):  # in a level that lacks an arm they only say where the logit stopped, and a spline would run wild
        log_odds = log_odds.clip(finite.min(), finite.max())
    centred = log_odds - np.median(log_odds[members])
    count = min(round(min(in_arm.sum(), members.sum()) ** 0.25) - 1, 8)
    given_propensity = _predicted(
        outcome, LevelColumns(with_intercept(centred[None], bends(centred, count, centred[members]))), in_arm
    )
    known = weights * (outcome - given_propensity)
    known += members * (given_propensity - given_propensity[members].mean()) / members.sum()
    # Fitting the propensity takes out the part of the error that its scores explain...
    sensitivity = -known * ((sample.received == np.arange(2)[:, None]) - chances)
    if target.arm is not None:
        # ...and, for att and atc, moves the population itself.
        given_all = _predicted(outcome, propensity.model.columns, in_arm)
        spread = (given_all - given_all[members].mean()) / members.sum()
        sensitivity += spread * target.tilt(chances) * target.tilt_slopes(chances)
    return np.asarray(known + propensity.influence(sensitivity))


def _predicted(outcome: Floats, columns: LevelColumns, fit_on: Mask) -> Floats:
    own = columns.take(fit_on)
    factors = own.cross().factored()
    coefficients = factors.solve(own.sums(outcome[fit_on]))
    if columns.category is not None:  # a level with no such row is taken for the reference, as with dummies
        effects, is_seen = coefficients[len(own.dense) :], factors.kept[len(own.dense) :]
        effects[~is_seen] = effects[is_seen][0 if is_seen[0] else -1]
    return columns.predict(coefficients)
