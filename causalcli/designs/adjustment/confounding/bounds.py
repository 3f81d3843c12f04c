"""Robustness values, and bounds from confounders as strong as a measured term (Cinelli and Hazlett 2020)."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from causalcli.designs.adjustment.confounding.bias_scale import ratio, robustness_value
from causalcli.designs.adjustment.confounding.examined import Examined
from causalcli.designs.adjustment.confounding.records import Bias, Bound
from causalcli.designs.adjustment.methods import Ols
from causalcli.expressions.values import Floats
from causalcli.inference.influence import Influence
from causalcli.inference.ratio import Ratio
from causalcli.numerics.variance import critical_value

_LARGEST_LOG = 700  # whose exponential a float can hold


class Bounds:
    def __init__(self, examined: Examined) -> None:
        self.examined, finding = examined, examined.difference
        self.error, self.level = float(finding.estimates.standard_errors[examined.contrast]), finding.request.level
        # In least squares the confounder would be one more column, which changes the standard error too.
        self.is_least_squares = isinstance(finding.method, Ols)
        self.degrees = float(finding.estimates.degrees[examined.contrast])
        if self.is_least_squares:
            spare = examined.least_squares()[1]
            self.error *= math.sqrt(spare / max(spare - 1, 1))
            clustered = finding.data.example.clusters is not None
            self.degrees = self.degrees if clustered else max(self.degrees - 1, 1)

    def robustness_to_significance(self) -> float | None:
        """The equal partial R²s at which the interval reaches zero."""
        if math.isnan(self.error):
            return None
        strength = self.examined.strength
        if not self.is_least_squares and self._covariance[0, 0] > 0 and self.examined.bias.spread > 0:
            return robustness_value(self._least_significant_strength())
        critical = ratio(critical_value(self.level, self.degrees) * self.error, self.examined.bias.spread)
        if self.is_least_squares and strength > critical and strength * critical > 1:
            # A confounder does most harm here by explaining less of the outcome than it could.
            return (strength**2 - critical**2) / (1 + strength**2)
        return robustness_value(max(strength - critical, 0))

    def _least_significant_strength(self) -> float:
        """The multiple of the spread at which the bound cannot be told from zero. Both are estimates."""
        bias, covariance = self.examined.bias, self._covariance[-2:, -2:]
        values, units = np.array([abs(bias.difference), bias.spread]), [math.copysign(1, bias.difference), bias.spread]
        covariance = covariance * np.outer(units, units) * (self.error**2 / covariance[0, 0])
        if values[0] <= critical_value(self.level, self.degrees) * self.error:
            return 0.0
        pieces = Ratio(values, covariance, self.degrees).confidence_set(self.level)
        return min(end for piece in pieces for end in piece if end >= 0)

    @cached_property
    def _covariance(self) -> Floats:
        """(3, 3) of the effect, of the difference between the arms, and of the logarithm of the spread."""
        examined = self.examined
        effect, difference = examined.finding.fit.influence, examined.difference.fit.influence
        assert effect is not None and difference is not None and examined.scale.influence is not None
        own = np.eye(effect.count)[[examined.contrast]]
        return Influence.stacked(
            [one.combined(own) for one in (effect, difference, examined.scale.influence)]
        ).covariance()

    def _widening(self, shift: float) -> float:
        """The error of the effect with a bias of `shift` removed, over the effect's own.

        That is theorem 4 of Chernozhukov et al. As a factor, it keeps any allowance for thin evidence or for gaps.
        """
        gradient, covariance = _gradient(self.examined.bias, shift), self._covariance
        return math.sqrt(max(gradient @ covariance @ gradient, 0) / covariance[0, 0]) if covariance[0, 0] > 0 else 1.0

    def benchmarked(self, name: str, terms: Collection[str], multiples: Sequence[float]) -> Iterator[Bound]:
        """A confounder that explains `multiple` times as much as these terms do."""
        of_treatment, of_outcome = self.examined.explained_by(terms)
        for multiple in multiples:
            r2_treatment = ratio(multiple * of_treatment, 1 - of_treatment)
            if r2_treatment >= 1:
                yield Bound(name, multiple, False)
                continue
            # Conditioning on the treatment, a collider, ties the confounder to the benchmark. That algebra needs shares
            # of the treatment's variance; for weights, Chernozhukov et al. (2022) multiply the outcome's gain as it is.
            tied = 0.0
            if not self.examined.is_about_weights:
                tied = r2_treatment * of_treatment / (1 - multiple * of_treatment)
            r2_outcome = (math.sqrt(multiple) + math.sqrt(tied)) ** 2 / (1 - tied) * ratio(of_outcome, 1 - of_outcome)
            # That is only an upper bound, so one above 1 leaves the confounder possible, and as bad as can be.
            yield replace(self._bound(name, multiple, r2_treatment, min(r2_outcome, 1)), capped=r2_outcome > 1)

    def _bound(self, name: str, multiple: float, r2_treatment: float, r2_outcome: float) -> Bound:
        examined, bias = self.examined, self.examined.bias
        shift = bias.shift(r2_treatment, r2_outcome)
        estimate, error = bias.removed(shift), self.error
        if math.isnan(estimate):  # the ratio is reversed, and has no limit
            return Bound(name, multiple, True, r2_treatment, r2_outcome)
        if self.is_least_squares:
            error *= math.sqrt((1 - r2_outcome) / (1 - r2_treatment))
        else:
            error = float(examined.finding.estimates.standard_errors[examined.contrast]) * self._widening(shift)
        reach = critical_value(self.level, self.degrees) * error
        if examined.effect.scale == "difference":
            low, high = estimate - reach, estimate + reach
        else:
            to_ratio = 1 - examined.effect.null_value  # from a lift
            factor = math.exp(min(reach, _LARGEST_LOG))
            low, high = (estimate + to_ratio) / factor - to_ratio, (estimate + to_ratio) * factor - to_ratio
            error *= estimate + to_ratio if to_ratio else 1
        return Bound(name, multiple, True, r2_treatment, r2_outcome, estimate, error, low, high)


def _gradient(bias: Bias, shift: float) -> Floats:
    """Of the bound, or its logarithm, in the three estimates of `Bounds._covariance`."""
    if bias.scale == "difference":
        return np.array([1, 0, -shift])
    shares = np.array([1 - bias.share, bias.share])
    means = np.array([bias.arm_means, bias.means_without(shift)])
    before, after = 1 / (means * (1 - means) if bias.scale == "odds-ratio" else means)  # the link's slopes
    # The effect and the difference together determine the two means, unless those are equal.
    is_even = math.isclose(before[0], before[1], rel_tol=1e-5)
    on_effect = after[0] / before[0] if is_even else (after[0] - after[1]) / (before[0] - before[1])
    return np.array([on_effect, after[0] - on_effect * before[0], -shift * (after @ shares)])
