"""Observed rows had things been otherwise: recover the noise, intervene, and recompute."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.syntax import Call, Node, names_in, walk
from causalcli.expressions.values import Column, Floats, Integers, Labels, Mask, cell_text, is_missing
from causalcli.simulation.abduction import Abduction, NoInverseError
from causalcli.simulation.additive import changing_terms
from causalcli.simulation.distributions import DISTRIBUTIONS
from causalcli.simulation.equations import Drawing, Equation
from causalcli.simulation.linear import Addend
from causalcli.simulation.model import Model
from causalcli.simulation.noise import Noise, Units
from causalcli.simulation.whole import whole_variables
from causalcli.spec.language import draws_in
from causalcli.words import listed

# Rounds in a row that match no further row: with the noise recovered, and when it is drawn blindly until it fits.
_PATIENCE, _BLIND_PATIENCE, _BLIND_DRAWS = 10, 5_000, 5_000_000
_ADDITIVE = "write the noise as one added draw, as in Y: 2*T + normal(0, 1)"


@dataclass
class Counterfactual:
    """`observed` holds every variable that was measured, with labels on the model's levels."""

    model: Model  # with the interventions
    observed: Mapping[str, Column]
    count: int
    seed: int
    locate: Callable[[int], str]
    values: dict[str, Column] = field(default_factory=dict)  # of the affected variables; missing where unknown
    moved: dict[str, Mask] = field(default_factory=dict)  # the rows in which each is not what was observed

    def run(self) -> None:
        model = self.model
        affected = model.downstream(model.rules) & model.upstream(self.observed)
        for name in (name for name in model.inputs if name in affected):
            self.require_observed([name], f"{name} would change")
            self.moved[name] = np.zeros(self.count, dtype=bool)
            self.values[name] = self.observed[name]
            for step in model.steps(name):
                (self.apply_rule if step.role == "do" else self.recompute)(step)

    def require_observed(self, names: Iterable[str], because: str) -> None:
        hidden = [name for name in names if name in self.model.equations and name not in self.observed]
        if hidden:
            cause = f"no counterfactual: {because}, and the rows do not hold the latent {listed(hidden)}"
            fix = "a latent variable can only be added to an outcome, or be given as a column (simulate --with-latent)"
            raise InputError(cause, fix, self.model.spec.places.get(hidden[0]))

    def complete(self, names: Iterable[str], *worlds: Mapping[str, Column]) -> Mask:
        """The rows with a value for all these variables in all these worlds."""
        found = np.ones(self.count, dtype=bool)
        for name in names:
            for world in worlds:
                if name in world:
                    found &= ~is_missing(world[name])
        return found

    def drawing(self, equation: Equation, world: Mapping[str, Column], rows: Integers, noise: Noise) -> Drawing:
        return self.model.drawing(
            equation, {name: world[name][rows] for name in equation.names if name in world}, noise
        )

    def store(self, name: str, numbers: Floats, rows: Mask) -> None:
        """NaN in `numbers` is a value that cannot be known."""
        numbers, levels = np.where(rows, numbers, _numbers(self.values[name])), self.model.levels.get(name)
        self.moved[name] = (self.moved[name] | rows) & (numbers != _numbers(self.observed[name]))
        self.values[name] = numbers if levels is None else Labels.of_places(numbers, levels)

    def apply_rule(self, rule: Equation) -> None:
        self.require_observed(rule.names, f"the rule for {rule.name} uses it")
        _refuse_row_numbers(rule, [rule.function.root])
        world, numbers = {**self.observed, **self.values}, np.full(self.count, np.nan)
        rows = np.flatnonzero(self.complete(rule.names, world))
        column = self.drawing(rule, world, rows, Noise(Units(self.seed, 0, len(rows)))).checked()
        numbers[rows] = _numbers(self.model.conformed(rule.name, column))
        self.store(rule.name, numbers, np.ones(self.count, dtype=bool))

    def recompute(self, equation: Equation) -> None:
        name, root = equation.name, equation.function.root
        changed = [parent for parent in equation.names if parent in self.moved]
        if not changed:
            return
        is_random = bool(draws_in(root)) or any(one in self.model.spec.graph.latent for one in equation.names)
        terms = changing_terms(root, changed) if is_random and name not in self.model.levels else None
        parts = [root] if terms is None else [term for _, term in terms]
        used = [one for part in parts for one in names_in(part)]
        self.require_observed(used, f"the change in {name} depends on it")
        _refuse_row_numbers(equation, parts)
        moved = np.logical_or.reduce([self.moved[parent] for parent in changed])
        rows = np.flatnonzero(moved & self.complete([name, *used], self.observed, self.values))
        numbers = np.full(self.count, np.nan)
        numbers[rows] = self.redrawn(equation, rows) if terms is None else self.shifted(equation, terms, rows)
        self.store(name, numbers, moved)

    def shifted(self, equation: Equation, terms: Collection[Addend], rows: Integers) -> Floats:
        noise, change = Noise(Units(self.seed, 0, len(rows))), np.zeros(len(rows))
        before = self.drawing(equation, self.observed, rows, noise)
        after = self.drawing(equation, {**self.observed, **self.values}, rows, noise)
        for sign, term in terms:
            old, new = (np.asarray(one.as_number(one.checked(term), term)) for one in (before, after))
            change += sign * (new - old)
        return _numbers(self.observed[equation.name])[rows] + change

    def redrawn(self, equation: Equation, rows: Integers) -> Floats:
        """Noise is proposed, and accepted for the rows whose observed value it reproduces."""
        target, world = _numbers(self.observed[equation.name])[rows], {**self.observed, **self.values}
        result, pending = np.empty(len(rows)), np.arange(len(rows))
        rounds, fruitless, slack = 0, 0, min(1e-7 * np.abs(target).max(initial=0), 0.1) + 1e-12
        while True:
            # A negative seed is apart from any that simulated these rows, whose noise must not be met again.
            noise = Noise(Units(-1 - self.seed - (rounds << 64), 0, len(pending)), {})
            before = self.drawing(equation, self.observed, rows[pending], noise)
            blind = not self.recover(before, target[pending])
            fits = np.isclose(_numbers(before.column()), target[pending], rtol=1e-12, atol=1e-9 if blind else slack)
            after = self.drawing(equation, world, rows[pending], noise)
            numbers = _numbers(after.column())
            if (undefined := fits & ~np.isfinite(numbers)).any():
                raise after.explained(int(undefined.argmax()))
            result[pending[fits]], pending = numbers[fits], pending[~fits]
            if not len(pending):
                return result
            rounds, fruitless = rounds + 1, 0 if fits.any() else fruitless + 1
            if fruitless > max(_PATIENCE, blind * min(_BLIND_PATIENCE, _BLIND_DRAWS // len(pending))):
                raise self.impossible(equation, int(rows[pending[0]]))

    def recover(self, drawing: Drawing, target: Floats) -> bool:
        """Set the drawing's noise from the observed values. False if the variable is discrete, and it cannot be."""
        name, error = drawing.equation.name, drawing.expression.source.error
        draws = draws_in(drawing.expression.root)
        for draw in draws:
            if "per" in dict(draw.keywords):
                raise error(
                    draw.span,
                    f"no counterfactual: {name}'s rows share this draw, so one row cannot recover it",
                    _ADDITIVE,
                )
        try:
            drawing.noise.kept = Abduction(drawing, self.model.levels.get(name, ())).recover(target)
        except NoInverseError as failure:
            continuous = any(
                draw.function in DISTRIBUTIONS and not DISTRIBUTIONS[draw.function].whole for draw in draws
            )
            if continuous and name not in self.model.levels and name not in self.discrete:
                cause = f"no counterfactual: the noise of {name} cannot be recovered from its value"
                raise error(failure.node.span, cause, _ADDITIVE) from None
            return False
        return True

    @cached_property
    def discrete(self) -> set[str]:
        return whole_variables(replace(self.model, rules={}))

    def impossible(self, equation: Equation, row: int) -> InputError:
        shown = cell_text(self.observed[equation.name], row)
        cause = (
            f"{equation.name} is {shown} on {self.locate(row)}, which its function never or almost never gives there"
        )
        fix = "correct the row or the function; 'causal fit' learns functions from the data"
        return equation.function.source.error(equation.function.root.span, cause, fix)


def _numbers(column: Column) -> Floats:
    return column.places() if isinstance(column, Labels) else column


def _refuse_row_numbers(equation: Equation, parts: Iterable[Node]) -> None:
    for node in (node for part in parts for node in walk(part)):
        if isinstance(node, Call) and node.function in ("group", "position"):
            cause = f"no counterfactual: {node.function}() numbers simulated rows, not observed ones"
            raise equation.function.source.error(node.span, cause, "make it a variable of its own, with a column")
