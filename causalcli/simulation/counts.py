"""Quantiles of distributions on 0, 1, 2, ..., by searching their distribution functions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from causalcli.expressions.values import Floats, Integers, Mask


def count_quantile(
    cdf: Callable[..., Floats], moments: Callable[..., tuple[Any, Any, Any]], chance: Floats, parameters: Sequence[Any]
) -> Floats:
    """The smallest k with cdf(k, *parameters) > chance, for each of (n,) chances."""
    if len(chance) > 64 and all(np.ndim(parameter) == 0 for parameter in parameters):
        least, most = _searched(cdf, moments, np.array([chance.min(), chance.max()]), parameters)
        if most - least < len(chance):
            table = cdf(np.arange(least, most + 1), *parameters)
            found: Floats = least + np.searchsorted(table, chance, side="right")
            return found
    return _searched(cdf, moments, chance, parameters)


def _searched(
    cdf: Callable[..., Floats], moments: Callable[..., tuple[Any, Any, Any]], chance: Floats, parameters: Sequence[Any]
) -> Floats:
    from scipy.special import ndtri

    def reaches(counts: Floats, rows: Integers) -> Mask:
        own = (parameter[rows] if np.ndim(parameter) else parameter for parameter in parameters)
        return (counts >= 0) & ~(cdf(np.maximum(counts, 0), *own) <= chance[rows])

    # The Cornish-Fisher expansion is nearly always right or one off, so few rows take a third evaluation.
    mean, variance, third_over_variance = moments(*parameters)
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
