"""Standardisation: predict every row under each treatment, and average (Robins 1986)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.treatment import Setting
from causalcli.designs.adjustment.methods.arm_means import ArmMeans, ComparedMeans, require_rows
from causalcli.expressions.values import Floats
from causalcli.inference.fit import Fit, Request
from causalcli.inference.influence import Influence, Outcomes, Scores
from causalcli.models.outcome import Predictions, outcome_model
from causalcli.models.propensity import Population, overlapping_propensity

Means = Sequence[tuple[Setting, Population]]


def fit(data: Dataset, request: Request, errors: str | None) -> Fit:
    if request.estimand == "ato":  # that population is defined by the propensity
        propensity = overlapping_propensity(data.whole("--estimand ato"))
        return ArmMeans(data, propensity, outcome_model(data).whole(), weighting=False).fit(request, errors)
    blocks, comparison = outcome_model(data), ComparedMeans(data, request)
    model = blocks.example.fit
    sizes, sums, totals, gradients = blocks.total(partial(_sums, comparison.means, errors is not None))
    sizes = np.array(list(map(require_rows, sizes)))
    unsupported = [term for own in totals / sizes[:, None] for term in model.unsupported(own)]
    centred, influence = sums / sizes, None
    if errors is not None:
        scores = partial(_scores, comparison.means, sizes, centred, gradients)
        influence = Influence.over(blocks, scores, len(centred))
    return comparison.fit(centred, influence, unsupported, model.simplified)


def _sums(means: Means, with_gradients: bool, block: Predictions) -> tuple[Floats, Floats, Floats, Floats]:
    """For each mean: its population's weight, and the weighted sums of the predictions, columns and gradients."""
    sizes, sums = np.zeros((2, len(means)))
    totals, gradients = np.zeros((len(means), len(block.columns))), np.zeros((len(means), 2, len(block.columns)))
    for index, (setting, population) in enumerate(means):
        weights, predicted = block.sample.row_weights * population.members(block.sample, None), block.predict(setting)
        sizes[index], sums[index] = weights.sum(), weights @ predicted
        if not block.fit.factors.kept.all():
            totals[index] = block.totals(setting, weights)
        if with_gradients:
            gradients[index] = block.gradient(setting, weights, predicted)
    return sizes, sums, totals, gradients


def _scores(means: Means, sizes: Floats, centred: Floats, gradients: Floats, block: Predictions) -> Scores:
    sample, (values, weights) = block.sample, np.empty((2, len(means), len(block.sample)))
    residuals = block.residuals if sample.copies is None else block.residuals * sample.copies
    for index, (setting, population) in enumerate(means):
        spread = sample.row_weights * population.members(sample, None) * (block.predict(setting) - centred[index])
        weights[index] = block.outcome_weights(gradients[index] / sizes[index])
        values[index] = spread / sizes[index] + weights[index] * residuals
    return Scores.of(values, sample, Outcomes(weights, block.residuals, block.leverage()))
