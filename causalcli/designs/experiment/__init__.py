"""Randomised experiments: the treatment was assigned by chance, in planned shares."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from causalcli.design import Design, Method
from causalcli.designs.adjustment.cross_section import CrossSection
from causalcli.designs.adjustment.methods import ARMS, SAMPLING, Aipw, Dml, GFormula, Ipw, Matching
from causalcli.designs.experiment.plan import planned_split
from causalcli.designs.instrument import Instrument
from causalcli.errors import InputError
from causalcli.options.converters import whole
from causalcli.options.fields import option
from causalcli.options.vocabulary import CLOSING_CHECKS, GRAPH_CHECKS, RESAMPLING_CHECKS, ROW_ERRORS
from causalcli.results.estimate import UNADJUSTED
from causalcli.words import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalcli.analysis.findings import Findings
    from causalcli.analysis.prepared import Prepared
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.gate.context import RunCheck
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.finding import Finding
    from causalcli.inference.fit import Fit, Request
    from causalcli.question.formulas import Formulas
    from causalcli.question.graph import GraphRoles
    from causalcli.render.blocks import Block
    from causalcli.render.report_parts import Part
    from causalcli.results.base import Notice
    from causalcli.results.estimate import Effect, EstimateResult
    from causalcli.results.report import ReportResult

SAMPLE_RATIO, BALANCE = OWN_CHECKS = ("sample-ratio", "balance")
ATTRITION = "uneven-attrition"
_SUBJECTS = {SAMPLE_RATIO: "the arms' sizes against the plan", BALANCE: "the balance of the covariates"}


@dataclass(frozen=True)
class ExperimentOptions:
    split: str | None = option(
        None, planned_split, "SHARES", "The treatment was randomised in these shares: equal, or 'control=80,new=20'."
    )
    sequential: int | None = option(
        None, whole(10, 10**12), "ROWS", "Intervals that hold however often you look, tightest near this many rows."
    )


@dataclass(frozen=True)
class Lin(Method):
    by_arm: bool | None = None  # whether each arm has slopes of its own; None leaves that to the data

    name = "ols"
    summary = "least-squares adjustment"
    unadjusted_title = "comparison of means"
    estimands = ("ate",)
    treatments = ARMS
    errors = ROW_ERRORS
    accepts = (*SAMPLING, "fixed_effects", "scale", "ratio-outcome")
    in_blocks = shares_rows = shows_statsmodels = permutes = True

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.experiment.lin import fit

        return fit(data, request, errors, self.by_arm)

    def find(self, data: Dataset, request: Request) -> Finding:
        from causalcli.designs.experiment.sums import from_sums

        return from_sums(data, request) or super().find(data, request)

    def in_one_pass(self, by_outcome: Sequence[Prepared]) -> Sequence[Prepared]:
        from causalcli.designs.experiment.sums import summed

        return summed(by_outcome)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        if not formulas.roles.adjust:
            return formulas.whole
        return f"{formulas.outcome} ~ {formulas.treatment} * {formulas.bracketed(formulas.roles.adjust)}, centred"

    def statsmodels_results(self, sample: Sample, outcome: str, errors: str) -> object:
        from causalcli.designs.experiment.lin import statsmodels_results

        return statsmodels_results(sample, outcome, errors)


class Randomised(Design):
    """What follows from `--split`, whether it is the treatment that was assigned or only the offer of it."""

    fills_gaps = True
    checks_once = OWN_CHECKS
    checks_on_request = RESAMPLING_CHECKS
    comparisons_title = None
    chance_word = "rate"  # as in a conversion rate
    sensitivity_title = "Sensitivity"

    def screen(self, prepared: Prepared) -> None:
        from causalcli.designs.experiment.assignment import assignment_of

        prepared.once(assignment_of)

    def records(self, findings: Findings) -> Mapping[str, Sequence[object]]:
        from causalcli.designs.experiment.assignment import assignment_of

        return {"split": findings.prepared.once(assignment_of).arms}

    def own_checks(self) -> Mapping[str, RunCheck]:
        from causalcli.designs.experiment import checks

        inherited = {name: run for name, run in super().own_checks().items() if name in self.checks}
        return {**inherited, SAMPLE_RATIO: checks.sample_ratio, BALANCE: checks.balance}

    def sensitivity(self) -> Sensitivity:
        cause = "under --split the arms were assigned at random, so there is no unmeasured cause of them to bound"
        raise InputError(cause, "test the randomisation itself with 'causal refute'")

    def report_sections(self, result: ReportResult) -> Mapping[str, Sequence[Part]]:
        from causalcli.designs.experiment.report import randomisation

        return {"Randomisation": list(randomisation(result))}


class Experiment(Randomised, CrossSection):
    name = "experiment"
    methods = (Lin, GFormula, Ipw, Aipw, Matching, Dml)
    options = ExperimentOptions
    needs = ("split",)
    stands_alone = assigns_arms = adds_segments = True
    repeats_naive = False
    repairs: ClassVar[tuple[str, ...]] = ("weight",)
    checks = (*GRAPH_CHECKS, *OWN_CHECKS, "negative-control", *CLOSING_CHECKS)
    check_subjects: ClassVar[Mapping[str, str]] = _SUBJECTS

    def default_method(self, question: Mapping[str, object]) -> Method:
        return GFormula(self) if question["estimand"] not in (None, "ate") or question["interact"] else Lin(self)

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        from causalcli.designs.experiment.graph import causes_of
        from causalcli.graphs.advice import choose_adjustment

        return () if causes_of(graph.graph, graph.treatment) else choose_adjustment(*graph.query, graph.held)

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.designs.experiment.graph import against_randomisation
        from causalcli.graphs.advice import judge_adjustment

        return against_randomisation(graph.graph, graph.treatment, given) or judge_adjustment(*graph.query, given)

    def screen(self, prepared: Prepared) -> None:
        if prepared.repair and prepared.question.roles.by:
            raise InputError("under --split, --missing weight cannot honour --by", "take each segment with --where")
        super().screen(prepared)
        if not isinstance(prepared.question.methods[0], Lin):
            CrossSection.screen(self, prepared)

    def known_chances(self, prepared: Prepared) -> Mapping[str, float]:
        from causalcli.designs.experiment.assignment import assignment_of

        return {one.arm: one.planned for one in prepared.once(assignment_of).arms}

    def naive(self, request: Request) -> Request:
        return replace(request, method=Lin(self), estimand=UNADJUSTED)

    def annotated(self, finding: Finding, index: int, effect: Effect) -> Effect:
        from causalcli.designs.experiment.sequential import watched

        return watched(finding, index, effect)

    def critical_value(self, request: Request, rows: float) -> float:
        from causalcli.designs.experiment.sequential import boundary, gain

        horizon = request.options(ExperimentOptions).sequential
        if horizon is None:
            return super().critical_value(request, rows)
        return boundary(request.level, gain(request.level, rows / horizon))

    def notices(self, findings: Findings) -> Iterable[Notice]:
        from causalcli.designs.experiment.notices import about_arms, about_attrition, about_split, about_terms

        prepared = findings.prepared
        return [*about_split(prepared), *about_attrition(prepared), *about_arms(prepared), *about_terms(findings)]

    def records(self, findings: Findings) -> Mapping[str, Sequence[object]]:
        from causalcli.designs.experiment.precision import variance_removed

        return {**super().records(findings), "precision": list(variance_removed(findings))}

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            "the assignment has no fault that leaves the arms' sizes and covariates alike",
            f"any covariates were settled before {treatment} was",
        )

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        treatment = result.named(result.treatment)
        if any(notice.check == SAMPLE_RATIO for notice in result.warnings):
            return f"This is causal only if {treatment} was randomised, and the arms' sizes put that in doubt."
        if any(notice.code == ATTRITION for notice in result.warnings):
            return "This is causal only if the rows that the arms lost, at different rates, are like those they kept."
        settled = ", provided that the covariates were settled before that" if result.adjust else ""
        return f"This is causal because {treatment} was randomised{settled}."

    def readout(self, result: EstimateResult) -> Sequence[Block]:
        from causalcli.designs.experiment.page import readout

        return list(readout(result))

    def report_pictures(self, result: ReportResult) -> Sequence[Part]:
        from causalcli.designs.experiment.picture import report_picture

        return [report_picture(result)]

    def picture(self, result: EstimateResult) -> Figure:
        from causalcli.designs.experiment.picture import readout_figure

        return readout_figure(result)


class Compliance(Randomised, Instrument):
    """The instrument is the arm that was assigned, and the treatment is what each then took."""

    name = "compliance"
    combines = ("instrument", "experiment")
    checks = (*GRAPH_CHECKS, *OWN_CHECKS, "negative-control", "instrument", *CLOSING_CHECKS)
    check_subjects: ClassVar[Mapping[str, str]] = {**Instrument.check_subjects, **_SUBJECTS}

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.designs.experiment.graph import against_randomisation

        return against_randomisation(graph.graph, graph.declared["instrument"][0], given) or super().judge(graph, given)

    def screen(self, prepared: Prepared) -> None:
        if prepared.question.settings.of(ExperimentOptions).sequential:
            raise InputError("the method iv cannot honour --sequential", "watch the effect of the arm itself, with -t")
        super().screen(prepared)
        Instrument.screen(self, prepared)

    def notices(self, findings: Findings) -> Iterable[Notice]:
        from causalcli.designs.experiment.notices import about_split

        return [*about_split(findings.prepared), *super().notices(findings)]

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            "the arms were assigned at random",
            f"the arm reaches {outcome} only through {treatment}",
            "nobody does the opposite of what either arm asks",
        )

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        arm, outcomes = result.named(result.columns["instruments"][0]), (one.outcome for one in result.outcomes)
        return (
            f"This is the effect on those who comply with {arm}, which was randomised, provided that it reaches "
            f"{listed(map(result.named, outcomes))} only through {result.named(result.treatment)}."
        )

    def readout(self, result: EstimateResult) -> Sequence[Block]:
        from causalcli.designs.experiment.page import compliance

        return list(compliance(result))
