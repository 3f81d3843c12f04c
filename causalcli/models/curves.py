"""Finding the columns whose curves explain what a linear fit has left."""

import numpy as np

from causalcli.expressions.values import Floats, Integers
from causalcli.models.least_squares import factored, gram, with_intercept
from causalcli.models.splines import bends

CLEAR = 3.0  # a score that chance reaches about once in a hundred tries
_SCREENED_ROWS = 10_000
_MOST_CURVES = 20
_ROWS_PER_CURVE = 60


def curve_score(values: Floats, curve: Floats, left: Floats) -> float:
    """About standard normal if the (c, n) `curve` of `values` explains none of the (m, n) standardised residuals."""
    block = with_intercept(values[None] - values.mean(), curve)
    explained = (factored(gram(block)).root @ (block @ left.T))[2:]
    return float(((explained**2).sum() - explained.size) / np.sqrt(2 * max(explained.size, 1)))


def clear_curves(covariates: Floats, left: Floats, rows: Integers) -> dict[int, Floats]:
    """(c, n) standardised curves, by covariate, of those that clearly explain `left`: (m, len(rows)) residuals."""
    stride = len(rows) // _SCREENED_ROWS + 1
    left = left[:, ::stride] / np.maximum(left.std(axis=1, keepdims=True), 1e-300)
    screened = covariates.take(rows[::stride], axis=1)
    scores = np.array([curve_score(values, _curve(values, values), left) for values in screened])
    best = np.argsort(-scores)[: min(len(rows) // _ROWS_PER_CURVE, _MOST_CURVES)]
    return {int(one): standardised(_curve(covariates[one], screened[one])) for one in best if scores[one] > CLEAR}


def standardised(columns: Floats) -> Floats:
    spreads = columns.std(axis=1, keepdims=True)
    return np.asarray((columns - columns.mean(axis=1, keepdims=True)) / np.where(spreads > 0, spreads, 1))


def _curve(values: Floats, seen: Floats) -> Floats:
    """A spline for the middle, and a square that keeps bending in the tails, as far as the rows `seen` go."""
    middle = bends(values, 3, seen)
    if not len(middle):
        return middle
    return np.vstack([middle, (np.clip(values, seen.min(), seen.max()) - seen.mean()) ** 2])
