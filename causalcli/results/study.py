"""What `study` finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from causalcli.results.base import HIDDEN, INLINE, OPTIONAL, LabelledResult
from causalcli.results.estimate import Contrast, Coordinates
from causalcli.results.heterogeneity import RowStudy

USUAL_POWER = 0.8


@dataclass(frozen=True)
class MonteCarloErrors:
    truth: float
    bias: float | None
    rmse: float | None
    coverage: float | None
    power: float
    failures: float
    refuted: float | None


@dataclass(frozen=True, kw_only=True)
class StudyCell:
    """One analysis at one size and one setting of the params. For a ratio, all but `truth` are on the log scale."""

    n: int
    params: Mapping[str, float]
    outcome: str
    method: str
    contrast: Contrast
    group: str | None
    coordinates: Coordinates = field(default=(), metadata=INLINE)
    estimand: str  # that `truth` is the value of
    truth: float
    bias: float | None  # this and the next four are of the fits that did not fail; None if fewer than two
    rmse: float | None
    sd: float | None
    mean_se: float | None
    coverage: float | None
    power: float  # of all runs: a failed fit finds nothing
    # The smallest effect that this size finds with the target power, or else with 80%. On the study's own scale.
    detectable: float | None = field(default=None, metadata=OPTIONAL)
    failures: int
    refuted: float | None
    mc_se: MonteCarloErrors
    failed_because: str | None = field(default=None, metadata=OPTIONAL)  # the commonest cause
    refuted_by: Mapping[str, float] | None = field(default=None, metadata=OPTIONAL)
    variance_weighted: float | None = field(default=None, metadata=OPTIONAL)  # what ols aims at, if not `truth`


@dataclass(frozen=True, kw_only=True)
class SampleSize:
    params: Mapping[str, float]
    outcome: str
    method: str
    contrast: Contrast
    group: str | None
    coordinates: Coordinates = field(default=(), metadata=INLINE)
    n: int | None
    mc_se: float | None
    reason: str | None = field(default=None, metadata=OPTIONAL)  # why there is no `n`
    extrapolated_from: int | None = field(default=None, metadata=OPTIONAL)  # the rows that were simulated, if fewer


@dataclass(frozen=True, kw_only=True, repr=False)
class StudyResult(LabelledResult):
    command = "study"

    spec: str
    treatment: str
    outcome: str
    adjust: tuple[str, ...]
    adjustment_valid: bool | None
    adjustment_reasons: tuple[str, ...]
    by: str | None
    where: str | None
    answer: str  # the method that `estimate` quotes, given many rows
    scale: str
    level: float
    runs: int
    seed: int
    swept: tuple[str, ...]
    cells: tuple[StudyCell, ...]
    target_power: float | None = field(default=None, metadata=OPTIONAL)
    sample_sizes: tuple[SampleSize, ...] | None = field(default=None, metadata=OPTIONAL)
    row_effects: tuple[RowStudy, ...] | None = field(default=None, metadata=OPTIONAL)  # with --learner
    searched: tuple[StudyCell, ...] = field(default=(), metadata=HIDDEN)  # on the way to the sample sizes
    choices: tuple[tuple[str, str], ...] = field(default=(), metadata=HIDDEN)  # instruments, clusters and the like
    adjustment_chosen: bool = field(default=False, metadata=HIDDEN)
    sizes_given: tuple[int, ...] = field(default=(), metadata=HIDDEN)  # by -n
    filtered: bool = field(default=False, metadata=HIDDEN)  # the spec has `select` or `missing`

    @property
    def named_effect(self) -> str:
        outcomes = dict.fromkeys(self.named(cell.outcome) for cell in self.cells)
        return f"effect of {self.named(self.treatment)} on {', '.join(outcomes)}"

    @property
    def null_value(self) -> float:
        return 0.0 if self.scale in ("difference", "lift") else 1.0

    def undercovers(self, cell: StudyCell) -> bool:
        """Whether the intervals miss the truth clearly more often than they should."""
        fitted = self.runs - cell.failures
        if cell.coverage is None:
            return False
        return bool(cell.coverage < self.level - max(3 * (self.level * (1 - self.level) / fitted) ** 0.5, 0.01))
