"""A variable's mean given its parents: straight terms, and the curves and products that the data call for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from causalcli.expressions.values import Column, Floats
from causalcli.numerics.least_squares import factored, gram
from causalcli.numerics.logit import fit_logit, softmax
from causalcli.studies.fitting.terms import LearnedTerm, further_terms, plus, significant, straight_terms, written

# `logs` is least squares on a response that is already a logarithm; `count` and `gamma` have a log link.
Link = Literal["identity", "logit", "logs", "count", "gamma"]

_RIDGE = 0.1  # on standardised terms: it keeps a perfectly separated fit finite, and is lost in any other
_MAX_ADDED = 20
_ROWS_A_TERM = 10


@dataclass(frozen=True, eq=False)
class TermFit:
    terms: tuple[LearnedTerm, ...]
    columns: Floats  # (1 + terms, n): ones, then each term standardised
    means: Floats  # (terms,)
    spreads: Floats  # (terms,)
    coefficients: Floats  # (1 + terms,) on `columns`
    predictor: Floats  # (n,) on the scale of the link
    weights: Floats  # (n,) the working weights
    scores: Floats  # (n,) the log-likelihood's derivative in the predictor, times `dispersion`
    dispersion: float

    def text(self, precision: float, shift: float = 0.0) -> str:
        """The predictor plus `shift`, each coefficient rounded so that it moves by less than `precision`."""
        slopes = [
            written(coefficient / spread, precision / spread)
            for coefficient, spread in zip(self.coefficients[1:], self.spreads, strict=True)
        ]
        text = written(self.coefficients[0] + shift - np.dot([*map(float, slopes)], self.means), precision)
        for slope, term in zip(slopes, self.terms, strict=True):
            text = plus(text, {"1": "", "-1": "-"}.get(slope, f"{slope}*") + term.text)
        return text

    def exponential(self, shift: float = 0.0) -> str:
        """Capped where it is so steep that it could overflow."""
        if not self.terms:
            return significant(math.exp(self.coefficients[0] + shift))
        text = self.text(1e-3, shift)
        return f"exp(min({text}, 600))" if np.ptp(self.predictor) > 20 else f"exp({text})"


def regress(
    response: Floats, parents: Mapping[str, Column], link: Link, terms: list[LearnedTerm] | None = None
) -> TermFit:
    """With the given terms, or else with those chosen by forward and backward steps."""
    if terms is not None:
        return _fitted(response, terms, _stacked(terms, parents, len(response)), link)
    in_exponent = link not in ("identity", "logit")
    straight, further = (
        straight_terms(parents, in_exponent=in_exponent),
        further_terms(parents, in_exponent=in_exponent),
    )
    pool = [*straight, *further]
    values, chosen = _stacked(pool, parents, len(response)), list(range(len(straight)))
    # The extended BIC of Chen and Chen (2008): the more terms are tried, the more one must gain.
    price = math.log(len(response)) + 2 * math.log(len(further) + 1)

    def refitted() -> TermFit:
        return _fitted(response, [pool[index] for index in chosen], values[chosen], link)

    fit, centred = refitted(), values - values.mean(axis=1, keepdims=True)
    while further and len(chosen) < min(len(straight) + _MAX_ADDED, len(response) / _ROWS_A_TERM):
        gains = _gains(fit, centred)
        if gains.max() <= price or fit.dispersion <= 1e-20 * response.var():
            break
        chosen.append(int(gains.argmax()))
        fit = refitted()
    while len(chosen) > len(parents) and (spare := _spare(fit, price)) is not None:
        del chosen[spare]
        fit = refitted()
    return fit


def is_distinct(last: str, parents: Mapping[str, Column]) -> bool:
    """Whether the last of `parents` varies in a way that the others do not."""
    terms, rows = straight_terms(parents), len(parents[last])
    values = _stacked(terms, parents, rows)
    kept = factored(gram(np.vstack([np.ones(rows), values - values.mean(axis=1, keepdims=True)]))).kept[1:]
    return any(is_kept for is_kept, term in zip(kept, terms, strict=True) if term.parents == (last,))


def _stacked(terms: list[LearnedTerm], parents: Mapping[str, Column], rows: int) -> Floats:
    return np.array([term.values(parents) for term in terms]).reshape(len(terms), rows)


def _gains(fit: TermFit, candidates: Floats) -> Floats:
    """Rao's score statistic for adding each of (m, n) candidates."""
    total = np.einsum("mn,mn,n->m", candidates, candidates, fit.weights)
    shared = factored(gram(fit.columns, fit.weights)).root @ ((fit.columns * fit.weights) @ candidates.T)
    left = total - (shared**2).sum(axis=0)
    gains = np.zeros(len(candidates))
    is_new = (left > 1e-6 * total) & (fit.dispersion > 0)
    gains[is_new] = (candidates @ fit.scores)[is_new] ** 2 / (left[is_new] * fit.dispersion)
    return gains


def _spare(fit: TermFit, price: float) -> int | None:
    """A term that later ones have made needless. A parent's straight term goes only if a curve stands in for it."""
    variances = (factored(gram(fit.columns, fit.weights)).root ** 2).sum(axis=0)[1:] * fit.dispersion
    wald = fit.coefficients[1:] ** 2 / np.maximum(variances, 1e-300)
    alone = [term.parents for term in fit.terms]
    for index in np.argsort(wald):
        term = fit.terms[index]
        if wald[index] < price / 2 and not term.required and (len(term.parents) > 1 or alone.count(term.parents) > 1):
            return int(index)
    return None


def _fitted(response: Floats, terms: list[LearnedTerm], values: Floats, link: Link) -> TermFit:
    means, spreads = values.mean(axis=1), np.where(np.ptp(values, axis=1) > 0, values.std(axis=1), np.inf)
    columns = np.vstack([np.ones(len(response)), (values - means[:, None]) / spreads[:, None]])
    if link in ("identity", "logs"):
        coefficients = factored(gram(columns)).solve(columns @ (response - response.mean()))
        coefficients[0] += response.mean()
        weights, scores = np.ones(len(response)), response - coefficients @ columns
    elif link == "logit":
        coefficients = fit_logit(columns, response.astype(np.int64), 2, None, _RIDGE).coefficients[0]
        against, chance = softmax(coefficients[None] @ columns)
        weights, scores = chance * against, response - chance
    else:
        coefficients, weights, scores = _log_linear(response, columns, link)
    dispersion = 1.0 if link == "logit" else (scores**2 / weights).sum() / max(len(response) - len(columns), 1)
    spreads = np.where(np.isinf(spreads), 1.0, spreads)
    return TermFit(
        tuple(terms), columns, means, spreads, coefficients, coefficients @ columns, weights, scores, dispersion
    )


def _log_linear(response: Floats, columns: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
    """Fisher scoring (McCullagh and Nelder 1989). A count's excess variance is found by moments."""
    coefficients = np.zeros(len(columns))
    coefficients[0] = math.log(response.mean())
    for _ in range(100):
        mean = np.exp(np.clip(coefficients @ columns, -200, 200))
        if link == "gamma":
            weights = np.ones(len(mean))
        else:
            excess = max((((response - mean) ** 2 - mean) / (1 + mean)).sum() / (mean**2 / (1 + mean)).sum(), 0)
            weights = mean / (1 + excess * mean)
        scores = (response / mean - 1) * weights
        gradient = columns @ scores
        step = factored(gram(columns, weights)).solve(gradient)
        if step @ gradient < 1e-4:
            break
        coefficients += step / max(1, np.quantile(np.abs(step @ columns), 0.999))
    return coefficients, weights, scores
