"""What `sensitivity` finds."""

from dataclasses import dataclass, field

from causalcli.results.base import HIDDEN, OPTIONAL
from causalcli.results.estimate import Effect, EstimateResult


@dataclass(frozen=True)
class ConfounderGrid:
    on_treatment: tuple[float, ...]
    on_outcome: tuple[float, ...]
    estimates: tuple[tuple[float | None, ...], ...]  # [treatment][outcome]; None where impossible
    min: float | None
    max: float | None
    flips_at: float  # the product of the two coefficients at which the effect is gone


@dataclass(frozen=True)
class TippingPoint:
    """How far one arm's missing outcomes would have to lie from those of similar rows to erase the effect."""

    rows: str  # which: an arm, or the higher or lower doses
    missing: int
    shift: float
    standardised: float  # in standard deviations of the outcome
    shift_to_interval: float  # at which the interval first includes no effect
    possible: bool  # a risk cannot move by more than 1


@dataclass(frozen=True, kw_only=True, repr=False)
class SensitivityResult(EstimateResult):
    """Each design's sensitivity analysis adds its own figures."""

    command = "sensitivity"

    effect: Effect = field(metadata=HIDDEN)  # the one that is assessed
    tipping_points: tuple[TippingPoint, ...] | None = field(default=None, metadata=OPTIONAL)  # with missing outcomes
