"""Time to an event: given the terms, the treatment is as good as random, and so is the end of follow-up."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from causalcli.design import Design, DesignColumn, Method
from causalcli.designs.adjustment import Adjustment
from causalcli.designs.adjustment.methods import ARMS, SAMPLING
from causalcli.errors import InputError
from causalcli.options.converters import each, real, text
from causalcli.options.fields import option
from causalcli.options.vocabulary import ESTIMANDS
from causalcli.results.estimate import UNADJUSTED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalcli.analysis.findings import Findings
    from causalcli.analysis.prepared import Prepared
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.expressions.values import Floats
    from causalcli.gate.context import RunCheck
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.finding import Finding
    from causalcli.inference.fit import Fit, Request
    from causalcli.question.formulas import Formulas
    from causalcli.question.graph import GraphRoles
    from causalcli.question.question import Question
    from causalcli.render.blocks import Block
    from causalcli.render.pages.figures import Written
    from causalcli.render.report_parts import Part
    from causalcli.results.base import Notice
    from causalcli.results.estimate import Balance, Effect, EstimateResult, Key, TrueEffect
    from causalcli.results.report import ReportResult
    from causalcli.simulation.model import Model

RESTRICTED_MEAN = "restricted_mean"  # the series of effects on event-free time
MOST_HORIZONS = 24
ADJUSTMENT = Adjustment()  # whose diagnostics and graph rules hold here too


def _horizons(value: object) -> tuple[float, ...]:
    horizons = tuple(sorted(each(real(0))(value)))
    if len(horizons) > MOST_HORIZONS:
        raise ValueError(f"give at most {MOST_HORIZONS} times; the curves show the risk at every other")
    return horizons


@dataclass(frozen=True)
class SurvivalOptions:
    event: str | None = option(
        None, text, "TERM", "1 if follow-up ended in the event, 0 if not. The outcome is then the follow-up time."
    )
    at: tuple[float, ...] = option((), _horizons, "TIMES", "With --event, when to compare the risks.", repeats=True)
    competing: str | None = option(None, text, "TERM", "1 if follow-up ended in an event that rules out --event.")


class RiskMethod(Method):
    treatments = ARMS
    errors = ("sandwich",)
    weights_rows: ClassVar[bool]  # otherwise it models the hazard

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.survival.risks import fit

        return fit(data, request, errors, weighting=self.weights_rows)

    def find(self, data: Dataset, request: Request) -> Finding:
        from causalcli.designs.survival.few_events import allowing_for_few_events

        return allowing_for_few_events(super().find(data, request))

    def study_keys(self, pilot: Prepared, request: Request) -> Sequence[Key]:
        from causalcli.designs.survival.risks import risk_keys

        return risk_keys(request, pilot.sample.treatment)


class StandardisedHazard(RiskMethod):
    name = "gformula"
    summary = "a standardised model of the hazard"
    estimands = ESTIMANDS[:3]
    accepts = (*SAMPLING, "scale", "interact")
    weights_rows = False

    def model(self, formulas: Formulas, sample: Sample) -> str:
        roles = formulas.roles
        if not roles.adjust:
            return _curve(formulas)
        modifiers = ", ".join(formulas.written(roles.modifiers or ()))
        slopes = "slopes that vary with time"
        if roles.modifiers is None:
            slopes += " and arm"
        elif modifiers:
            slopes += f" and, for {modifiers}, with arm"
        return f"{formulas.of('hazard')}, pooled logistic, with a free baseline in each arm and {slopes}"


class WeightedCurve(RiskMethod):
    name = "ipw"
    summary = "the weighted Kaplan-Meier curve"
    estimands = ESTIMANDS
    accepts = (*SAMPLING, "scale")
    weights_rows = True

    def model(self, formulas: Formulas, sample: Sample) -> str:
        weighting = ADJUSTMENT.method(self.name)
        assert weighting is not None
        if not formulas.roles.adjust:
            return _curve(formulas)
        return f"{_curve(formulas)}; and {weighting.model(formulas, sample)}"


def _curve(formulas: Formulas) -> str:
    return (
        f"the {'Aalen-Johansen' if 'competing' in formulas.roles.design_columns else 'Kaplan-Meier'} curve of each arm"
    )


class Survival(Design):
    name = "survival"
    methods = (StandardisedHazard, WeightedCurve)
    options = SurvivalOptions
    needs = ("event", "at")
    columns = (
        DesignColumn("event", "number", "event", part_of_outcome=True),
        DesignColumn("competing", "number", "competing", part_of_outcome=True),
    )
    compares_rows = True
    checks = Adjustment.checks
    check_subjects: ClassVar[Mapping[str, str]] = Adjustment.check_subjects
    chance_word = "risk"  # as in a cohort study

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        from causalcli.designs.survival.graph import choose

        return choose(graph)

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.designs.survival.graph import judge

        return judge(graph, given)

    def screen(self, prepared: Prepared) -> None:
        from causalcli.designs.survival.screening import screen

        screen(prepared)

    def naive(self, request: Request) -> Request:
        return replace(request, method=WeightedCurve(self), estimand=UNADJUSTED)

    def review(self, finding: Finding, effects: Sequence[Effect]) -> Sequence[Effect]:
        from causalcli.designs.survival.arms import with_support

        return with_support(finding, effects)

    def notices(self, findings: Findings) -> Iterable[Notice]:
        from causalcli.designs.survival.arms import imbalance_notices
        from causalcli.designs.survival.screening import notices

        return [*notices(findings), *imbalance_notices(findings)]

    def finding_notices(self, finding: Finding) -> Iterable[Notice]:
        from causalcli.designs.survival.arms import notices

        return notices(finding)

    def balance(self, prepared: Prepared, finding: Finding) -> Sequence[Balance]:
        from causalcli.designs.survival.arms import as_adjustment

        return ADJUSTMENT.balance(prepared, finding.once(as_adjustment))

    def comparisons(self, findings: Findings) -> tuple[Sequence[Balance], str | None]:
        from causalcli.designs.survival.arms import as_adjustment

        return ADJUSTMENT.comparisons(replace(findings, judged=[one.once(as_adjustment) for one in findings.judged]))

    def row_weights(self, finding: Finding) -> Floats | None:
        from causalcli.designs.survival.arms import as_adjustment

        return ADJUSTMENT.row_weights(finding.once(as_adjustment))

    def records(self, findings: Findings) -> Mapping[str, Sequence[object]]:
        from causalcli.designs.survival.curves import records

        return records(findings)

    def own_checks(self) -> Mapping[str, RunCheck]:
        from causalcli.designs.survival import checks

        return {
            "specification": checks.specification,
            "overlap": checks.overlap,
            "negative-control": checks.negative_control,
        }

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            *ADJUSTMENT.untestable(treatment, "the event"),
            "those who were censored had the same prospects as those like them who were not",
        )

    def sensitivity(self) -> Sensitivity:
        from causalcli.designs.survival.sensitivity import EValues

        return EValues()

    def true_effects(self, model: Model, question: Question, keys: Sequence[Key]) -> Iterable[TrueEffect]:
        from causalcli.designs.survival.truth import true_risks

        if question.analysis.scale == "odds-ratio":
            raise InputError("risks by a given time are compared by difference or ratio", "use --scale ratio")
        return true_risks(model, question, keys)

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        if effect.supported is False:
            return ADJUSTMENT.assumption(result, effect)
        given = "the arm and the terms" if result.adjust and effect.method == StandardisedHazard.name else "the arm"
        censoring = f"It also assumes that, given {given}, censoring says nothing of the risk."
        return f"{ADJUSTMENT.assumption(result, effect)} {censoring}"

    def statement(self, result: EstimateResult, effect: Effect, written: Written) -> str:
        from causalcli.designs.survival.page import statement

        return statement(result, effect, written)

    def details(self, result: EstimateResult) -> Iterable[Block]:
        from causalcli.designs.survival.page import details

        return details(result)

    def report_pictures(self, result: ReportResult) -> Sequence[Part]:
        from causalcli.designs.survival.pictures import report_pictures

        return report_pictures(result)

    def report_sections(self, result: ReportResult) -> Mapping[str, Sequence[Part]]:
        from causalcli.designs.survival.pictures import risks_table

        return {"Risks": [risks_table(result)]}

    def picture(self, result: EstimateResult) -> Figure:
        from causalcli.designs.survival.pictures import curves_figure

        return curves_figure(result)
