"""The bandwidth that minimises the mean squared error of the jump, and the one for estimating its bias.

Calonico, Cattaneo and Titiunik (2014), with the plug-in steps of Calonico, Cattaneo, Farrell and Titiunik (2017).
"""

from dataclasses import dataclass

import numpy as np

from causalcli.designs.discontinuity.sides import Polynomial, Sides, variance, without_covariates
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats
from causalcli.parallel import ordered_map

FEWEST_VALUES = 6  # on each side: the first step fits a quartic
_TRIANGULAR = 2.576  # the kernel's constant in Silverman's rule
_NORMAL_QUARTILES = 1.349
_REPEATED = 0.2  # the share of a side's rows that repeat a value, from which the pilots must span ten values
_BULK = 20  # pilot bandwidths
_JUST_OVER = 1 + 1e-8
_THREADED = 100_000  # rows on a side


@dataclass(frozen=True)
class Bandwidths:
    main: float
    bias: float

    def times(self, factor: float) -> "Bandwidths":
        return Bandwidths(self.main * factor, self.bias * factor)


def chosen_bandwidths(sides: Sides, errors: str, responses: int = 1) -> Bandwidths:
    """With two `responses`, they are for the ratio of the first's jump to the second's."""
    fewest = min(sides, key=lambda side: len(side.nearest))
    if len(fewest.nearest) < FEWEST_VALUES:
        cause = (
            f"the running variable has too few distinct values {fewest.where} the cutoff "
            f"to choose a bandwidth: {len(fewest.nearest)}, of the {FEWEST_VALUES} needed"
        )
        raise NotEstimableError(cause, "give one with --bandwidth, wide enough to hold three values on each side")
    widest = max(float(side.distance[-1]) for side in sides)
    has_repeats = any(side.distinct <= (1 - _REPEATED) * len(side) for side in sides)
    least = max(side.nearest[-1] for side in sides) * _JUST_OVER if has_repeats else 0.0
    pilot = _TRIANGULAR * spread(sides) * sum(side.distinct for side in sides) ** -0.2
    pilot = _holding(sides, 5, max(min(pilot, widest), least))
    if responses == 2 and any(np.ptp(side.values[1, : side.within(pilot)]) == 0 for side in sides):
        # The treatment has no noise on one side, so the outcome alone decides.
        below, above = (side.with_values(np.delete(side.values, 1, axis=0)) for side in sides)
        sides, responses = (below, above), 1

    def step(order: int, power: int, wider: list[float], *, shrunk: bool = True) -> float:
        def of_side(index: int) -> tuple[float, float, float]:
            near, far = Polynomial(sides[index], order, pilot), Polynomial(sides[index], order + 1, wider[index])
            return _terms(near, power, far, errors, responses, shrunk)

        terms = list(ordered_map(of_side, (0, 1)) if len(sides[0]) > _THREADED else map(of_side, (0, 1)))
        (noise, _, doubt), bias = np.sum(terms, axis=0), terms[1][1] - terms[0][1]
        if noise == 0 or bias**2 + doubt == 0:  # no noise or no curve, and so nothing to trade
            return pilot
        ratio = (2 * power + 1) * noise / (2 * (order + 1 - power) * (bias**2 + doubt))
        return min(pilot * float(ratio) ** (1 / (2 * order + 3)), widest)

    whole = [float(side.distance[-1]) * _JUST_OVER for side in sides]
    try:
        for_cubic = step(3, 3, whole, shrunk=False)
    except NotEstimableError:  # one far value squeezes the rest into a point
        for_cubic = step(3, 3, [_holding(sides, 5, _BULK * pilot)] * 2, shrunk=False)
    for_cubic = _holding(sides, 4, max(for_cubic, least))
    for_bias = _holding(sides, 3, step(2, 2, [for_cubic] * 2))
    return Bandwidths(_holding(sides, 2, step(1, 0, [for_bias] * 2)), for_bias)


def spread(sides: Sides) -> float:
    """Of the running variable: its standard deviation, or less if its quartiles say that it has long tails."""
    below, above = (side.distance for side in sides)
    count = len(below) + len(above)
    mean = (above.sum() - below.sum()) / count
    deviation = float(np.sqrt(max((below @ below + above @ above - count * mean**2) / (count - 1), 0)))

    def ranked(rank: int) -> float:
        return float(above[rank - len(below)] if rank >= len(below) else -below[len(below) - 1 - rank])

    low, high = ((ranked((part * count - 1) // 4) + ranked(part * count // 4)) / 2 for part in (1, 3))
    return min(deviation, (high - low) / _NORMAL_QUARTILES) or deviation


def _holding(sides: Sides, values: int, bandwidth: float) -> float:
    """The bandwidth; or, if it lacks so many distinct values on a side, one that reaches to the value after them."""
    short = (side for side in sides if side.distinct_within(bandwidth) < values)
    return max((side.nearest[values] for side in short), default=bandwidth)


def _terms(
    fit: Polynomial, power: int, wider: Polynomial, errors: str, responses: int, shrunk: bool
) -> tuple[float, float, float]:
    """For one side's coefficient of `power`: its variance, its bias, and three times the variance of that bias.

    The last keeps the bandwidth finite where the bias seems to be nil (Imbens and Kalyanaraman 2012).
    """
    mix = _combination(fit, power, responses)
    leak = fit.leak[power] * (fit.bandwidth / wider.bandwidth) ** wider.order
    bias = leak * float(wider.derivative(wider.order) @ mix)
    doubt = 3 * leak**2 * _variance(wider, wider.order, mix, errors) if shrunk else 0.0
    return _variance(fit, power, mix, errors), bias, doubt


def _combination(fit: Polynomial, power: int, responses: int) -> Floats:
    """(m,): the values as one response. A ratio is taken to first order."""
    mix = without_covariates([fit], responses)
    if responses == 1:
        return np.asarray(mix[0])
    # Levels are taken as they are: less the covariates' part, they would depend on where those have their zero.
    top, bottom = mix @ fit.derivative(power) if power else fit.derivative(0)[:2]
    return np.asarray(mix[0] / bottom - mix[1] * top / bottom**2 if bottom else mix[0])


def _variance(fit: Polynomial, power: int, mix: Floats, errors: str) -> float:
    scores = fit.weights(power, fit.count) * (mix @ fit.residuals(errors, fit.count))
    return variance([fit.side], [scores])
