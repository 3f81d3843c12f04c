"""What weighting or matching leaves unbalanced, judged by a linear model of the outcome that neither of them uses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalcli.data.sample import Sample
from causalcli.expressions.values import Floats
from causalcli.inference.fit import Fit, Request
from causalcli.inference.influence import Outcomes
from causalcli.models.linear import AMPLE_ROWS
from causalcli.models.propensity import Population, Propensity
from causalcli.numerics.bases import dummies
from causalcli.numerics.least_squares import REDUNDANT, factored, gram
from causalcli.results.base import Notice
from causalcli.words import listed, percent

NO_CHANCE = 1e-6  # what a logit gives a level that an arm lacks


class Leftover:
    def __init__(self, sample: Sample, propensity: Propensity) -> None:
        assert propensity.model is not None
        self.sample, self.propensity, self.columns = sample, propensity, propensity.model.columns
        arms = dummies(propensity.model.classes, len(propensity.chances))[1:]
        factors = self.columns.cross().factored()
        # Frisch, Waugh and Lovell: the arms' effects, from what the propensity's columns leave of them and the outcome.
        both = np.vstack([arms, sample.outcome - sample.outcome_centre])
        fitted = self.columns.predict(factors.solve(self.columns.sums(both).T).T)
        left = both - fitted
        cross = gram(left)
        is_left = np.diagonal(cross)[:-1] > REDUNDANT * arms.sum(axis=1)
        of_arms = factored(cross[:-1, :-1] * np.outer(is_left, is_left))
        effects = of_arms.solve(cross[:-1, -1])
        self.explained, self.residuals = fitted[-1] - effects @ fitted[:-1], left[-1] - effects @ left[:-1]
        is_ample = arms.sum(axis=1).min() >= AMPLE_ROWS * (factors.rank + of_arms.rank)
        self.leverage = None if is_ample else self.columns.leverage(factors) + of_arms.leverage(left[:-1])
        self.kept = factors.kept

    def outcomes(self, weights: Floats) -> Outcomes:
        return Outcomes(weights, self.residuals, self.leverage)

    def noted(self, fit: Fit, weights: Floats, request: Request) -> Fit:
        """With the imbalance of (contrasts, n) `weights`, which no number of rows mends if an arm lacks a level."""
        notices = tuple(dict.fromkeys(self._stranded(request)))
        return replace(fit, imbalance=weights @ self.explained, strained=bool(notices), notices=fit.notices + notices)

    def _stranded(self, request: Request) -> Iterator[Notice]:
        sample, treatment, chances = self.sample, self.sample.treatment, self.propensity.chances
        if treatment.arms is None or chances.min() > NO_CHANCE:
            return
        for pair in treatment.pairs:
            members = sample.row_weights * Population.of(request.estimand, pair).members(sample, self.propensity)
            for arm in pair:
                share = float(members @ (chances[arm] < NO_CHANCE) / members.sum())
                if share > NO_CHANCE and (terms := list(dict.fromkeys(self._lacking(arm)))):
                    message = (
                        f"{percent(share)} of the population have values of {listed(terms)} at which no row has "
                        f"{treatment.label} = {treatment.arms[arm]}. No weights can balance them, so the "
                        "interval is widened by the bias that this leaves. Group those values, or use --method aipw."
                    )
                    yield Notice("unbalanced-level", message)

    def _lacking(self, arm: int) -> Iterator[str]:
        """The terms that vary less freely in this arm than in all the rows."""
        lost = self.kept & ~self.columns.take(self.sample.received == arm).cross().factored().kept
        terms = self.propensity.terms
        yield from (term for term, is_lost in zip(terms, lost[1:], strict=False) if is_lost)
        if self.columns.category is not None and lost[1 + len(terms) :].any():
            yield self.columns.category.label
