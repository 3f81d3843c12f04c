"""What each row says of one contrast, given `dml`'s cross-fitted nuisances. All arrays are (n,)."""

from dataclasses import dataclass

import numpy as np

from causalcli.data.sample import Sample
from causalcli.expressions.values import Floats, Mask
from causalcli.models.nuisances import ArmNuisances, DoseNuisances


@dataclass(frozen=True, eq=False)
class Readings:
    """A weighted mean of `scores` estimates an average effect; `slopes` are less noisy, but favour good overlap."""

    scores: Floats  # doubly robust
    score_weights: Floats
    pulls: Floats  # how far a score moves for a unit more of its row's outcome
    residuals: Floats  # of the outcome
    slopes: Floats  # the outcome's residual over the treatment's (Robinson 1988)
    slope_weights: Floats


def readings(
    sample: Sample, nuisances: ArmNuisances | DoseNuisances, pair: tuple[int, int], supported: Mask
) -> Readings:
    weights, left = sample.row_weights, nuisances.outcome_residuals
    if isinstance(nuisances, DoseNuisances):
        dose = nuisances.dose_residuals / sample.treatment.contrast_size
        pulls, information = _inverse(dose), weights * dose**2
        unexplained = left - dose * (information @ (pulls * left) / information.sum())
        return Readings(pulls * left, information, pulls, unexplained, pulls * left, information)
    first, second = pair
    chances, difference = nuisances.chances, nuisances.outcomes[first] - nuisances.outcomes[second]
    in_first, in_second = sample.received == first, sample.received == second
    inverses = in_first * _inverse(chances[first]), in_second * _inverse(chances[second])
    # Scaled to a mean of 1 as `dml`'s are, so that the groups add up to its average.
    counted = weights * supported / (float(weights @ supported) or 1.0)
    of_first, of_second = (one / (float(counted @ one) or 1.0) for one in inverses)
    pulls = of_first - of_second
    surprise = (in_first - chances[first] / (chances[first] + chances[second])) * (in_first | in_second)
    slopes = difference + left * _inverse(surprise)
    return Readings(difference + pulls * left, weights, pulls, left, slopes, weights * surprise**2)


def _inverse(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros(len(values)), where=values != 0)
