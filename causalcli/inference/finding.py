"""One method's estimates of one outcome, in one subgroup or in everyone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.design import Design, Method
from causalcli.inference.estimates import Estimates
from causalcli.inference.fit import Fit, Request
from causalcli.inference.thin import Thinness
from causalcli.memo import Memoised
from causalcli.numerics.groups import Grouping
from causalcli.numerics.variance import critical_value, two_sided_p
from causalcli.results.base import Notice
from causalcli.results.estimate import HEADLINE, Effect


@dataclass(frozen=True, eq=False)
class Finding(Memoised):
    data: Dataset
    request: Request
    fit: Fit
    estimates: Estimates
    permutation_p: float | None = None  # stands in where no error is valid
    notices: tuple[Notice, ...] = ()
    thinness: Thinness | None = None  # None where the kind of error was asked for by name
    clusters: Grouping | None = None  # where the method chose them itself
    waived: Mapping[str, str] = field(default_factory=dict)  # the checks that do not apply to these data, and why

    @property
    def method(self) -> Method:
        return self.request.method

    @property
    def design(self) -> Design:
        return self.request.design

    @property
    def sample(self) -> Sample:
        return self.data.whole()

    @property
    def examined(self) -> "Finding":
        """What diagnostics refit: itself, unless it pools or corrects the fits of other samples than its own."""
        return self

    @property
    def headline(self) -> Iterator[int]:
        """The indexes of the estimates that are quoted and judged."""
        return (index for index, key in enumerate(self.estimates.keys) if key.series == HEADLINE)

    @cached_property
    def as_difference(self) -> "Finding":
        """The same analysis on the difference scale, where biases add."""
        if self.request.scale == "difference":
            return self
        request = self.method.difference_request(self.request)
        return request.method.find(self.data, request)

    @cached_property
    def effects(self) -> Sequence[Effect]:
        """As they are reported, in the order of the estimates."""
        return list(map(self.request.reported, self.design.review(self, self.plain_effects)))

    @cached_property
    def plain_effects(self) -> Sequence[Effect]:
        """Without the design's costlier diagnostics, and with a lift still a ratio."""
        effects = (self.fit.annotated(index, self._effect(index)) for index in range(len(self.estimates)))
        annotated = [self.design.annotated(self, index, effect) for index, effect in enumerate(effects)]
        return [_within_limits(effect) if self._is_risk_difference(effect) else effect for effect in annotated]

    def _is_risk_difference(self, effect: Effect) -> bool:
        """Between two treatments; a slope can be of any size."""
        has_events = effect.series == HEADLINE and any(column.part_of_outcome for column in self.design.columns)
        is_risk = self.data.example.binary_outcome or has_events
        return is_risk and effect.scale == "difference" and effect.contrast is not None

    def _effect(self, index: int) -> Effect:
        request, estimates, key = self.request, self.estimates, self.estimates.keys[index]
        estimate, error, degrees = (
            float(one[index]) for one in (estimates.values, estimates.standard_errors, estimates.degrees)
        )
        reach = critical_value(request.level, degrees) * error
        shown = np.array([estimate, estimate - reach, estimate + reach])
        with np.errstate(over="ignore"):
            point, low, high = map(float, shown if request.scale == "difference" else np.exp(shown))
        means = None
        if key.contrast and self.fit.arm_means is not None:
            means = dict(zip(key.contrast, map(float, self.fit.arm_means[index]), strict=True))
        return Effect(
            **vars(key),
            design=self.design.name,
            scale=request.scale,
            estimate=point,
            se=error,
            se_type="small-sample" if self.thinness and self.thinness.raised[index] else estimates.errors,
            degrees_of_freedom=degrees if self.thinness and self.thinness.thin[index] else None,
            ci_low=low,
            ci_high=high,
            p_value=self.permutation_p if np.isnan(error) else two_sided_p(estimate, error, degrees),
            arm_means=means,
            rows=self._by_arm(key.contrast, self.data.census.rows),
            events=self._by_arm(key.contrast, self.data.census.events),
        )

    def _by_arm(self, contrast: tuple[str, str] | None, counts: Sequence[int]) -> dict[str, int] | None:
        arms = self.data.example.treatment.arms
        return {arm: counts[arms.index(arm)] for arm in contrast} if contrast and arms and counts else None


def _within_limits(effect: Effect) -> Effect:
    """Two risks differ by 1 at most, so an interval that stops there covers the truth as often as one that goes on.

    A linear model's estimate can itself be beyond that, and its interval then stops at the estimate.
    """
    least, most = min(effect.estimate, -1.0), max(effect.estimate, 1.0)
    if effect.confidence_set or not (effect.ci_low < least or effect.ci_high > most):
        return effect
    return replace(effect, ci_low=max(effect.ci_low, least), ci_high=min(effect.ci_high, most), interval_is_cut=True)
