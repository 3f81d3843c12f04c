"""Logistic regression, binary or multinomial, by Newton's method."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.numerics.bases import dummies
from causalcli.numerics.blocks import Blocks, Held, added
from causalcli.numerics.chunks import CHUNK_ROWS, chunks
from causalcli.numerics.least_squares import Factored, gram
from causalcli.numerics.level_columns import LevelColumns, LevelCross
from causalcli.parallel import ordered_map

_CONVERGED = 1e-9  # the Newton decrement: twice the log-likelihood still to gain, before a last step squares it
_MAX_STEPS = 200
_FLAT = 1e-13  # the least information that a coefficient may have, as a share of what it would have alone
_WARM_START_ROWS = 25_000
_ALL_BUT_NEVER = 19.0  # log odds


@dataclass(frozen=True, eq=False)
class Logit:
    columns: LevelColumns
    classes: Integers  # (n,) from 0
    weights: Floats | None
    coefficients: Floats  # (classes - 1, k), each against class 0
    information: Factored

    def probabilities(self) -> Floats:
        """(classes, n)."""
        return softmax(self.columns.predict(self.coefficients))

    def influence(self, gradient: Floats, probabilities: Floats) -> Floats:
        """(n,) what fitting the model adds to a statistic with this gradient in the coefficients."""
        direction = self.information.solve(gradient.ravel()).reshape(self.coefficients.shape)
        errors = _indicators(self.classes, len(direction)) - probabilities[1:]
        total: Floats = (self.columns.predict(direction) * errors).sum(axis=0)
        return total if self.weights is None else total * self.weights


def softmax(predictors: Floats) -> Floats:
    """(classes - 1, n) log odds against class 0, to (classes, n) probabilities, none of them exactly zero."""
    odds = np.empty((len(predictors) + 1, predictors.shape[1]))
    odds[0] = 1
    np.exp(np.clip(predictors, -300, 300), out=odds[1:])
    odds /= odds.sum(axis=0)
    return odds


def _indicators(classes: Integers, others: int) -> Floats:
    return np.asarray(classes == np.arange(1, others + 1)[:, None], dtype=float)


@dataclass(frozen=True, eq=False)
class LogitRows:
    columns: LevelColumns
    classes: Integers  # (n,) from 0
    weights: Floats | None


def fit_logit(
    columns: Floats | LevelColumns, classes: Integers, count: int, weights: Floats | None, ridge: float = 0.0
) -> Logit:
    """`columns` are (k, n), the intercept first."""
    rows = LogitRows(columns if isinstance(columns, LevelColumns) else LevelColumns(columns), classes, weights)
    prior = ridge_prior(len(columns), count, ridge) if ridge else None
    return Logit(rows.columns, classes, weights, *logit_coefficients(Held(rows), count, len(classes), prior))


def ridge_prior(columns: int, count: int, ridge: float) -> LevelCross:
    """The same penalty on every slope, for dense columns."""
    penalties = np.tile(ridge * (np.arange(columns) > 0), count - 1)
    return LevelCross.of_dense(np.diag(penalties), count - 1)


def logit_coefficients(
    blocks: Blocks[LogitRows],
    count: int,
    rows: int,
    prior: LevelCross | None = None,
    *,
    used: Mask | None = None,
    start: Floats | None = None,
    near: float | None = None,
) -> tuple[Floats, Factored]:
    """The (count - 1, k) coefficients and their information, with a pass over the blocks for each step.

    `prior` is the precision of a normal prior on the coefficients, and `used` marks those to fit, if not all.
    Where the classes are separated, an unpenalised fit stops once those rows' probabilities are all but 0 or 1.
    A fit that need not be exact takes its last step once the Newton decrement is below `near`.
    """
    coefficients = _start(blocks, count, used) if start is None else start
    if start is None and prior is None and blocks.example.columns.per_level == 1:
        coefficients[:, len(blocks.example.columns.dense) :] = _separated_levels(blocks.whole(), count)
    if near is None:
        near = _CONVERGED * max(rows / 1000, 1) ** 1.5
    derivatives = partial(_penalised_derivatives, blocks, prior, used)
    likelihood, gradient, information = derivatives(coefficients)
    for _ in range(_MAX_STEPS):
        factors = information.factored(_FLAT)
        step = factors.solve(gradient.ravel()).reshape(gradient.shape)
        if (step * gradient).sum() < near:
            return coefficients + step, factors
        for _ in range(60):
            trial = derivatives(coefficients + step)
            if trial[0] >= likelihood - 1e-12 * (1 - likelihood):
                break
            step /= 2
        coefficients, (likelihood, gradient, information) = coefficients + step, trial
    raise NotEstimableError("a logistic model did not converge", "look for terms that predict it almost perfectly")


def information_at(blocks: Blocks[LogitRows], coefficients: Floats, prior: LevelCross | None, used: Mask) -> Factored:
    """That of `logit_coefficients` is from before its last step, which separation makes long."""
    return _penalised_derivatives(blocks, prior, used, coefficients)[2].factored(_FLAT)


def _penalised_derivatives(
    blocks: Blocks[LogitRows], prior: LevelCross | None, used: Mask | None, coefficients: Floats
) -> tuple[float, Floats, LevelCross]:
    likelihood, gradient, information = blocks.total(partial(_derivatives, coefficients))
    if prior is not None:
        pull = prior.times(coefficients.ravel()).reshape(coefficients.shape)
        likelihood -= float((pull * coefficients).sum()) / 2
        gradient, information = gradient - pull, information + prior
    return likelihood, gradient, information if used is None or used.all() else information.scaled(used)


def _start(blocks: Blocks[LogitRows], count: int, used: Mask | None) -> Floats:
    seen = blocks.example
    stride = len(seen.classes) // _WARM_START_ROWS
    if seen.columns.category is None and (stride >= 4 or not blocks.is_held):
        rows = slice(None, None, max(stride, 1))
        weights = None if seen.weights is None else seen.weights[rows]
        columns = seen.columns.dense[:, rows] * (1.0 if used is None else used[:, None])
        rough = fit_logit(np.ascontiguousarray(columns), seen.classes[rows], count, weights)
        # A category that happens to be separated in a few rows would start the full fit far from its answer.
        if rough.probabilities().min() > 1e-8:
            return rough.coefficients
    shares = blocks.total(partial(_class_weights, count)) + 1e-9
    flat = np.zeros((count - 1, len(seen.columns)))
    flat[:, 0] = np.log(shares[1:] / shares[0])
    return flat


def _separated_levels(rows: LogitRows, count: int) -> Floats:
    """(count - 1, levels) a start for their log odds. Newton's steps move a class that a level lacks by 1 at a time."""
    sizes = rows.columns.level_sums(dummies(rows.classes, count))
    log_odds = np.where(sizes > 0, 0, -_ALL_BUT_NEVER)
    return np.asarray(log_odds[1:] - log_odds[0])


def _class_weights(count: int, block: LogitRows) -> Floats:
    return np.bincount(block.classes, block.weights, minlength=count).astype(float)


def _derivatives(coefficients: Floats, block: LogitRows) -> tuple[float, Floats, LevelCross]:
    """The log-likelihood, its gradient and the information."""
    of_chunk, rows = partial(_chunk_derivatives, block, coefficients), len(block.classes)
    if block.columns.category is not None:  # every chunk would carry sums for all the levels
        return of_chunk(slice(None))
    spread = ordered_map if rows > 4 * CHUNK_ROWS else map
    total: tuple[float, Floats, LevelCross] = reduce(added, spread(of_chunk, chunks(max(rows, 1), coefficients.size)))
    return total


def _chunk_derivatives(block: LogitRows, coefficients: Floats, rows: slice) -> tuple[float, Floats, LevelCross]:
    columns, classes = block.columns.take(rows), block.classes[rows]
    weights = np.ones(len(classes)) if block.weights is None else block.weights[rows]
    chances = softmax(columns.predict(coefficients))
    others, width = len(coefficients), len(columns.dense)
    likelihood = float(weights @ np.log(chances[classes, np.arange(len(classes))]))
    gradient = columns.sums((_indicators(classes, others) - chances[1:]) * weights)
    if others == 1:
        return likelihood, gradient, columns.cross(weights * chances[0] * chances[1])
    information = -gram((chances[1:, None] * columns.dense).reshape(others * width, -1), weights)
    for index in range(others):
        own = slice(index * width, (index + 1) * width)
        information[own, own] += gram(columns.dense, weights * chances[index + 1])

    def covariance(first: int, second: int) -> Floats:
        return np.asarray(weights * chances[first + 1] * ((first == second) - chances[second + 1]))

    return likelihood, gradient, columns.bordered(information, others, covariance)
