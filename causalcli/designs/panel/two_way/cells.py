"""The pairs of levels that two factors take together, and the treatment in each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.chunks import chunks
from causalcli.numerics.groups import grouped


@dataclass(frozen=True, eq=False)
class Cells:
    first: Integers
    second: Integers
    low: Floats  # the least treatment
    high: Floats
    weights: Floats | None  # None is 1 for each, as for the next
    rows: Floats | None

    @property
    def are_uniform(self) -> bool:
        return self.low is self.high or np.array_equal(self.low, self.high)

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        """Of blocks that may share pairs."""
        if len(parts) == 1:
            return parts[0]
        filled = ([np.ones(len(part.low)) if one is None else one for one in vars(part).values()] for part in parts)
        return cls(*map(np.concatenate, zip(*filled, strict=True))).merged()

    def merged(self) -> "Cells":
        """With one entry for each pair."""
        width = int(self.second.max(initial=0)) + 1
        if self._are_distinct(width):
            return self
        distinct = grouped((self.first * width + self.second).astype(float))
        low, high = np.array([[np.inf], [-np.inf]]).repeat(len(distinct.keys), axis=1)
        np.minimum.at(low, distinct.codes, self.low)
        np.maximum.at(high, distinct.codes, self.high)
        weights, rows = (np.bincount(distinct.codes, one).astype(float) for one in (self.weights, self.rows))
        first, second = np.divmod(distinct.keys.astype(np.int64), width)
        return Cells(first, second, low, high, weights, rows)

    def _are_distinct(self, width: int) -> bool:
        """Whether that is quickly seen, as it is in most panels."""
        possible = (int(self.first.max(initial=0)) + 1) * width
        if possible > 8 * len(self.first):
            return False
        occurs = np.zeros(possible, dtype=bool)
        for rows in chunks(len(self.first)):
            occurs[self.first[rows] * width + self.second[rows]] = True
        return bool(np.count_nonzero(occurs) == len(self.first))
