"""The simulated confounder: the estimate, had a standard normal U been behind these rows and been adjusted for.

With coefficient a on the treatment and b on the outcome, leaving U out biases least squares by a b / s², where s² is
the treatment's residual variance. Each cell is that formula, so cells do not depend on each other or on a seed.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from statistics import NormalDist

from causalcli.designs.adjustment.confounding.bias_scale import linear_scale
from causalcli.designs.adjustment.confounding.examined import Examined
from causalcli.options.gate import Grid
from causalcli.results.estimate import Effect
from causalcli.results.sensitivity import ConfounderGrid

_MOST_ON_TREATMENT, _MOST_ON_OUTCOME = 0.8, 0.9  # of the residual standard deviation, which no coefficient can pass
_MOST_ON_BINARY = 0.95  # of the slope that a 0/1 variable has when the confounder alone decides it
_PAST_TIPPING = 1.7  # the default grid's largest bias, at most, over the one that erases the effect
_RATIO_FACTOR = 2.5  # how far a ratio may go beyond both the estimate and no effect
_ROWS, _COLUMNS = 5, 6  # besides those of zero
_ROUND = (8, 6, 5, 4, 3, 2.5, 2, 1.5, 1.2, 1)

Steps = tuple[float, ...]


def confounder_grid(examined: Examined, asked: Grid) -> ConfounderGrid:
    linear, degrees = examined.least_squares()
    treatment, plain, moments = linear.layout.treatment, linear_scale(linear), linear.moments
    # How much the treatment's column differs between the two settings that are compared.
    size = treatment.contrast_size
    if treatment.arms:
        size = -1.0 if treatment.pairs[examined.contrast][0] == treatment.reference else 1.0
    mean_weight = moments.target / moments.rows
    treatment_variance = size**2 / float(plain.weights[examined.contrast]) / mean_weight / (degrees + 1)
    outcome_variance = plain.unexplained / mean_weight / degrees

    def cell(on_treatment: float, on_outcome: float) -> float | None:
        left = 1 - on_treatment * on_treatment / treatment_variance  # of U's variance, given the treatment
        if left <= 0 or on_outcome * on_outcome * left > outcome_variance:
            return None
        bias = size * on_treatment * on_outcome / treatment_variance
        estimate = examined.bias.removed(bias) if bias else examined.effect.estimate
        return None if math.isnan(estimate) else estimate

    treatment_sd, outcome_sd = math.sqrt(treatment_variance), math.sqrt(outcome_variance)
    most_on_treatment, most_on_outcome = _MOST_ON_TREATMENT * treatment_sd, _MOST_ON_OUTCOME * outcome_sd
    if treatment.arms:
        most_on_treatment = min(most_on_treatment, _MOST_ON_BINARY * _steepest_slope(treatment_variance))
    if examined.finding.data.census.events and outcome_sd:
        most_on_outcome = min(most_on_outcome, _MOST_ON_BINARY * _steepest_slope(outcome_variance))
    rows = asked.on_treatment or _steps_to(most_on_treatment, range(_ROWS + 1))
    columns = asked.on_outcome or _steps_to(most_on_outcome, range(-_COLUMNS // 2, _COLUMNS // 2 + 1))
    flips_at = examined.bias.difference * treatment_variance / size
    # An estimate near no effect tips at once, so the grid then spans its sampling error.
    error = examined.difference.effects[examined.contrast].se
    tipping = max(abs(flips_at), 2 * error * treatment_variance / abs(size) if math.isfinite(error) else 0)
    if not (asked.on_treatment or asked.on_outcome) and tipping and outcome_sd:
        rows, columns = _plausible_steps(
            math.copysign(_PAST_TIPPING * tipping, flips_at),
            treatment_sd / outcome_sd,
            (most_on_treatment, most_on_outcome),
            lambda product: _is_plausible(examined, size * product / treatment_variance),
        )
    cells = tuple(tuple(cell(a, b) for b in columns) for a in rows)
    possible = [value for row in cells for value in row if value is not None]
    return ConfounderGrid(rows, columns, cells, min(possible, default=None), max(possible, default=None), flips_at)


def _steepest_slope(variance: float) -> float:
    """The largest slope on a standard normal U of a 0/1 variable with this variance, p(1 - p).

    It is reached when the variable is 1 for just the share p with the highest U, and is the density at that cut.
    """
    rate = min(2 * variance / (1 + math.sqrt(max(1 - 4 * variance, 0))), 0.5)
    return NormalDist().pdf(NormalDist().inv_cdf(rate))


def _plausible_steps(
    furthest: float, spread_ratio: float, most: tuple[float, float], is_plausible: Callable[[float], bool]
) -> tuple[Steps, Steps]:
    """Rows and columns of like strength, whose product goes no further than `furthest`, nor than is plausible.

    Where a confounder that hides part of the effect would soon be implausible, its columns go to the other side.
    """
    most_on_treatment, most_on_outcome = most
    strongest = min(max(math.sqrt(abs(furthest) * spread_ratio), abs(furthest) / most_on_outcome), most_on_treatment)
    rows, sign = _steps_to(strongest, range(_ROWS + 1)), 1 if furthest > 0 else -1
    reach = min(abs(furthest) / rows[-1], most_on_outcome)
    for towards in range(_COLUMNS // 2, _COLUMNS + 1):
        step = next(one for one in _round_below(reach / towards) if is_plausible(sign * rows[-1] * one * towards))
        if is_plausible(sign * rows[-1] * step * (towards - _COLUMNS)):
            break
    return rows, _multiples(step, sorted(sign * at for at in range(towards - _COLUMNS, towards + 1)))


def plausible_range(effect: Effect) -> tuple[float, float]:
    """What a default picture shows. A ratio has no bound as an arm's mean nears zero, so it is given one."""
    if effect.scale == "difference":
        return -math.inf, math.inf
    shift = 1 - effect.null_value  # a lift is a ratio less one
    low, high = sorted((1, effect.estimate + shift))
    return low / _RATIO_FACTOR - shift, high * _RATIO_FACTOR - shift


def _is_plausible(examined: Examined, bias: float) -> bool:
    """Whether removing this bias leaves each risk between 0 and 1, and a ratio near those already in question."""
    before, after = examined.bias.arm_means, examined.bias.means_without(bias)
    if not bias:
        return True
    if examined.finding.data.census.events and any(
        0 < old < 1 and not 0 < new < 1 for old, new in zip(before, after, strict=True)
    ):
        return False
    low, high = plausible_range(examined.effect)
    return low <= examined.bias.removed(bias) <= high


def _steps_to(most: float, steps: range) -> Steps:
    """Multiples of a round number, the last of them at most `most`."""
    return _multiples(next(_round_below(most / steps[-1])), steps) if most > 0 else (0.0,)


def _round_below(most: float) -> Iterator[float]:
    """The round numbers from `most` down."""
    numbers = (float(f"{digits}e{power}") for power in count(math.floor(math.log10(most)), -1) for digits in _ROUND)
    return (number for number in numbers if number <= most)


def _multiples(step: float, times: Iterable[int]) -> Steps:
    return tuple(float(f"{step * one:.6g}") for one in times)
