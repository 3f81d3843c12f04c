"""A test of conditional independence for numbers and categories.

It is the generalised covariance measure (Shah and Peters 2020): regress each variable flexibly on the given ones,
and ask whether the residuals covary. Its variance is robust, so unequal spread does not fool it.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from causalcli.expressions.values import Floats, Integers
from causalcli.models.coding import dummies, products
from causalcli.models.groups import Groups, grouped
from causalcli.models.least_squares import factored, gram, residuals, with_intercept
from causalcli.models.sample import Grouping
from causalcli.models.splines import bends
from causalcli.models.survey import FEW_VALUES, few_values
from causalcli.models.variance import covariance, wald_test

_MOST_TESTED_LEVELS = 12  # the rarer ones of a tested category are pooled
_ROWS_PER_COLUMN = 8
_MOST_COLUMNS = 300


@dataclass(frozen=True)
class Dependence:
    p_value: float
    correlation: float  # partial, less what chance alone would give


class Variable:
    def __init__(self, values: Floats | Groups) -> None:
        self.numbers = None if isinstance(values, Groups) else (values - values.mean()) / (values.std() or 1)
        few = not isinstance(values, Groups) and few_values(values) is not None
        groups = values if isinstance(values, Groups) else grouped(values) if few else None
        self.codes: Integers | None = groups.codes if groups else None
        self.levels = len(groups.keys) if groups else 0

    @cached_property
    def main(self) -> Floats:
        """What is tested first: the number, or the category's dummies."""
        return self._dummies() if self.numbers is None else self.numbers[None]

    @cached_property
    def curved(self) -> Floats | None:
        """What shows a dependence that is not a trend: a U-shape, or codes that stand for categories."""
        if self.numbers is None or 0 < self.levels <= 2:
            return None
        if self.levels:
            return self._dummies()
        ordered = np.sort(self.numbers)
        ranks = (np.searchsorted(ordered, self.numbers) + np.searchsorted(ordered, self.numbers, "right")) / len(
            ordered
        )
        return np.asarray((ranks - 1) ** 2)[None]

    def _dummies(self) -> Floats:
        assert self.codes is not None
        commonest = np.argsort(-np.bincount(self.codes), kind="stable")[: min(self.levels - 1, _MOST_TESTED_LEVELS)]
        return np.asarray(self.codes == commonest[:, None], dtype=float)

    def basis(self, knots: int) -> Floats:
        """As a given variable."""
        if self.codes is not None:
            return dummies(self.codes, self.levels)[1:]
        assert self.numbers is not None
        return np.vstack([self.numbers, bends(self.numbers, knots)])


@dataclass(frozen=True, eq=False)
class Tester:
    weights: Floats | None
    clusters: Grouping | None

    def dependence(self, x: Variable, y: Variable, given: Sequence[Variable], *, thorough: bool) -> Dependence | None:
        """None if there are too few rows to test it. `thorough` conditions on a far richer model, at more cost."""
        basis = _basis(given, x.main.shape[1], thorough)
        if basis is None or not len(x.main) or not len(y.main):
            return None
        if len(given) > 1:
            # A variable that is a curved function of an index of the others, as a 0/1 one is, needs that curve too.
            both = np.vstack([x.main[:1], y.main[:1]])
            fitted = both - residuals(both, basis, self.weights)
            basis = np.vstack([basis, *(bends(one, 6 if thorough else 3) for one in fitted)])
        sides = [(x.main, y.main), (x.curved, y.main), (x.main, y.curved)]
        found = [self._covariation(a, b, basis) for a, b in sides if a is not None and b is not None]
        tested = [one for one in found if one is not None]
        if not tested:
            return None
        best = min(tested, key=lambda one: one.p_value)
        return Dependence(min(best.p_value * len(tested), 1.0), best.correlation)

    def _covariation(self, first: Floats, second: Floats, basis: Floats) -> Dependence | None:
        rows, weights = basis.shape[1], np.ones(basis.shape[1]) if self.weights is None else self.weights
        sides = []
        for side in (first, second):
            # Whitened, and without any column that the given variables determine.
            factors = factored(gram(np.vstack([basis, side]), self.weights))
            own = factors.root[len(basis) :][factors.kept[len(basis) :]]
            sides.append(own[:, : len(basis)] @ basis + own[:, len(basis) :] @ side)
        spare = rows - int(factors.kept[: len(basis)].sum())
        scores = products(*sides) * weights
        if not len(scores) or spare < 2 * len(scores) or (self.clusters and self.clusters.count < 2 * len(scores) + 2):
            return None
        correlations = scores.sum(axis=1)
        squares = float(correlations @ correlations)
        spread = covariance(scores, self.clusters) * rows / spare
        # The robust variance fails for rare categories, and the plain one under unequal spread: both must agree.
        p_value = max(wald_test(correlations, spread, np.inf)[1], float(special.chdtrc(len(scores), spare * squares)))
        return Dependence(p_value, float(np.sqrt(max(squares - (len(scores) - 1) / spare, 0))))


def _basis(given: Sequence[Variable], rows: int, thorough: bool) -> Floats | None:
    room = min(rows // _ROWS_PER_COLUMN, _MOST_COLUMNS)
    knots = int(np.clip(room // (2 * len(given) or 1) - 1, 1, 40 if thorough else 4))
    if sum(one.levels or 1 + knots for one in given) > 2 * room:
        return None
    blocks = [np.ones((1, rows)), *(one.basis(knots) for one in given)]
    room -= sum(map(len, blocks))
    for width, build in _interactions(given, thorough):
        if width <= room:
            blocks.append(products(*build))
            room -= width
        if room <= 0:
            break
    return with_intercept(*blocks[1:]) if len(blocks) > 1 else blocks[0]


def _interactions(given: Sequence[Variable], thorough: bool) -> Iterator[tuple[int, Sequence[Floats]]]:
    """Products of pairs, and then with `thorough` of triples and of the pairs' curves."""
    lines = [one.basis(0) for one in given if one.levels <= 3 * FEW_VALUES]
    groups: list[Iterator[tuple[Floats, ...]]] = [itertools.combinations(lines, 2)]
    if thorough:
        curves = [one.basis(3) for one in given if one.levels <= 3 * FEW_VALUES]
        groups += [
            itertools.combinations(curves, 2),
            itertools.combinations(lines, 3),
            itertools.combinations(lines, 4),
        ]
    for blocks in itertools.islice(itertools.chain(*groups), 10 * _MOST_COLUMNS):
        yield int(np.prod([len(block) for block in blocks])), blocks
