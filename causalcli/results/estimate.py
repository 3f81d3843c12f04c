"""What `estimate` finds. `refute` and `sensitivity` add to it."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from causalcli.errors import InputError
from causalcli.results.base import HIDDEN, INLINE, OPTIONAL, LabelledResult

NAIVE, UNADJUSTED = "naive", "unadjusted"  # the method and the estimand of the plain comparison
HEADLINE = "estimates"  # the series whose effects are quoted and judged
IMBALANCED = 0.1  # the standardised difference beyond which arms are shown as unalike
_COMPARABLE_F = 10

Contrast = tuple[str, str] | None  # None for a slope
Intervals = tuple[tuple[float, float], ...]
Coordinates = tuple[tuple[str, str | float], ...]  # a design's own, by name: an event time, a horizon, a path


@dataclass(frozen=True, kw_only=True)
class Key:
    """What an estimate is of. Tables, plots, checks and true values all go by it."""

    outcome: str
    method: str
    estimand: str
    contrast: Contrast = None
    group: str | None = None
    coordinates: Coordinates = field(default=(), metadata=INLINE)
    series: str = field(default=HEADLINE, metadata=HIDDEN)  # the list in the JSON that holds it

    @property
    def key(self) -> "Key":
        """These fields alone, of a record that has more."""
        return Key(**{one.name: getattr(self, one.name) for one in fields(Key)})


@dataclass(frozen=True)
class Coefficient:
    term: str
    estimate: float
    se: float


@dataclass(frozen=True, kw_only=True)
class Effect(Key):
    design: str = field(metadata=HIDDEN)
    scale: str
    estimate: float
    se: float  # on the log scale for ratios; NaN if none is valid
    se_type: str
    ci_low: float
    ci_high: float
    p_value: float | None
    arm_means: Mapping[str, float] | None
    rows: Mapping[str, int] | None = field(default=None, metadata=OPTIONAL)  # in each arm
    events: Mapping[str, int] | None = field(default=None, metadata=OPTIONAL)  # of a 0/1 outcome, in each arm
    degrees_of_freedom: float | None = field(default=None, metadata=OPTIONAL)  # where thin evidence has set them
    p_adjusted: float | None = field(default=None, metadata=OPTIONAL)  # for the method's other effects
    effective_size: Mapping[str, float] | None = field(default=None, metadata=OPTIONAL)
    first_stage_f: float | None = field(default=None, metadata=OPTIONAL)
    anderson_rubin: Intervals | None = field(default=None, metadata=OPTIONAL)
    effective_f: float | None = field(default=None, metadata=OPTIONAL)
    first_stage: tuple[Coefficient, ...] | None = field(default=None, metadata=OPTIONAL)
    reduced_form: tuple[Coefficient, ...] | None = field(default=None, metadata=OPTIONAL)
    # Where the interval is not from the standard error: the test that was inverted, and the effects that it accepts.
    interval_type: str | None = field(default=None, metadata=OPTIONAL)
    confidence_set: Intervals | None = field(default=None, metadata=OPTIONAL)
    interval_is_cut: bool | None = field(default=None, metadata=OPTIONAL)  # at the limits of a risk difference
    supported: bool | None = field(default=None, metadata=OPTIONAL)  # by the overlap, where that was judged
    means_extrapolated: bool | None = field(default=None, metadata=OPTIONAL)  # to rows with no like in an arm
    is_one_slope: bool = field(default=False, metadata=HIDDEN)  # so variance-weighted, whatever `estimand` was asked
    details: Mapping[str, Any] = field(default_factory=dict, metadata=INLINE)  # whatever else its design reports

    @property
    def is_naive(self) -> bool:
        return self.estimand == UNADJUSTED

    @property
    def is_of_complete_cases(self) -> bool:
        """Whether it is shown only for comparison with an estimate that makes up for the gaps."""
        return self.details.get("missing") == "drop"

    @property
    def pieces(self) -> Intervals:
        """The confidence set. With a weak instrument it may be unbounded, or two rays."""
        if math.isnan(self.se):
            return ()
        if self.confidence_set is not None:
            return self.confidence_set
        return ((self.ci_low, self.ci_high),)

    @property
    def se_misleads(self) -> bool:
        """Whether a weak denominator makes the standard error useless for comparing this effect with another."""
        return self.effective_f is not None and (self.effective_f < _COMPARABLE_F or math.isinf(self.ci_low))

    @property
    def null_value(self) -> float:
        return 0.0 if self.scale in ("difference", "lift") else 1.0

    def distance(self, value: float) -> float:
        """Of a value on this effect's scale from no effect: the log of a ratio."""
        return value if self.scale == "difference" else math.log(value + (1 - self.null_value))

    def as_lift(self) -> "Effect":
        """A ratio less one, with the delta method's error. An effect on another scale stays as it is."""
        if self.scale != "ratio":
            return self
        return replace(
            self,
            scale="lift",
            estimate=self.estimate - 1,
            se=self.se * self.estimate,
            ci_low=self.ci_low - 1,
            ci_high=self.ci_high - 1,
            confidence_set=self.confidence_set and tuple((low - 1, high - 1) for low, high in self.confidence_set),
        )


@dataclass(frozen=True)
class RowCounts:
    read: int
    used: int
    missing: Mapping[str, int]
    excluded: int | None = field(default=None, metadata=OPTIONAL)  # by --where, if it was given
    filled: Mapping[str, int] | None = field(default=None, metadata=OPTIONAL)  # blank covariates, in rows that are used


@dataclass(frozen=True)
class GapsRepaired:
    """What `--missing weight` or `impute` did in the analysis of one outcome."""

    outcome: str
    rule: str
    cells: Mapping[str, int]  # that were blank and were made up for, by column
    auxiliary: tuple[str, ...]
    complete_rows: int | None  # None if they can answer nothing
    added_terms: tuple[str, ...] | None = field(default=None, metadata=OPTIONAL)  # that the weights' logit called for
    largest_weight: float | None = field(default=None, metadata=OPTIONAL)
    imputations: int | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Imbalance:
    term: str
    before: float
    after: float


@dataclass(frozen=True)
class Balance:
    outcome: str
    method: str
    contrast: tuple[str, str]
    group: str | None
    terms: tuple[Imbalance, ...]
    propensity_range: Mapping[str, tuple[float, float]]  # of the first arm's chance, in each arm
    propensity_model: str = field(metadata=HIDDEN)
    propensity_edges: tuple[float, ...] = field(metadata=HIDDEN)  # of a histogram, in log odds
    propensity_counts: Mapping[str, tuple[int, ...]] = field(metadata=HIDDEN)


@dataclass(frozen=True)
class Heterogeneity:
    outcome: str
    method: str
    contrast: Contrast
    p_value: float | None
    coordinates: Coordinates = field(default=(), metadata=INLINE)


@dataclass(frozen=True)
class FittedModel:
    outcome: str
    method: str
    model: str


@dataclass(frozen=True)
class OutcomeAnalysis:
    """What may differ from one outcome to the next."""

    outcome: str
    adjust: tuple[str, ...]
    adjustment_valid: bool | None
    rows: RowCounts
    risk_of: str | None = field(default=None, metadata=HIDDEN)  # a 0/1 outcome itself, or the event that ends a time


@dataclass(frozen=True)
class TrueEffect:
    """What the spec's own functions imply."""

    outcome: str
    estimand: str
    contrast: Contrast
    value: float
    mc_se: float
    coordinates: Coordinates = field(default=(), metadata=INLINE)


class NoModelError(InputError, AttributeError):
    """So that `hasattr(result, "model")` says whether there is one."""


@dataclass(frozen=True, kw_only=True, repr=False)
class EstimateResult(LabelledResult):
    command = "estimate"

    data: str
    spec: str | None
    level: float
    design: str  # of the answer
    treatment: str
    outcome: str  # several are separated by commas
    outcomes: tuple[OutcomeAnalysis, ...]
    adjust: tuple[str, ...]
    adjustment_valid: bool | None
    adjustment_reasons: tuple[str, ...] = ()  # why the graph rejects it
    rejected: tuple[tuple[str, str], ...] = field(default=(), metadata=HIDDEN)  # by the graph: (outcome, method)
    adjustment_chosen: bool = field(default=False, metadata=HIDDEN)  # by the graph
    formula: str
    models: tuple[FittedModel, ...]
    columns: Mapping[str, tuple[str, ...]] = field(metadata=INLINE)  # the designs' own, by title
    fixed_effects: tuple[str, ...] = ()
    cluster: str | None = None
    clusters: int | None = None
    second_cluster: str | None = field(default=None, metadata=OPTIONAL)
    second_clusters: int | None = field(default=None, metadata=OPTIONAL)
    weights: str | None = None
    by: str | None = None
    where: str | None = None
    counts: str | None = None
    events: Mapping[str, str] = field(default_factory=dict)  # the label that counts as 1 in each yes/no column
    rows: RowCounts
    naive: tuple[Effect, ...]
    estimates: tuple[Effect, ...]
    series: Mapping[str, tuple[Effect, ...]] = field(default_factory=dict, metadata=INLINE)  # a design's other effects
    records: Mapping[str, tuple[Any, ...]] = field(default_factory=dict, metadata=INLINE)  # and its other findings
    complete_cases: tuple[Effect, ...] | None = field(default=None, metadata=OPTIONAL)  # beside a repair of gaps
    missing_data: tuple[GapsRepaired, ...] | None = field(default=None, metadata=OPTIONAL)
    treated_arm: str | None = field(default=None, metadata=HIDDEN)  # if the treatment is 0/1 or yes/no
    answer: str  # the method whose effects are quoted and judged
    assumption: str | None = field(default=None, metadata=HIDDEN)  # where it is not that of the design
    heterogeneity: tuple[Heterogeneity, ...] = ()
    balance: tuple[Balance, ...] = ()
    spec_truth: tuple[TrueEffect, ...] = ()
    summary: str | None = field(default=None, metadata=OPTIONAL)
    fit_model: Callable[[], Any] | None = field(default=None, metadata=HIDDEN, compare=False)

    @cached_property
    def model(self) -> Any:
        """For `ols`, the statsmodels results object, in the user's own names and units."""
        if self.fit_model is None:
            fix = "use --method ols, with one outcome and no --by"
            raise NoModelError("this result is not of one least-squares model, so statsmodels has none to show", fix)
        return self.fit_model()

    @property
    def quoted(self) -> list[Effect]:
        return [effect for effect in self.estimates if effect.method == self.answer]

    def is_rejected(self, key: Key) -> bool:
        return (key.outcome, key.method) in self.rejected

    @property
    def rejected_methods(self) -> list[str]:
        """Those that the graph rejects for every outcome."""
        methods = Counter(method for _, method in self.rejected)
        return [method for method, count in methods.items() if count == len(self.outcomes)]

    def as_fields(self) -> dict[str, Any]:
        """For a result that adds to this one."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @property
    def exit_code(self) -> int:
        return int(self.adjustment_valid is False)
