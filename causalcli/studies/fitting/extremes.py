"""The few rows that lie so far out that they, and not the rest, set a variable's spread."""

import numpy as np

from causalcli.expressions.values import Column, Labels
from causalcli.numerics.groups import few_values
from causalcli.results.fit import Extremes

_MOST_ROWS = 0.02
_JUMP, _INFLATION = 3, 2  # times the next row's distance from the median; times the spread of the rest


def extremes_of(column: Column) -> Extremes | None:
    if isinstance(column, Labels) or few_values(values := column[~np.isnan(column)]) is not None:
        return None
    distances = np.abs(values - np.median(values))
    order = np.argsort(-distances, kind="stable")
    furthest = distances[order[: int(_MOST_ROWS * len(values)) + 2]]
    jumps = np.flatnonzero((furthest[:-1] >= _JUMP * furthest[1:]) & (furthest[1:] > 0))
    if not len(jumps):
        return None
    far, rest = np.split(values[order], [jumps[-1] + 1])
    if values.std() < _INFLATION * rest.std():
        return None
    return Extremes(len(far), float(far.min()), float(far.max()), float(rest.min()), float(rest.max()))
