"""Noisy readings of each row's effect, from which every learner and every figure here is made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalcli.expressions.values import Floats, Integers, Mask

Selection = slice | Integers | Mask


@dataclass(frozen=True, eq=False)
class Signal:
    """The weighted mean of `values`, among rows that are alike in `variables`, estimates their effect.

    The rows are in a random order, so the first few are a random sample.
    """

    variables: Floats  # (p, n), standardised
    values: Floats  # (n,)
    weights: Floats  # (n,)
    units: Integers  # (n,) each row's cluster, or else its own place
    lots: Floats  # (n,) a draw from [0, 1) that a cluster shares, for splitting the rows

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Selection) -> "Signal":
        return Signal(self.variables[:, rows], self.values[rows], self.weights[rows], self.units[rows], self.lots[rows])

    @cached_property
    def mean(self) -> float:
        return float(self.weights @ self.values / self.weights.sum()) if self.weights.any() else 0.0

    def noise(self, fitted: Floats | float) -> float:
        """The variance of a reading of weight 1, such that a weighted mean has this over its total weight."""
        squares = (self.weights * (self.values - fitted)) ** 2
        return max(float(squares.sum() / self.weights.sum()), 1e-12)

    def strengths(self) -> Floats:
        """(p,): about a chi-square for how the readings follow each variable, in a line or a fold."""
        left, found = self.weights * (self.values - self.mean), np.zeros(len(self.variables))
        for shape in (self.variables, np.abs(self.variables)):
            scores = (shape - np.average(shape, axis=1, weights=self.weights)[:, None]) * left
            found += scores.sum(axis=1) ** 2 / np.maximum((scores**2).sum(axis=1), 1e-12)
        return found

    def by_unit(self, scores: Floats) -> Floats:
        """(n,) scores, added up within each cluster that has any rows here."""
        return np.asarray(np.bincount(self.units, scores)[np.bincount(self.units) > 0], dtype=float)

    def z_score(self, scores: Floats) -> float:
        """About standard normal if the (n,) scores have mean zero."""
        sums = self.by_unit(scores)
        size = np.linalg.norm(sums)
        return float(sums.sum() / size) if size > 0 else 0.0
