"""How closely simulated values match observed ones."""

import math
from collections.abc import Mapping

import numpy as np

from causalcli.expressions.values import Column, Floats, Labels, is_missing
from causalcli.numerics.bases import standardised
from causalcli.results.fit import MeanAndSd
from causalcli.studies.fitting.limits import natural_limits
from causalcli.studies.fitting.parent_limits import parent_limits

_WILD, _SPREAD_OFF = 2, 1.15  # times the observed spread
MOST_HEAP = 0.005  # of the rows, beyond chance
_FAR = 0.6  # beyond an observed end, as a share of the observed range


def chance_gap(rows: int) -> float:
    """The gap that sampling alone exceeds one time in twenty."""
    return 1.36 / math.sqrt(rows)


def distribution_gap(observed: Column, simulated: Column) -> float:
    """Kolmogorov's distance: the largest difference in the share at or below a value, or in the share of a label."""
    if isinstance(observed, Labels) and isinstance(simulated, Labels):
        codes = observed.codes, simulated.recoded(observed.levels).codes
        first, second = (np.bincount(one, minlength=len(observed.levels)) / len(one) for one in codes)
    else:
        ordered = np.sort(np.asarray(observed)), np.sort(np.asarray(simulated))
        first, second = (np.searchsorted(one, np.concatenate(ordered), side="right") / len(one) for one in ordered)
    return float(np.abs(first - second).max())


def moments(column: Column) -> MeanAndSd | None:
    if isinstance(column, Labels):
        return None
    return MeanAndSd(float(column.mean()), float(column.std(ddof=1)), float(column.min()), float(column.max()))


def end_gap(observed: Floats, simulated: Floats) -> tuple[float, float]:
    """The larger gap in the share at or beyond an observed end, and the most by which either is more than chance.

    Kolmogorov's distance all but ignores the tails, where values that are out of range, or piled on a limit, lie.
    """
    seen = np.array([np.mean(observed == observed.min()), np.mean(observed == observed.max())])
    gaps = np.abs(seen - [np.mean(simulated <= observed.min()), np.mean(simulated >= observed.max())])
    return float(gaps.max()), float((gaps - chance_share(seen, len(observed))).max())


def chance_share(seen: Floats | float, rows: int) -> Floats:
    """How far a share that was seen in this many rows may be from the true one."""
    return np.asarray(2.5 * np.sqrt(seen * (1 - seen) / rows) + 2 / rows)


def heap_gap(observed: Floats, simulated: Floats) -> tuple[float, float]:
    """The largest share that only the simulation piles on a limit, and the most by which one is more than chance.

    The limits are its least value, its least above zero, and its greatest. A heap holds more than the value beside
    it, and over twice the observed share.
    """
    values, counts = np.unique(simulated, return_counts=True)
    if len(values) <= 2:
        return 0.0, 0.0
    ends = [(0, 1), (-1, -2), *([(1, 2)] if values[0] == 0 else [])]
    seen = np.array([np.mean(observed == values[end]) for end, _ in ends])
    at_end, beside = counts[np.array(ends).T] / len(simulated)
    gaps = np.where(at_end > np.maximum(2 * seen, beside), at_end - np.maximum(seen, beside), 0)
    return float(gaps.max()), float((gaps - chance_share(seen, len(observed))).max())


def parent_limit_gaps(name: str, parents: tuple[str, ...], *data: Mapping[str, Column]) -> list[tuple[float, float]]:
    """As `heap_gap`, for the share at or beyond each limit that a parent sets in the first of two data sets."""
    rows = np.flatnonzero(~np.logical_or.reduce([is_missing(data[0][one]) for one in (name, *parents)]))
    values, causes = np.asarray(data[0][name][rows]), {parent: data[0][parent][rows] for parent in parents}
    gaps = []
    for limit in parent_limits(values, causes):
        seen = max(float(np.mean(limit.past(values, causes) >= 0)), 1 / len(rows))
        gap = max(float(np.mean(limit.past(np.asarray(data[1][name]), data[1]) >= 0)) - seen, 0)
        gaps.append((gap, gap - float(chance_share(seen, len(rows)))))
    return gaps


def range_verdict(observed: Floats, simulated: Floats) -> str:
    """Poor for impossible values or a wild spread, and fair for a spread or a reach that is clearly off."""
    natural, span, spread = natural_limits(observed), np.ptp(observed), observed.std()
    slack = 1e-9 * np.abs(observed).max()
    if simulated.min() < natural.low - slack or simulated.max() > natural.high + slack or is_wild(observed, simulated):
        return "poor"
    if not span:
        return "good"
    # The standard error of the logarithm of a standard deviation.
    error = math.sqrt(max((((observed - observed.mean()) / spread) ** 4).mean() - 1, 0) / (4 * len(observed)))
    allowed = _SPREAD_OFF * math.exp(2 * error)
    reach = max(observed.min() - simulated.min(), simulated.max() - observed.max()) / span
    return "good" if spread / allowed <= simulated.std() <= spread * allowed and reach <= _FAR else "fair"


def is_wild(observed: Column, simulated: Column) -> bool:
    if isinstance(observed, Labels) or isinstance(simulated, Labels):
        return False
    return bool(simulated.std() > _WILD * np.nanstd(observed) + 1e-12 * abs(np.nanmean(observed)))


def correlation_gap(name: str, parents: tuple[str, ...], *data: Mapping[str, Column]) -> float | None:
    """The largest difference between two data sets in the variable's correlation with a parent, or a label of one."""
    gaps = []
    for parent in parents:
        observed, simulated = (_correlations(rows[name], rows[parent]) for rows in data)
        gaps.append(float(np.abs(observed - simulated).max()))
    return max(gaps, default=None)


def _correlations(first: Column, second: Column) -> Floats:
    rows = np.flatnonzero(~(is_missing(first) | is_missing(second)))
    rows = rows[:: max(len(rows) // 100_000, 1)]
    return _standardised(first[rows]) @ _standardised(second[rows]).T / len(rows)


def _standardised(column: Column) -> Floats:
    """(1, n) for numbers, and (levels, n) for labels, in sorted order."""
    values = column.codes == np.argsort(column.levels)[:, None] if isinstance(column, Labels) else column[None]
    return standardised(np.asarray(values, dtype=float))
