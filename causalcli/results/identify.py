"""Whether a graph identifies an effect, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from causalcli.results.base import HIDDEN, OPTIONAL, Result
from causalcli.results.graph import Variable

Names = tuple[str, ...]
Strategy = Literal["no-causal-path", "adjustment", "frontdoor", "instrument"]


@dataclass(frozen=True)
class Independence:
    x: str
    y: str
    given: Names


@dataclass(frozen=True)
class Instrument:
    instrument: str
    given: Names
    # True if nothing links it to the treatment but conditioning on a collider.
    through_collider: bool | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class FrontDoor:
    mediators: Names
    given: Names


@dataclass(frozen=True)
class AnalysisVerdict:
    """The verdict on the analysis that was given."""

    valid: bool
    reasons: tuple[str, ...]
    adjust: Names
    nearest: Names | None
    instruments: Names
    mediators: Names
    own_strategy: str = field(default="", metadata=HIDDEN)  # of a design that does not rest on the graph
    caveat: str = field(default="", metadata=HIDDEN)  # what the graph cannot judge of the design


@dataclass(frozen=True, kw_only=True, repr=False)
class Identification(Result):
    command: ClassVar[str] = "identify"

    spec: str
    treatment: str
    outcome: str
    identified: bool
    strategy: Strategy | None
    estimand: str | None
    adjust: Names | None
    minimal_sets: tuple[Names, ...]
    # Variables that are no confounders, yet block a path that selection opens or that biases a split of the effect.
    also_blocking: Names | None = field(default=None, metadata=OPTIONAL)
    instruments: tuple[Instrument, ...]
    frontdoor: Names | None  # meets Pearl's criterion as it stands
    frontdoor_adjusted: FrontDoor | None  # as `estimate` takes it: mediators, and covariates
    obstacle: str | None  # why there is no adjustment set
    measure: Names  # what would allow one
    # Where selection on the outcome hides the effect: covariates given which an odds ratio is still causal.
    odds_ratio_given: Names | None = field(default=None, metadata=OPTIONAL)
    variables: tuple[Variable, ...]
    independencies: tuple[Independence, ...]
    selected_on: Names
    missing: Mapping[str, Names]  # the variables in use whose gaps select rows, and what the gaps depend on
    capped: Names  # the listings that stop early
    check: AnalysisVerdict | None = field(default=None, metadata=OPTIONAL)
    flags: str | None = field(default=None, metadata=HIDDEN)  # that make `estimate` follow the strategy
    asks_odds_ratio: bool = field(default=False, metadata=HIDDEN)
    splits_effect: bool = field(default=False, metadata=HIDDEN)  # into direct and indirect parts

    @property
    def exit_code(self) -> int:
        if self.odds_ratio_given is not None and self.asks_odds_ratio:
            return int(self.check is not None and not self.check.valid)
        return 3 if not self.identified else int(self.check is not None and not self.check.valid)
