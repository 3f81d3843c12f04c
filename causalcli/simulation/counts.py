"""Quantiles of distributions on 0, 1, 2, ..., by counting up or by searching their distribution functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalcli.expressions.values import Floats, Integers, Mask

_MOST_STEPS = 120
_MOST_MEAN, _MOST_FIXED_MEAN = 60, 20  # beyond these a search, or one table, is quicker than counting up
_DOUBT = 1e-10  # far more than the rounding in a sum of chances


@dataclass(frozen=True)
class Counts:
    """Each is a function of the parameters."""

    cdf: Callable[..., Floats]  # with k before them
    moments: Callable[..., tuple[Any, Any, Any]]  # the mean, the variance, and the third central moment over that
    recursion: Callable[..., tuple[Any, Any, Any]]  # log P(0), and the a and b of P(k) = (a + b / k) P(k - 1)


def count_quantile(counts: Counts, chance: Floats, parameters: Sequence[Any]) -> Floats:
    """The smallest k with cdf(k, *parameters) > chance, for each of (n,) chances."""
    if not len(chance):
        return np.zeros(0)
    is_fixed = all(np.ndim(parameter) == 0 for parameter in parameters)
    if np.mean(counts.moments(*parameters)[0]) <= (_MOST_FIXED_MEAN if is_fixed else _MOST_MEAN):
        found, is_sure = _counted_up(chance, *counts.recursion(*parameters))
        if len(rows := np.flatnonzero(~is_sure)):
            found[rows] = _searched(counts, chance[rows], _of_rows(parameters, rows))
        return found
    if len(chance) > 64 and is_fixed:
        least, most = _searched(counts, np.array([chance.min(), chance.max()]), parameters)
        if most - least < len(chance):
            table = counts.cdf(np.arange(least, most + 1), *parameters)
            return np.asarray(least + np.searchsorted(table, chance, side="right"))
    return _searched(counts, chance, parameters)


def _of_rows(values: Sequence[Any], rows: Integers) -> list[Any]:
    return [value[rows] if np.ndim(value) else value for value in values]


def _counted_up(chance: Floats, log_first: Any, a: Any, b: Any) -> tuple[Floats, Mask]:
    """By adding up the chances of 0, 1, 2, ...; and the rows in which that is sure to agree with the cdf."""
    first = np.where(log_first > -500, np.exp(log_first), np.nan)  # NaN is never sure
    least, most = _steps_within(chance - first, (first, a, b), 1)
    return least.astype(float), (least == most) & (most < _MOST_STEPS)


def _steps_within(left: Floats, recursion: Sequence[Any], start: int) -> tuple[Any, Any]:
    """The least and the most terms, from that of `start` - 1 on, that may be within each chance. `left` is used up."""
    term, a, b = recursion
    least, most = np.zeros((2, len(left)), dtype=np.uint8)
    for k in range(start, _MOST_STEPS + 1):
        is_open = ~(left < -_DOUBT)
        if 3 * np.count_nonzero(is_open) <= len(left):  # the few that are left go on alone
            if len(rows := np.flatnonzero(is_open)):
                more = _steps_within(left[rows], _of_rows((term, a, b), rows), k)
                least[rows] += more[0]
                most[rows] += more[1]
            break
        least += (left > _DOUBT).view(np.uint8)
        most += is_open.view(np.uint8)
        ratio = b * (1 / k)
        ratio += a
        term = term * ratio
        left -= term
    return least, most


def _searched(counts: Counts, chance: Floats, parameters: Sequence[Any]) -> Floats:
    from scipy.special import ndtri

    def reaches(values: Floats, rows: Integers) -> Mask:
        return (values >= 0) & ~(counts.cdf(np.maximum(values, 0), *_of_rows(parameters, rows)) <= chance[rows])

    # The Cornish-Fisher expansion is nearly always right or one off, so few rows take a third evaluation.
    mean, variance, third_over_variance = counts.moments(*parameters)
    score = np.clip(ndtri(chance), -9, 9)
    high = np.maximum(np.round(mean + np.sqrt(variance) * score + third_over_variance * (score**2 - 1) / 6), 0)
    low, everyone = high - 1, np.arange(len(chance))
    enough = reaches(high, everyone)
    rows, step = everyone[~enough], 1.0
    while len(rows):
        low[rows] = high[rows]
        high[rows] += step
        rows, step = rows[~reaches(high[rows], rows)], 2 * step
    rows, step = everyone[enough], 1.0
    while len(rows := rows[reaches(low[rows], rows)]):
        high[rows] = low[rows]
        low[rows] = np.maximum(low[rows] - step, -1)
        step *= 2
    rows = everyone
    while len(rows := rows[high[rows] - low[rows] > np.maximum(1, high[rows] * 2.0**-50)]):
        middle = np.floor((low[rows] + high[rows]) / 2)
        enough = reaches(middle, rows)
        high[rows[enough]], low[rows[~enough]] = middle[enough], middle[~enough]
    return np.asarray(high)
