"""Sums within the levels of a grouping. A block's cost follows its rows, however many levels all the data have."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.groups import Grouping


@dataclass(frozen=True, eq=False)
class LevelSums:
    """Of one block."""

    present: slice | Integers
    sums: Floats  # (k, levels that are present)
    levels: int  # in all the data

    @classmethod
    def of(cls, grouping: Grouping, columns: Iterable[Floats]) -> "LevelSums":
        present, places = grouping.present()
        return cls(present, np.array([places.totals(one) for one in columns], dtype=float), grouping.count)

    def added_to(self, total: Floats | None) -> Floats:
        """(k, levels). `total` is changed; None starts one."""
        if total is None:
            if isinstance(self.present, slice):
                return self.sums
            total = np.zeros((len(self.sums), self.levels))
        total[:, self.present] += self.sums
        return total


def level_totals(parts: Iterable[LevelSums]) -> Floats:
    """(k, levels)."""
    total = None
    for part in parts:
        total = part.added_to(total)
    assert total is not None
    return total
