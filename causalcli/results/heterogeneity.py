"""What `heterogeneity` finds. With several contrasts, each list holds the entries of one after those of another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from causalcli.errors import InputError
from causalcli.results.base import HIDDEN, OPTIONAL, Result
from causalcli.results.estimate import Contrast, Effect, EstimateResult
from causalcli.results.tidy import Columns

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Varies:
    p_value: float  # allowing for the other contrasts
    found: bool


@dataclass(frozen=True)
class ContrastSummary:
    contrast: Contrast
    varies: Varies
    learners: Mapping[str, float]  # each one's weight
    unsupported_rows: int  # that lie where an arm is absent, and so have no effect


@dataclass(frozen=True)
class Modifier:
    contrast: Contrast
    term: str
    importance: float  # its share of the change in predicted effects that shuffling each term in turn brings
    direction: str  # rises, falls or mixed; for labels, which has the highest effect and which the lowest


@dataclass(frozen=True)
class Leaf:
    rule: str
    share: float
    effect: Effect


@dataclass(frozen=True)
class Gain:
    """In the mean outcome of all rows, net of cost, from treating only the `share` with the largest effects."""

    contrast: Contrast
    share: float
    gain: float  # over treating everyone
    se: float
    gain_over_random: float  # over treating as many at random
    se_over_random: float
    gain_over_nobody: float
    se_over_nobody: float
    reach: float = field(metadata=HIDDEN)  # of an interval, in standard errors


@dataclass(frozen=True)
class RowScore:
    """Predicted effects against the spec's own, on units that it draws afresh."""

    contrast: Contrast
    true_sd: float
    rmse: float
    coverage: float


@dataclass(frozen=True)
class RowStudy(RowScore):
    """The mean of those scores over simulated data sets."""

    n: int
    params: Mapping[str, float]
    found: float  # the share of them in which the test found variation
    runs: int
    failures: int
    mc_se: Mapping[str, float]


@dataclass(frozen=True)
class TrueVariation:
    contrast: Contrast
    sd: float  # of the units' true effects, given the modifiers
    fifths: tuple[float, ...]  # their means, lowest first


@dataclass(frozen=True, kw_only=True, repr=False)
class HeterogeneityResult(EstimateResult):
    command = "heterogeneity"

    learner: str
    cost: float
    candidates: tuple[str, ...]  # every term that the effect was free to vary with
    varies: Varies  # for any contrast
    contrasts: tuple[ContrastSummary, ...]
    groups: tuple[Effect, ...]
    modifiers: tuple[Modifier, ...]
    tree: tuple[Leaf, ...]
    targeting: tuple[Gain, ...]
    policy: tuple[Gain, ...]  # treating the rows whose predicted effect is above the cost
    row_truth: tuple[RowScore, ...] | None = field(default=None, metadata=OPTIONAL)
    is_dose: bool = field(metadata=HIDDEN)
    is_planned: bool = field(metadata=HIDDEN)  # the design gave the propensity
    make_rows: Callable[[], "pd.DataFrame"] | None = field(metadata=HIDDEN, compare=False)  # a report has none

    @cached_property
    def row_effects(self) -> "pd.DataFrame":
        """The rows to `predict`, or else the data's own, with `effect`, `ci_low`, `ci_high` and `effect_note`."""
        if self.make_rows is None:
            raise InputError("a report keeps no effect for each row", "call heterogeneity()")
        return self.make_rows()

    def tidy(self) -> Columns:
        """The average effects, and the fifths of those that vary."""
        varying = {one.contrast for one in self.contrasts if one.varies.found}
        return Result.tidy(replace(self, groups=tuple(one for one in self.groups if one.contrast in varying)))
