"""One effect, with all that sensitivity analysis needs to know of it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from causalcli.data.sample import Sample
from causalcli.designs.adjustment.confounding.bias_scale import (
    BiasScale,
    bias_scale,
    linear_scale,
    ratio,
    robustness_value,
)
from causalcli.designs.adjustment.confounding.records import Bias
from causalcli.designs.adjustment.methods import Dml
from causalcli.expressions.values import Mask
from causalcli.inference.finding import Finding
from causalcli.inference.least_squares import LeastSquaresFit
from causalcli.models.linear import LinearFit, fit_linear, regressions
from causalcli.numerics.variance import Counts
from causalcli.results.estimate import Effect


@dataclass(frozen=True, eq=False)
class Examined:
    finding: Finding
    contrast: int

    @property
    def effect(self) -> Effect:
        return self.finding.effects[self.contrast]

    @property
    def difference(self) -> Finding:
        return self.finding.as_difference

    @property
    def scale(self) -> BiasScale:
        return self.difference.once(_scale)

    def explained_by(self, terms: Collection[str]) -> tuple[float, float]:
        """These terms' partial R²s: with the treatment or its weights, and with the outcome."""
        data = self.finding.data.viewed(partial(_without, terms=terms))
        shares = self._shares(self.scale, bias_scale(data, self.difference.request))
        if self.finding.method.is_least_squares:
            return shares
        # A logistic or cross-fitted model does not minimise squares, so by chance it can do better without the terms.
        reduced = fit_linear(regressions(data.viewed(Sample.plain)))
        linear = self._shares(linear_scale(self.least_squares()[0]), linear_scale(reduced))
        return shares[0] or linear[0], max(shares[1], linear[1])

    def _shares(self, full: BiasScale, reduced: BiasScale) -> tuple[float, float]:
        of_treatment = 1 - float(reduced.weights[self.contrast] / full.weights[self.contrast])
        of_outcome = 1 - full.unexplained / reduced.unexplained if reduced.unexplained else 0
        return max(of_treatment, 0), max(of_outcome, 0)

    def least_squares(self) -> tuple[LinearFit, int]:
        """The fit with the treatment entering on its own, and its residual degrees of freedom."""
        return self.finding.once(_least_squares)

    @cached_property
    def bias(self) -> Bias:
        effect, data = self.effect, self.finding.data
        means = [*effect.arm_means.values()] if effect.arm_means else [math.nan] * 2
        share = 0.5
        if data.census.weights:
            first, second = (data.census.weights[arm] for arm in data.example.treatment.pairs[self.contrast])
            share = first / (first + second)
        share = {"att": 1.0, "atc": 0.0}.get(effect.estimand, share)
        difference = float(self.difference.estimates.values[self.contrast])
        return Bias(difference, self.scale.spread(self.contrast), effect.scale, (means[0], means[1]), share)

    @property
    def is_about_weights(self) -> bool:
        """Only for one coefficient of the treatment is a share of the weights a share of the treatment's variance."""
        method, example = self.finding.method, self.finding.data.example
        if isinstance(method, Dml):
            return example.treatment.arms is not None
        return not (method.is_least_squares and example.is_plain)

    @property
    def strength(self) -> float:
        """Cohen's partial f of the treatment."""
        return ratio(self.bias.difference, self.bias.spread)

    @property
    def robustness_value(self) -> float:
        return robustness_value(self.strength)


def _scale(finding: Finding) -> BiasScale:
    return bias_scale(finding.data, finding.request, finding.fit)


def _least_squares(finding: Finding) -> tuple[LinearFit, int]:
    fit = finding.fit
    if isinstance(fit, LeastSquaresFit) and fit.source.example.is_plain and not fit.source.example.absorbed:
        return fit.linear, Counts(finding.data.rows, fit.linear.factors.rank).degrees
    blocks = regressions(finding.data.viewed(Sample.plain))
    linear, absorber = fit_linear(blocks), blocks.example.absorber
    return linear, Counts(finding.data.rows, linear.factors.rank + (absorber.rank if absorber else 0)).degrees


def _without(sample: Sample, terms: Collection[str]) -> Sample:
    def others(labels: tuple[str, ...]) -> Mask:
        return np.array([label not in terms for label in labels], dtype=bool)

    own = (term for term in sample.treatment_terms if term.modifiers is None or others(term.modifiers.terms).any())
    return replace(
        sample,
        covariates=sample.covariates.where(others(sample.covariates.terms)),
        modifiers=None if sample.modifiers is None else sample.modifiers.where(others(sample.modifiers.terms)),
        treatment_terms=tuple(own),
        fixed_effects=tuple(factor for factor in sample.fixed_effects if factor.label not in terms),
        category=None if sample.category is None or sample.category.label in terms else sample.category,
    )
