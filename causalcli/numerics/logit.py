"""Logistic regression, binary or multinomial, by Newton's method."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.blocks import Blocks, Held, added
from causalcli.numerics.chunks import CHUNK_ROWS, chunks
from causalcli.numerics.least_squares import Factored, factored, gram
from causalcli.parallel import ordered_map

_CONVERGED = 1e-9  # the Newton decrement: twice the log-likelihood still to gain, before a last step squares it
_MAX_STEPS = 200
_FLAT = 1e-13  # the least information that a coefficient may have, as a share of what it would have alone
_WARM_START_ROWS = 25_000


@dataclass(frozen=True, eq=False)
class Logit:
    columns: Floats  # (k, n), the intercept first
    classes: Integers  # (n,) from 0
    weights: Floats | None
    coefficients: Floats  # (classes - 1, k), each against class 0
    information: Factored

    def probabilities(self) -> Floats:
        """(classes, n)."""
        return softmax(self.coefficients @ self.columns)

    def influence(self, gradient: Floats, probabilities: Floats) -> Floats:
        """(n,) what fitting the model adds to a statistic with this gradient in the coefficients."""
        direction = self.information.solve(gradient.ravel()).reshape(self.coefficients.shape)
        errors = _indicators(self.classes, len(direction)) - probabilities[1:]
        total: Floats = ((direction @ self.columns) * errors).sum(axis=0)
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
    columns: Floats  # (k, n), the intercept first
    classes: Integers  # (n,) from 0
    weights: Floats | None


def fit_logit(columns: Floats, classes: Integers, count: int, weights: Floats | None, ridge: float = 0.0) -> Logit:
    fitted = logit_coefficients(Held(LogitRows(columns, classes, weights)), count, len(classes), ridge)
    return Logit(columns, classes, weights, *fitted)


def logit_coefficients(
    blocks: Blocks[LogitRows],
    count: int,
    rows: int,
    ridge: Floats | float = 0.0,
    *,
    start: Floats | None = None,
    near: float | None = None,
) -> tuple[Floats, Factored]:
    """The (count - 1, k) coefficients and their information, with a pass over the blocks for each step.

    `ridge` penalises every slope alike, or is the (k, k) precision of a normal prior on each class's coefficients.
    Where the classes are separated, an unpenalised fit stops once those rows' probabilities are all but 0 or 1.
    A fit that need not be exact takes its last step once the Newton decrement is below `near`.
    """
    coefficients = _start(blocks, count) if start is None else start
    if near is None:
        near = _CONVERGED * max(rows / 1000, 1) ** 1.5
    penalty = ridge if isinstance(ridge, np.ndarray) else np.diag(ridge * (np.arange(coefficients.shape[1]) > 0))
    for_all = np.kron(np.eye(count - 1), penalty)

    def derivatives(at: Floats) -> tuple[float, Floats, Floats]:
        likelihood, gradient, information = blocks.total(partial(_derivatives, at))
        return (
            likelihood - float((at @ penalty * at).sum()) / 2,
            gradient - at @ penalty,
            information + for_all,
        )

    likelihood, gradient, information = derivatives(coefficients)
    for _ in range(_MAX_STEPS):
        factors = factored(information, _FLAT)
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


def information_at(blocks: Blocks[LogitRows], coefficients: Floats, ridge: Floats) -> Factored:
    """Of a binary logit. That of `logit_coefficients` is from before its last step, which separation makes long."""
    return factored(blocks.total(partial(_derivatives, coefficients))[2] + ridge, _FLAT)


def _start(blocks: Blocks[LogitRows], count: int) -> Floats:
    seen = blocks.example
    stride = len(seen.classes) // _WARM_START_ROWS
    if stride >= 4 or not blocks.is_held:
        rows = slice(None, None, max(stride, 1))
        weights = None if seen.weights is None else seen.weights[rows]
        rough = fit_logit(seen.columns[:, rows].copy(), seen.classes[rows], count, weights)
        # A category that happens to be separated in a few rows would start the full fit far from its answer.
        if rough.probabilities().min() > 1e-8:
            return rough.coefficients
    shares = blocks.total(partial(_class_weights, count)) + 1e-9
    flat = np.zeros((count - 1, len(seen.columns)))
    flat[:, 0] = np.log(shares[1:] / shares[0])
    return flat


def _class_weights(count: int, block: LogitRows) -> Floats:
    return np.bincount(block.classes, block.weights, minlength=count).astype(float)


def _derivatives(coefficients: Floats, block: LogitRows) -> tuple[float, Floats, Floats]:
    """The log-likelihood, its gradient and the information."""
    spread = ordered_map if len(block.classes) > 4 * CHUNK_ROWS else map
    parts = spread(
        partial(_chunk_derivatives, block, coefficients), chunks(max(len(block.classes), 1), coefficients.size)
    )
    total: tuple[float, Floats, Floats] = reduce(added, parts)
    return total


def _chunk_derivatives(block: LogitRows, coefficients: Floats, rows: slice) -> tuple[float, Floats, Floats]:
    columns, classes = block.columns[:, rows], block.classes[rows]
    weights = np.ones(len(classes)) if block.weights is None else block.weights[rows]
    chances = softmax(coefficients @ columns)
    others, width = coefficients.shape
    likelihood = float(weights @ np.log(chances[classes, np.arange(len(classes))]))
    gradient = ((_indicators(classes, others) - chances[1:]) * weights) @ columns.T
    if others == 1:
        return likelihood, gradient, gram(columns, weights * chances[0] * chances[1])
    information = -gram((chances[1:, None] * columns).reshape(others * width, -1), weights)
    for index in range(others):
        own = slice(index * width, (index + 1) * width)
        information[own, own] += gram(columns, weights * chances[index + 1])
    return likelihood, gradient, information
