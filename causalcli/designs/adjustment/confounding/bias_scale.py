"""How large a bias a confounder that was left out can cause.

Every bound here has one form (Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis 2022):

    |bias| <= sqrt(unexplained * weights) * sqrt(r2_outcome * r2_treatment / (1 - r2_treatment))

`unexplained` is the outcome's residual sum of squares, and `weights` the sum of the squared weights that the estimate
gives the outcomes. For least squares it is the formula of Cinelli and Hazlett (2020).
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.designs.adjustment.methods import Dml, Ols
from causalcli.designs.adjustment.methods.arm_means import WeightedFit
from causalcli.designs.adjustment.methods.dml import ArmsCrossFit, DoseCrossFit
from causalcli.expressions.values import Floats
from causalcli.inference.fit import Fit, Request
from causalcli.inference.influence import Influence, Scores
from causalcli.inference.least_squares import LeastSquaresFit
from causalcli.models.linear import LinearFit, Regression, fit_linear, regressions, treatment_part
from causalcli.models.outcome import Predictions, outcome_model
from causalcli.models.propensity import Population, propensities
from causalcli.numerics.blocks import Blocks, Held


@dataclass(frozen=True, eq=False)
class BiasScale:
    unexplained: float
    weights: Floats  # (contrasts,)
    influence: Influence | None = None  # of the logarithm of each contrast's spread (their theorem 4)

    def spread(self, contrast: int) -> float:
        return math.sqrt(self.unexplained * self.weights[contrast])


def linear_scale(linear: LinearFit, blocks: Blocks[Regression] | None = None) -> BiasScale:
    """With influence values, given the `blocks` that it was fitted to."""
    scale = BiasScale(linear.residual_squares, (linear.directions * linear.contrasts).sum(axis=1))
    if blocks is None:
        return scale
    return replace(scale, influence=Influence.over(blocks, partial(_linear_scores, linear, scale), len(scale.weights)))


def bias_scale(data: Dataset, request: Request, found: Fit | None = None) -> BiasScale:
    """`found` is the request's fit on these data, if that is at hand."""
    if request.method.is_least_squares:
        found = found or request.fit(data)
        assert isinstance(found, LeastSquaresFit)
        if isinstance(request.method, Ols):  # its bounds rescale the error instead
            return linear_scale(found.linear)
        return linear_scale(found.linear, regressions(found.source, found.target))
    if isinstance(request.method, Dml):
        return _cross_fitted(data, request, found or request.fit(data, request.method.errors[0]))
    if data.example.treatment.arms is None:
        blocks = regressions(data.viewed(_with_modifiers))
        return linear_scale(fit_linear(blocks), blocks)
    # The bound is for the estimand, so a method with no weights or outcome model of its own borrows them.
    squares = outcome_model(data.viewed(Sample.plain), by_arm=True).derived(_residual_squares)
    chances = propensities(data, found.propensity if isinstance(found, WeightedFit) else None)
    return _weighted_scale(squares, chances, request.estimand)


def _cross_fitted(data: Dataset, request: Request, found: Fit) -> BiasScale:
    assert isinstance(found, ArmsCrossFit | DoseCrossFit)
    sample = data.whole()
    squares = sample.row_weights * found.residuals**2
    if isinstance(found, ArmsCrossFit):
        return _weighted_scale(Held(squares), propensities(data, found.propensity), request.estimand)
    information = sample.row_weights * found.dose_residuals**2
    scale = BiasScale(float(squares.sum()), np.array([sample.treatment.contrast_size**2 / information.sum()]))
    values = _of_log_spread(scale, squares, -information[None] / information.sum())
    return replace(scale, influence=Influence.of(values, sample))


def _weighted_scale(squares: Blocks[Floats], chances: Blocks[tuple[Sample, Floats]], estimand: str) -> BiasScale:
    """From the rows' squared residuals, and the debiased sum of squared weights, 2 m(a) - a² (their lemma 3).

    m(a) is the weight that each row would have in each arm, so it counts the rows of which an arm happens to have none.
    """
    sums = chances.total(partial(_weight_sums, estimand))
    population, expected, observed = sums[:3]
    debiased, plain = (2 * expected - observed) / population**2, observed / population**2
    least = (1 / sums[3:]).sum(axis=0)  # no weights are more even than equal ones
    # A few huge weights can take the debiased sum to zero, which would claim that nothing could bias the estimate.
    is_debiased = debiased > least / 2
    scale = BiasScale(float(squares.total(np.sum)), np.where(is_debiased, debiased, np.maximum(plain, least)))
    slopes = np.zeros_like(sums)  # of the logarithm of `scale.weights`, in each of the sums
    numerator = np.where(is_debiased, 2 * expected - observed, observed)
    slopes[:3] = -2 / population, np.where(is_debiased, 2, 0) / numerator, np.where(is_debiased, -1, 1) / numerator
    scores = partial(_weighted_scores, estimand, scale, slopes)
    return replace(scale, influence=Influence.over(squares.beside(chances), scores, len(population)))


def _of_log_spread(scale: BiasScale, squares: Floats, of_log_weights: Floats) -> Floats:
    """(contrasts, n) from each row's (n,) part of `unexplained`, and its influence on the logarithm of `weights`."""
    return np.asarray((squares / (scale.unexplained or 1) + of_log_weights) / 2)


def _weighted_scores(
    estimand: str, scale: BiasScale, slopes: Floats, block: tuple[Floats, tuple[Sample, Floats]]
) -> Scores:
    squares, (sample, chances) = block
    pairs = zip(sample.treatment.pairs, slopes.T, strict=True)
    of_weights = np.array([own @ _weight_terms(estimand, sample, chances, pair) for pair, own in pairs])
    return Scores.of(_of_log_spread(scale, squares, of_weights), sample)


def _linear_scores(linear: LinearFit, scale: BiasScale, regression: Regression) -> Scores:
    sample, stacked = regression.part()
    squares = sample.row_weights * (stacked[-1] - linear.coefficients @ stacked[:-1]) ** 2
    of_weights = -sample.row_weights * (linear.directions @ stacked[:-1]) ** 2
    if regression.varies:  # then each contrast is a mean over the rows, and has an error too
        treatment, first = linear.layout.treatment, linear.layout.first_treatment
        for index, direction in enumerate(linear.directions):
            parts = [
                treatment_part(sample, one.applied(sample.received), direction[first:]) for one in treatment.settings
            ]
            by_row = treatment.differences[index] @ np.array(parts)
            of_weights[index] += 2 * (by_row - scale.weights[index]) * sample.row_weights / linear.moments.target
    return Scores.of(_of_log_spread(scale, squares, of_weights / scale.weights[:, None]), sample)


def _with_modifiers(sample: Sample) -> Sample:
    return sample.interacted(sample.covariates if sample.modifiers is None else sample.modifiers)


def _residual_squares(block: Predictions) -> Floats:
    return np.asarray(block.sample.row_weights * block.residuals**2)


def _weight_sums(estimand: str, block: tuple[Sample, Floats]) -> Floats:
    """(5, contrasts)."""
    sample, chances = block
    return np.array([_weight_terms(estimand, sample, chances, pair).sum(axis=1) for pair in sample.treatment.pairs]).T


def _weight_terms(estimand: str, sample: Sample, chances: Floats, pair: tuple[int, int]) -> Floats:
    """(5, n) each row's part of the population, of m(a) and of a², before scaling; and of the two arms."""
    target, terms = Population.of(estimand, pair), np.zeros((5, len(sample)))
    tilt = target.tilt(chances)
    terms[0] = tilt if target.arm is None else sample.received == target.arm
    for side, arm in enumerate(pair):
        inverse, in_arm = tilt / chances[arm], sample.received == arm
        terms[1] += terms[0] * inverse
        terms[2, in_arm] += inverse[in_arm] ** 2
        terms[3 + side] = in_arm
    terms *= sample.row_weights
    return terms


def robustness_value(strength: float) -> float:
    """The equal partial R²s that make a bias of `strength` times the spread (Cinelli and Hazlett 2020)."""
    return 2 / (1 + math.sqrt(1 + 4 / strength**2)) if strength > 1e-150 else 0.0


def ratio(size: float, spread: float) -> float:
    """`size / spread`; a perfect fit has no spread, and is as robust as can be."""
    return min(abs(size) / spread, 1e150) if spread else 1e150 * bool(size)
