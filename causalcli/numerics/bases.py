"""The columns that let a linear model bend, and scores of how much they would add to it.

A basis is learned from some rows and can then be applied to any: `NaturalSpline.learn(train, 3)(test)`.
One variable is an (n,) array, and a block of columns is (columns, n). No basis holds an intercept but `Tents` and
`Levels`, whose columns add up to 1.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.least_squares import factored, gram, with_intercept

CLEAR = 3.0  # a score that chance reaches about once in a hundred tries
_KNOT_ROWS = 20_000
_TAIL_ROWS = 10


class Expansion(Protocol):
    """A learned basis of one variable."""

    def __call__(self, values: Floats, /) -> Floats:
        """(columns, n). Each row's columns depend on its own value alone."""


def quantile_knots(values: Floats, shares: ArrayLike) -> Floats:
    """The distinct quantiles at `shares`, in order. Ties leave fewer."""
    return np.unique(np.quantile(values, np.asarray(shares)))


@dataclass(frozen=True, eq=False)
class NaturalSpline:
    """Columns that, beside the variable itself, make a cubic spline that is straight beyond its outer knots.

    Harrell (2015), Regression Modeling Strategies.
    """

    knots: Floats

    @classmethod
    def learn(cls, values: Floats, count: int) -> Self:
        """Up to `count` columns, with knots at quantiles."""
        edge = max(min(0.1, 0.2 / (count + 1)), min(5 / len(values), 0.2))
        return cls(quantile_knots(values[:: len(values) // _KNOT_ROWS + 1], np.linspace(edge, 1 - edge, count + 2)))

    @property
    def width(self) -> int:
        return max(len(self.knots) - 2, 0)

    def __call__(self, values: Floats, /) -> Floats:
        if not self.width:
            return np.empty((0, len(values)))
        low, span = self.knots[0], self.knots[-1] - self.knots[0]
        knots, scaled = (self.knots - low) / span, (values - low) / span
        cubes = np.empty((len(knots), len(values)))
        for knot, cube in zip(knots, cubes, strict=True):
            past = np.maximum(scaled - knot, 0)
            np.multiply(past * past, past, out=cube)
        cubes[:-1] -= cubes[-1]
        cubes[:-1] /= 1 - knots[:-1, None]
        cubes[:-2] -= cubes[-2]
        return cubes[:-2]


def bends(values: Floats, count: int, knots_from: Floats | None = None) -> Floats:
    """A `NaturalSpline` of `values`, learned from `knots_from` or else from themselves."""
    return NaturalSpline.learn(values if knots_from is None else knots_from, count)(values)


@dataclass(frozen=True, eq=False)
class Tents:
    """A broken line that is flat beyond its outer knots: each column is 1 at its own knot and 0 at the others.

    They keep their height of 1, so that a ridge holds back those that only a few rows inform.
    """

    knots: Floats

    @classmethod
    def learn(cls, values: Floats, count: int) -> Self:
        """Up to `count` knots, as evenly spread as normal scores are, out to the last few rows."""
        from scipy import special

        reach = -special.ndtri(min(_TAIL_ROWS / len(values), 0.5))
        return cls(quantile_knots(values, special.ndtr(np.linspace(-reach, reach, count))))

    def __call__(self, values: Floats, /) -> Floats:
        place = np.interp(values, self.knots, np.arange(len(self.knots)))
        below, rows = place.astype(np.int64), np.arange(len(values))
        tents = np.zeros((len(self.knots) + 1, len(values)))
        tents[below, rows], tents[below + 1, rows] = 1 + below - place, place - below
        return tents[:-1]


@dataclass(frozen=True)
class Parabola:
    """The square of the distance from `centre`. It is flat beyond `low` and `high`."""

    centre: float
    low: float = -np.inf
    high: float = np.inf

    def __call__(self, values: Floats, /) -> Floats:
        return (np.clip(values, self.low, self.high)[None] - self.centre) ** 2


@dataclass(frozen=True, eq=False)
class SplineWithTails:
    """A spline for the middle, and a square that keeps bending as far as the rows that it was learned from go."""

    middle: NaturalSpline
    tails: Parabola

    @classmethod
    def learn(cls, values: Floats, count: int) -> Self:
        """Up to `count + 1` columns; none if the values are too few for a spline."""
        return cls(NaturalSpline.learn(values, count), Parabola(values.mean(), values.min(), values.max()))

    def __call__(self, values: Floats, /) -> Floats:
        middle = self.middle(values)
        return np.vstack([middle, self.tails(values)]) if len(middle) else middle


@dataclass(frozen=True, eq=False)
class Levels:
    """A 0/1 column for each of some values, such as codes or a heap at zero. Any other value has 0 in all."""

    levels: Floats | Integers

    @classmethod
    def commonest(cls, codes: Integers, count: int) -> Self:
        """The `count` commonest of codes that run from 0 up."""
        return cls(np.argsort(-np.bincount(codes), kind="stable")[:count])

    def __call__(self, values: Floats | Integers, /) -> Floats:
        return np.asarray(values == self.levels[:, None], dtype=float)


@dataclass(frozen=True, eq=False)
class Ranks:
    """The mid-rank among the rows that it was learned from, from -1 to 1."""

    ordered: Floats

    @classmethod
    def learn(cls, values: Floats) -> Self:
        return cls(np.sort(values))

    def __call__(self, values: Floats, /) -> Floats:
        places = np.searchsorted(self.ordered, values) + np.searchsorted(self.ordered, values, "right")
        return np.asarray(places / len(self.ordered) - 1)[None]


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Takes a block of columns to mean 0 and standard deviation 1. A constant column is only centred."""

    means: Floats  # (columns, 1)
    spreads: Floats

    @classmethod
    def learn(cls, columns: Floats) -> Self:
        spreads = columns.std(axis=1, keepdims=True)
        return cls(columns.mean(axis=1, keepdims=True), np.where(spreads > 0, spreads, 1))

    def __call__(self, columns: Floats, /) -> Floats:
        return (columns - self.means) / self.spreads


def standardised(columns: Floats) -> Floats:
    return Standardiser.learn(columns)(columns)


def dummies(codes: Integers, levels: int) -> Floats:
    """(levels, n): a 0/1 column for each code from 0 up."""
    columns = np.zeros((levels, len(codes)))
    columns[codes, np.arange(len(codes))] = 1
    return columns


def products(*blocks: Floats) -> Floats:
    """Every product of one row from each block; the last block varies fastest."""

    def multiply(left: Floats, right: Floats) -> Floats:
        product = left[:, None] * right[None]
        return product.reshape(len(left) * len(right), product.shape[-1])

    return reduce(multiply, blocks)


def chance_score(chi_square: ArrayLike, degrees: int) -> Floats:
    """A chi-square statistic as about standard normal, so that terms of different widths can be ranked."""
    return np.asarray((np.asarray(chi_square) - degrees) / np.sqrt(2 * max(degrees, 1)))


def curve_score(line: Floats, curve: Floats, left: Floats) -> float:
    """About standard normal if the (c, n) `curve` explains no more of the (m, n) standardised `left` than `line`."""
    block = with_intercept(line - line.mean(axis=1, keepdims=True), curve)
    explained = (factored(gram(block)).root @ (block @ left.T))[1 + len(line) :]
    return float(chance_score((explained**2).sum(), explained.size))


def codes_score(codes: Integers, left: Floats) -> float:
    """About standard normal if the (m, n) standardised `left` has mean 0 for every code. No dummies are built."""
    sizes = np.bincount(codes)
    explained = sum((np.bincount(codes, one) ** 2 / np.maximum(sizes, 1)).sum() for one in left)
    return float(chance_score(explained, int(np.count_nonzero(sizes)) * len(left)))
