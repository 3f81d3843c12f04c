"""True effects: the same units evaluated under each treatment value."""

import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.values import Column, Floats, as_floats, event_label
from causalcli.results.truth import Figure, TrueEffects
from causalcli.simulation.batches import Batches, batches_for, is_grouped, jackknifed
from causalcli.simulation.comparisons import Comparison, comparisons, has_value
from causalcli.simulation.condensing import condensed, pruned, work_of
from causalcli.simulation.families import Families, Kin, World, families_for
from causalcli.simulation.interventions import described
from causalcli.simulation.linear import has_constant_effect
from causalcli.simulation.model import Model
from causalcli.simulation.noise import BLOCK, Noise, Units
from causalcli.simulation.roles import denominator_of
from causalcli.simulation.sampler import require_some_kept
from causalcli.words import listed

FIGURES = ("ate", "att", "atc", "naive", "selected")

_PILOT = 16_384
_SHARE_ABOVE = 1000  # as `work_of` counts it: about a hundred variables
_NEGLIGIBLE = 5e-4  # an error, against the outcome's spread: less than half that of a mean of a million
LINKS: Mapping[str, Callable[[Any], Any]] = {
    "difference": lambda mean: mean,
    "ratio": np.log,
    "lift": np.log,
    "odds-ratio": lambda mean: np.log(mean) - np.log(1 - mean),
}
_Figures = dict[str, Figure | None]
_Answers = list[tuple[tuple[str, str] | None, _Figures]]  # by contrast


def true_effects(
    model: Model,
    treatment: str,
    outcome: str,
    contrast: tuple[str, str] | None = None,
    scale: str = "difference",
    baseline: str | None = None,
) -> tuple[TrueEffects, ...]:
    """Every figure, for each contrast."""
    effects = []
    query = _TruthQuery(model, treatment, outcome, contrast, scale, FIGURES, batches_for(model), baseline)
    for labels, figures in _answers(query):
        if (ate := figures["ate"]) is None:
            means = "between 0 and 1" if scale == "odds-ratio" else "above 0"
            cause = f"{outcome} has no {scale}: its mean is not {means} under both treatments"
            raise NotEstimableError(cause, "use --scale difference")
        effects.append(TrueEffects(labels, ate, *(figures.get(name) for name in FIGURES[1:])))
    return tuple(effects)


def true_effect(
    model: Model,
    treatment: str,
    outcome: str,
    contrast: tuple[str, str] | None = None,
    scale: str = "difference",
    estimand: str = "ate",
    n: int | None = None,
) -> dict[tuple[str, str] | None, Figure | None]:
    """One of `FIGURES`, or `ato`, by contrast. `n`, the size of a data set, matters only where there are groups."""
    query = _TruthQuery(model, treatment, outcome, contrast, scale, (estimand,), batches_for(model, n))
    return {labels: figures.get(estimand) for labels, figures in _answers(query)}


def _answers(query: "_TruthQuery") -> _Answers:
    """From as little work as gives the same figures."""
    levels = query.model.levels.get(query.outcome)
    if levels is not None and not event_label(levels):
        cause = f"the outcome {query.outcome} is text ({listed(levels, limit=4)}), which has no mean"
        raise InputError(cause, f'add a variable such as {query.outcome} == "{levels[0]}", and make it the outcome')
    query = query.of(pruned(query.model, query.read))
    if is_grouped(query.model):
        return query.answers()
    if (smaller := query.of(condensed(query.model, query.read))) is not query:
        with suppress(InputError):  # it is met again below, and told in the spec's own variables
            return smaller.ungrouped_answers()
    return query.ungrouped_answers()


@dataclass(frozen=True)
class _TruthQuery:
    model: Model
    treatment: str
    outcome: str
    contrast: tuple[str, str] | None
    scale: str
    wanted: Collection[str]
    batches: Batches
    baseline: str | None = None

    def of(self, model: Model) -> "_TruthQuery":
        if model is self.model:
            return self
        return replace(self, model=model, batches=batches_for(model, self.batches.length))

    @cached_property
    def measured(self) -> list[str]:
        """The outcome; and, for a ratio of totals, its denominator."""
        return [name for name in (self.outcome, denominator_of(self.outcome)) if name in self.model.equations]

    @cached_property
    def read(self) -> set[str]:
        """The variables whose values the figures use."""
        spec = self.model.spec
        filters = [spec.select, spec.missing.get(self.treatment), spec.missing.get(self.outcome)]
        filtered_by = {name for one in filters if one for name in one.names}
        return {self.treatment, *self.measured, *(filtered_by & self.model.equations.keys())}

    @cached_property
    def pilot(self) -> dict[str, Column]:
        length = self.batches.length
        return self.model.evaluate(Noise(Units(self.batches.seed, 0, max(_PILOT, length), length)))

    @cached_property
    def compared(self) -> dict[Comparison, tuple[Model, Model]]:
        found = comparisons(self.pilot[self.treatment], self.contrast, self.baseline)
        return {comparison: comparison.arms(self.model, self.treatment) for comparison in found}

    @cached_property
    def later(self) -> set[str]:
        return self.model.downstream([self.treatment])

    @cached_property
    def affected(self) -> set[str]:
        return self.later & self.model.upstream(self.measured)

    @cached_property
    def origin(self) -> float:
        """Differences are summed about a usual outcome, so that a large offset costs them no digits."""
        if self.scale != "difference" or len(self.measured) > 1:
            return 0.0
        return float(np.median(as_floats(self.pilot[self.outcome])))

    def totalled(self, who: Any, values: Mapping[str, Column]) -> list[Any]:
        """What the mean of these units is a ratio of: their count or their denominators, and their outcomes."""
        return [
            who * as_floats(values[self.measured[1]]) if len(self.measured) > 1 else who,
            who * self.outcomes(values),
        ]

    def outcomes(self, values: Mapping[str, Column]) -> Floats:
        return as_floats(values[self.outcome]) - self.origin

    @cached_property
    def magnitude(self) -> float:
        """A common offset is rounded in each unit, but does not build up in the sums."""
        return float(np.abs(self.outcomes(self.pilot)).mean()) + 1e-3 * abs(self.origin)

    def ungrouped_answers(self) -> _Answers:
        is_difference = self.scale == "difference" and len(self.measured) == 1 and "naive" not in self.wanted
        is_set = all(comparison.labels or comparison.ends for comparison in self.compared)
        if is_difference and has_constant_effect(self.model, self.treatment, self.outcome, is_set=is_set):
            few = self.answers(batches=replace(self.batches, count=BLOCK // self.batches.length))
            if all(figures.get(name) for _, figures in few for name in self.wanted):  # some units counted towards each
                return few
        if work_of(self.model.equations.values()) <= _SHARE_ABOVE:
            return self.answers()
        spread = self.magnitude if self.scale == "difference" else 1
        families = families_for(self.model, self.read, self.batches, self.terms, self.figure, _NEGLIGIBLE * spread)
        return self.answers(families, replace(self.batches, chunk=BLOCK * families.size))

    def answers(self, families: Families | None = None, batches: Batches | None = None) -> _Answers:
        answers: dict[Comparison, _Figures] = {comparison: {} for comparison in self.compared}
        batches = batches or self.batches
        for (comparison, name), sums in batches.sums(partial(self.terms, families or Families())).items():
            if name == "selected":
                require_some_kept(self.model, int(sums[0].sum()), batches.count * batches.length)
            answers[comparison][name] = self.figure((comparison, name), sums)
        return [(comparison.labels, figures) for comparison, figures in answers.items()]

    def figure(self, key: tuple[Comparison, str], sums: Floats) -> Figure | None:
        comparison, name = key
        if name != "naive" or comparison.observed:
            return self.contrasted(sums, self.magnitude, comparison.units)
        has_slope = self.scale == "difference" and len(self.measured) == 1
        return jackknifed(_slope(comparison), sums, 0) if has_slope else None

    def contrasted(self, sums: Floats, magnitude: float, units: float) -> Figure | None:
        link, is_ratio = LINKS[self.scale], self.scale != "difference"
        figure = jackknifed(
            lambda count_a, sum_a, count_b, sum_b: (link(sum_a / count_a) - link(sum_b / count_b)) / units,
            sums,
            (1 if is_ratio else magnitude) / units,
        )
        unlinked = math.expm1 if self.scale == "lift" else math.exp
        return Figure(float(f"{unlinked(figure.value):.12g}"), figure.mc_se) if figure and is_ratio else figure

    def terms(self, families: Families, units: Units) -> dict[tuple[Comparison, str], list[Any]]:
        """For a contrast of two means: each arm's weights and weighted outcomes. For a slope: its moments."""
        earlier = Kin(families, units, keep=False).world(self.model, self.model.equations.keys() - self.later)
        kin = Kin(families, units, keep=True)
        world = kin.world(self.model, self.later, earlier)
        kept = self.model.kept(world.values, kin.own)
        terms = {}
        for comparison, arms in self.compared.items():
            if "naive" in self.wanted:
                terms[comparison, "naive"] = self.naive_terms(comparison, world.values, kin.own, kept)
            populations = self.populations(comparison, world, kin, kept)
            if populations:
                a, b = (self.under(arm, comparison, kin, world) for arm in arms)
                terms |= {
                    (comparison, name): [*self.totalled(who, a), *self.totalled(who, b)]
                    for name, who in populations.items()
                }
        return terms

    def under(self, arm: Model, comparison: Comparison, kin: Kin, world: World) -> dict[str, Column]:
        if arm is self.model:
            return world.values
        try:
            return kin.world(arm, self.affected, world).values
        except InputError as error:
            fix = error.fix if comparison.labels else "choose two doses that the functions allow, with --contrast A,B"
            raise InputError(f"under {described(arm)}, {error.cause}", fix, error.place) from None

    def populations(self, comparison: Comparison, world: World, kin: Kin, kept: Any) -> dict[str, Any]:
        units, treatment = kin.own.units, self.treatment
        found = {"ate": np.ones(units.count), "selected": kept}
        if comparison.labels and comparison.observed:
            found["att"], found["atc"] = (has_value(world.values[treatment], label) for label in comparison.labels)
            if "ato" in self.wanted:
                # A unit's own draw and a fresh one fall in opposite arms with a chance of 2 e (1 - e).
                others = Kin(kin.families, replace(units, seed=-1 - units.seed), keep=False)
                fresh = others.world(self.model, {treatment}, world).values[treatment]
                in_a, in_b = (has_value(fresh, label) for label in comparison.labels)
                found["ato"] = (found["att"] & in_b) | (found["atc"] & in_a)
        return {name: who for name, who in found.items() if name in self.wanted and who is not None}

    def naive_terms(self, comparison: Comparison, values: dict[str, Column], noise: Noise, kept: Any) -> list[Any]:
        seen = np.ones(noise.units.count, dtype=bool) if kept is None else kept
        for name in self.model.spec.missing.keys() & {self.treatment, self.outcome}:
            seen = seen & ~self.model.blanks(name, values, noise)
        outcome = self.outcomes(values)
        if comparison.labels and comparison.observed:
            in_a, in_b = (seen & has_value(values[self.treatment], label) for label in comparison.labels)
            return [*self.totalled(in_a, values), *self.totalled(in_b, values)]
        dose = seen * (as_floats(values[self.treatment]) - as_floats(self.pilot[self.treatment])[0])
        outcome = seen * outcome
        return [seen, dose, outcome, dose * dose, dose * outcome]


def _slope(comparison: Comparison) -> Callable[..., Any]:
    step = float(comparison.labels[0]) - float(comparison.labels[1]) if comparison.labels else 1.0
    return lambda count, x, y, xx, xy: step * (xy - x * y / count) / (xx - x * x / count)
