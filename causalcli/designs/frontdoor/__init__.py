"""The front door: mediators carry the whole effect, and nothing hidden affects them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from causalcli.design import DesignColumn, Method
from causalcli.designs.adjustment.cross_section import CrossSection
from causalcli.errors import InputError
from causalcli.options.converters import texts
from causalcli.options.fields import option
from causalcli.options.vocabulary import CLOSING_CHECKS, GRAPH_CHECKS
from causalcli.results.base import Notice
from causalcli.words import listed

if TYPE_CHECKING:
    from causalcli.analysis.findings import Findings
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.fit import Fit, Request
    from causalcli.question.formulas import Formulas
    from causalcli.question.graph import GraphRoles
    from causalcli.results.estimate import Effect, EstimateResult


@dataclass(frozen=True)
class FrontDoorOptions:
    mediator: tuple[str, ...] = option((), texts, "TERMS", "Mediators, for the front-door method.", repeats=True)


class FrontDoorFormula(Method):
    name = "frontdoor"
    summary = "through the mediators"
    title = "the front-door formula"
    estimands = ("ate",)
    treatments = ("binary", "dose")
    errors = ("sandwich",)
    accepts = ("cluster", "weights")
    permutes = True

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.frontdoor.formula import fit

        return fit(data, request, errors)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        mediators = formulas.bracketed(formulas.roles.design_terms["mediator"])
        outcome = formulas.of(formulas.outcome, f"{formulas.treatment} * {mediators}")
        return f"{formulas.of(mediators, formulas.treatment)}; and {outcome}"


class FrontDoor(CrossSection):
    name = "frontdoor"
    methods = (FrontDoorFormula,)
    options = FrontDoorOptions
    needs = ("mediator",)
    columns = (DesignColumn("mediator", "terms", "mediators"),)
    checks = (*GRAPH_CHECKS, "specification", "negative-control", *CLOSING_CHECKS)

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        from causalcli.graphs.advice import choose_for_mediators

        return choose_for_mediators(*graph.query, graph.declared["mediator"]) or ()

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.graphs.advice import judge_mediators

        return judge_mediators(*graph.query, graph.declared["mediator"], given)

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            f"{treatment} reaches {outcome} only through the mediators",
            f"nothing hidden affects both a mediator and {treatment} or {outcome}",
        )

    def notices(self, findings: Findings) -> Iterator[Notice]:
        yield from super().notices(findings)
        question = findings.prepared.question
        if question.mapped is None:
            mediators = listed(term.label for term in question.roles.design_terms["mediator"])
            message = (
                f"--mediator is the front-door method: it takes all of the effect to pass through {mediators}, and "
                "leaves out any direct effect. To split an effect into direct and indirect parts, use --through."
            )
            yield Notice("front-door", message, threat=False)

    def sensitivity(self) -> Sensitivity:
        cause = "frontdoor already allows for a hidden confounder of treatment and outcome"
        raise InputError(cause, "test its own assumptions with 'causal refute'")

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        if result.adjustment_valid:
            return "This is the causal effect if the graph is right."
        mediators, treatment = listed(map(result.named, result.columns["mediators"])), result.named(result.treatment)
        return f"This is causal if {treatment} acts only through {mediators}, and nothing hidden affects {mediators}."
