"""How strong a hidden confounder would have to be: the E-value of the risk ratio (VanderWeele and Ding 2017)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from causalcli.analysis.prepared import Prepared
from causalcli.analysis.sensitivity import Sensitivity
from causalcli.designs.adjustment.confounding.e_value import e_values
from causalcli.designs.survival.page import by_horizon, event_name, horizon_of
from causalcli.errors import InputError, NotEstimableError
from causalcli.inference.finding import Finding
from causalcli.options.fields import flag
from causalcli.options.gate import Benchmarks, Grid
from causalcli.question.header import Header
from causalcli.question.question import Question
from causalcli.render.blocks import Block, Heading, Paragraph, TextTable
from causalcli.render.pages.figures import coordinate_text
from causalcli.render.plots.labels import SMALL, WIDTH, wrapped
from causalcli.render.report_parts import Part, Picture
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.results.sensitivity import SensitivityResult
from causalcli.words import listed, number


@dataclass(frozen=True)
class EValue:
    at: float
    risk_ratio: float
    e_value: float | None
    e_value_limit: float | None  # of the end of the interval that is nearer no effect


@dataclass(frozen=True, kw_only=True, repr=False)
class RiskSensitivityResult(SensitivityResult):
    e_values: tuple[EValue, ...]  # at each horizon by which both arms have an event


class EValues(Sensitivity):
    def check(self, question: Question, header: Header) -> None:
        if given := [flag(name) for record in (Benchmarks, Grid) for name in question.settings.stated(record)]:
            cause = f"{listed(given)} cannot be honoured: a time to an event has only the E-value"
            raise InputError(cause, "leave it out")

    def assess(
        self, result: EstimateResult, prepared: Prepared, header: Header, finding: Finding, index: int
    ) -> SensitivityResult:
        effect = finding.effects[index]
        alike = [one for one in map(finding.effects.__getitem__, finding.headline) if one.contrast == effect.contrast]
        horizons = [horizon_of(one) for one in alike if one.events and all(one.events.values())]
        if not horizons:
            raise NotEstimableError("an arm has no events, so there is no risk ratio to assess", "use a later --at")
        request = finding.request
        settings = replace(request.settings, given={**request.settings.given, "at": horizons})
        ratios = finding.method.find(finding.data, replace(request, scale="ratio", settings=settings))
        own = [one for one in map(ratios.plain_effects.__getitem__, ratios.headline) if one.contrast == effect.contrast]
        return RiskSensitivityResult(**result.as_fields(), effect=effect, e_values=tuple(map(_e_value, own)))

    def page(self, result: SensitivityResult) -> Iterable[Block]:
        assert isinstance(result, RiskSensitivityResult)
        return _blocks(result, result.e_values)

    def report(self, result: SensitivityResult) -> Iterator[Part]:
        """A report assesses each horizon on its own."""
        assert isinstance(result, RiskSensitivityResult)
        if own := [one for one in result.e_values if one.at == horizon_of(result.effect)]:
            yield from _blocks(result, own)
            if own[0] == result.e_values[-1]:
                caption = "A confounder on or beyond a curve could explain away the risk ratio at that time."
                yield Picture(
                    partial(self.picture, result), "What a hidden confounder would need", caption, natural=True
                )

    def picture(self, result: SensitivityResult) -> Figure:
        assert isinstance(result, RiskSensitivityResult)
        figure = Figure(figsize=(WIDTH, 3.6), layout="constrained")
        axes, shown = figure.subplots(), result.e_values[-5:]
        top = 2 * max(one.e_value or 1 for one in shown)
        for one in shown:
            ratio = math.exp(abs(math.log(one.risk_ratio)))
            on_treatment = ratio + np.geomspace(1e-6, top, 300)
            on_event = ratio * (on_treatment - 1) / (on_treatment - ratio)  # where the bias factor equals the ratio
            (line,) = axes.plot(on_treatment, on_event, label=f"at {coordinate_text(one.at)}")
            axes.plot([one.e_value or 1], [one.e_value or 1], "o", color=line.get_color(), markersize=4)
        axes.set(xlim=(1, top), ylim=(1, top), title="Confounding that would erase the effect")
        axes.set_xlabel(wrapped(f"risk ratio with {result.named(result.treatment)}", 46))
        axes.set_ylabel(wrapped(f"risk ratio with {event_name(result)}", 36))
        axes.legend(fontsize=SMALL, loc="upper right")
        return figure


def _e_value(ratio: Effect) -> EValue:
    return EValue(horizon_of(ratio), ratio.estimate, *e_values(ratio, True, math.nan, math.nan))


def _blocks(result: RiskSensitivityResult, found: Sequence[EValue]) -> Iterator[Block]:
    yield Heading("E-value")
    rows = [
        [coordinate_text(one.at), *(number(value, 3) for value in (one.risk_ratio, one.e_value, one.e_value_limit))]
        for one in found
    ]
    yield TextTable(["at", "risk ratio", "E-value", "for the interval"], rows, "lrrr")
    last = found[-1]
    text = (
        f"To explain away the risk ratio {by_horizon(result, last.at)}, a hidden confounder would need a risk ratio of "
        f"{number(last.e_value, 3)} with both {result.named(result.treatment)} and {event_name(result)}, "
        "beyond the terms."
    )
    if last.e_value_limit == 1:
        text += " The interval already allows that there is no effect."
    yield Paragraph(f"{text} This says nothing of bias from censoring.")
