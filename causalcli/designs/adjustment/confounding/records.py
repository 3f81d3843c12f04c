"""What the analysis of hidden confounding finds."""

import math
from dataclasses import dataclass, field

from causalcli.results.base import HIDDEN
from causalcli.results.sensitivity import ConfounderGrid, SensitivityResult


@dataclass(frozen=True)
class Bias:
    """How a bias in the difference between the arms changes the reported effect."""

    difference: float
    spread: float  # the bias from a confounder with R²s of 1/2 (treatment) and 1 (outcome)
    scale: str = "difference"
    arm_means: tuple[float, float] = (math.nan, math.nan)
    share: float = 0.5  # of the target population that is in the first arm: their outcome under it is not in doubt

    def means_without(self, bias: float) -> tuple[float, float]:
        return self.arm_means[0] - bias * (1 - self.share), self.arm_means[1] + bias * self.share

    def removed(self, bias: float) -> float:
        """The effect on its own scale; NaN if it would need an impossible mean."""
        if self.scale == "difference":
            return self.difference - bias
        first, second = self.means_without(bias)
        if min(first, second) <= 0 or (self.scale == "odds-ratio" and max(first, second) >= 1):
            return math.nan
        if self.scale == "lift":
            return first / second - 1
        return first / second * ((1 - second) / (1 - first) if self.scale == "odds-ratio" else 1)

    def shift(self, r2_treatment: float, r2_outcome: float) -> float:
        """The bias from a confounder this strong, acting against the effect (Cinelli and Hazlett 2020)."""
        return math.copysign(self.spread * math.sqrt(r2_outcome * r2_treatment / (1 - r2_treatment)), self.difference)

    def adjusted(self, r2_treatment: float, r2_outcome: float) -> float:
        return self.removed(self.shift(r2_treatment, r2_outcome))


@dataclass(frozen=True)
class Bound:
    benchmark: str
    multiple: float
    feasible: bool
    r2_treatment: float | None = None
    r2_outcome: float | None = None
    estimate: float | None = None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    capped: bool = False  # the bound on `r2_outcome` passed 1


@dataclass(frozen=True, kw_only=True, repr=False)
class ConfoundingResult(SensitivityResult):
    grid: ConfounderGrid
    partial_r2: float
    robustness_value: float
    robustness_value_alpha: float | None
    robustness_of: str  # "treatment" or "weights": what a confounder's strength is a share of, beside the outcome
    e_value: float | None
    e_value_limit: float | None
    bounds: tuple[Bound, ...]
    bias: Bias = field(metadata=HIDDEN)
    treatment_has_arms: bool = field(metadata=HIDDEN)
    e_value_is_approximate: bool = field(metadata=HIDDEN)
    grid_is_approximate: bool = field(metadata=HIDDEN)
