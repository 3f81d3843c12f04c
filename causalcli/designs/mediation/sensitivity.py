"""How strongly something hidden would have to tie the mediator to the outcome (Imai, Keele and Yamamoto 2010).

If the errors of the two models have a correlation of rho, the outcome's slope in the mediator is too large by

    rho / sqrt(1 - rho²) * sd(outcome's residuals) / sd(mediator's residuals)

and the indirect effect by that times the treatment's effect on the mediator. The direct effect loses what the indirect
one gains. That is exact for linear models that do not interact, and close otherwise.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from causalcli.analysis.prepared import Prepared
from causalcli.analysis.sensitivity import Sensitivity
from causalcli.data.dataset import Dataset
from causalcli.designs.adjustment.methods import GFormula
from causalcli.designs.mediation import MEDIATOR
from causalcli.designs.mediation.formula import Models, mediator_of
from causalcli.designs.mediation.paths import on_path, path_of
from causalcli.errors import InputError
from causalcli.inference.estimates import Estimates
from causalcli.inference.finding import Finding
from causalcli.inference.influence import Influence
from causalcli.numerics.variance import critical_value
from causalcli.options.fields import flag
from causalcli.options.gate import Benchmarks, Grid
from causalcli.question.header import Header
from causalcli.question.question import Question
from causalcli.render.blocks import Block, Heading, Hint, Paragraph, TextTable
from causalcli.render.pages.figures import figure_formats
from causalcli.results.base import HIDDEN
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.results.sensitivity import SensitivityResult
from causalcli.words import listed, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalcli.render.report_parts import Part

_CORRELATIONS = [step / 20 for step in range(-16, 17)]
_TABULATED = (-0.4, -0.2, -0.1, 0, 0.1, 0.2, 0.4)


@dataclass(frozen=True)
class AtCorrelation:
    rho: float
    direct: float
    indirect: float
    ci_low: float  # of the indirect effect
    ci_high: float


@dataclass(frozen=True, kw_only=True, repr=False)
class MediatorResult(SensitivityResult):
    rho_at_zero: float  # the correlation at which the indirect effect is gone
    by_rho: tuple[AtCorrelation, ...]
    is_approximate: bool = field(metadata=HIDDEN)


class MediatorConfounding(Sensitivity):
    def check(self, question: Question, header: Header) -> None:
        if stated := [flag(name) for record in (Grid, Benchmarks) for name in question.settings.stated(record)]:
            raise InputError(f"the method mediation cannot honour {listed(stated)}", "use it without --through")

    def assessed(self, finding: Finding) -> list[int]:
        return [index for index, key in enumerate(finding.estimates.keys) if path_of(key) == "indirect"]

    def obstacle(self, effect: Effect) -> InputError | None:
        if effect.scale != "difference":
            return InputError(f"mediation has no sensitivity analysis on the {effect.scale} scale", "leave out --scale")
        if "missing" in effect.details:
            return InputError("mediation has no sensitivity analysis that allows for gaps", "leave out --missing")
        return None

    def assess(
        self, result: EstimateResult, prepared: Prepared, header: Header, finding: Finding, index: int
    ) -> MediatorResult:
        effect, models = finding.effects[index], Models(finding.sample, finding.request)
        mediator_sd = models.mediator.residual_sd * (1 if models.binary else models.spread)
        per_shift = models.outcome.residual_sd / mediator_sd
        moved = _on_mediator(finding, effect)
        parts = Estimates.concat([finding.estimates.select([effect.key]), moved, _of_log_spreads(models, moved)])
        bias = per_shift * float(moved.values[0])
        (total,) = finding.estimates.select([on_path(effect, "total")]).values
        curve = []
        for rho in _CORRELATIONS:
            slope = rho / math.sqrt(1 - rho**2)
            left = parts.combine(np.array([[1, -per_shift * slope, -bias * slope]]), [effect.key])
            indirect = float(left.values[0])
            reach = critical_value(result.level, float(left.degrees[0])) * float(left.standard_errors[0])
            curve.append(AtCorrelation(rho, float(total) - indirect, indirect, indirect - reach, indirect + reach))
        return MediatorResult(
            **result.as_fields(),
            effect=effect,
            rho_at_zero=math.copysign(1, bias) * effect.estimate / (math.hypot(effect.estimate, bias) or 1),
            by_rho=tuple(curve),
            is_approximate=models.binary or finding.sample.binary_outcome,
        )

    def page(self, result: SensitivityResult) -> Iterator[Block]:
        assert isinstance(result, MediatorResult)
        mediator, outcome = map(result.named, (*result.columns[MEDIATOR], result.effect.outcome))
        written, rho = figure_formats(result)[result.effect.outcome], result.rho_at_zero
        yield Heading(f"If something hidden affects both {mediator} and {outcome}")
        yield Paragraph(
            f"The indirect effect is gone if what the models leave unexplained of {mediator} and of {outcome} has a "
            f"correlation of {rho:z.2f}. A hidden cause that explained {percent(abs(rho))} of each would do that. "
            "The total effect would not change."
        )
        if any(low <= 0 <= high for low, high in result.effect.pieces):
            yield Paragraph("Even with nothing hidden, the interval of the indirect effect includes zero.", "warn")
        rows = [
            [
                f"{at.rho:z.1f}",
                written(at.direct),
                written(at.indirect),
                f"[{written(at.ci_low)}, {written(at.ci_high)}]",
            ]
            for at in result.by_rho
            if at.rho in _TABULATED
        ]
        yield TextTable(["correlation", "direct", "indirect", f"its {result.level * 100:g}% interval"], rows, "rrrr")
        if result.is_approximate:
            yield Paragraph("With a 0/1 mediator or outcome these figures are a linear approximation.", "quiet")
        yield Hint(f"For hidden confounding of {result.treatment} itself, run this without --through.")

    def report(self, result: SensitivityResult) -> "Iterable[Part]":
        from causalcli.render.report_parts import Picture

        caption = f"The band is its {result.level * 100:g}% interval. The analysis assumes a correlation of zero."
        return [
            *self.page(result),
            Picture(partial(self.picture, result), "The indirect effect", caption, natural=True),
        ]

    def picture(self, result: SensitivityResult) -> "Figure":
        from causalcli.designs.mediation.pictures import correlation_figure

        assert isinstance(result, MediatorResult)
        return correlation_figure(result)


def _of_log_spreads(models: Models, like: Estimates) -> Estimates:
    """Zero, with the sampling error of the log of the outcome's residual standard deviation over the mediator's."""
    outcome, mediator = (one.weights * one.residuals**2 for one in (models.outcome, models.mediator))
    values = (outcome / (outcome.sum() or 1) - mediator / mediator.sum()) / 2
    influence = Influence.of(values[None], models.sample)
    return Estimates(like.keys, np.zeros(1), influence.covariance(), like.degrees, like.errors, influence)


def _on_mediator(finding: Finding, effect: Effect) -> Estimates:
    """The treatment's effect on the mediator, by the mediator's own model."""
    sample = finding.sample
    as_outcome = replace(sample.with_outcome(mediator_of(sample)), modifiers=sample.covariates[:0])
    request = replace(finding.request, method=GFormula(finding.design))
    estimates = request.method.find(Dataset.of(as_outcome), request).estimates
    return estimates.select([key for key in estimates.keys if key.contrast == effect.contrast])
