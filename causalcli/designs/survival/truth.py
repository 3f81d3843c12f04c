"""True risks: the same units under each treatment, with nobody censored."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from causalcli.designs.survival import SurvivalOptions
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.values import Column, Floats, Labels, Mask, as_floats
from causalcli.question.question import Question
from causalcli.results.estimate import Contrast, Key, TrueEffect
from causalcli.simulation.batches import batches_for, jackknifed
from causalcli.simulation.comparisons import comparisons, has_value
from causalcli.simulation.model import Model
from causalcli.simulation.noise import Noise, Units
from causalcli.simulation.roles import treatment_variable, with_outcome

_PILOT = 65_536


class _Clocks:
    """Follow-up ends at the first of several times. The spec's variable for each kind of event is found by trial."""

    def __init__(self, model: Model, question: Question) -> None:
        roles, marks = question.roles, {}
        model, time = with_outcome(model, roles.outcome)
        for option, factor in roles.design_columns.items():
            model, marks[option] = with_outcome(model, factor)
        self.model, self.batches = model, batches_for(model)
        self.pilot = model.evaluate(Noise(Units(self.batches.seed, 0, _PILOT, self.batches.length)))
        ended = {option: as_floats(self.pilot[name]) == 1 for option, name in marks.items()}
        self.names = {option: self._clock(time, ended[option], roles.design_columns[option].label) for option in marks}
        times = self.times(self.pilot)
        self.loses_ties = bool((ended.get("competing", False) & (times[0] == times[1])).any())

    def _clock(self, time: str, ended: Mask, label: str) -> str:
        """It equals the follow-up time wherever that ended so, and is later only where it did not. The latest wins."""
        seen, means = as_floats(self.pilot[time]), {}
        for name in sorted(self.model.upstream([time])):
            if isinstance(own := self.pilot[name], Labels):
                continue
            fits = (own >= seen).all() and (own[ended] == seen[ended]).all()
            if fits and ended.any() and (ended.all() or (own > seen).any()):
                means[name] = float(own.mean())
        if not means:
            cause = f"no variable of the spec says when {label} would happen if follow-up went on"
            raise InputError(cause, f"draw that time as a variable, and write {time} as min(it, the other times)")
        return max(means, key=means.__getitem__)

    def times(self, values: Mapping[str, Column]) -> tuple[Floats, Floats | float]:
        rival = self.names.get("competing")
        return as_floats(values[self.names["event"]]), np.inf if rival is None else as_floats(values[rival])

    def outcomes(self, values: Mapping[str, Column], horizons: Sequence[float]) -> list[Any]:
        """For each unit, whether it has the event by each horizon, and then its event-free time up to each."""
        event, rival = self.times(values)
        first = event < rival if self.loses_ties else event <= rival
        return [
            *(first & (event <= at) for at in horizons),
            *(np.minimum(event, rival).clip(max=at) for at in horizons),
        ]


def true_risks(model: Model, question: Question, keys: Sequence[Key]) -> Iterator[TrueEffect]:
    """Given no keys: at each horizon the risk under each treatment, their contrast, and that of event-free time."""
    clocks, treatment = _Clocks(model, question), treatment_variable(question.roles.treatment)
    horizons, scale = question.settings.of(SurvivalOptions).at, question.analysis.scale or "difference"
    asked = [(key.estimand, key.contrast) for key in keys] or [
        (question.analysis.estimand or "ate", one.labels)
        for one in comparisons(clocks.pilot[treatment], question.analysis.contrast, question.analysis.baseline)
    ]
    for estimand, contrast in dict.fromkeys(asked):
        if contrast is None:
            raise InputError(
                f"risks are compared between arms, and {treatment} is a dose", "choose two: --contrast A,B"
            )
        sums = _sums(clocks, treatment, estimand, contrast, horizons)
        found = partial(_true_effect, question.roles.outcome.label, contrast, sums[0][0])
        for place, at in enumerate(horizons):
            risks = sums[0][1 + place], sums[1][1 + place]
            times = sums[0][1 + len(horizons) + place], sums[1][1 + len(horizons) + place]
            if not keys:
                for arm, total in zip(contrast, risks, strict=True):
                    yield found("risk", (("at", at), ("under", arm)), total, 0 * total, "difference")
            if not keys or any(key.coordinates == (("at", at),) for key in keys):
                yield found(estimand, (("at", at),), *risks, scale)
            if not keys:
                yield found(f"{estimand} on the restricted mean", (("at", at),), *times, scale)


def _sums(
    clocks: _Clocks, treatment: str, estimand: str, contrast: tuple[str, str], horizons: Sequence[float]
) -> list[Floats]:
    """Under each treatment, (1 + 2 horizons, batches): the size of the population, and its sums of the outcomes."""
    model, (comparison,) = clocks.model, comparisons(clocks.pilot[treatment], contrast)
    if estimand == "ato":
        raise InputError("the true risks are known for ate, att and atc", "choose one of those with --estimand")
    needed = model.upstream([treatment, *clocks.names.values()])
    arms, affected = comparison.arms(model, treatment), model.downstream([treatment]) & needed

    def terms(units: Units) -> dict[int, list[Any]]:
        noise = Noise(units, {})
        values, who = model.evaluate(noise, needed), np.ones(units.count, dtype=bool)
        if estimand != "ate":
            who = has_value(values[treatment], contrast[0 if estimand == "att" else 1])
        under = (clocks.outcomes(arm.evaluate(noise, affected, values), horizons) for arm in arms)
        return {side: [who, *(who * one for one in outcomes)] for side, outcomes in enumerate(under)}

    return list(clocks.batches.sums(terms).values())


def _true_effect(
    outcome: str,
    contrast: Contrast,
    size: Floats,
    estimand: str,
    coordinates: tuple[tuple[str, str | float], ...],
    first: Floats,
    second: Floats,
    scale: str,
) -> TrueEffect:
    is_ratio = scale != "difference"
    figure = jackknifed(lambda n, a, b: np.log(a / b) if is_ratio else (a - b) / n, np.array([size, first, second]), 1)
    if figure is None:
        raise NotEstimableError("an arm's true risk is zero, or its population is empty", "use a later --at")
    value = math.exp(figure.value) if is_ratio else figure.value
    return TrueEffect(outcome, estimand, contrast, value, figure.mc_se, coordinates)
