"""Poisson pseudo-maximum likelihood with absorbed factors, by Newton's method (Correia, Guimarães and Zylkin 2020).

Rows are separated when the likelihood rises for ever as their means fall to zero. Newton's steps then tend to a
direction that lowers those means and leaves every other alone, which is the proof that they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Mask
from causalcli.numerics.absorb import Absorber
from causalcli.numerics.chunks import by_chunk
from causalcli.numerics.groups import Grouping
from causalcli.numerics.least_squares import factored, gram

_MAX_STEPS = 200
_SETTLED = 1e-4  # the most that a last step moves a log mean. The error that it leaves is the square of that
_STILL = 1e-5  # the most that a step moves the other rows, while it lowers separated ones
_FALLING = 0.01  # the least that a step lowers the log mean of a separated row
_LONGEST_STEP = 10.0
_LOOSER = 1e4  # than for a column: the gaps are differences of totals, and carry their rounding
_WARM_START_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Poisson:
    coefficients: Floats  # (k,), zero for redundant columns
    means: Floats  # (n,) times the weights
    columns: Floats  # (k, n) less what the factors explain, in a regression weighted by the means
    absorber: Absorber
    separated: Mask | None = None  # if any rows are, the rest is unfinished: fit again without them


def in_empty_levels(outcome: Floats, factors: Sequence[Grouping]) -> Mask:
    """The rows of levels whose outcomes are all zero: the commonest separation, and the quickest to find."""
    empty = np.zeros(len(outcome), dtype=bool)
    for factor in factors:
        if (is_empty := factor.totals(outcome) == 0).any():
            empty |= is_empty[factor.codes]
    return empty


def fit_poisson(columns: Floats, outcome: Floats, exposure: Floats | None, factors: Sequence[Grouping]) -> Poisson:
    """The mean of `outcome` is `exposure` times exp(columns and factors). Weights multiply both.

    `columns` are (k, n), with no intercept, and are overwritten. There is at least one factor, with no empty level.
    """
    coefficients = _start(columns, outcome, exposure, factors)
    totals = {factor: factor.totals(outcome) for factor in factors}
    means, moves = np.ones(len(outcome)) if exposure is None else exposure.copy(), np.empty(len(outcome))
    _find_moves(moves, columns, coefficients, {})
    _move(means, np.clip(moves, -100, 100, out=moves))
    for factor in sorted(factors, key=lambda factor: factor.count):
        _rescale(means, factor, totals[factor] / factor.totals(means))
    for _ in range(_MAX_STEPS):
        absorber = Absorber(factors, means)
        # What was left of the columns at the last step differs from them only by what the factors absorb.
        absorber.remove(columns)
        gaps = np.concatenate([totals[factor] for factor in absorber.factors]) - absorber.all_sizes
        step = factored(information(columns, means)).solve(columns @ outcome - columns @ means)
        effects = absorber.effects(gaps[:, None], np.array([_LOOSER * absorber.sizes.sum()]))
        _find_moves(moves, columns, step, dict(zip(absorber.factors, effects, strict=True)))
        lowest, highest = float(moves.min()), float(moves.max())
        if highest < _SETTLED and lowest > -_SETTLED:
            _move(means, moves)
            return Poisson(coefficients + step, means, columns, absorber)
        if highest < _STILL and lowest < -_FALLING and moves[outcome > 0].min() > -_STILL:
            return Poisson(coefficients, means, columns, absorber, moves < -_FALLING)
        if highest > 1 or lowest < -_LONGEST_STEP:  # a shorter step always raises the likelihood
            share = _safe_share(outcome, means, moves, min(1, _LONGEST_STEP / max(highest, -lowest / 10)))
            step, moves = share * step, share * moves
        coefficients = coefficients + step
        _move(means, moves)
    raise NotEstimableError("the Poisson model did not converge", "look for extreme values among the terms")


def _find_moves(moves: Floats, columns: Floats, step: Floats, effects: Mapping[Grouping, Floats]) -> None:
    """Fill in what a `step` of the coefficients, and each factor's (levels, 1) `effects`, add to each log mean."""

    def of_chunk(rows: slice) -> None:
        np.matmul(step, columns[:, rows], out=moves[rows])
        for factor, own in effects.items():
            moves[rows] += own[:, 0].take(factor.codes[rows])

    by_chunk(of_chunk, len(moves))


def _move(means: Floats, moves: Floats) -> None:
    by_chunk(lambda rows: np.maximum(means[rows] * np.exp(moves[rows]), 1e-250, out=means[rows]), len(means))


def _rescale(means: Floats, factor: Grouping, ratios: Floats) -> None:
    by_chunk(lambda rows: np.multiply(means[rows], ratios.take(factor.codes[rows]), out=means[rows]), len(means))


def information(columns: Floats, weights: Floats) -> Floats:
    """(k, k), without a weighted copy of all the columns."""
    return np.asarray(sum(by_chunk(lambda rows: gram(columns[:, rows], weights[rows]), len(weights), 2 * len(columns))))


def _safe_share(outcome: Floats, means: Floats, moves: Floats, share: float) -> float:
    while share > 1e-12 and share * (outcome @ moves) < means @ np.expm1(share * moves):
        share /= 2
    return share


def _start(columns: Floats, outcome: Floats, exposure: Floats | None, factors: Sequence[Grouping]) -> Floats:
    """With many rows, the fit to a few of the largest factor's levels saves several steps."""
    stride, main = len(outcome) // _WARM_START_ROWS, max(factors, key=lambda factor: factor.count)
    if stride < 4:
        return np.zeros(len(columns))
    rows = np.arange(0, len(outcome), stride)
    if main.count > 100 * stride:
        rows = np.flatnonzero((np.arange(main.count) % stride == 0)[main.codes])
    rows = rows[~in_empty_levels(outcome[rows], [factor.take(rows) for factor in factors])]
    if not 0 < len(rows) < len(outcome) // 2:
        return np.zeros(len(columns))
    some = [factor.take(rows) for factor in factors]
    try:
        rough = fit_poisson(columns[:, rows], outcome[rows], None if exposure is None else exposure[rows], some)
    except NotEstimableError:
        return np.zeros(len(columns))
    is_wild = rough.separated is not None or np.ptp(rough.coefficients @ columns) > 50
    return np.zeros(len(columns)) if is_wild else rough.coefficients
