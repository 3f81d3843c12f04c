"""The effect that a spec implies at the cutoff, on the units whose treatment it changes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from causalcli.designs.discontinuity import CutoffOptions, LocalLinear
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.evaluate import Evaluator
from causalcli.expressions.syntax import Name
from causalcli.expressions.values import Column, Floats, Labels, as_floats
from causalcli.question.question import Question
from causalcli.results.estimate import TrueEffect
from causalcli.simulation.batches import batches_for, jackknifed
from causalcli.simulation.comparisons import comparisons, has_value
from causalcli.simulation.model import Model
from causalcli.simulation.noise import Noise, Units
from causalcli.simulation.roles import with_outcome

_PILOT = 16_384
_NEAR = 0.02  # the share of the units that stand for those at the cutoff


def effects_at_cutoff(model: Model, question: Question) -> Iterator[TrueEffect]:
    """Each unit near the cutoff is put just above it and just below, with the same noise.

    Its effect is what the treatment's change alone does to its outcome, so another jump at the cutoff is no part of it.
    """
    roles, cutoff = question.roles, question.settings.of(CutoffOptions).cutoff
    assert cutoff is not None
    running, treatment = roles.design_columns["running"], roles.treatment
    is_implied = treatment.columns == running.columns
    if not isinstance(running.expression.root, Name) or not (is_implied or isinstance(treatment.expression.root, Name)):
        cause = "a true effect at the cutoff needs the running variable and the treatment as they are in the spec"
        raise InputError(cause, "make each a variable of the spec, and name that")
    score, cause_name = running.columns[0], treatment.columns[0]
    (model, outcome), batches = with_outcome(model, roles.outcome), batches_for(model)
    pilot = model.evaluate(Noise(Units(batches.seed, 0, max(_PILOT, batches.length), batches.length)))
    distances = np.abs(as_floats(pilot[score]) - cutoff)
    radius, nudge = np.quantile(distances, _NEAR), 1e-12 * (abs(cutoff) + distances.mean())
    after_score, after_treatment = (model.downstream([name]) - {name} for name in (score, cause_name))

    def treated(values: Mapping[str, Column]) -> Column:
        found = Evaluator(treatment.expression, values).run()
        assert not isinstance(found, float)
        return found

    (compared, *others), unit = comparisons(treated(pilot), question.analysis.contrast, roles.baseline), 1.0
    if others:
        raise InputError(f"rd compares two arms, and {treatment.label} has more", "make it a yes/no variable")
    has_arms = isinstance(pilot[cause_name], Labels)
    if compared.labels and not has_arms:
        unit = float(compared.labels[0]) - float(compared.labels[1])

    def amount(values: Mapping[str, Column]) -> Floats:
        if has_arms and compared.labels:
            return has_value(treated(values), compared.labels[0]).astype(float)
        return as_floats(treated(values)) / unit

    def terms(units: Units) -> dict[str, list[Any]]:
        noise = Noise(units, {})
        values = model.evaluate(noise)
        near = np.abs(as_floats(values[score]) - cutoff) <= radius
        below, above = (
            model.evaluate(noise, after_score, {**values, score: np.full(units.count, cutoff + sign * nudge)})
            for sign in (-1, 1)
        )
        without = (
            below if is_implied else model.evaluate(noise, after_treatment, {**above, cause_name: below[cause_name]})
        )
        change = as_floats(above[outcome]) - as_floats(without[outcome])
        return {"jumps": [near * change, near * (amount(above) - amount(below))]}

    # The nudge itself moves an outcome by a little, which is rounded away.
    size = 1e4 * float(as_floats(pilot[outcome]).std())
    figure = jackknifed(lambda change, moved: change / moved, batches.sums(terms)["jumps"], size)
    if figure is None:
        cause = f"in the spec, {treatment.label} does not change where {score} crosses {cutoff:.10g}"
        raise NotEstimableError(cause, "check --cutoff against the treatment's function")
    yield TrueEffect(roles.outcome.label, LocalLinear.estimands[0], compared.labels, figure.value, figure.mc_se)
