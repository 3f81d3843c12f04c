"""Finding the columns whose curves explain what a linear fit has left."""

import numpy as np

from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.bases import (
    CLEAR,
    Expansion,
    Parabola,
    SplineWithTails,
    Tents,
    bends,
    curve_score,
    standardised,
)

_SCREENED_ROWS = 10_000
_MOST_CURVES = 20
_ROWS_PER_CURVE = 60
_BENDS = 3


def learn_curves(
    covariates: Floats, left: Floats, rows: Integers, *, fine: bool = False, parabolas: bool = True
) -> dict[int, Expansion]:
    """A basis for each of the (p, n) `covariates` whose curve clearly explains `left`: (m, len(rows)) residuals.

    Only `rows` are looked at. `fine` curves follow the data into their tails, and need a penalised fit.
    """
    stride = len(rows) // _SCREENED_ROWS + 1
    left, screened = standardised(left)[:, ::stride], covariates.take(rows[::stride], axis=1)
    between_ends = (screened > screened.min(axis=1, keepdims=True)) & (screened < screened.max(axis=1, keepdims=True))
    splines, scores = {}, np.zeros(len(screened))
    for index in np.flatnonzero(between_ends.any(axis=1)).tolist():  # a dummy cannot bend
        seen = screened[index]
        splines[index] = SplineWithTails.learn(seen, _BENDS)
        scores[index] = curve_score(seen[None], splines[index](seen), left)
    curves: dict[int, Expansion] = {}
    for index in np.argsort(-scores)[: min(len(rows) // _ROWS_PER_CURVE, _MOST_CURVES)].tolist():
        if scores[index] > CLEAR:
            seen = screened[index]
            if parabolas and _parabola_will_do(seen, left):
                curves[index] = Parabola(seen.mean())
            elif fine:
                curves[index] = Tents.learn(seen, round(len(seen) ** (1 / 3)))
            else:
                curves[index] = splines[index]
    return curves


def clear_curves(covariates: Floats, left: Floats, rows: Integers) -> dict[int, Floats]:
    """The standardised (c, n) columns of `learn_curves` for every row."""
    curves = learn_curves(covariates, left, rows)
    return {index: standardised(basis(covariates[index])) for index, basis in curves.items()}


def _parabola_will_do(seen: Floats, left: Floats) -> bool:
    """If so it is preferred: it can be trusted beyond the rows that were seen, and a spline cannot."""
    return curve_score(np.vstack([seen, Parabola(seen.mean())(seen)]), bends(seen, _BENDS), left) <= CLEAR
