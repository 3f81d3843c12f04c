"""The keywords of each function, for editors and type checkers. None is the same as leaving one out.

`make declarations` writes this file from the options: do not edit it.
"""

from collections.abc import Collection, Sequence
from typing import TypedDict


class _Analysis(TypedDict, total=False):
    treatment: str | None
    """The treatment. Default: the spec's, else T, else treatment."""
    outcome: str | Collection[str] | None
    """One outcome or several. Default: the spec's, else Y, else outcome."""
    adjust: str | Collection[str] | None
    """What to adjust for: W, log(income), I(age**2), C(region), bs(age, df=4), age:sex."""
    adjust_all: bool | None
    """Adjust for every column with no other role."""
    no_adjust: bool | None
    """Adjust for nothing."""
    formula: str | None
    """The whole model, as in 'Y ~ T + W'."""
    method: str | Collection[str] | None
    """One or several of ols, gformula, ipw, aipw, matching, dml, poisson, logistic, iv, frontdoor, rd, did, synth,
    sdid, mediation. Default: ols, or the design's own."""
    estimand: str | None
    """Whose effect: ate (everyone), att (treated), atc (controls), ato (overlap)."""
    scale: str | None
    """difference (default), ratio (or risk-ratio), lift (ratio - 1) or odds-ratio."""
    baseline: str | None
    """The arm that the others are compared with."""
    contrast: str | Sequence[str | float] | None
    """Compare treatment value A with B."""
    interact: str | Collection[str] | None
    """For gformula, the terms that modify the effect, or all (default) or none."""
    by: str | None
    """The effect in each subgroup, with a test that they differ."""
    cluster: str | Collection[str] | None
    """Rows that share a value are not independent. Two columns cluster both ways."""
    fixed_effects: str | Collection[str] | None
    """Give each group its own constant; a:b means each pair. Errors cluster by the first that is not a period."""
    weights: str | None
    """Sampling weights."""
    counts: str | None
    """Each row stands for this many identical rows."""
    where: str | None
    """Use only these rows, as in 'age >= 18 and day < \"2021-01-01\"'."""
    se: str | None
    """hc3 (default), hc1 or classical; with clusters, cr1 or jackknife (the default below 50 clusters)."""
    level: float | None
    """The confidence level. Default: 0.95."""
    seed: int | None
    """Fixes every random choice. Default: 0."""
    missing: str | None
    """For incomplete rows: drop (default), error, weight (for missing outcomes) or impute."""
    auxiliary: str | Collection[str] | None
    """For --missing weight or impute: more predictors, not adjusted for."""
    imputations: int | None
    """For --missing impute. Default: 20 to 50."""
    latent: str | Collection[str] | None
    """Variables of the graph that were not measured."""


class _InstrumentOptions(TypedDict, total=False):
    instrument: str | Collection[str] | None
    """Instruments, for two-stage least squares."""


class _FrontDoorOptions(TypedDict, total=False):
    mediator: str | Collection[str] | None
    """Mediators, for the front-door method."""


class _CutoffOptions(TypedDict, total=False):
    running: str | None
    """The score whose cutoff decides, or changes, the treatment."""
    cutoff: float | None
    """The threshold of --running. With no treatment column, rows at or above it are treated."""
    bandwidth: float | None
    """How far from the cutoff to use rows. Default: chosen from the data."""


class _PanelOptions(TypedDict, total=False):
    unit: str | None
    """With --time, a panel: the units or groups that are followed."""
    time: str | None
    """A panel's periods: numbers or dates."""
    first_treated: str | None
    """In place of -t: each unit's first treated period, blank or 0 for never."""
    controls: str | None
    """For did, the units not-yet treated (default), or never treated."""


class _ExperimentOptions(TypedDict, total=False):
    split: str | None
    """The treatment was randomised in these shares: equal, or 'control=80,new=20'."""
    sequential: int | None
    """Intervals that hold however often you look, tightest near this many rows."""


class _SurvivalOptions(TypedDict, total=False):
    event: str | None
    """1 if follow-up ended in the event, 0 if not. The outcome is then the follow-up time."""
    at: str | float | Collection[float] | None
    """With --event, when to compare the risks."""
    competing: str | None
    """1 if follow-up ended in an event that rules out --event."""


class _MediationOptions(TypedDict, total=False):
    through: str | None
    """Split the effect into the part through this, and the rest."""
    controlled_at: float | None
    """Where the controlled direct effect holds the mediator. Default: its mean, or 0 if 0/1."""


class _Reading(TypedDict, total=False):
    na: str | Collection[str] | None
    """More cell values that mean 'missing'."""
    sheet: str | None
    """The sheet of a workbook."""
    encoding: str | None
    """The text encoding, if it is not UTF-8."""


class _Gate(TypedDict, total=False):
    check: str | Collection[str] | None
    """Run only these: adjustment, graph-fit, specification, overlap, negative-control, instrument, density, balance,
    bandwidth, pre-trends, sample-ratio, mediator-form, influence, missingness, expectation, placebo,
    dummy-outcome, random-cause, bootstrap, subset, warnings."""
    runs: int | None
    """Replicates of each resampling check. Default: 100; 10 for dml."""
    alpha: float | None
    """The false-alarm rate of all checks together. Default: 0.01."""
    tolerance: float | None
    """A shift too small to matter, in outcome standard deviations. Default: 0.02."""
    rule: str | None
    """t-test judges each resampling check by a plain t-test at --alpha, which often fails sound analyses."""
    negative_control: str | Collection[str] | None
    """Outcomes that the treatment cannot affect."""
    expect: str | Collection[str] | None
    """Fail unless the whole interval satisfies this: 'revenue > 0', '< 0', or for a lift 'latency < 2%'."""
    expect_min: float | None
    """Fail if an estimate is below this."""
    expect_max: float | None
    """Fail if an estimate is above this."""
    min_robustness: float | None
    """Fail if the robustness value is below this."""
    strict: bool | None
    """Warnings fail too."""


class _Grid(TypedDict, total=False):
    on_treatment: str | float | Collection[float] | None
    """A hidden standard normal confounder's coefficients on the treatment."""
    on_outcome: str | float | Collection[float] | None
    """That confounder's coefficients on the outcome."""


class _Benchmarks(TypedDict, total=False):
    benchmark: str | Collection[str] | None
    """Bound the bias from a confounder as strong as each of these terms."""
    multiples: str | float | Collection[float] | None
    """How many times as strong. Default: 1,2,3."""


class _Modifying(TypedDict, total=False):
    modifiers: str | Collection[str] | None
    """What the effect may vary with. For heterogeneity, the default is the adjustment terms. A report then says who
    benefits."""


class _Learning(TypedDict, total=False):
    learner: str | None
    """How each row's effect is learned: forest, boosting, linear, or auto (default), which combines several."""


class _Targeting(TypedDict, total=False):
    cost: float | None
    """The cost of treating one row, in the outcome's units. Default: 0."""


class _Study(TypedDict, total=False):
    runs: int | None
    """Data sets for each size and param. Default: 1000; 200 with dml or --refute."""
    power: float | None
    """Find the number of rows that gives this power."""
    refute: bool | None
    """Also put each data set through the checks of 'causal refute'."""


class _StudiedGate(TypedDict, total=False):
    check: str | Collection[str] | None
    """Run only these: adjustment, graph-fit, specification, overlap, negative-control, instrument, density, balance,
    bandwidth, pre-trends, sample-ratio, mediator-form, influence, missingness, expectation, placebo,
    dummy-outcome, random-cause, bootstrap, subset, warnings."""
    alpha: float | None
    """The false-alarm rate of all checks together. Default: 0.01."""
    tolerance: float | None
    """A shift too small to matter, in outcome standard deviations. Default: 0.02."""
    rule: str | None
    """t-test judges each resampling check by a plain t-test at --alpha, which often fails sound analyses."""
    negative_control: str | Collection[str] | None
    """Outcomes that the treatment cannot affect."""
    expect: str | Collection[str] | None
    """Fail unless the whole interval satisfies this: 'revenue > 0', '< 0', or for a lift 'latency < 2%'."""
    expect_min: float | None
    """Fail if an estimate is below this."""
    expect_max: float | None
    """Fail if an estimate is above this."""
    min_robustness: float | None
    """Fail if the robustness value is below this."""
    strict: bool | None
    """Warnings fail too."""


class EstimateKeywords(
    _Analysis,
    _InstrumentOptions,
    _FrontDoorOptions,
    _CutoffOptions,
    _PanelOptions,
    _ExperimentOptions,
    _SurvivalOptions,
    _MediationOptions,
    _Reading,
    total=False,
):
    """The options of `causalcli.estimate`."""


class RefuteKeywords(
    _Gate,
    _Grid,
    _Analysis,
    _InstrumentOptions,
    _FrontDoorOptions,
    _CutoffOptions,
    _PanelOptions,
    _ExperimentOptions,
    _SurvivalOptions,
    _MediationOptions,
    _Reading,
    total=False,
):
    """The options of `causalcli.refute`."""


class SensitivityKeywords(
    _Grid,
    _Benchmarks,
    _Analysis,
    _InstrumentOptions,
    _FrontDoorOptions,
    _CutoffOptions,
    _PanelOptions,
    _ExperimentOptions,
    _SurvivalOptions,
    _MediationOptions,
    _Reading,
    total=False,
):
    """The options of `causalcli.sensitivity`."""


class HeterogeneityKeywords(
    _Modifying,
    _Learning,
    _Targeting,
    _Analysis,
    _InstrumentOptions,
    _FrontDoorOptions,
    _CutoffOptions,
    _PanelOptions,
    _ExperimentOptions,
    _SurvivalOptions,
    _MediationOptions,
    _Reading,
    total=False,
):
    """The options of `causalcli.heterogeneity`."""


class ReportKeywords(
    _Gate,
    _Grid,
    _Benchmarks,
    _Analysis,
    _InstrumentOptions,
    _FrontDoorOptions,
    _CutoffOptions,
    _PanelOptions,
    _ExperimentOptions,
    _SurvivalOptions,
    _MediationOptions,
    _Modifying,
    _Learning,
    _Targeting,
    _Reading,
    total=False,
):
    """The options of `causalcli.report`."""


class StudyKeywords(
    _Study,
    _Analysis,
    _InstrumentOptions,
    _FrontDoorOptions,
    _CutoffOptions,
    _PanelOptions,
    _ExperimentOptions,
    _SurvivalOptions,
    _MediationOptions,
    _StudiedGate,
    _Modifying,
    _Learning,
    total=False,
):
    """The options of `causalcli.study`."""


class TruthKeywords(
    _CutoffOptions,
    _PanelOptions,
    _ExperimentOptions,
    _SurvivalOptions,
    _MediationOptions,
    _Modifying,
    total=False,
):
    """The options of `causalcli.truth`."""


class InitKeywords(
    _Reading,
    total=False,
):
    """The options of `causalcli.init`."""


class FitKeywords(
    _Reading,
    total=False,
):
    """The options of `causalcli.fit`."""


class CounterfactualKeywords(
    _Reading,
    total=False,
):
    """The options of `causalcli.counterfactual`."""
