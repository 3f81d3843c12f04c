"""A model's columns with a large category among them, whose dummies are never built.

No two levels share a row, so their part of the cross-products is a small block for each level. Those blocks are
inverted first, and what is left is a system of the other columns alone (the Schur complement). The fit is that of the
dummies, in a time that follows the rows. Without a category, all of this is plain dense algebra.

A vector of K coefficients has the k dense ones first, and then m for each of the L levels, as (m, L).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, product

import numpy as np

from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.numerics.groups import Grouping
from causalcli.numerics.least_squares import REDUNDANT, Factored, factored, gram


@dataclass(frozen=True, eq=False)
class LevelColumns:
    dense: Floats  # (k, n), the intercept first. With a category it is redundant, and is the column that is left out
    category: Grouping | None = None
    varying: Floats | None = None  # (m - 1, n): what each level has a slope of its own on, besides its intercept

    @property
    def per_level(self) -> int:
        if self.category is None:
            return 0
        return 1 if self.varying is None else 1 + len(self.varying)

    @property
    def levels(self) -> int:
        return 0 if self.category is None else self.category.count

    def __len__(self) -> int:
        return len(self.dense) + self.per_level * self.levels

    def take(self, rows: slice | Integers | Mask) -> "LevelColumns":
        """Every level keeps its place."""
        category = self.category and Grouping(self.category.label, self.category.codes[rows], self.levels)
        return LevelColumns(self.dense[:, rows], category, None if self.varying is None else self.varying[:, rows])

    def predict(self, coefficients: Floats) -> Floats:
        """(..., K) to (..., n)."""
        total = coefficients[..., : len(self.dense)] @ self.dense
        if self.category is not None:
            total += self.level_part(coefficients)
        return total

    def level_part(self, coefficients: Floats) -> Floats:
        """What the levels add to `predict`."""
        assert self.category is not None
        own = np.split(coefficients[..., len(self.dense) :], self.per_level, axis=-1)
        return np.asarray(sum(self._times(index, one[..., self.category.codes]) for index, one in enumerate(own)))

    def sums(self, values: Floats) -> Floats:
        """(..., n) to (..., K): each column's sum of products with the values."""
        dense = values @ self.dense.T
        return dense if self.category is None else np.concatenate([dense, self.level_sums(values)], axis=-1)

    def level_sums(self, values: Floats) -> Floats:
        """The levels' part of `sums`."""
        rows = values.reshape(-1, values.shape[-1])
        sums = [self._by_level(self._times(index, row)) for row in rows for index in range(self.per_level)]
        return np.reshape(sums, (*values.shape[:-1], -1))

    def cross(self, weights: Floats | None = None) -> "LevelCross":
        def of_pair(first: int, second: int) -> Floats:
            return np.ones(self.dense.shape[1]) if weights is None else weights

        return self.bordered(gram(self.dense, weights), 1, of_pair)

    def bordered(self, dense: Floats, equations: int, weights: Callable[[int, int], Floats]) -> "LevelCross":
        """The cross-products of several equations in these columns, from their `dense` part and each pair's weights."""
        width, own = len(self.dense), self.per_level
        border = np.empty((equations, own, equations, width, self.levels))
        blocks = np.empty((equations, own, equations, own, self.levels))
        pairs = combinations_with_replacement(range(equations), 2)
        for (first, second), index in product(pairs, range(own)):
            weighted = self._times(index, weights(first, second))
            border[first, index, second] = [self._by_level(weighted * column) for column in self.dense]
            blocks[first, index, second] = [self._by_level(self._times(other, weighted)) for other in range(own)]
            for part in (border, blocks):
                part[second, index, first] = part[first, index, second]
        size = equations * own
        shapes = (size, len(dense), self.levels), (size, size, self.levels)
        return LevelCross(dense, border.reshape(shapes[0]), blocks.reshape(shapes[1]), equations)

    def leverage(self, factors: Factored) -> Floats:
        """(n,), before weights."""
        if not isinstance(factors, LevelFactored) or self.category is None:
            return factors.leverage(self.dense)
        width = len(self.dense)
        own = np.pad(factors.blocks.reshape(self.per_level, -1), ((0, 0), (width, 0)))
        parts = (self.predict(factors.root), self.level_part(own))
        return np.asarray(sum(np.einsum("kn,kn->n", part, part) for part in parts))

    def _times(self, index: int, values: Floats) -> Floats:
        return values * self.varying[index - 1] if index and self.varying is not None else values

    def _by_level(self, values: Floats) -> Floats:
        assert self.category is not None
        return np.asarray(np.bincount(self.category.codes, values, self.levels), dtype=float)


@dataclass(frozen=True, eq=False)
class LevelFactored(Factored):
    """The inverse is `root.T @ root`, which is not triangular here, plus each level's own."""

    blocks: Floats  # (m, m, L) the root of each level's
    cells: Integers  # (m, L) the places of the levels' coefficients

    def solve(self, right: Floats) -> Floats:
        solution = super().solve(right)
        halfway = np.einsum("ijl,jl...->il...", self.blocks, right[self.cells])
        solution[self.cells] += np.einsum("ijl,il...->jl...", self.blocks, halfway)
        return solution


@dataclass(frozen=True, eq=False)
class Absorbed:
    """The dense columns, less what the levels explain of them."""

    cross: Floats  # (k, k); zero for a column of which nothing is left
    combinations: Floats  # (k, K): each as a sum of all the columns
    blocks: Floats  # (m, m, L), as in `LevelFactored`


@dataclass(frozen=True, eq=False)
class LevelCross:
    """(K, K) cross-products in three parts. With several equations, the coefficients are those of each in turn."""

    dense: Floats  # (k, k)
    border: Floats  # (m, k, L)
    blocks: Floats  # (m, m, L)
    equations: int = 1
    less: Floats | None = None  # (r, K): `less.T @ less` is taken off. It joins the levels, so it is kept apart

    @classmethod
    def of_dense(cls, dense: Floats, equations: int = 1) -> "LevelCross":
        return cls(dense, np.empty((0, len(dense), 0)), np.empty((0, 0, 0)), equations)

    def __add__(self, other: "LevelCross") -> "LevelCross":
        assert self.less is None
        parts = (self.dense + other.dense, self.border + other.border, self.blocks + other.blocks)
        return LevelCross(*parts, self.equations, other.less)

    def __len__(self) -> int:
        return len(self.dense) + len(self.blocks) * int(self.blocks.shape[-1])

    @cached_property
    def places(self) -> tuple[Integers, Integers]:
        """Of the (k,) dense coefficients, and of the levels' (m, L)."""
        places, width = np.arange(len(self)).reshape(self.equations, -1), len(self.dense) // self.equations
        return places[:, :width].ravel(), places[:, width:].reshape(self.blocks.shape[1:])

    def diagonal(self) -> Floats:
        (dense, cells), diagonal = self.places, np.empty(len(self))
        diagonal[dense], diagonal[cells] = np.diagonal(self.dense), np.diagonal(self.blocks).T
        return diagonal

    def times(self, vector: Floats) -> Floats:
        (dense, cells), result = self.places, np.empty(len(self))
        shared, own = vector[dense], vector[cells]
        result[dense] = self.dense @ shared + np.einsum("ikl,il->k", self.border, own)
        result[cells] = shared @ self.border + np.einsum("ijl,jl->il", self.blocks, own)
        return result if self.less is None else result - self.less.T @ (self.less @ vector)

    def scaled(self, scales: Floats | Mask) -> "LevelCross":
        """That of the columns times (K,) `scales`. A scale of zero leaves a column out."""
        dense, cells = (scales[places] for places in self.places)
        return replace(
            self,
            dense=self.dense * np.outer(dense, dense),
            border=self.border * cells[:, None] * dense[:, None],
            blocks=self.blocks * cells[:, None] * cells,
            less=None if self.less is None else self.less * scales,
        )

    def absorbed(self, tolerance: float = REDUNDANT) -> Absorbed:
        (dense, cells), roots = self.places, _block_roots(self.blocks, tolerance)
        explained = np.einsum("ijl,jkl->kil", roots, self.border)
        cross = self.dense - gram(explained.reshape(len(dense), cells.size))
        is_left = np.diagonal(cross) > tolerance * np.diagonal(self.dense)
        if cells.size:
            is_left[:: len(dense) // self.equations] = False  # the intercepts, whatever rounding has left of them
        combinations = np.zeros((len(dense), len(self)))
        combinations[:, dense], combinations[:, cells] = (
            np.eye(len(dense)),
            -np.einsum("ijl,kil->kjl", roots, explained),
        )
        return Absorbed(cross * np.outer(is_left, is_left), combinations, roots)

    def factored(self, tolerance: float = REDUNDANT) -> Factored:
        """The levels come first, so a dense column that they determine is the one that is redundant."""
        if not self.blocks.size:
            return factored(self.dense if self.less is None else self.dense - gram(self.less.T), tolerance)
        (dense, cells), absorbed, kept = self.places, self.absorbed(tolerance), np.empty(len(self), dtype=bool)
        shared = factored(absorbed.cross, tolerance)
        kept[dense], kept[cells] = shared.kept, np.diagonal(absorbed.blocks).T > 0
        factors = LevelFactored(kept, shared.root @ absorbed.combinations, absorbed.blocks, cells)
        if self.less is None:
            return factors
        solved = factors.solve(self.less.T)  # Woodbury's identity
        more = factored(np.eye(len(self.less)) - self.less @ solved, tolerance).root @ solved.T
        return replace(factors, root=np.vstack([factors.root, more]))


def _block_roots(blocks: Floats, tolerance: float) -> Floats:
    """`Factored.root` for each of the (m, m, L) blocks, by Gram-Schmidt on all of them at once."""
    roots = np.zeros_like(blocks)
    for index in range(len(blocks)):
        earlier = roots[:index]
        shares = np.einsum("ijl,jl->il", earlier, blocks[index])
        left = blocks[index, index] - (shares**2).sum(axis=0)
        roots[index] = -np.einsum("il,ijl->jl", shares, earlier)
        roots[index, index] = 1
        roots[index] /= np.sqrt(np.where(left > tolerance * blocks[index, index], left, np.inf))
    return roots
