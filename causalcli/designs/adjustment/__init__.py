"""Adjustment: given the terms, the treatment is as good as random."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from causalcli.design import Method
from causalcli.designs.adjustment.cross_section import CrossSection
from causalcli.designs.adjustment.methods import Aipw, Dml, GFormula, Ipw, Logistic, Matching, Ols, Poisson
from causalcli.errors import NotEstimableError
from causalcli.options.vocabulary import CLOSING_CHECKS, GRAPH_CHECKS
from causalcli.words import listed

if TYPE_CHECKING:
    from causalcli.analysis.findings import Findings, Switch
    from causalcli.analysis.prepared import Prepared
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.gate.context import RunCheck
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.finding import Finding
    from causalcli.question.graph import GraphRoles
    from causalcli.render.pages.figures import Written
    from causalcli.results.base import Notice
    from causalcli.results.estimate import Balance, Effect, EstimateResult


class Adjustment(CrossSection):
    name = "adjustment"
    methods = (Ols, GFormula, Ipw, Aipw, Matching, Dml, Poisson, Logistic)
    checks = (*GRAPH_CHECKS, "specification", "overlap", "negative-control", *CLOSING_CHECKS)
    repairs: ClassVar[tuple[str, ...]] = ("weight", "impute")
    check_subjects: ClassVar[Mapping[str, str]] = {**CrossSection.check_subjects, "overlap": "the overlap of the arms"}

    def default_method(self, question: Mapping[str, object]) -> Method:
        standardises = question["estimand"] or question["scale"] or question["interact"]
        return GFormula(self) if standardises and not question["fixed_effects"] else Ols(self)

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        from causalcli.graphs.advice import choose_adjustment

        return choose_adjustment(*graph.query, graph.held)

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.graphs.advice import judge_adjustment

        return judge_adjustment(*graph.query, given)

    def switch(self, findings: Sequence[Findings]) -> Switch | None:
        if findings[0].answer != Ols(self):
            return None
        from causalcli.designs.adjustment.varying import switch_if_varying

        return switch_if_varying(findings)

    def explained(self, prepared: Prepared, error: NotEstimableError) -> NotEstimableError:
        from causalcli.designs.adjustment.deciding import deciding_cutoff

        decided = prepared.once(deciding_cutoff)
        return NotEstimableError(f"no overlap: {decided.cause}", decided.fix) if decided else error

    def notices(self, findings: Findings) -> Iterable[Notice]:
        from causalcli.designs.adjustment.deciding import cutoff_notices

        return [*super().notices(findings), *cutoff_notices(findings)]

    def review(self, finding: Finding, effects: Sequence[Effect]) -> Sequence[Effect]:
        from causalcli.designs.adjustment.elasticity import with_elasticity
        from causalcli.designs.adjustment.overlap import marked
        from causalcli.designs.adjustment.reach import with_extrapolation

        if isinstance(finding.method, Dml) and finding.data.example.treatment.arms is None:
            effects = [replace(effect, is_one_slope=True) for effect in effects]
        return [with_elasticity(finding, one) for one in with_extrapolation(finding, marked(finding, effects))]

    def finding_notices(self, finding: Finding) -> Iterable[Notice]:
        from causalcli.designs.adjustment.overlap import overlap_notices
        from causalcli.designs.adjustment.reach import reach_notices

        return [*overlap_notices(finding), *reach_notices(finding)]

    def balance(self, prepared: Prepared, finding: Finding) -> Sequence[Balance]:
        from causalcli.designs.adjustment.balance import balance

        return balance(prepared, finding)

    def comparisons(self, findings: Findings) -> tuple[Sequence[Balance], str | None]:
        from causalcli.designs.adjustment.comparisons import comparisons_of

        return comparisons_of(findings)

    def own_checks(self) -> Mapping[str, RunCheck]:
        from causalcli.designs.adjustment.checks import overlap

        return {**super().own_checks(), "overlap": overlap.run}

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            f"nothing left out of the analysis affects both {treatment} and {outcome}",
            f"nothing adjusted for is an effect of {treatment}",
        )

    def sensitivity(self) -> Sensitivity:
        from causalcli.designs.adjustment.confounding.assessment import HiddenConfounding

        return HiddenConfounding()

    def statement(self, result: EstimateResult, effect: Effect, written: Written) -> str:
        from causalcli.render.pages.answer import average_effect

        is_adjusted = bool(result.adjust or result.fixed_effects or result.adjustment_valid)
        if "elasticity" in effect.details:
            from causalcli.designs.adjustment.elasticity import in_per_cent

            return in_per_cent(result, effect, written, causal=is_adjusted)
        return average_effect(result, effect, written, causal=is_adjusted)

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        if effect.supported is False:
            return "The arms overlap too little for the data to support this."
        if result.adjustment_valid:
            return "This is the causal effect if the graph is right."
        terms = [*result.adjust, *result.fixed_effects]
        if not terms:
            return (
                f"Nothing is adjusted for, so this is causal only if {result.named(result.treatment)} was randomised."
            )
        held = listed(dict.fromkeys(map(result.named, terms))) if len(terms) <= 3 else "these terms"
        return f"This is causal if adjusting for {held} removes all confounding and adds none."
