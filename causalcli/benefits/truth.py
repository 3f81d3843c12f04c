"""A spec's own effect for each unit, and predictions scored against it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from causalcli.benefits.answer import Learned
from causalcli.benefits.question import WhoBenefits
from causalcli.benefits.rows import new_rows
from causalcli.errors import CausalError, InputError
from causalcli.expressions.syntax import Name
from causalcli.expressions.values import Column, Floats, as_floats
from causalcli.results.base import Notice
from causalcli.results.estimate import Contrast
from causalcli.results.heterogeneity import HeterogeneityResult, RowScore, TrueVariation
from causalcli.simulation.comparisons import comparisons
from causalcli.simulation.model import Model, compile_model
from causalcli.simulation.noise import Noise, Units
from causalcli.simulation.roles import treatment_variable, with_outcome

_UNITS, _DRAWS = 5000, 400
_SEED = -(2**40)  # no user's seed is negative, so these units are in no data set


@dataclass(frozen=True, eq=False)
class UnitEffects:
    contrast: Contrast
    columns: dict[str, Column]  # the variables that were held
    effects: Floats  # (units,)
    noise: float  # the variance that a finite number of draws leaves in each

    @property
    def sd(self) -> float:
        spread = float(np.sqrt(max(self.effects.var() - self.noise, 0)))
        return spread if spread > 1e-9 * abs(self.effects.mean()) else 0.0

    @property
    def variation(self) -> TrueVariation:
        fifths = tuple(float(part.mean()) for part in np.array_split(np.sort(self.effects), 5))
        return TrueVariation(self.contrast, self.sd, fifths)


def unit_effects(model: Model, treatment: str, outcome: str, held: Collection[str], contrast: Contrast) -> UnitEffects:
    """Each unit's mean effect when the `held` variables and their causes stay, and all else is drawn again."""
    if later := model.downstream([treatment]).intersection(held):
        cause = f"{treatment} affects {min(later)}, so that cannot say who benefits"
        raise InputError(cause, "give --modifiers only what precedes treatment")
    units, kept = Units(_SEED, 0, _UNITS), model.upstream(held)
    values = model.evaluate(Noise(units), model.upstream([*held, treatment, outcome]))
    arms = (comparison := comparisons(values[treatment], contrast)[0]).arms(model, treatment)
    free, affected = values.keys() - kept, model.downstream([treatment]) & values.keys()

    def draws() -> Iterator[Floats]:
        for draw in range(1, _DRAWS + 1):
            noise = Noise(replace(units, seed=_SEED - draw), {})
            drawn = model.evaluate(noise, free, values)
            first, second = (as_floats(arm.evaluate(noise, affected, drawn)[outcome]) for arm in arms)
            yield (first - second) / comparison.units

    each = np.array(list(draws()))
    return UnitEffects(contrast, {name: values[name] for name in held}, each.mean(0), each.var(0).mean() / (_DRAWS - 1))


def true_units(model: Model, asked: WhoBenefits, contrast: Contrast) -> UnitEffects:
    """With the modifiers under the names that the data have for them."""
    roles, mapped = asked.question.roles, asked.question.mapped
    assert mapped is not None
    treatment_variable(roles.treatment)
    wanted = {column for factor in asked.modifiers for column in factor.columns}
    outcome = mapped.outcome
    if not isinstance(roles.outcome.expression.root, Name):
        model, outcome = with_outcome(model, roles.outcome)
    found = unit_effects(model, mapped.treatment, outcome, mapped.variables(wanted), contrast)
    return replace(found, columns={mapped.columns[name]: column for name, column in found.columns.items()})


def row_scores(learned: Learned, truths: list[UnitEffects]) -> Iterator[RowScore]:
    """Over the units that are given an effect."""
    for scored, truth in zip(new_rows(learned, truths[0].columns, _UNITS), truths, strict=True):
        given = ~np.isnan(scored.figures[0])
        if given.any():
            (effects, low, high), true = scored.figures[:, given], truth.effects[given]
            rmse = float(np.sqrt(max(np.mean((effects - true) ** 2) - truth.noise, 0)))
            yield RowScore(truth.contrast, truth.sd, rmse, float(np.mean((low <= true) & (true <= high))))


def with_row_truth(result: HeterogeneityResult, learned: Learned) -> HeterogeneityResult:
    """Wherever the spec's true average is shown."""
    spec = learned.asked.question.spec
    if spec is None or not result.spec_truth:
        return result
    try:
        truths = [true_units(compile_model(spec), learned.asked, one.contrast) for one in result.contrasts]
        return replace(result, row_truth=tuple(row_scores(learned, truths)))
    except CausalError as error:
        notice = Notice("no-spec-truth", f"the spec's true row effects cannot be shown: {error.cause}.", threat=False)
        return replace(result, warnings=(*result.warnings, notice))
