"""A forward search for the steps, bends and products of up to three variables that a fit has missed.

It is in the manner of Friedman (1991), Multivariate adaptive regression splines. Trees reach such terms only by many
shrunken steps, and what they leave undone is confounding; a term that is found here is fitted in full.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np

from causalcli.expressions.values import Floats
from causalcli.numerics.least_squares import factored, gram

_ROUNDS, _MOST_TERMS, _ROWS_PER_TERM = 6, 60, 30
_MOST_VARIABLES, _MOST_CROSSED = 100, 14  # the second for products of three whose parts show nothing
_SHORTLIST = 6  # of single variables, and twice as many products
_CUTS = np.linspace(0.04, 0.96, 24)
_MARGIN_BAR = 4.0  # a chi-square; the parts of a chosen product are few, so they need little evidence


@dataclass(frozen=True, order=True)
class Piece:
    """A 0/1 step past `low`, or else the variable held between `low` and `high`, as it is or folded about `centre`."""

    variable: int
    shape: Literal["step", "ramp", "fold"]
    low: float
    high: float = np.inf
    centre: float = 0.0

    def __call__(self, variables: Floats) -> Floats:
        values = variables[self.variable]
        if self.shape == "step":
            return np.asarray(values > self.low, dtype=values.dtype)
        held: Floats = np.minimum(np.maximum(values, self.low), self.high)
        return np.abs(held - self.centre) if self.shape == "fold" else held


Product = tuple[Piece, ...]


def search_terms(variables: Floats, fitted: Floats, left: Floats, weights: Floats, tail: float) -> "Terms":
    """The terms of the (p, n) standardised `variables` that clearly explain the (n,) residuals `left`.

    `fitted` are the (k, n) columns of the weighted fit that left them. No term changes within the outer `tail` share
    of a variable, so that none runs away on a skewed one.
    """
    room = min(len(left) // _ROWS_PER_TERM, _MOST_TERMS)
    varying = np.flatnonzero(np.ptp(variables, axis=1) > 0)
    if not room or not len(varying) or not left.std() > 1e-12 * np.abs(left).max():
        return Terms([], {})
    search = _Search(variables.astype(np.float32), varying.tolist(), fitted, left, weights, tail)
    for _ in range(_ROUNDS):
        if not search.choose(search.shortlist(), room):
            break
    return Terms(search.chosen, {factor: search.scales[factor] for term in search.chosen for factor in term})


@dataclass(frozen=True, eq=False)
class Terms:
    terms: list[Product]
    scales: dict[Piece, tuple[float, float]]  # each factor's mean and standard deviation

    def __call__(self, variables: Floats) -> Floats:
        """(terms, n)."""
        # The cuts were taken in single precision, and a value on a cut must fall on the same side here.
        rounded: Any = variables.astype(np.float32)
        factors = {factor: (factor(rounded) - mean) / sd for factor, (mean, sd) in self.scales.items()}
        columns = np.ones((len(self.terms), variables.shape[1]))
        for column, term in zip(columns, self.terms, strict=True):
            for factor in term:
                column *= factors[factor]
        return columns


class _Search:
    """Products of standardised factors are little related to their parts, so a cheap score can shortlist them."""

    def __init__(
        self, variables: Floats, varying: list[int], fitted: Floats, left: Floats, weights: Floats, tail: float
    ) -> None:
        self.variables, self.root = variables, np.sqrt(weights / weights.mean()).astype(np.float32)
        basis = factored(gram(fitted * self.root), 1e-6)
        self.basis = (basis.root[basis.kept] @ (fitted * self.root)).astype(np.float32)  # (k, n), orthonormal
        self.left = self._unexplained((left / left.std() * self.root).astype(np.float32))
        self.chosen: list[Product] = []
        self.scales: dict[Piece, tuple[float, float]] = {}
        self._columns: dict[Piece, Floats] = {}
        self._blocks: dict[int, tuple[Floats, Floats]] = {}  # all of a variable's factors, and their squares
        self.fine: dict[int, list[Piece]] = {}
        self.coarse: list[Piece] = []
        for index in self._most_promising(varying, _MOST_VARIABLES):
            self.fine[index], coarse = _factors(index, variables[index], tail)
            self.coarse += coarse
        self.screen = self._matrix([(factor,) for factor in self.coarse])
        self.pair_spreads = gram(self.screen**2 * self.root)
        self.owner = np.array([factor.variable for factor in self.coarse])
        crossed = self._most_promising(list(self.fine), _MOST_CROSSED)
        self.doubles: list[Product] = list(combinations((self.fine[index][0] for index in crossed), 2))
        self.double_columns = self._matrix(self.doubles)
        self.triple_spreads = self._spreads(self.double_columns, self.screen)
        # Each factor multiplies the terms to choose from, and so adds to the chi-square that chance reaches. The bar
        # lets a few false terms past: they cost a little precision, where a missed one costs bias.
        self.bar_per_factor = 1.2 * max(np.log(len(self.coarse)), 3.0)

    def _most_promising(self, varying: list[int], most: int) -> list[int]:
        """A variable that is part of a missed term makes the residuals' size vary."""
        if len(varying) <= most:
            return varying
        size, sizes = np.abs(self.left), np.abs(self.variables[varying])
        links = np.abs(sizes @ (size - size.mean())) + np.abs(self.variables[varying] @ (size - size.mean()))
        return sorted(varying[index] for index in np.argsort(-links, kind="stable")[:most])

    def _unexplained(self, columns: Floats) -> Floats:
        return np.asarray(columns - (columns @ self.basis.T) @ self.basis)

    def _factor(self, factor: Piece) -> Floats:
        if factor not in self._columns:
            values = factor(self.variables)
            mean = float(values.sum()) / len(values)
            values -= mean
            spread = float(values @ values / len(values)) ** 0.5 or 1.0
            values /= spread
            self.scales[factor], self._columns[factor] = (mean, spread), values
        return self._columns[factor]

    def _matrix(self, terms: list[Product]) -> Floats:
        columns = np.empty((len(terms), len(self.left)), dtype=self.left.dtype)
        for column, term in zip(columns, terms, strict=True):
            column[:] = self._factor(term[0]) if term else 1
            for factor in term[1:]:
                column *= self._factor(factor)
        return columns

    def _spreads(self, parents: Floats, factors: Floats) -> Floats:
        return np.asarray((parents * self.root) ** 2 @ (factors**2).T)

    def _scores(self, parents: Floats, factors: Floats, spreads: Floats | None = None) -> Floats:
        """(parents, factors): the sum of squares that each product would explain if it were new to the fit."""
        if spreads is None:
            spreads = self._spreads(parents, factors)
        return np.asarray(((parents * (self.root * self.left)) @ factors.T) ** 2 / (spreads + 1))

    def shortlist(self) -> list[Product]:
        singles = (self.screen @ (self.root * self.left)) ** 2
        parts = (part for term in self.chosen for part in combinations(term, 2))
        growing: list[Product] = list(dict.fromkeys(parts))
        parents: list[Product] = [*((factor,) for factor in self.coarse), *self.doubles, *growing]
        pairs = np.vstack(
            [
                self._scores(self.screen, self.screen, self.pair_spreads),
                self._scores(self.double_columns, self.screen, self.triple_spreads),
                self._scores(self._matrix(growing), self.screen),
            ]
        ).ravel()
        best = np.flatnonzero(pairs >= np.quantile(pairs, max(1 - 50 * _SHORTLIST / len(pairs), 0)))
        products: dict[tuple[int, ...], Product] = {}
        for place in best[np.argsort(-pairs[best], kind="stable")].tolist():
            term = (*parents[place // len(self.coarse)], self.coarse[place % len(self.coarse)])
            products.setdefault(tuple(sorted(factor.variable for factor in term)), term)
            if len(products) == 2 * _SHORTLIST:
                break
        leading = dict.fromkeys(self.owner[np.argsort(-singles, kind="stable")].tolist())
        terms = [self._refined((self.fine[index][0],)) for index in list(leading)[:_SHORTLIST]]
        terms += [one for term in products.values() for one in (self._refined(term), self._straight(term))]
        return [term for term in dict.fromkeys(terms) if term not in self.chosen]

    def _straight(self, term: Product) -> Product:
        return tuple(sorted(self.fine[factor.variable][0] for factor in term))

    def _refined(self, term: Product) -> Product:
        """With each factor in turn changed for the best one of its variable."""
        factors = list(term)
        for place in reversed(range(len(factors))):
            index = factors[place].variable
            if index not in self._blocks:
                block = self._matrix([(factor,) for factor in self.fine[index]])
                self._blocks[index] = block, block**2
            block, squares = self._blocks[index]
            if len(term) == 1:  # most of a step or bend is in the fit already, by way of the straight line
                scores = self._scores_beside_line(block, squares)
            else:
                others = self._matrix([(*factors[:place], *factors[place + 1 :])])
                scores = self._scores(others, block, (others * self.root) ** 2 @ squares.T)
            factors[place] = self.fine[index][int(scores.argmax())]
        return tuple(sorted(factors))

    def _scores_beside_line(self, block: Floats, squares: Floats) -> Floats:
        """Of what each factor has that the first lacks: `block - along * line`, which need not be made."""
        line, weights = block[0], self.root**2
        along, links, shared = np.array([line / len(line), self.root * self.left, weights * line]) @ block.T
        spreads = squares @ weights - 2 * along * shared + along**2 * shared[0]
        return np.asarray((links - along * links[0]) ** 2 / (np.maximum(spreads, 0) + 1))

    def choose(self, shortlist: list[Product], room: int) -> bool:
        """Take the best terms one by one while they pass the bar, and say whether any did."""
        parts = [part for term in shortlist for size in range(1, len(term)) for part in combinations(term, size)]
        terms = list(dict.fromkeys(shortlist + parts))
        if not terms:
            return False
        columns = self._unexplained(self._matrix(terms) * self.root)
        bars, added = self.bar_per_factor * (1.0 + np.array([len(term) for term in terms])), []
        while len(self.chosen) < room:
            squares, links = columns**2, (columns @ self.left) ** 2
            sizes = squares.sum(axis=1)
            # With a robust variance no term can pass on the strength of a few wild rows.
            passing = (links > bars * (squares @ self.left**2)) & (sizes > 1e-4 * len(self.left))
            if not passing.any():
                break
            gains = links / np.maximum(sizes, 1e-9) / self.left.var() - bars
            best = int(np.where(passing, gains, -np.inf).argmax())
            unit = columns[best] / np.sqrt(sizes[best])
            columns -= np.outer(columns @ unit, unit)
            self.left -= (self.left @ unit) * unit
            self.chosen.append(terms[best])
            added.append(unit)
            bars[[set(term) < set(terms[best]) for term in terms]] = _MARGIN_BAR
        self.basis = np.vstack([self.basis, *added])
        return bool(added)


def _factors(index: int, values: Floats, tail: float) -> tuple[list[Piece], list[Piece]]:
    """All of a variable's factors, the straight one first, and the few of them that are screened."""
    ordered = np.sort(values)

    def at(shares: Floats | list[float]) -> list[float]:
        return list(dict.fromkeys(ordered[(np.asarray(shares) * (len(ordered) - 1)).round().astype(int)].tolist()))

    ends = at([tail, 1 - tail])
    low, high = ends if len(ends) == 2 else at([0, 1])
    line = Piece(index, "ramp", low, high)
    if not ((ordered > low) & (ordered < high)).any():
        return [line], [line]
    steps = [Piece(index, "step", cut) for cut in at(_CUTS) if cut < high]
    knots = [knot for knot in at(_CUTS[3::4]) if low < knot < high]
    bends = [Piece(index, "ramp", *span) for knot in knots for span in ((low, knot), (knot, high))]
    screened = [Piece(index, "step", cut) for cut in at(_CUTS[[4, 12, 19]]) if cut < high]
    inner = at([_CUTS[0], _CUTS[-1]])
    if not knots or len(inner) < 2:
        return [line, *steps, *bends], [line, *screened]
    folds = [
        Piece(index, "fold", *span, knot)
        for span in ((inner[0], inner[1]), (low, high))
        for knot in at([0.5, 0.35, 0.65])
    ]
    return [line, *steps, *bends, Piece(index, "ramp", *inner), *folds], [line, *screened, folds[0]]
