"""A learner of the effect that averages over many small regressions, each on a few shapes and their products.

It is Bayesian model averaging by a stochastic search: terms are added, changed and dropped one at a time, each with
a chance in proportion to its posterior odds. Choosing the one best set of terms would commit to every cut and bend
that chance has moved; the average does not, and its spread says how unsure they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from causalcli.benefits.regressions import shrunken
from causalcli.benefits.shapes import LINE, Shapes
from causalcli.benefits.signal import Signal
from causalcli.benefits.trees import Predictor, constant
from causalcli.expressions.values import Floats, Integers

Term = tuple[tuple[int, int], ...]  # the variable and the shape of each factor; the intercept has none

_SEARCHED_ROWS, _MOST_VARIABLES = 20_000, 20
_WARM_UP, _SWEEPS = 3, 16
_MOST_TERMS, _MOST_FACTORS, _PARENTS_A_SWEEP = 20, 3, 2
# The prior: the terms expected of each order, the pull towards variables not yet in use, and a term's size in noise.
_RATE, _NEW_VARIABLES, _SIZE = 1.5, 3.0, 0.15


@dataclass(frozen=True, eq=False)
class Average:
    shapes: Mapping[int, Shapes]  # by variable
    terms: Sequence[Term]
    coefficients: Floats  # (terms,) the posterior mean
    draws: Floats  # (sweeps, terms) from the posterior

    def __call__(self, variables: Floats) -> Floats:
        return self.coefficients @ self.columns(variables)

    def variances(self, variables: Floats) -> Floats:
        return np.asarray((((self.draws - self.coefficients) @ self.columns(variables)) ** 2).mean(axis=0))

    def columns(self, variables: Floats) -> Floats:
        """(terms, n), the intercept first."""
        used = {variable for term in self.terms for variable, _ in term}
        bins = {variable: self.shapes[variable].bins(variables[variable]) for variable in used}
        return np.array([_column(term, self.shapes, bins, variables.shape[1]) for term in self.terms])


def averaged(signal: Signal, sweeps: int = _SWEEPS) -> Predictor:
    seen = signal[:_SEARCHED_ROWS]
    varying = [one for one in np.argsort(-seen.strengths(), kind="stable").tolist() if np.ptp(seen.variables[one])]
    if not varying:
        return constant(signal)
    search = _Search(seen, varying[:_MOST_VARIABLES])
    search.sweep([()] * 3)
    # A product of two lines may show nothing in either alone.
    search.sweep([((variable, LINE),) for variable in search.shapes])
    visited = [search.sweep(search.parents()) for _ in range(_WARM_UP + sweeps)][_WARM_UP:]
    terms = list(dict.fromkeys(term for model in visited for term in model))
    means, draws = np.array([[model.get(term, (0.0, 0.0)) for term in terms] for model in visited]).transpose(2, 0, 1)
    shift = seen.mean * (np.arange(len(terms)) == 0)
    average = Average(search.shapes, terms, means.mean(axis=0) + shift, draws + shift)
    if len(signal) < 1.5 * len(seen) or len(terms) == 1:
        return average
    # Rows beyond those that were searched can still weigh the terms. Many are nearly alike, so they share one penalty.
    return shrunken(signal, lambda variables: average.columns(variables)[1:], np.zeros(len(terms) - 1, dtype=int))


def _column(term: Term, shapes: Mapping[int, Shapes], bins: Mapping[int, Integers], rows: int) -> Floats:
    column: Any = np.ones(rows, dtype=np.float32)
    for variable, shape in term:
        column *= shapes[variable].table(shape)[bins[variable]]
    return np.asarray(column)


class _Search:
    """The coefficients have a normal prior and are integrated out, so one pass over the rows scores every shape."""

    def __init__(self, signal: Signal, variables: Sequence[int]) -> None:
        self.signal, self.rng = signal, np.random.default_rng(0)
        self.shapes = {variable: Shapes.learn(signal.variables[variable]) for variable in variables}
        self.bins = {variable: own.bins(signal.variables[variable]) for variable, own in self.shapes.items()}
        ones, places = np.ones(len(signal), dtype=np.float32), np.arange(len(signal) + 1)
        self.adders = {variable: sparse.csc_array((ones, bins, places)) for variable, bins in self.bins.items()}
        self.values = (signal.values - signal.mean).astype(np.float32)
        self.precisions = (signal.weights / signal.noise(signal.mean)).astype(np.float32)
        self.variance = self.first_variance = _SIZE**2 / float(self.precisions.mean())  # of a coefficient
        self.columns: dict[Term, Floats] = {(): self._column(())}

    def _column(self, term: Term) -> Floats:
        return _column(term, self.shapes, self.bins, len(self.signal))

    def _fitted(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The (k, n) weighted columns, a (k, k) root of the posterior covariance, coefficients and residuals."""
        columns = np.array(list(self.columns.values()))
        weighted = columns * self.precisions
        cross = (weighted @ columns.T).astype(float)
        # The second part keeps single precision's rounding from making it singular.
        ridge = (np.arange(len(cross)) > 0) / self.variance + 1e-5 * np.diagonal(cross)
        root: Any = np.linalg.inv(np.linalg.cholesky(cross + np.diag(ridge))).astype(np.float32)
        coefficients = root.T @ (root @ (weighted @ self.values))
        return weighted, root, coefficients, self.values - coefficients @ columns

    def sweep(self, parents: Sequence[Term]) -> dict[Term, tuple[float, float]]:
        """Offers a new factor to each parent, and redraws each old one. Gives each term's mean and a draw."""
        for parent in parents:
            if len(self.columns) <= _MOST_TERMS:
                self._draw(parent, list(self.shapes))
        for term in list(self.columns)[1:]:
            self._redraw(term)
        _, root, means, left = self._fitted()
        draws = means + self.rng.normal(size=len(root)) @ root
        self.variance = (2 * self.first_variance + float(draws[1:] @ draws[1:])) / (len(draws) + 1)
        noise = max(self.signal.noise(self.signal.values - left), 1e-4 * self.signal.noise(self.signal.mean))
        self.precisions = (self.signal.weights / noise).astype(np.float32)
        return dict(zip(self.columns, zip(means.tolist(), draws.tolist(), strict=True), strict=True))

    def parents(self) -> list[Term]:
        """The intercept, and a few of the terms, their factors and their variables' lines."""
        factors = [factor for term in self.columns for factor in term]
        lines = [(variable, LINE) for variable in [*dict(factors), self._any_variable()]]
        known = sorted({*self.columns, *((factor,) for factor in factors + lines)})
        known = [term for term in known if 0 < len(term) < _MOST_FACTORS]
        return [(), *(known[place] for place in self.rng.permutation(len(known))[:_PARENTS_A_SWEEP])]

    def _any_variable(self) -> int:
        return list(self.shapes)[self.rng.integers(len(self.shapes))]

    def _redraw(self, term: Term) -> None:
        for variable in dict(term):
            if self.columns.pop(term, None) is None:
                return
            rest = tuple(factor for factor in term if factor[0] != variable)
            drawn = self._draw(rest, sorted({variable, self._any_variable()}), or_alone=bool(rest))
            if drawn is None:
                return
            term = drawn

    def _draw(self, parent: Term, variables: Sequence[int], *, or_alone: bool = False) -> Term | None:
        """Adds `parent` times a shape of one of the `variables`, or nothing."""
        variables = [variable for variable in variables if variable not in dict(parent)]
        weighted, root, _, left = self._fitted()
        own = self._column(parent)
        products = np.ascontiguousarray((np.vstack([weighted, self.precisions * left, self.precisions * own]) * own).T)
        used = [variable for term in self.columns for variable, _ in term]
        favour = np.bincount(used, minlength=len(self.signal.variables)) + _NEW_VARIABLES / len(self.shapes)
        favour = np.log(favour / (len(used) + _NEW_VARIABLES))
        sums = [self.shapes[variable].sums((self.adders[variable] @ products).T) for variable in variables]
        priors = [favour[variable] + self.shapes[variable].log_prior for variable in variables]
        if or_alone:
            sums.append((np.ones_like(own) @ products)[:, None])
            priors.append(np.zeros(1))
        if not sums:
            return None
        prior = np.log(_RATE) + sum(favour[variable] + self.shapes[variable].log_prior[one] for variable, one in parent)
        log_odds = np.append(self._log_evidence(np.hstack(sums), root) + np.concatenate(priors) + prior, 0)
        chances = np.cumsum(np.exp(log_odds - log_odds.max()))
        drawn = int(np.searchsorted(chances, self.rng.random() * chances[-1]))
        starts = np.cumsum([0, *map(len, priors)])
        block = int(np.searchsorted(starts, drawn, side="right")) - 1
        if block == len(priors):
            return None
        term = tuple(sorted([*parent, *((one, drawn - int(starts[block])) for one in variables[block : block + 1])]))
        self.columns[term] = self._column(term)
        return term

    def _log_evidence(self, sums: Floats, root: Floats) -> Floats:
        """(c,) log Bayes factors, from c columns' (k + 2, c) products with the fit, the residuals and themselves."""
        sizes = np.maximum(sums[-1] - ((root @ sums[:-2]) ** 2).sum(axis=0), 1e-5 * np.abs(sums[-1]))
        return np.asarray(sums[-2] ** 2 / (2 * (sizes + 1 / self.variance)) - np.log1p(self.variance * sizes) / 2)
