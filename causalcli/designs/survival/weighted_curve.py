"""The weighted curve of Aalen and Johansen (1978), which with one kind of event is Kaplan and Meier's.

The weights are those of Cole and Hernán (2004). A row's influence value is the derivative in the log of its weight,
and what fitting the propensity adds (Stefanski and Boos 2002).
"""

import numpy as np

from causalcli.data.sample import Sample
from causalcli.designs.survival.follow_up import EVENT, Arm, Risks, payoffs, sums_after
from causalcli.expressions.values import Floats
from causalcli.models.propensity import Population, Propensity, log_chance_slopes


def row_weights(sample: Sample, arm: Arm, index: int, target: Population, propensity: Propensity | None) -> Floats:
    """(m,) of the arm's rows, summing to 1."""
    weights = np.ones(len(arm.rows)) if sample.weights is None else sample.weights[arm.rows]
    if propensity is not None:
        weights *= (target.tilt(propensity.chances) / propensity.chances[index])[arm.rows]
    weights /= weights.sum()
    return weights


def weighted_curve(arm: Arm, weights: Floats, horizons: Floats, rows: int, uncertain: int) -> Risks:
    """The first `uncertain` values get influence values, in a sample of so many `rows`. The weights count as known."""
    steps, kinds = len(arm.event_times), max(int(arm.endings.max()), EVENT)
    cells = arm.endings * np.int64(steps + 1) + arm.reached
    ended = np.bincount(cells, weights, (1 + kinds) * (steps + 1)).reshape(-1, steps + 1)
    at_risk = sums_after(ended.sum(axis=0))[:-1]
    hazards = ended[1:, 1:] / at_risk
    after = np.cumprod(np.maximum(1 - hazards.sum(axis=0), 0))
    before = np.append(1.0, after)[:-1]
    chances, per_weight = hazards * before, before / at_risk
    values, influence, by_cell = np.zeros(2 * len(horizons)), np.zeros((uncertain, rows)), np.zeros_like(ended)
    for index, payoff in enumerate(payoffs(horizons, arm.event_times, arm.event_times, kinds).swapaxes(0, 1)):
        added = np.einsum("ks,ks->s", payoff, chances)
        values[index] = added.sum()
        if index < uncertain:
            to_come = np.divide(sums_after(added), after, out=np.zeros(steps), where=after > 0)
            slopes = (payoff - to_come) * per_weight  # in the weight of each kind of event at each step
            by_cell[0, 1:] = -np.cumsum(np.einsum("ks,ks->s", slopes, hazards))
            np.add(slopes, by_cell[0, 1:], out=by_cell[1:, 1:])
            influence[index][arm.rows] = by_cell.take(cells) * weights
    return Risks(values, influence if uncertain else None, np.cumsum(chances[0]))


def add_propensity(influence: Floats, index: int, target: Population, propensity: Propensity) -> None:
    """To the (values, n) `influence` of one arm's curve. The fit also takes up some noise, which is put back."""
    model, chances, rows = propensity.model, propensity.chances, influence.shape[1]
    assert model is not None
    slopes = -log_chance_slopes(chances, index)[1:]
    if target.arm is not None or target.estimand == "ato":
        slopes += np.asarray(target.tilt_slopes(chances))[1:]
    inflation = rows / max(rows - (model.information.rank - len(slopes)), rows / 2)
    for row in influence:
        row += model.influence(model.columns.sums(row * slopes), chances)
        row *= inflation
