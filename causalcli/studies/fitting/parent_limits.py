"""Limits that move with a parent, as years of work never pass age less fifteen."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from causalcli.expressions.parser import quoted_name
from causalcli.expressions.values import Column, Floats, Labels, value_label
from causalcli.numerics.groups import few_values
from causalcli.studies.fitting.regression import regress
from causalcli.studies.fitting.terms import plus, straight_terms

_MOST_DRIFT = 0.25  # of the edge against the parent, as a share of how far the parent moves
_TIGHTER = 0.9


@dataclass(frozen=True)
class ParentLimit:
    parent: str
    side: int  # 1 for a ceiling, and -1 for a floor
    offset: float

    def past(self, values: Floats, parents: Mapping[str, Column]) -> Floats:
        """How far each value is beyond the limit: zero on it, and negative within it."""
        distance = self.side * (values - np.asarray(parents[self.parent]) - self.offset)
        return np.where(np.abs(distance) <= 1e-12 * (np.abs(values) + abs(self.offset)), 0, distance)

    @property
    def text(self) -> str:
        return plus(quoted_name(self.parent), value_label(self.offset))

    def holding(self, function: str, *, rounded: bool) -> str:
        limit = self.text
        if rounded:
            limit = f"floor({limit})" if self.side > 0 else f"-floor(-({limit}))"
        return f"{'min' if self.side > 0 else 'max'}({function}, {limit})"


def parent_limits(values: Floats, parents: Mapping[str, Column]) -> Iterator[ParentLimit]:
    """Each edge of the values that rises one for one with a parent, through its low, middle and high thirds."""
    for name, column in parents.items():
        if isinstance(column, Labels) or few_values(column) is not None:
            continue
        third = np.searchsorted(np.quantile(column, (1 / 3, 2 / 3)), column)
        thirds = [third == one for one in np.unique(third)]
        travel = np.ptp([np.median(column[rows]) for rows in thirds])
        for side in (1, -1):
            edges = [float((side * (values - column))[rows].max()) for rows in thirds]
            room = max(edges) - float(np.mean(side * (values - column)))
            if np.ptp(edges) < _MOST_DRIFT * travel and not _is_edge_of_noise(side * values, parents, room):
                yield ParentLimit(name, side, side * _rounded_up(max(edges), float(values.std())) + 0.0)


def _is_edge_of_noise(values: Floats, parents: Mapping[str, Column], room: float) -> bool:
    """Whether an upper edge that moves with all the parents leaves clearly less than this mean `room` under it."""
    return bool(regress(values, parents, "identity", straight_terms(parents)).scores.max() < _TIGHTER * room)


def _rounded_up(value: float, spread: float) -> float:
    digits = max(3 - math.floor(math.log10(spread or 1)), 0)
    return round(math.ceil(value * 10.0**digits) / 10.0**digits, digits)
