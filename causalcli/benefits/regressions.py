"""Learners of the effect that are regressions: on straight lines, on curves, and on surfaces."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from causalcli.benefits.signal import Signal
from causalcli.benefits.trees import Predictor, constant
from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.groups import few_values
from causalcli.numerics.least_squares import gram, with_intercept

Basis = Callable[[Floats], Floats]  # (p, n) variables to (k, n) columns

_PIECE, _SEARCHED_ROWS = 20_000, 20_000
_WAVES, _MOST_CURVED, _MOST_CROSSED = 7, 30, 5
_ROUNDS, _LEAST_EVIDENCE = 25, 2.0  # the second is a chi-square
_CENTRES, _MOST_IN_SURFACE = 80, 8
_TAIL = 0.002
_FAR, _NEAR = 3.5, 2.5  # standard deviations, for a line and for a factor of a product


@dataclass(frozen=True, eq=False)
class Ridge:
    """A fitted regression on the k `live` columns of a basis."""

    basis: Basis
    live: Integers
    centres: Floats  # (k, 1)
    mean: float
    coefficients: Floats  # (k,)
    posterior: Floats  # (k, k)

    def __call__(self, variables: Floats) -> Floats:
        pieces = (variables[:, start : start + _PIECE] for start in range(0, variables.shape[1], _PIECE))
        return np.concatenate([self.mean + self.coefficients @ self._columns(piece) for piece in pieces])

    def variances(self, variables: Floats) -> Floats:
        """(n,). On average over the rows, they include the bias of shrinking (Nychka 1988)."""
        columns = self._columns(variables)
        return np.asarray(np.einsum("kn,kn->n", self.posterior @ columns, columns))

    def _columns(self, variables: Floats) -> Floats:
        return self.basis(variables)[self.live] - self.centres


def lines(signal: Signal) -> Basis:
    """The variables, held within all but their farthest values so that a skewed one cannot run away."""
    seen = signal.variables[:, :_SEARCHED_ROWS]
    low, high = np.quantile(seen, [_TAIL, 1 - _TAIL], axis=1, keepdims=True)
    low, high = np.where(low < high, low, -np.inf), np.where(low < high, high, np.inf)
    low, high = np.maximum(low, -_FAR), np.minimum(high, _FAR)
    return lambda variables: np.clip(variables, low, high)


def linear(signal: Signal) -> Predictor:
    return shrunken(signal, lines(signal), np.arange(len(signal.variables)))


def smooth(signal: Signal) -> Predictor:
    """A line and a curve for each variable, and products of the few that matter most."""
    seen, straight = signal[:_SEARCHED_ROWS], lines(signal)
    shares, waves = np.linspace(0, 1, 41), np.arange(1, _WAVES + 1)[:, None]
    knots = np.quantile(seen.variables, shares, axis=1).T
    links = np.abs(straight(seen.variables) @ (seen.weights * (seen.values - seen.mean)))
    leading = np.argsort(-links, kind="stable").tolist()
    curved = [index for index in leading if few_values(seen.variables[index], 2) is None][:_MOST_CURVED]
    pairs = list(combinations(leading[:_MOST_CROSSED], 2))
    cosines = np.cos(np.pi * waves * shares) / waves  # of the rank; the quicker a wave, the less is expected of it

    def basis(variables: Floats) -> Floats:
        held, curves = straight(variables), []
        for index in curved:
            place = np.interp(variables[index], knots[index], np.arange(len(shares)))
            below = np.minimum(place.astype(np.int64), len(shares) - 2)
            curves.append(cosines[:, below] + np.diff(cosines)[:, below] * (place - below))
        near = held.clip(-_NEAR, _NEAR)
        return np.vstack([held, *curves, *(near[a] * near[b] for a, b in pairs)])

    sizes = [1] * len(leading) + [_WAVES] * len(curved) + [1] * len(pairs)
    return shrunken(signal, basis, np.repeat(np.arange(len(sizes)), sizes))


def surface(signal: Signal) -> Predictor:
    """Lines, and smooth surfaces over the few variables that matter most, for effects that no sum of curves can follow.

    Each is a Gaussian process on a subset of the rows (Rasmussen and Williams 2006).
    """
    seen, straight = signal[:_SEARCHED_ROWS], lines(signal)
    held = straight(seen.variables)
    strengths = replace(seen, variables=held).strengths()
    leading = np.argsort(-strengths, kind="stable")
    clear = int(np.clip(np.count_nonzero(strengths > 2 * np.log(len(held)) + 3), 2, _MOST_IN_SURFACE))
    parts = []
    for places, length in ((leading[:2], 1.0), (leading[:clear], 1.2 * np.sqrt(clear))):
        centres = held[places, :_CENTRES] / length
        sizes, directions = np.linalg.eigh(_kernel(centres, centres))
        kept = sizes > 1e-4 * sizes[-1]
        parts.append((places, length, centres, (directions[:, kept] / np.sqrt(sizes[kept])).T))

    def basis(variables: Floats) -> Floats:
        own = straight(variables)
        return np.vstack([own, *(root @ _kernel(at, own[places] / length) for places, length, at, root in parts)])

    widths = [1] * len(held) + [len(root) for *_, root in parts]
    return shrunken(signal, basis, np.repeat(np.arange(len(widths)), widths))


def _kernel(centres: Floats, points: Floats) -> Floats:
    """(c, n) from (d, c) and (d, n)."""
    squares = (centres**2).sum(axis=0)[:, None] + (points**2).sum(axis=0)
    return np.asarray(np.exp(centres.T @ points - squares / 2))


def _centred(cross: Floats) -> Floats:
    """Cross-products without their first column, the intercept."""
    return np.asarray(cross[1:, 1:] - np.outer(cross[0, 1:], cross[0, 1:]) / cross[0, 0])


def shrunken(signal: Signal, basis: Basis, groups: Integers) -> Predictor:
    """A ridge regression that learns a penalty for each group of columns, and drops those with little to show.

    Tipping (2001), Sparse Bayesian learning and the relevance vector machine.
    """
    pieces = (signal[start : start + _PIECE] for start in range(0, len(signal), _PIECE))
    whole = np.sum([gram(with_intercept(basis(one.variables), one.values), one.weights) for one in pieces], axis=0)
    cross, means = _centred(whole) / signal.noise(signal.mean), whole[0, 1:] / whole[0, 0]
    variances, coefficients = np.full(groups.max() + 1, 0.1), np.zeros(len(groups))
    for turn in range(_ROUNDS):
        live = np.flatnonzero(variances[groups] > 0)
        prior = variances[groups[live]]
        posterior = np.linalg.inv(cross[np.ix_(live, live)] + np.diag(1 / prior))
        coefficients = np.zeros(len(groups))
        coefficients[live] = posterior @ cross[live, -1]
        fitted = np.bincount(groups[live], 1 - np.diagonal(posterior) / prior, len(variances))
        variances = np.bincount(groups, coefficients**2) / np.maximum(fitted, 1e-9)
        # For one column, the degrees of freedom settle at 1 - 1/chi-square.
        variances[fitted < (1 - 1 / _LEAST_EVIDENCE if turn >= _ROUNDS // 2 else 1e-3)] = 0
    if not coefficients.any():
        return constant(signal)
    return Ridge(basis, live, means[live, None], float(means[-1]), coefficients[live], np.asarray(posterior, float))
