"""Instruments: something as good as random moves the treatment, and reaches the outcome in no other way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from causalcli.design import DesignColumn, Method
from causalcli.designs.adjustment.cross_section import CrossSection
from causalcli.errors import InputError
from causalcli.options.converters import texts
from causalcli.options.fields import option
from causalcli.options.vocabulary import CLOSING_CHECKS, GRAPH_CHECKS, ROW_ERRORS
from causalcli.results.estimate import TrueEffect
from causalcli.words import bare, listed

if TYPE_CHECKING:
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.analysis.truths import Truths
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.gate.context import RunCheck
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.fit import Fit, Request
    from causalcli.question.formulas import Formulas
    from causalcli.question.graph import GraphRoles
    from causalcli.render.blocks import Block
    from causalcli.results.estimate import Effect, EstimateResult, Key


@dataclass(frozen=True)
class InstrumentOptions:
    instrument: tuple[str, ...] = option((), texts, "TERMS", "Instruments, for two-stage least squares.", repeats=True)


class TwoStageLeastSquares(Method):
    name = "iv"
    summary = "two-stage least squares"
    estimands = ("late",)
    treatments = ("binary", "dose")
    errors = ROW_ERRORS
    accepts = ("cluster", "weights", "fixed_effects")
    is_least_squares = True

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.instrument.two_stage import fit

        return fit(data, request, errors)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        first_stage = formulas.of(formulas.treatment, *formulas.written(formulas.roles.design_terms["instrument"]))
        return f"{formulas.whole}, with the first stage {first_stage}"


class Instrument(CrossSection):
    name = "instrument"
    methods = (TwoStageLeastSquares,)
    options = InstrumentOptions
    needs = ("instrument",)
    columns = (DesignColumn("instrument", "terms", "instruments", moves_with_treatment=True),)
    checks: ClassVar[tuple[str, ...]] = (
        *GRAPH_CHECKS,
        "specification",
        "negative-control",
        "instrument",
        *CLOSING_CHECKS,
    )
    check_subjects: ClassVar[Mapping[str, str]] = {**CrossSection.check_subjects, "instrument": "the first stage"}

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        from causalcli.graphs.advice import choose_for_instruments

        return choose_for_instruments(*graph.query, graph.declared["instrument"]) or ()

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.graphs.advice import judge_instruments

        return judge_instruments(*graph.query, graph.declared["instrument"], given)

    def own_checks(self) -> Mapping[str, RunCheck]:
        from causalcli.designs.instrument.checks import run

        return {**super().own_checks(), "instrument": run}

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            "the instruments are as good as random",
            f"they reach {outcome} only through {treatment}",
            f"they move everyone's {bare(treatment)} the same way",
        )

    def sensitivity(self) -> Sensitivity:
        cause = "iv already allows for a hidden confounder of treatment and outcome"
        raise InputError(cause, "test its own assumptions with 'causal refute'")

    def scored_against(self, truths: Truths, request: Request, key: Key) -> TrueEffect:
        figure = truths.weighted(request, key)
        return TrueEffect(key.outcome, key.estimand, key.contrast, figure.value, figure.mc_se)

    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        instruments, treatment = (
            listed(map(result.named, result.columns["instruments"])),
            result.named(result.treatment),
        )
        subject = instruments if len(result.columns["instruments"]) == 1 else "each"
        outcomes = listed(result.named(one.outcome) for one in result.outcomes)
        return (
            f"This is the effect on those whose {bare(treatment)} is moved by {instruments}, provided that {subject} "
            f"is as good as random and reaches {outcomes} only through {treatment}."
        )

    def details(self, result: EstimateResult) -> Iterable[Block]:
        from causalcli.designs.instrument.page import first_stages

        return first_stages(result)
