"""The regression that the trees start from: straight lines, and the curves and terms that the data clearly call for.

Its columns are chosen on a few thousand rows. They are then fitted to all the rows a piece at a time, so they are never
held in full.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.bases import CLEAR, Expansion, Standardiser, Tents, curve_score, dummies, products, standardised
from causalcli.numerics.blocks import Blocks, Held, Streamed
from causalcli.numerics.curves import learn_curves
from causalcli.numerics.groups import Grouping
from causalcli.numerics.least_squares import factored, gram, with_intercept
from causalcli.numerics.level_columns import LevelColumns
from causalcli.numerics.level_sums import LevelSums
from causalcli.numerics.logit import LogitRows, logit_coefficients, ridge_prior, softmax
from causalcli.numerics.term_search import search_terms

_RIDGE = 1.0  # on standardised columns; keeps a rare category from predicting a chance of exactly zero
_LEVEL_RIDGE = 0.05  # next to none: a level's effect that is shrunken leaves confounding behind
_SEARCHED_ROWS = 8_000
_PLENTY = 200  # rows of each class among those searched, for a logit of them alone to be near that of all
_MOST_SLOPES = 500
_PIECE = 8_192  # rows whose columns are made at a time
_FAR = 4.0  # standard deviations; beyond them an arm's own slope rests on too few rows
# A term is no guide to log odds far out in a tail, where one extreme chance would take all of an arm's weight.
_MEAN_TAIL, _ODDS_TAIL = 0.002, 0.025

Part = Callable[[Floats], Floats]  # (p, n) variables to (c, n) columns


@dataclass(frozen=True, eq=False)
class Known:
    """What is known of every row before its label is."""

    variables: Floats  # (p, n) standardised. The first `arms` of them mark the arms
    weights: Floats
    category: Grouping | None = None  # one that has too many levels for dummies; it states its `levels`
    arms: int = 0

    def take(self, rows: Integers) -> "Known":
        """A copy."""
        category = self.category and replace(self.category, codes=self.category.codes[rows])
        return Known(self.variables.take(rows, axis=1), self.weights[rows], category, self.arms)

    def pieces(self, rows: Integers) -> Iterator[Integers]:
        return (rows[start : start + _PIECE] for start in range(0, len(rows), _PIECE))

    def columns(self, parts: list[Part], rows: Integers) -> Floats:
        """(k, rows): an intercept, the variables, and each part's columns."""
        variables = self.variables.take(rows, axis=1)
        return with_intercept(variables, *(part(variables) for part in parts))

    def combined(self, parts: list[Part], coefficients: Floats, rows: Integers) -> Floats:
        """(..., k) coefficients times the columns."""
        return np.concatenate([coefficients @ self.columns(parts, piece) for piece in self.pieces(rows)], axis=-1)

    def cells(self, rows: Integers) -> Integers:
        """The arms within the levels."""
        assert self.category is not None
        codes = self.category.codes[rows]
        return codes * self.arms + self.variables[: self.arms, rows].argmax(axis=0) if self.arms else codes


@dataclass(frozen=True, eq=False)
class FirstFit:
    """Two regressions: without the searched terms, and with them."""

    parts: list[Part]
    coefficients: Floats  # (2, scores, k)
    effects: Floats | None  # (2, scores, cells) of a large category
    reach: tuple[Floats, Floats]  # each (scores, 1): the least and the most that the terms add to a fitted row

    def predictors(self, known: Known) -> Floats:
        """(2, scores, n). A product can be wild in a row unlike any that was fitted, so none moves beyond `reach`."""
        rows = np.arange(len(known.weights))
        both = known.combined(self.parts, self.coefficients, rows)
        if self.effects is not None:
            both += self.effects[:, :, known.cells(rows)]
        return _held_in(both, self.reach)


def first_means(known: Known, values: Floats, rows: Integers) -> tuple[FirstFit, Floats]:
    """The fit of (n,) `values` in `rows`, and its `predictors` for all n."""
    seen, arms = _spread(len(rows)), known.arms
    # A level's effect needs all of its rows.
    rough, among = (rows, seen) if known.category else (rows[seen], np.arange(len(seen)))
    variables = known.variables.take(rows[seen], axis=1)

    def unexplained(parts: list[Part]) -> Floats:
        sums = _Sums(known, parts, values, rough)
        coefficients, effects = sums.solved(sums.width)
        left = values[rough] - known.combined(parts, coefficients, rough)
        return np.asarray(left if known.category is None else left - effects[known.category.codes[rough]])

    left = unexplained([])
    parts = _curves(variables, left[None, among], parabolas=True)
    if parts:
        left = unexplained(parts)
    if arms and 0 < (arms - 1) * (len(variables) - arms) <= min(len(rows) / 10, _MOST_SLOPES):
        slopes = partial(_slopes, arms)
        if curve_score(variables, slopes(variables), standardised(left[None, among])) > CLEAR:
            parts.append(slopes)
            left = unexplained(parts)
    if known.category:
        left = left - _cell_effects(known, left, rough)[known.cells(rough)]
    columns = known.columns(parts, rows[seen])
    terms = search_terms(variables, columns, left[among], known.weights[rows[seen]], _MEAN_TAIL)
    parts.append(terms)

    sums, everyone = _Sums(known, parts, values, rows), np.arange(len(values))
    coefficients, by_level = map(np.array, zip(sums.solved(len(columns)), sums.solved(sums.width), strict=True))
    both, effects = known.combined(parts, coefficients, everyone), None
    if known.category:
        lefts = (values - both - by_level[:, known.category.codes])[:, rows]
        effects = by_level.repeat(arms or 1, axis=1) + [_cell_effects(known, left, rows) for left in lefts]
        both += effects[:, known.cells(everyone)]
    return _finished(parts, coefficients[:, None], None if effects is None else effects[:, None], both[:, None], rows)


def first_log_odds(known: Known, classes: Integers, count: int, rows: Integers) -> tuple[FirstFit, Floats]:
    """As `first_means`, for the log odds of each class but the first against the first."""
    seen = _spread(len(rows))
    searched = rows[seen]
    variables, marks = known.variables.take(searched, axis=1), dummies(classes[searched], count)[1:]
    rough = searched if np.bincount(classes[searched], minlength=count).min() >= _PLENTY else rows

    def chances_of(parts: list[Part], coefficients: Floats) -> Floats:
        if known.category is None:
            return softmax(known.combined(parts, coefficients, searched))[1:]
        odds = known.combined(parts, coefficients, rows)
        return softmax(odds[:, seen] + _level_shifts(known, odds, classes, rows)[:, known.cells(searched)])[1:]

    shares = np.bincount(classes[rows], known.weights[rows], count) + 1e-9
    plain = _logit(known, [], classes, rough, np.log(shares[1:, None] / shares[0]))
    chances = chances_of([], plain)
    parts = _curves(variables, marks - chances, parabolas=False)
    if parts:
        plain = _logit(known, parts, classes, rough, plain)
        chances = chances_of(parts, plain)
    columns, found = known.columns(parts, searched), list[Part]()
    for mark, chance in zip(marks, chances, strict=True):
        variance = np.maximum(chance * (1 - chance), 0.1 * mark.var() + 1e-6)
        terms = search_terms(
            variables, columns, (mark - chance) / variance, known.weights[searched] * variance, _ODDS_TAIL
        )
        if terms.terms:
            found.append(terms)
    fuller = _logit(known, parts + found, classes, rough, plain) if found else plain
    if len(rough) < len(rows):
        plain = _logit(known, parts, classes, rows, plain)
        fuller = _logit(known, parts + found, classes, rows, fuller) if found else plain

    coefficients, everyone = np.array([_padded(plain, fuller.shape[1]), fuller]), np.arange(len(classes))
    both, effects = known.combined(parts + found, coefficients, everyone), None
    if known.category:
        effects = np.array([_level_shifts(known, odds[:, rows], classes, rows) for odds in both])
        both += effects[:, :, known.cells(everyone)]
    return _finished(parts + found, coefficients, effects, both, rows)


def _spread(rows: int) -> Integers:
    """The places of the rows that are searched."""
    count = min(rows, _SEARCHED_ROWS)
    return (2 * np.arange(count) + 1) * rows // (2 * count)


def _curves(variables: Floats, left: Floats, *, parabolas: bool) -> list[Part]:
    def part(index: int, basis: Expansion) -> Part:
        if isinstance(basis, Tents):
            return lambda variables: basis(variables[index])
        scaled = Standardiser.learn(basis(variables[index]))
        return lambda variables: scaled(basis(variables[index]))

    curves = learn_curves(variables, left, np.arange(left.shape[1]), fine=True, parabolas=parabolas)
    return [part(index, basis) for index, basis in curves.items()]


def _slopes(arms: int, variables: Floats) -> Floats:
    return products(variables[1:arms], variables[arms:].clip(-_FAR, _FAR))


def _padded(coefficients: Floats, width: int) -> Floats:
    return np.concatenate([coefficients, np.zeros((*coefficients.shape[:-1], width - coefficients.shape[-1]))], axis=-1)


def _finished(
    parts: list[Part], coefficients: Floats, effects: Floats | None, both: Floats, rows: Integers
) -> tuple[FirstFit, Floats]:
    change = (both[1] - both[0])[:, rows]
    reach = change.min(axis=1, keepdims=True), change.max(axis=1, keepdims=True)
    return FirstFit(parts, coefficients, effects, reach), _held_in(both, reach)


def _held_in(both: Floats, reach: tuple[Floats, Floats]) -> Floats:
    both[1] = both[0] + (both[1] - both[0]).clip(*reach)
    return both


class _Sums:
    """The normal equations of some rows. The levels are absorbed, so no dummies are built."""

    def __init__(self, known: Known, parts: list[Part], values: Floats, rows: Integers) -> None:
        self.width = len(known.columns(parts, rows[:1]))
        self.cross = np.zeros((self.width + 1, self.width + 1))  # the values come last
        self.means = np.zeros((self.width + 1, 0))  # in each level
        totals, with_values = None, np.empty((self.width + 1, min(len(rows), _PIECE)))
        for piece in known.pieces(rows):
            stacked, weights = with_values[:, : len(piece)], known.weights[piece]
            stacked[:-1], stacked[-1] = known.columns(parts, piece), values[piece]
            self.cross += gram(stacked, weights)
            if known.category:
                category = replace(known.category, codes=known.category.codes[piece])
                totals = LevelSums.of(category, (weights * column for column in stacked)).added_to(totals)
        if totals is not None:
            self.means = totals / (totals[0] + _LEVEL_RIDGE)
            self.cross -= self.means @ totals.T

    def solved(self, leading: int) -> tuple[Floats, Floats]:
        """The (k,) coefficients of a fit that has only the `leading` columns, and its (levels,) effects."""
        penalised = self.cross[:leading, :leading] + _RIDGE * np.diag(np.arange(leading) > 0)
        coefficients = _padded(factored(penalised).solve(self.cross[:leading, -1]), self.width)
        return coefficients, self.means[-1] - coefficients @ self.means[:-1]


def _cell_effects(known: Known, left: Floats, rows: Integers) -> Floats:
    """(cells,) what each arm adds within each level. They are zero unless the levels' effects clearly differ."""
    assert known.category is not None
    cells, weights, count = known.cells(rows), known.weights[rows], known.category.count * (known.arms or 1)
    filled, fitted = (np.count_nonzero(np.bincount(codes)) for codes in (cells, known.category.codes[rows]))
    if filled in (fitted, len(rows)):
        return np.zeros(count)
    means = np.bincount(cells, weights * left, count) / (np.bincount(cells, weights, count) + _LEVEL_RIDGE)
    between = weights @ means[cells] ** 2 / (filled - fitted)
    within = weights @ (left - means[cells]) ** 2 / (len(rows) - filled)
    return means if between > within * (1 + CLEAR * np.sqrt(2 / (filled - fitted))) else np.zeros(count)


def _logit(known: Known, parts: list[Part], classes: Integers, rows: Integers, start: Floats) -> Floats:
    """(classes - 1, k) coefficients, from a `start` that has the leading ones."""

    def made(piece: Integers) -> LogitRows:
        return LogitRows(LevelColumns(known.columns(parts, piece)), classes[piece], known.weights[piece])

    blocks: Blocks[LogitRows] = Streamed(lambda function: [function(known.pieces(rows))], made)
    if len(rows) <= _PIECE:
        blocks = Held(made(rows))
    count, start = len(start) + 1, _padded(start, len(known.columns(parts, rows[:1])))
    # Newton's last step leaves about the square of this over the rows, which is far below the sampling error.
    near = max(np.bincount(classes[rows], minlength=count).min(), 1) / 1000
    return logit_coefficients(
        blocks, count, len(rows), ridge_prior(start.shape[1], count, _RIDGE), start=start, near=near
    )[0]


def _level_shifts(known: Known, odds: Floats, classes: Integers, rows: Integers) -> Floats:
    """(classes - 1, levels): one Newton step for random intercepts, with DerSimonian and Laird's (1986) variance."""
    assert known.category is not None
    codes, count, weights, shifts = known.category.codes[rows], known.category.count, known.weights[rows], []
    for index, chance in enumerate(softmax(odds)[1:], 1):
        errors = weights * ((classes[rows] == index) - chance)
        scores, noise = np.bincount(codes, errors, count), np.bincount(codes, errors**2, count)
        information = np.bincount(codes, weights * chance * (1 - chance), count) + 1e-9
        variance = max(((scores**2 - noise) / information).sum() / information.sum(), 0)
        shifts.append(variance * scores / (1 + variance * information))
    return np.array(shifts)
