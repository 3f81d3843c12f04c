"""A test of conditional independence for numbers and categories.

It is the generalised covariance measure (Shah and Peters 2020): regress each variable flexibly on the given ones,
and ask whether the residuals covary. Its variance is robust, so unequal spread does not fool it.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from causalcli.data.encoding import ABSORB_ABOVE
from causalcli.expressions.values import Floats, Integers
from causalcli.gate.thresholds import LEAST_CORRELATION
from causalcli.inference.multiplicity import bonferroni
from causalcli.numerics.absorb import Absorber
from causalcli.numerics.bases import Levels, Ranks, Tents, bends, dummies, products, standardised
from causalcli.numerics.groups import FEW_VALUES, Grouping, Groups, few_values, grouped
from causalcli.numerics.least_squares import factored, gram, residuals
from causalcli.numerics.variance import cluster_sums, covariance, wald_test

_MOST_TESTED_LEVELS = 12  # the rarer ones of a tested category are pooled
_ROWS_PER_COLUMN = 8
_MOST_COLUMNS = 300
_SMOOTH_KNOTS = 4
_HEAVY_TAILS = 20  # kurtosis


@dataclass(frozen=True)
class Dependence:
    p_value: float
    correlation: float  # partial, less what chance alone would give

    @property
    def is_large(self) -> bool:
        return self.correlation > LEAST_CORRELATION


NOTHING_VARIES = Dependence(1.0, 0.0)  # a variable is constant, or fixed by the given ones


class TestedVariable:
    def __init__(self, values: Floats | Groups) -> None:
        self.numbers = None if isinstance(values, Groups) else standardised(values[None])[0]
        self.is_whole = isinstance(values, Groups) or not (values % 1).any()
        few = not isinstance(values, Groups) and few_values(values) is not None
        groups = values if isinstance(values, Groups) else grouped(values) if few else None
        self.codes: Integers | None = groups.codes if groups else None
        self.levels = len(groups.keys) if groups else 0

    @cached_property
    def ranks(self) -> Floats:
        """From -1 to 1."""
        assert self.numbers is not None
        return np.asarray(Ranks.learn(self.numbers)(self.numbers)[0])

    @cached_property
    def main(self) -> Floats:
        """What is tested first: the number, its rank if extreme values would drown it, or a category's dummies."""
        if self.numbers is None:
            return self._dummies()
        return (self.ranks if (self.numbers**4).mean() > _HEAVY_TAILS else self.numbers)[None]

    @cached_property
    def curved(self) -> Floats | None:
        """What shows a dependence that is not a trend: a U-shape, or codes that stand for categories."""
        if self.numbers is None or 0 < self.levels <= 2:
            return None
        return self._dummies() if self.levels else self.ranks[None] ** 2

    def _dummies(self) -> Floats:
        assert self.codes is not None
        return Levels.commonest(self.codes, min(self.levels - 1, _MOST_TESTED_LEVELS))(self.codes)

    def basis(self, knots: int) -> Floats:
        """As a given variable. Beyond a few knots, they are evenly spread over the ranks, so as to reach the tails."""
        if self.codes is not None:
            return dummies(self.codes, self.levels)[1:]
        assert self.numbers is not None
        smooth = np.vstack([self.numbers, bends(self.numbers, min(knots, _SMOOTH_KNOTS))])
        if knots <= 2 * _SMOOTH_KNOTS:
            return smooth
        distinct = grouped(self.numbers)
        if self.is_whole and len(distinct.keys) <= knots:
            return dummies(distinct.codes, len(distinct.keys))[1:]
        tents = Tents(np.linspace(-1, 1, knots - _SMOOTH_KNOTS))
        return np.vstack([smooth, tents(self.ranks)[1:]])


@dataclass(frozen=True, eq=False)
class Tester:
    weights: Floats | None
    clusters: Grouping | None

    def dependence(
        self, x: TestedVariable, y: TestedVariable, given: Sequence[TestedVariable], *, thorough: bool
    ) -> Dependence | None:
        """None if there are too few rows to test it. `thorough` conditions on a far richer model, at more cost."""
        largest = max(given, key=lambda one: one.levels, default=None)
        absorber = None
        if largest is not None and largest.codes is not None and largest.levels > ABSORB_ABOVE:
            absorber, given = (
                Absorber([Grouping("", largest.codes)], self.weights),
                [one for one in given if one is not largest],
            )
        basis = _basis(given, x.main.shape[1], thorough)
        if not len(x.main) or not len(y.main):
            return NOTHING_VARIES
        if basis is None:
            return None
        if len(given) > 1:
            # A variable that is a curved function of an index of the others, as a 0/1 one is, needs that curve too.
            both = np.vstack([x.main[:1], y.main[:1]])
            fitted = both - residuals(both, basis, self.weights)
            basis = np.vstack([basis, *(bends(one, 6 if thorough else 3) for one in fitted)])
        sides = [side for side in (x.main, x.curved, y.main, y.curved) if side is not None]
        stacked = np.vstack([basis, *sides])
        left, spare = self._whitened(absorber.remove(stacked) if absorber else stacked, len(basis), sides)
        spare -= absorber.rank if absorber else 0
        main_y = 1 + (x.curved is not None)
        pairs = [(first, main_y) for first in range(main_y)] + [(0, second) for second in range(main_y + 1, len(sides))]
        tested = [one for a, b in pairs if (one := self._covariation(left[a], left[b], spare))]
        if not tested:
            return NOTHING_VARIES if spare > 0 and not (len(left[0]) and len(left[main_y])) else None
        best = min(tested, key=lambda one: one.p_value)
        return Dependence(bonferroni(best.p_value, len(tested)), best.correlation)

    def interaction(self, x: TestedVariable, first: TestedVariable, second: TestedVariable) -> Dependence | None:
        """Whether `x` goes with the two together, beyond a curve in each. None if there are too few rows."""
        if not all(len(one.main) for one in (x, first, second)):
            return NOTHING_VARIES
        own = (one.main if one.levels > _MOST_TESTED_LEVELS else one.basis(_SMOOTH_KNOTS) for one in (first, second))
        basis = np.vstack([np.ones((1, x.main.shape[1])), *own])
        sides = [x.main, products(first.main, second.main)]
        left, spare = self._whitened(np.vstack([basis, *sides]), len(basis), sides)
        return self._covariation(left[0], left[1], spare) if all(map(len, left)) else NOTHING_VARIES

    def _whitened(self, stacked: Floats, width: int, sides: Sequence[Floats]) -> tuple[list[Floats], int]:
        """Each side's residuals on the first `width` columns, orthonormal; and the degrees of freedom left."""
        cross, found, start = gram(stacked, self.weights), [], width
        for side in sides:
            index = np.r_[:width, start : start + len(side)]
            factors = factored(cross[np.ix_(index, index)])
            own = factors.root[width:][factors.kept[width:]]  # none for a column that the given variables determine
            found.append(own[:, :width] @ stacked[:width] + own[:, width:] @ stacked[start : start + len(side)])
            start += len(side)
        return found, stacked.shape[1] - int(factors.kept[:width].sum())

    def _covariation(self, first: Floats, second: Floats, spare: int) -> Dependence | None:
        rows, clusters = first.shape[1], self.clusters
        weights = np.ones(rows) if self.weights is None else self.weights
        scores = products(first, second) * weights
        if not len(scores) or spare < 2 * len(scores) or (clusters and clusters.count < 2 * len(scores) + 2):
            return None
        correlations = scores.sum(axis=1)
        squares = float(correlations @ correlations)
        spreads = _clustered_spreads(scores, weights, clusters) if clusters else [(gram(scores), np.inf)]
        robust = max(wald_test(correlations, spread * rows / spare, degrees)[1] for spread, degrees in spreads)
        # The robust variance fails for rare categories, and the plain one under unequal spread: both must agree.
        p_value = max(robust, float(special.chdtrc(len(scores), spare * squares)))
        return Dependence(p_value, float(np.sqrt(max(squares - (len(scores) - 1) / spare, 0))))


def _clustered_spreads(scores: Floats, weights: Floats, clusters: Grouping) -> Iterator[tuple[Floats, float]]:
    """Covariances of the (k, n) scores' sums, with degrees of freedom: for each way of clustering, and for both."""
    # A few sums must be centred, or a real dependence would inflate its own variance.
    shares = weights / weights.sum()
    centred = scores - scores.sum(axis=1, keepdims=True) * shares
    for way in clusters.ways:
        yield gram(cluster_sums(centred, way) / (1 - cluster_sums(shares[None], way))), way.count - len(scores)
    if clusters.crossed is not None:
        yield covariance(centred, clusters), clusters.count - len(scores)


def _basis(given: Sequence[TestedVariable], rows: int, thorough: bool) -> Floats | None:
    room = min(rows // _ROWS_PER_COLUMN, _MOST_COLUMNS)
    numeric = sum(not one.levels for one in given)
    knots = int(np.clip(2 * room // (3 * numeric or 1) - 1, 1, _MOST_COLUMNS if thorough else _SMOOTH_KNOTS))
    if sum(one.levels or 1 + knots for one in given) > 2 * room:
        return None
    blocks = [np.ones((1, rows)), *(one.basis(knots) for one in given)]
    room -= sum(map(len, blocks))
    for factors in _interactions(given, thorough):
        width = math.prod(map(len, factors))
        if width <= room:
            blocks.append(products(*factors))
            room -= width
        if room <= 0:
            break
    return np.vstack(blocks)


def _interactions(given: Sequence[TestedVariable], thorough: bool) -> Iterator[Sequence[Floats]]:
    """Pairs, and then with `thorough` the pairs' curves, triples and fours."""
    crossed = [one for one in given if one.levels <= 3 * FEW_VALUES]
    lines, curves = [one.basis(0) for one in crossed], [one.basis(3) for one in crossed if thorough]
    groups = [(lines, 2), (curves, 2), (lines, 3), (lines, 4)] if thorough else [(lines, 2)]
    return itertools.islice(itertools.chain(*itertools.starmap(itertools.combinations, groups)), 10 * _MOST_COLUMNS)
