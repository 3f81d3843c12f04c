"""Fixed effects, projected out of columns without ever becoming dummies."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats
from causalcli.numerics.chunks import MANY_ROWS, by_chunk, chunks, on_threads
from causalcli.numerics.groups import Grouping

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    _Table = Floats | csr_array[np.float64]

_CONVERGED = 1e-24  # of a column's sum of squares
_ROUNDING = 1e-16
_WHOLLY_ABSORBED = 1e-16
_FEW_LEVELS = 64
_STRIPS = 4
_LEAST_DIAGONAL = 0.01  # of a level's weight. With no such floor, one whose units never move would magnify rounding


class Absorber:
    """The factor with most levels is removed exactly; the others, by conjugate gradients on what that leaves."""

    def __init__(self, factors: Sequence[Grouping], weights: Floats | None) -> None:
        self.main, *self.others = sorted(factors, key=lambda factor: -factor.count)
        self.weights = weights
        self.sizes: Floats = self.main.totals(weights)
        self.between: _Table
        self.within: _Table
        if self.others and self.main.count * sum(one.count for one in self.others) <= 2 * len(self.main.codes):
            # Most cells have a row, as in a panel, so full tables are no larger than sparse ones, and far quicker.
            tables = [self._table(self.main, other) for other in self.others]
            self.between = np.hstack(tables) if len(tables) > 1 else tables[0]
            self.within = np.block(
                [
                    [np.diag(table.sum(axis=0)) if a is b else self._table(a, b) for b in self.others]
                    for a, table in zip(self.others, tables, strict=True)
                ]
            )
        elif self.others:
            from scipy.sparse import block_array, hstack

            links = [self._crossed(self.main, other) for other in self.others]
            self.between = hstack(links, format="csr") if len(links) > 1 else links[0]
            self.within = block_array([[self._crossed(a, b) for b in self.others] for a in self.others], format="csr")
        if self.others:
            self._complement = _Complement(self.within, self.between, self.sizes)

    @property
    def factors(self) -> list[Grouping]:
        return [self.main, *self.others]

    @property
    def all_sizes(self) -> Floats:
        """The total weight of each level of each of the `factors`."""
        return np.concatenate([self.sizes, self.within.diagonal()]) if self.others else self.sizes

    def _table(self, first: Grouping, second: Grouping) -> Floats:
        cells, width = np.zeros(first.count * second.count), second.count
        for rows in chunks(len(first.codes)):
            pairs = first.codes[rows] * width + second.codes[rows]
            np.add.at(cells, pairs, 1.0 if self.weights is None else self.weights[rows])
        return cells.reshape(-1, width)

    def _crossed(self, first: Grouping, second: Grouping) -> "csr_array[np.float64]":
        from scipy.sparse import csr_array

        if first is second:
            levels = np.arange(first.count)
            return csr_array((first.totals(self.weights), (levels, levels)))
        shape = first.count, second.count
        narrow: Any = np.int32 if len(first.codes) < 2**31 else np.int64  # scipy keeps it, and reads it at every step
        if self.weights is not None:
            return csr_array((self.weights, (first.codes.astype(narrow), second.codes.astype(narrow))), shape=shape)
        # With no weights to carry along, numpy sorts the pairs in a third of scipy's time.
        pairs: Any = first.codes.astype(np.int32 if shape[0] * shape[1] < 2**31 else np.int64)
        pairs *= shape[1]
        pairs += second.codes
        pairs.sort()
        starts = np.append(0, np.cumsum(first.totals())).astype(narrow)
        table = csr_array((np.ones(len(pairs)), (pairs % shape[1]).astype(narrow, copy=False), starts), shape=shape)
        table.sum_duplicates()
        return table

    def _squares(self, columns: Floats, rows: slice) -> Floats:
        own = columns[:, rows]
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(np.vecdot(own if self.weights is None else own * self.weights[rows], own))

    def _effects_on(self, columns: Floats, squares: Floats) -> list[Floats]:
        return self.effects(level_sums(self.factors, columns, self.weights), squares)

    def effects(self, sums: Floats, squares: Floats) -> list[Floats]:
        """Each factor's (levels, k) coefficients, given columns' weighted `squares` and (all levels, k) `sums`."""
        means = sums[: len(self.sizes)] / self.sizes[:, None]
        if not self.others:
            return [means]
        effects = self._solve(sums[len(self.sizes) :] - self.between.T @ means, squares)
        means -= np.asarray(self.between @ effects) / self.sizes[:, None]
        return [means, *np.split(effects, np.cumsum([other.count for other in self.others])[:-1])]

    def remove(self, columns: Floats) -> Floats:
        """(k, n), in place. A column that the factors explain wholly becomes exactly zero."""
        count = columns.shape[1]
        before = np.sum(by_chunk(partial(self._squares, columns), count, len(columns) + 1), axis=0)
        effects = [np.ascontiguousarray(own.T) for own in self._effects_on(columns, before)]

        def subtract(rows: slice) -> Floats:
            for factor, own in zip(self.factors, effects, strict=True):
                for column, by_level in zip(columns[:, rows], own, strict=True):
                    column -= by_level.take(factor.codes[rows])
            return self._squares(columns, rows)

        columns[np.sum(by_chunk(subtract, count), axis=0) <= _WHOLLY_ABSORBED * before] = 0
        return columns

    def _solve(self, remaining: Floats, squares: Floats) -> Floats:
        """(levels, k) effects of the other factors: Jacobi-preconditioned CG on the Schur complement."""
        sizes = self.within.diagonal()
        diagonal = np.maximum(self._complement.diagonal, _LEAST_DIAGONAL * sizes)[:, None]
        # A level's sum carries the rounding of each of its rows, and no effects can take that away.
        rows = sizes / self.sizes.sum() * len(self.main.codes)
        tolerances = _CONVERGED + (_ROUNDING * rows) ** 2
        effects, direction = np.zeros_like(remaining), remaining / diagonal
        size = (remaining * direction).sum(axis=0)
        for _ in range(10 * len(diagonal) + 100):
            active = (1 / tolerances) @ (remaining * remaining / sizes[:, None]) > squares
            if not active.any():
                return effects
            pushed = self._complement.times(direction)
            step = np.divide(size, (direction * pushed).sum(axis=0), out=np.zeros_like(size), where=active)
            effects += step * direction
            remaining = remaining - step * pushed
            scaled = remaining / diagonal
            previous, size = size, (remaining * scaled).sum(axis=0)
            direction = scaled + np.divide(size, previous, out=np.zeros_like(size), where=active) * direction
        raise NotEstimableError("the fixed effects cannot be told apart", "use fewer of them, or less extreme weights")

    @property
    def leverage(self) -> Floats:
        """(n,) before weights. Exact for one factor."""
        return self.leverage_of(slice(None))

    def leverage_of(self, rows: slice) -> Floats:
        return 1 / self.sizes[self.main.codes[rows]]

    @property
    def rank(self) -> int:
        """The free levels, the intercept's included. Exact for two factors, and at worst too many for more."""
        if not self.others:
            return self.main.count
        from scipy.sparse.csgraph import connected_components

        rank, start = self.main.count, 0
        for other in self.others:
            links = self.between[:, start : start + other.count]
            rank += other.count - connected_components(_as_graph(links), directed=False)[0]
            start += other.count
        return int(rank)


class _Complement:
    """Schur's: the cross-products of the other factors' dummies, once the main factor is removed from them."""

    def __init__(self, within: Any, between: Any, sizes: Floats) -> None:
        """The tables may be full or sparse."""
        self._matrix, self._cells = within, between.size
        self._strips: list[tuple[Any, Any, Floats]] = []  # of `between`, unless `_matrix` allows for it already
        if isinstance(between, np.ndarray) and between.shape[1] <= _FEW_LEVELS:
            parts = (between[rows].T @ (between[rows] / sizes[rows, None]) for rows in chunks(*between.shape))
            self._matrix = within - sum(parts)
        elif self._cells < MANY_ROWS:
            self._strips = [(between, between.T, sizes)]
        else:
            for start, stop in pairwise(np.linspace(0, len(sizes), _STRIPS + 1).astype(int)):
                strip = between[start:stop]
                self._strips.append((strip, strip.T, sizes[start:stop]))
        self.diagonal = self._matrix.diagonal() - sum(turned**2 @ (1 / own) for _, turned, own in self._strips)

    def times(self, effects: Floats) -> Floats:
        def explained(parts: tuple[Any, Any, Floats]) -> Floats:
            strip, turned, sizes = parts
            return np.asarray(turned @ (strip @ effects / sizes[:, None]))

        return np.asarray(self._matrix @ effects - sum(on_threads(explained, self._strips, self._cells)))


class KnownMeans(Absorber):
    """One factor, for a block of rows, given each level's total weight and (k, levels) means over all blocks."""

    def __init__(self, factor: Grouping, weights: Floats | None, sizes: Floats, means: Floats) -> None:
        self.main, self.others, self.weights, self.sizes, self.means = factor, [], weights, sizes, means

    def _effects_on(self, columns: Floats, squares: Floats) -> list[Floats]:
        return [self.means.T]


def level_sums(factors: Sequence[Grouping], columns: Floats, weights: Floats | None) -> Floats:
    """(all levels, k)."""

    def of_column(column: Floats) -> Floats:
        weighted = column if weights is None else column * weights
        return np.concatenate([factor.totals(weighted) for factor in factors])

    return np.array(on_threads(of_column, columns, columns.shape[1]), dtype=float).T


def _as_graph(links: "_Table") -> "csr_array[np.float64]":
    """The levels of two factors as nodes, joined where a row has both."""
    from scipy.sparse import csr_array

    (first, second), size = links.nonzero(), sum(links.shape)
    return csr_array((np.ones(len(first)), (first, links.shape[0] + second)), shape=(size, size))
