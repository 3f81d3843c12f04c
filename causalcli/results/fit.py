"""What `fit` learned."""

from dataclasses import dataclass
from typing import ClassVar

from causalcli.results.base import Result


@dataclass(frozen=True)
class MeanAndSd:
    mean: float
    sd: float
    min: float
    max: float


@dataclass(frozen=True)
class Extremes:
    """A few rows far from all others, and the ranges of both."""

    rows: int
    min: float
    max: float
    others_min: float
    others_max: float


@dataclass(frozen=True, kw_only=True)
class LearnedVariable:
    name: str
    family: str
    function: str
    rows: int  # those that have it and all its parents
    observed: MeanAndSd | None  # None for labels
    simulated: MeanAndSd | None
    distribution_gap: float
    end_gap: float | None  # the largest gap in the share at or beyond an observed end; None for labels
    heap_gap: float | None  # the largest share that the model alone piles on a limit; None for labels
    correlation_gap: float | None  # None without parents
    verdict: str  # good, fair or poor
    extremes: Extremes | None


@dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(Result):
    command: ClassVar[str] = "fit"
    spec: str
    data: str
    output: str | None
    rows: int
    variables: tuple[LearnedVariable, ...]
    yaml: str  # the learned spec
