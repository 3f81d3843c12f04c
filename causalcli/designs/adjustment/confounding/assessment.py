"""The whole sensitivity analysis of one effect."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from causalcli.analysis.prepared import Prepared
from causalcli.analysis.sensitivity import Sensitivity
from causalcli.data.encoding import Encoding
from causalcli.designs.adjustment.confounding.bounds import Bounds
from causalcli.designs.adjustment.confounding.e_value import e_values
from causalcli.designs.adjustment.confounding.examined import Examined
from causalcli.designs.adjustment.confounding.grid import confounder_grid
from causalcli.designs.adjustment.confounding.records import ConfoundingResult
from causalcli.designs.adjustment.methods import LogLinear
from causalcli.errors import InputError, NotEstimableError
from causalcli.inference.finding import Finding
from causalcli.options.gate import DEFAULT_MULTIPLES, Benchmarks, Grid
from causalcli.question.header import Header
from causalcli.question.question import Question
from causalcli.render.blocks import Block
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.results.sensitivity import ConfounderGrid, SensitivityResult
from causalcli.words import listed, suggestion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalcli.render.report_parts import Part

Benchmark = tuple[str, frozenset[str]]  # a name, and the labels of its terms


class HiddenConfounding(Sensitivity):
    def check(self, question: Question, header: Header) -> None:
        list(_benchmarks(question, header))

    def obstacle(self, effect: Effect) -> InputError | None:
        if effect.estimand in LogLinear.estimands:
            fix = "use --method gformula with --scale ratio, whose effect is an average, or --method ols"
            return InputError(f"the bounds for hidden confounding do not hold for {effect.method}", fix)
        if effect.contrast is None and effect.scale != "difference":
            return InputError("a ratio per unit of dose has no arm means to adjust", "give --contrast A,B")
        return None

    def assess(
        self, result: EstimateResult, prepared: Prepared, header: Header, finding: Finding, index: int
    ) -> ConfoundingResult:
        question, encoding, examined = prepared.question, prepared.encoding, Examined(finding, index)
        named, census = list(_benchmarks(question, header)), finding.data.census
        bounds, multiples = Bounds(examined), question.settings.of(Benchmarks).multiples or DEFAULT_MULTIPLES
        for name, terms in named:
            _require_separable(encoding, name, terms)
        e_value, at_limit = e_values(examined.effect, encoding.binary_outcome, census.outcome_mean, census.outcome_sd)
        return ConfoundingResult(
            **result.as_fields(),
            effect=examined.effect,
            grid=confounder_grid(examined, question.settings.of(Grid)),
            partial_r2=examined.strength**2 / (1 + examined.strength**2),
            robustness_value=examined.robustness_value,
            robustness_value_alpha=bounds.robustness_to_significance(),
            e_value=e_value,
            e_value_limit=at_limit,
            robustness_of="weights" if examined.is_about_weights else "treatment",
            bounds=tuple(bound for name, terms in named for bound in bounds.benchmarked(name, terms, multiples)),
            bias=examined.bias,
            treatment_has_arms=encoding.treatment.arms is not None,
            e_value_is_approximate=not encoding.binary_outcome,
            grid_is_approximate=not bounds.is_least_squares,
        )

    def robustness_value(self, finding: Finding, index: int) -> float | None:
        if isinstance(finding.method, LogLinear):
            return None
        try:
            return Examined(finding, index).robustness_value
        except NotEstimableError:
            return None  # gformula where the arms do not overlap at all: the overlap check reports that

    def is_about_weights(self, finding: Finding, index: int) -> bool:
        return Examined(finding, index).is_about_weights

    def confounder_grid(self, finding: Finding, index: int, asked: Grid) -> ConfounderGrid:
        if isinstance(finding.method, LogLinear):
            raise InputError(f"a simulated confounder cannot be added to {finding.method.name}", "use --method ols")
        return confounder_grid(Examined(finding, index), asked)

    def page(self, result: SensitivityResult) -> Iterable[Block]:
        from causalcli.designs.adjustment.confounding.page import page

        assert isinstance(result, ConfoundingResult)
        return page(result)

    def report(self, result: SensitivityResult) -> "Iterable[Part]":
        from causalcli.designs.adjustment.confounding.report import report_parts

        assert isinstance(result, ConfoundingResult)
        return report_parts(result)

    def picture(self, result: SensitivityResult) -> "Figure":
        from causalcli.designs.adjustment.confounding.pictures import sensitivity_figure

        assert isinstance(result, ConfoundingResult)
        return sensitivity_figure(result)


def _benchmarks(question: Question, header: Header) -> Iterator[Benchmark]:
    """A column stands for every term that uses it; `a+b` is those terms together."""
    asked = question.settings.of(Benchmarks)
    if asked.multiples and not asked.benchmark:
        raise InputError("--multiples needs a term to multiply", "name one with --benchmark")
    roles = question.roles
    adjusted = [*roles.adjust, *header.terms([factor.label for factor in roles.fixed_effects], "fixed_effects")]
    for name in dict.fromkeys(header.split(asked.benchmark)):
        labels: set[str] = set()
        for wanted in header.terms([name], "benchmark"):
            found = [term for term in adjusted if term.key == wanted.key or wanted.label in term.columns]
            if not found:
                fix = suggestion(wanted.label, (term.label for term in adjusted), "terms")
                raise InputError(f"--benchmark: {wanted.label} is not an adjustment term", fix)
            labels.update(term.label for term in found)
        yield name, frozenset(labels)


def _require_separable(encoding: Encoding, name: str, terms: frozenset[str]) -> None:
    """A column that was replaced by its difference from others cannot be fitted without them."""
    conditioning = encoding.covariates.conditioning
    if conditioning is None:
        return
    labels = encoding.covariates.labels
    chosen = np.array([label in terms for label in labels], dtype=bool)
    for column, overlap in zip(conditioning.replaced, conditioning.overlap, strict=True):
        if not chosen[column] and overlap[chosen].any():
            cause = (
                f"--benchmark {name}: {labels[column]} is almost a combination of {listed(sorted(terms))} and others"
            )
            raise InputError(cause, f"benchmark them together: --benchmark '{name}+{labels[column]}'")
