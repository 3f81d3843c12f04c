"""Mediation: how much of an effect passes through one measured variable, and how much goes round it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from causalcli.design import DesignColumn, Method
from causalcli.designs.adjustment import Adjustment
from causalcli.designs.adjustment.cross_section import CrossSection
from causalcli.errors import InputError
from causalcli.options.converters import real, text
from causalcli.options.fields import option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalcli.analysis.findings import Findings
    from causalcli.analysis.prepared import Prepared
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.analysis.truths import Truths
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.expressions.terms import Factor
    from causalcli.gate.context import RunCheck
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.finding import Finding
    from causalcli.inference.fit import Fit, Request
    from causalcli.question.formulas import Formulas
    from causalcli.question.graph import GraphRoles
    from causalcli.question.question import Question
    from causalcli.question.resolver import Resolver
    from causalcli.render.blocks import Block
    from causalcli.render.pages.figures import Written
    from causalcli.render.report_parts import Part
    from causalcli.results.base import Notice
    from causalcli.results.estimate import Balance, Effect, EstimateResult, Key, TrueEffect
    from causalcli.results.report import ReportResult
    from causalcli.simulation.model import Model

MEDIATOR = "through"  # the option, and its title in results


@dataclass(frozen=True)
class MediationOptions:
    through: str | None = option(None, text, "COLUMN", "Split the effect into the part through this, and the rest.")
    controlled_at: float | None = option(
        None, real(), "VALUE", "Where the controlled direct effect holds the mediator. Default: its mean, or 0 if 0/1."
    )


class MediationFormula(Method):
    name = "mediation"
    summary = "direct and indirect effects"
    title = "the mediation formula"
    estimands = ("ate",)
    treatments = ("binary", "many-level", "dose")
    errors = ("sandwich",)
    accepts = ("cluster", "weights", "scale", "interact")

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.mediation.formula import fit

        return fit(data, request, errors)

    def check_request(self, request: Request, sample: Sample) -> None:
        from causalcli.options.analysis import Analysis

        if request.options(Analysis).formula:
            raise InputError("--formula is one model, and --through fits two", "use -t, -y and --adjust")
        if sample.modifiers is not None and len(sample.modifiers):
            cause = "with --through, --interact says only whether the treatment and the mediator interact"
            raise InputError(cause, "write --interact none, or leave it out; for subgroups, use --by")

    def study_keys(self, pilot: Prepared, request: Request) -> Sequence[Key]:
        from causalcli.designs.mediation.paths import path_keys

        return path_keys(request.keys(pilot.sample.treatment))

    def model(self, formulas: Formulas, sample: Sample) -> str:
        from causalcli.designs.mediation.page import model

        return model(formulas, sample)


class Mediation(CrossSection):
    name = "mediation"
    methods = (MediationFormula,)
    options = MediationOptions
    needs = (MEDIATOR,)
    splits_effect = True
    columns = (DesignColumn(MEDIATOR, "number", MEDIATOR),)
    stands_alone = True
    repairs = Adjustment.repairs
    checks = (*Adjustment.checks, "mediator-form")
    check_subjects = {**Adjustment.check_subjects, "mediator-form": "the form of the mediator's effect"}  # noqa: RUF012
    sensitivity_title = "Hidden confounding of the mediator"

    def treatment(self, resolver: Resolver, named: Factor | None) -> Factor | None:
        through = resolver.settings.of(MediationOptions).through
        if through and len(resolver.header.split([through])) > 1:
            raise InputError(f"--through takes one mediator, and {through} is several", "analyse one at a time")
        return named

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        from causalcli.designs.mediation.graph import choose

        return choose(graph)

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.designs.mediation.graph import judge

        return judge(graph, given)

    def screen(self, prepared: Prepared) -> None:
        from causalcli.designs.mediation.screening import screen

        screen(prepared)
        super().screen(prepared)

    def review(self, finding: Finding, effects: Sequence[Effect]) -> Sequence[Effect]:
        from causalcli.designs.mediation.review import reviewed

        return reviewed(finding, effects)

    def finding_notices(self, finding: Finding) -> Iterable[Notice]:
        from causalcli.designs.adjustment.overlap import overlap_notices

        return overlap_notices(finding)

    def comparisons(self, findings: Findings) -> tuple[Sequence[Balance], str | None]:
        from causalcli.designs.adjustment.comparisons import comparisons_of

        return comparisons_of(findings)

    def own_checks(self) -> Mapping[str, RunCheck]:
        from causalcli.designs.mediation.checks import mediator_form, specification

        return {**Adjustment().own_checks(), "specification": specification, "mediator-form": mediator_form}

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            f"nothing left out of the analysis affects two of {treatment}, the mediator and {outcome}",
            f"{treatment} affects nothing that in turn affects both the mediator and {outcome}",
            f"the mediator comes after {treatment} and before {outcome}",
        )

    def sensitivity(self) -> Sensitivity:
        from causalcli.designs.mediation.sensitivity import MediatorConfounding

        return MediatorConfounding()

    def true_effects(self, model: Model, question: Question, keys: Sequence[Key]) -> Iterable[TrueEffect]:
        from causalcli.designs.mediation.truth import true_effects

        return true_effects(model, question, keys)

    def scored_against(self, truths: Truths, request: Request, key: Key) -> TrueEffect:
        from causalcli.designs.mediation.truth import to_score

        return to_score(truths, key)

    def is_headline(self, effect: Effect) -> bool:
        from causalcli.designs.mediation.paths import path_of

        return path_of(effect) == "total"

    def statement(self, result: EstimateResult, effect: Effect, written: Written) -> str:
        from causalcli.designs.mediation.page import statement

        return statement(result, effect)

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        from causalcli.designs.mediation.page import assumption

        return assumption(result, effect)

    def details(self, result: EstimateResult) -> Iterable[Block]:
        from causalcli.designs.mediation.page import details

        return details(result)

    def report_pictures(self, result: ReportResult) -> Sequence[Part]:
        from causalcli.designs.mediation.pictures import report_parts

        return report_parts(result)

    def picture(self, result: EstimateResult) -> Figure:
        from causalcli.designs.mediation.pictures import paths_figure

        return paths_figure(result, titled=True)
