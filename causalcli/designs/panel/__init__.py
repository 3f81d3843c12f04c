"""Panels: without the treatment, the treated units' outcomes would have changed as their controls' did."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from causalcli.design import Design, DesignColumn, Method
from causalcli.designs.panel.synthetic import SyntheticControl, SyntheticDifferences
from causalcli.options.converters import choice, text
from causalcli.options.fields import option
from causalcli.options.vocabulary import CLUSTER_ERRORS
from causalcli.words import bare, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalcli.analysis.findings import Findings, Recognised, Switch
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.analysis.truths import Truths
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.expressions.terms import Factor
    from causalcli.gate.context import RunCheck
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.finding import Finding
    from causalcli.inference.fit import Fit, Request
    from causalcli.numerics.groups import Grouping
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


@dataclass(frozen=True)
class PanelOptions:
    unit: str | None = option(None, text, "COLUMN", "With --time, a panel: the units or groups that are followed.")
    time: str | None = option(None, text, "COLUMN", "A panel's periods: numbers or dates.")
    first_treated: str | None = option(
        None, text, "COLUMN", "In place of -t: each unit's first treated period, blank or 0 for never."
    )
    controls: str | None = option(
        None, choice("not-yet", "never"), "NAME", "For did, the units not-yet treated (default), or never treated."
    )


class DifferenceInDifferences(Method):
    name = "did"
    summary = "difference-in-differences"
    estimands = ("att",)
    treatments = ("binary",)
    errors = CLUSTER_ERRORS
    accepts = ("cluster", "weights")

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.panel.plan import Plan

        return self.find(data, request).fit if errors else Plan(data.whole("a panel"), request).point_fit()

    def find(self, data: Dataset, request: Request) -> Finding:
        from causalcli.designs.panel import did

        return did.find(data, request)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        own = set(sample.covariates.terms) | {sample.category.label if sample.category else ""}
        terms = formulas.written(term for term in formulas.roles.adjust if term.label in own)
        given = f", doubly robust in {' + '.join(terms)}" if terms else ""
        return f"each cohort's change in {formulas.outcome} less its controls'{given}"


class PanelDesign(Design):
    name = "panel"
    methods = (DifferenceInDifferences, SyntheticControl, SyntheticDifferences)
    options = PanelOptions
    needs = ("unit", "time")
    treatment_starts = True
    columns = (
        DesignColumn("unit", "category", "unit"),
        DesignColumn("time", "category", "time"),
        DesignColumn("first_treated", "number", "first_treated"),
    )
    checks = (
        "adjustment",
        "pre-trends",
        "overlap",
        "negative-control",
        "influence",
        "missingness",
        "expectation",
        "bootstrap",
    )
    checks_on_request = ("bootstrap",)
    check_subjects: ClassVar[Mapping[str, str]] = {
        "pre-trends": "the trends before treatment",
        "overlap": "the overlap of the arms",
    }
    assumption_checks: ClassVar[Mapping[str, str]] = {"pre-trends": "trends are parallel"}
    in_place_of_graph = "The spec declares a panel, so the effect is found by comparing changes over time."
    graph_caveat = "A graph cannot say whether trends are parallel."
    sensitivity_title = "Departures from parallel trends"

    def treatment(self, resolver: Resolver, named: Factor | None) -> Factor | None:
        if resolver.settings.of(PanelOptions).first_treated is None:
            return named
        from causalcli.designs.panel.first_treated import as_treatment

        return as_treatment(resolver)

    def calculated_columns(self, resolver: Resolver) -> Mapping[str, Factor]:
        if resolver.settings.of(PanelOptions).first_treated is None:
            return {}
        from causalcli.designs.panel.first_treated import as_column

        return {"first_treated": as_column(resolver)}

    def implied_labels(self, resolver: Resolver, stated: Mapping[str, str]) -> Mapping[str, str]:
        """The column of first treated periods stands in place of the treatment, and so does its label."""
        first = resolver.design_columns.get("first_treated")
        if first is None or first.label not in stated or resolver.treatment is None:
            return {}
        return {resolver.treatment.label: stated[first.label]}

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        return ()

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        """A graph does not say whether trends are parallel. It can only rule out terms."""
        from causalcli.graphs.advice import Judgement
        from causalcli.graphs.query import GraphQuery

        query = GraphQuery(*graph.query)
        affected = query.network.names(query.affected)
        reasons = tuple(f"{name} is an effect of {graph.treatment}" for name in given if name in affected)
        return Judgement(not reasons, reasons, tuple(name for name in given if name not in affected))

    def recognise(self, findings: Findings) -> Recognised | None:
        from causalcli.designs.panel.two_way.recognition import recognise

        return recognise(self, findings)

    def switch(self, findings: Sequence[Findings]) -> Switch | None:
        if not any(one.recognised for one in findings):
            return None
        from causalcli.designs.panel.two_way.recognition import switch_if_staggered

        return switch_if_staggered(findings)

    def own_checks(self) -> Mapping[str, RunCheck]:
        from causalcli.designs.panel import checks, pre_trends

        return {"pre-trends": pre_trends.run, "overlap": checks.overlap, "influence": checks.influence}

    def sensitivity(self) -> Sensitivity:
        from causalcli.designs.panel.breakdown import Breakdown

        return Breakdown()

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            f"after the start, the treated units' {bare(outcome)} would have moved in parallel with their controls'",
            f"{outcome} did not respond before the treatment began",
        )

    def resampling_unit(self, sample: Sample) -> Grouping | None:
        from causalcli.numerics.groups import Grouping, Groups, grouped

        units = sample.columns["unit"]
        assert isinstance(units, Groups)
        found = Grouping(sample.column_names["unit"], grouped(units.codes.astype(float)).codes)
        return sample.clusters or (found if found.count > 2 else None)

    def true_effects(self, model: Model, question: Question, keys: Sequence[Key]) -> Iterable[TrueEffect]:
        from causalcli.designs.adjustment.truth import average_effects

        return average_effects(model, question, keys)

    def scored_against(self, truths: Truths, request: Request, key: Key) -> TrueEffect:
        from causalcli.designs.adjustment.truth import average_to_score

        return average_to_score(truths, request, key)

    def statement(self, result: EstimateResult, effect: Effect, written: Written) -> str:
        if "donors" in effect.details:
            from causalcli.designs.panel.synthetic.page import statement

            return statement(result, effect, written)
        return super().statement(result, effect, written)

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        if "donors" in effect.details:
            from causalcli.designs.panel.synthetic.page import assumption

            return assumption(result)
        outcome = result.named(result.outcome) if len(result.outcomes) == 1 else "outcomes"
        terms = listed(dict.fromkeys(map(result.named, result.adjust))) if len(result.adjust) <= 3 else "terms"
        controls = (
            f"controls with the same {bare(terms)}" if result.adjust and result.columns["unit"] else "their controls"
        )
        return (
            f"This is causal if trends are parallel: without the treatment, the treated units' {bare(outcome)} "
            f"would have changed by as much as in {controls}."
        )

    def details(self, result: EstimateResult) -> Iterable[Block]:
        from causalcli.designs.panel.page import who_is_compared
        from causalcli.designs.panel.synthetic.page import donors_and_placebos

        return [*who_is_compared(result), *donors_and_placebos(result)]

    def records(self, findings: Findings) -> Mapping[str, Sequence[object]]:
        if not any(isinstance(part.method, SyntheticControl) for part in findings.shown):
            return {}
        from causalcli.designs.panel.synthetic.finding import SyntheticFit

        return {
            "gaps": [gap for part in findings.shown if isinstance(part.fit, SyntheticFit) for gap in part.fit.gaps()]
        }

    def comparisons(self, findings: Findings) -> tuple[Sequence[Balance], str | None]:
        return (), "The treated may differ from their controls in level. What must be alike is their trend."

    def report_pictures(self, result: ReportResult) -> Sequence[Part]:
        from causalcli.designs.panel.page import event_study_picture, has_event_study
        from causalcli.designs.panel.synthetic.page import gap_picture

        pictures = [event_study_picture(result)] if has_event_study(result) else []
        if "gaps" in result.records:
            pictures.insert(0 if "donors" in result.quoted[0].details else len(pictures), gap_picture(result))
        return pictures or super().report_pictures(result)

    def picture(self, result: EstimateResult) -> Figure:
        from causalcli.designs.panel.page import has_event_study
        from causalcli.designs.panel.pictures import event_study_figure

        if "donors" in result.quoted[0].details:
            from causalcli.designs.panel.synthetic.pictures import gap_figure

            return gap_figure(result, titled=True)
        return event_study_figure(result, titled=True) if has_event_study(result) else super().picture(result)
