"""What `estimate` finds. `refute` and `sensitivity` add to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from causalcli.results.base import HIDDEN, OPTIONAL, Result

WEAK_INSTRUMENT = 10.0  # a first-stage F below this

Contrast = tuple[str, str] | None  # None for a slope
Intervals = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Instruments:
    first_stage_f: float
    anderson_rubin: Intervals
    anderson_rubin_p: float
    over_identification: tuple[float, float] | None  # the p-value and a partial correlation

    @property
    def weak(self) -> bool:
        return self.first_stage_f < WEAK_INSTRUMENT


@dataclass(frozen=True, kw_only=True)
class Effect:
    method: str
    estimand: str
    scale: str
    contrast: Contrast
    group: str | None
    estimate: float
    se: float  # on the log scale for ratios; NaN if none is valid
    se_type: str
    ci_low: float
    ci_high: float
    p_value: float | None
    arm_means: Mapping[str, float] | None
    effective_size: Mapping[str, float] | None = field(default=None, metadata=OPTIONAL)
    first_stage_f: float | None = field(default=None, metadata=OPTIONAL)
    anderson_rubin: Intervals | None = field(default=None, metadata=OPTIONAL)
    supported: bool | None = field(default=None, metadata=OPTIONAL)  # by the overlap, where that was judged

    @property
    def null_value(self) -> float:
        return 0.0 if self.scale == "difference" else 1.0


@dataclass(frozen=True)
class RowCounts:
    read: int
    used: int
    missing: Mapping[str, int]


@dataclass(frozen=True)
class Imbalance:
    term: str
    before: float
    after: float


@dataclass(frozen=True)
class Balance:
    method: str
    contrast: tuple[str, str]
    group: str | None
    terms: tuple[Imbalance, ...]
    propensity_range: Mapping[str, tuple[float, float]]  # of the first arm's chance, in each arm
    propensity_edges: tuple[float, ...] = field(metadata=HIDDEN)  # of a histogram, in log odds
    propensity_counts: Mapping[str, tuple[int, ...]] = field(metadata=HIDDEN)


@dataclass(frozen=True)
class Heterogeneity:
    method: str
    contrast: Contrast
    p_value: float | None


@dataclass(frozen=True)
class TrueEffect:
    """What the spec's own functions imply."""

    estimand: str
    contrast: Contrast
    value: float
    mc_se: float


@dataclass(frozen=True, kw_only=True, repr=False)
class EstimateResult(Result):
    command = "estimate"

    data: str
    spec: str | None
    level: float
    treatment: str
    outcome: str
    adjust: tuple[str, ...]
    adjustment_valid: bool | None
    adjustment_reasons: tuple[str, ...] = ()  # why the graph rejects it
    rejected_methods: tuple[str, ...] = field(default=(), metadata=HIDDEN)
    adjustment_chosen: bool = field(default=False, metadata=HIDDEN)  # by the graph
    formula: str
    instruments: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()
    fixed_effects: tuple[str, ...] = ()
    cluster: str | None = None
    clusters: int | None = None
    weights: str | None = None
    by: str | None = None
    events: Mapping[str, str] = field(default_factory=dict)  # the label that counts as 1 in each yes/no column
    rows: RowCounts
    naive: tuple[Effect, ...]
    estimates: tuple[Effect, ...]
    answer: str  # the method to quote
    heterogeneity: tuple[Heterogeneity, ...] = ()
    balance: tuple[Balance, ...] = ()
    spec_truth: tuple[TrueEffect, ...] = ()
    summary: str | None = field(default=None, metadata=OPTIONAL)

    @property
    def exit_code(self) -> int:
        return int(self.adjustment_valid is False)
