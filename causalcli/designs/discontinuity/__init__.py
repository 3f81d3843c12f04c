"""Regression discontinuity: a cutoff in a running variable changes the treatment, and nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from causalcli.design import Design, DesignColumn, Method
from causalcli.designs.adjustment.methods import Ols
from causalcli.errors import InputError
from causalcli.options.converters import real, text
from causalcli.options.fields import option
from causalcli.options.vocabulary import GRAPH_CHECKS
from causalcli.results.estimate import UNADJUSTED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalcli.analysis.findings import Findings
    from causalcli.analysis.prepared import Prepared
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.expressions.terms import Factor
    from causalcli.gate.context import RunCheck
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.fit import Fit, Request
    from causalcli.question.formulas import Formulas
    from causalcli.question.graph import GraphRoles
    from causalcli.question.question import Question
    from causalcli.question.resolver import Resolver
    from causalcli.render.blocks import Block
    from causalcli.render.pages.figures import Written
    from causalcli.render.report_parts import Part
    from causalcli.results.estimate import Balance, Effect, EstimateResult, Key, TrueEffect
    from causalcli.results.report import ReportResult
    from causalcli.simulation.model import Model

RUNNING = "running"


@dataclass(frozen=True)
class CutoffOptions:
    running: str | None = option(None, text, "COLUMN", "The score whose cutoff decides, or changes, the treatment.")
    cutoff: float | None = option(
        None, real(), "NUMBER", "The threshold of --running. With no treatment column, rows at or above it are treated."
    )
    bandwidth: float | None = option(
        None, real(0), "NUMBER", "How far from the cutoff to use rows. Default: chosen from the data."
    )


class LocalLinear(Method):
    name = "rd"
    summary = "local linear regression on each side of a cutoff"
    title = "regression discontinuity"
    estimands = ("at-cutoff",)
    treatments = ("binary", "dose")
    errors = ("nearest-neighbour", "hc3", "hc1")
    accepts = ("cluster", "weights")

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.discontinuity.fitting import fit

        return fit(data, request, errors)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        running, terms = formulas.roles.design_columns["running"].label, formulas.written(formulas.roles.adjust)
        covariates = f", plus {' + '.join(terms)}" if terms else ""
        return f"{formulas.outcome} ~ a line in {running} on each side of the cutoff{covariates}"


class Discontinuity(Design):
    name = "discontinuity"
    methods = (LocalLinear,)
    options = CutoffOptions
    needs = ("running", "cutoff")
    columns = (DesignColumn("running", "number", RUNNING),)
    in_place_of_graph = "The spec declares a cutoff, so the effect is found by comparing rows just either side of it."
    graph_caveat = "A graph cannot say whether the rows just either side of the cutoff are alike."
    checks = (
        *GRAPH_CHECKS,
        *("density", "balance", "bandwidth", "instrument"),
        *("negative-control", "influence", "missingness", "expectation"),
    )
    check_subjects: ClassVar[Mapping[str, str]] = {
        "density": "sorting at the cutoff",
        "balance": "jumps in the covariates",
        "bandwidth": "other bandwidths and false cutoffs",
        "instrument": "the first stage",
        "missingness": "the loss of rows at the cutoff",
    }
    assumption_checks: ClassVar[Mapping[str, str]] = {"density": "rows cannot choose their side of the cutoff"}

    def treatment(self, resolver: Resolver, named: Factor | None) -> Factor | None:
        from causalcli.designs.discontinuity.roles import crossing

        return named or crossing(resolver)

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        return ()

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.designs.discontinuity.roles import judge

        return judge(graph, given)

    def screen(self, prepared: Prepared) -> None:
        from causalcli.designs.discontinuity.roles import screen

        screen(prepared.question.roles)

    def naive(self, request: Request) -> Request:
        return replace(request, method=Ols(self), estimand=UNADJUSTED)

    def records(self, findings: Findings) -> Mapping[str, Sequence[object]]:
        from causalcli.designs.discontinuity.binned import binned

        return {"binned": [record for finding in findings.judged for record in binned(finding)]}

    def own_checks(self) -> Mapping[str, RunCheck]:
        from causalcli.designs.discontinuity import checks, density

        return {
            "density": density.run,
            "balance": checks.balance,
            "bandwidth": checks.bandwidth,
            "instrument": checks.first_stage,
            "influence": checks.influence,
            "missingness": checks.missingness,
        }

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (f"nothing else that affects {outcome} changes at the same cutoff",)

    def also_untestable(self, result: EstimateResult) -> Sequence[str]:
        if all(effect.details["sharp"] for effect in result.quoted):
            return ()
        return ("crossing the cutoff moves everyone's treatment the same way, if it moves it at all",)

    def sensitivity(self) -> Sensitivity:
        cause = (
            "rd has no sensitivity analysis, since it already allows for any confounder that is smooth at the cutoff"
        )
        raise InputError(cause, "'causal refute' tests for sorting, and tries other bandwidths")

    def true_effects(self, model: Model, question: Question, keys: Sequence[Key]) -> Iterable[TrueEffect]:
        from causalcli.designs.discontinuity.truth import effects_at_cutoff

        return effects_at_cutoff(model, question)

    def statement(self, result: EstimateResult, effect: Effect, written: Written) -> str:
        from causalcli.designs.discontinuity.page import statement

        return statement(result, effect, written)

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        from causalcli.designs.discontinuity.page import assumption

        return assumption(result, effect)

    def details(self, result: EstimateResult) -> Iterable[Block]:
        from causalcli.designs.discontinuity.page import details

        return details(result)

    def comparisons(self, findings: Findings) -> tuple[Sequence[Balance], str | None]:
        note = "Rows need be alike only at the cutoff, so the two sides are not compared as wholes."
        if not findings.prepared.question.roles.adjust:
            note += " No covariates were given, so nothing has tested whether they jump there."
        return (), note

    def rows_tile(self, result: ReportResult) -> tuple[str, str, str]:
        from causalcli.designs.discontinuity.page import rows_tile

        return rows_tile(result)

    def report_pictures(self, result: ReportResult) -> Sequence[Part]:
        from causalcli.designs.discontinuity.picture import report_pictures

        return report_pictures(result)

    def picture(self, result: EstimateResult) -> Figure:
        from causalcli.designs.discontinuity.picture import titled_figure

        return titled_figure(result)
