"""Cross-fitting: each row's prediction comes from a model that was fitted without it (Chernozhukov et al. 2018)."""

from collections.abc import Sequence

import numpy as np

from causalcli.expressions.values import Floats, Integers

FOLDS = 5


class Folds:
    """Folds that do not depend on the order of the rows.

    `contents` are the (n,) columns that put the rows in an order of their own, the most telling last. `clusters` stay
    whole, and `strata` are spread evenly. A row that stands for copies of itself by its weight keeps them in its fold.
    """

    def __init__(
        self, contents: Sequence[Floats], seed: int, clusters: Integers | None = None, strata: Floats | None = None
    ) -> None:
        self.order = np.argsort(contents[-1])
        if not np.diff(contents[-1][self.order]).all():
            self.order = np.lexsort(contents if clusters is None else [clusters, *contents])
        units = clusters
        if units is None:
            units = np.empty(len(self.order), dtype=np.int64)
            units[self.order] = np.arange(len(self.order))
        shuffled = np.random.default_rng(seed).permutation(units.max() + 1)
        if strata is not None:
            means = np.bincount(units, strata) / np.bincount(units)
            shuffled = shuffled[np.argsort(means[shuffled], kind="stable")]
        turn = np.empty_like(shuffled)
        turn[shuffled] = np.arange(len(shuffled))
        self.fold = (turn % FOLDS)[units]

    def splits(self) -> list[tuple[Integers, Integers]]:
        """For each fold, the places in `order` of the rows to fit on and of the rows to predict."""
        folds = self.fold[self.order]
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(folds.max() + 1)]
