"""A spec as a model that gives each unit's values, with or without interventions."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.contrasts import reference_level
from causalcli.expressions.evaluate import Value
from causalcli.expressions.values import Column, Floats, Labels, Mask, event_label, value_label
from causalcli.options.converters import real
from causalcli.simulation.equations import Drawing, Equation
from causalcli.simulation.noise import Noise, Units
from causalcli.spec.cycles import causal_order
from causalcli.spec.language import group_sizes
from causalcli.spec.model import Spec
from causalcli.words import listed, suggestion

NOBODY = Units(0, 0, 0)
_RULE_CYCLE = "a rule can use only what the variable does not affect"


@dataclass(frozen=True)
class Model:
    """It holds no random state, and can be pickled and shared between threads."""

    spec: Spec
    params: Mapping[str, float]
    equations: Mapping[str, Equation]
    group_sizes: Mapping[str, int] = field(default_factory=dict)
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of the variables that are labels
    rules: Mapping[str, Equation] = field(default_factory=dict)  # interventions; a rule's own name is the natural value

    def steps(self, name: str) -> tuple[Equation, ...]:
        """What is evaluated to give a variable: its function, its rule, or one and then the other."""
        if name not in self.rules:
            return (self.equations[name],)
        rule = self.rules[name]
        return (self.equations[name], rule) if name in rule.names else (rule,)

    @cached_property
    def inputs(self) -> Mapping[str, tuple[str, ...]]:
        """The variables that each one reads, in an order in which they can be evaluated."""
        read = {
            name: tuple(one for step in self.steps(name) for one in step.names if one in self.equations and one != name)
            for name in self.equations
        }
        edges = {
            (one, name): self.rules[name].function.source.origin if name in self.rules else None
            for name in sorted(read, key=self.rules.__contains__)
            for one in read[name]
        }
        return {name: read[name] for name in causal_order(read, edges, _RULE_CYCLE)}

    def upstream(self, names: Iterable[str]) -> set[str]:
        """These variables and all that they depend on."""
        found = {name for name in names if name in self.equations}
        for name in reversed(list(self.inputs)):
            if name in found:
                found.update(self.inputs[name])
        return found

    def downstream(self, names: Iterable[str]) -> set[str]:
        """These variables and all that depend on them."""
        found = set(names)
        for name, inputs in self.inputs.items():
            if not found.isdisjoint(inputs):
                found.add(name)
        return found

    def drawing(self, equation: Equation, values: Mapping[str, Value], noise: Noise) -> Drawing:
        return Drawing(
            equation,
            {name: self.params.get(name, values.get(name, np.nan)) for name in equation.names},
            noise,
            self.group_sizes,
        )

    def evaluate(
        self, noise: Noise, only: Collection[str] | None = None, known: Mapping[str, Column] | None = None
    ) -> dict[str, Column]:
        """Every variable, or `only` some: then what they read must be among them, or `known`."""
        values = dict(known or {})
        for name in self.inputs:
            if only is None or name in only:
                for step in self.steps(name):
                    values[name] = self.drawing(step, values, noise).checked()
                if name in self.rules:
                    values[name] = self.conformed(name, values[name])
        return values

    def conformed(self, name: str, column: Column) -> Column:
        """A rule's result as the kind of value that the variable has."""
        rule, levels = self.rules[name].function, self.levels.get(name)
        whole = rule.root.span
        if levels is None:
            if isinstance(column, Labels):
                raise rule.source.error(whole, f"{name} is a number, so it cannot be set to a label", "give a number")
            return column
        if isinstance(column, Labels):
            for label in column.levels:
                if label not in levels:
                    raise rule.source.error(
                        whole, f"{name} has no label {label!r}", suggestion(label, levels, "labels")
                    )
            return column.recoded(levels)
        if len(levels) != 2 or not event_label(levels) or not np.isin(column[~np.isnan(column)], (0, 1)).all():
            raise rule.source.error(whole, f"{name} is a label, not a number", f"set it to {listed(levels, 'or')}")
        return Labels(np.where(np.isnan(column), -1, (column == 1) ^ reference_level(levels)), levels)

    def kept(self, values: Mapping[str, Column], noise: Noise) -> Mask | None:
        """The units that `select` keeps; None if the spec has no `select`."""
        if self.spec.select is None:
            return None
        equation = Equation("select", self.spec.select, "select")
        test = self._numbers(equation, values, noise)
        fix = "write a test, as in Y > 0, or a draw, as in bernoulli(sigmoid(Y))"
        _require(equation, test, (test == 0) | (test == 1), "true or false", fix)
        kept: Mask = test == 1
        return kept

    def blanks(self, name: str, values: Mapping[str, Column], noise: Noise) -> Mask:
        """The units whose cell is blank, for a variable under `missing`."""
        equation = Equation(name, self.spec.missing[name], "missing")
        chance = self._numbers(equation, values, noise)
        _require(equation, chance, (chance >= 0) & (chance <= 1), "from 0 to 1", "sigmoid() gives a probability")
        return noise.of(("blank", name, 0), normal=False) < chance

    def _numbers(self, equation: Equation, values: Mapping[str, Column], noise: Noise) -> Floats:
        drawing = self.drawing(equation, values, noise)
        return np.asarray(drawing.as_number(drawing.checked(), equation.function.root))


def _require(equation: Equation, values: Floats, valid: Mask, requirement: str, fix: str) -> None:
    if not valid.all():
        cause = f"{equation.subject} must be {requirement}, but is {value_label(values[np.argmin(valid)])}"
        raise equation.function.source.error(equation.function.root.span, cause, fix)


def compile_model(spec: Spec, params: Mapping[str, object] | None = None) -> Model:
    """`params` overrides some of the spec's. Wrong types are found here, and wrong values when rows are drawn."""
    if (obstacle := _obstacle(spec)) is not None:
        raise obstacle
    equations = {name: Equation(name, spec.functions[name]) for name in spec.graph.nodes}
    model, nobody = Model(spec, _overridden(spec.params, params or {}), equations), Noise(NOBODY)
    sizes = {
        name: model.drawing(equations[name], {}, nobody).group_size(size)
        for name, size in group_sizes(spec.functions).items()
    }
    model = replace(model, group_sizes=sizes)
    empty = model.evaluate(nobody)
    return replace(model, levels={name: one.levels for name, one in empty.items() if isinstance(one, Labels)})


def can_simulate(spec: Spec) -> bool:
    return _obstacle(spec) is None


def _obstacle(spec: Spec) -> InputError | None:
    if not spec.graph.nodes:
        return InputError(f"{spec.file} has no variables to simulate", "list them under 'variables'")
    lacking = [name for name in spec.graph.nodes if name not in spec.functions]
    if lacking:
        cause = f"cannot simulate: {listed(lacking)} {'has' if len(lacking) == 1 else 'have'} no function"
        fix = (
            f"write each under 'variables', as in {lacking[0]}: normal(0, 1), or learn them from data with 'causal fit'"
        )
        return InputError(cause, fix, spec.places.get(lacking[0]))
    for first, second in spec.graph.bidirected:
        if not spec.graph.latent & {*spec.functions[first].names} & {*spec.functions[second].names}:
            cause = f"cannot simulate {first} <-> {second}: no function says what their hidden common cause does"
            return InputError(cause, "add a latent variable, and use it in both functions", spec.places.get(first))
    return None


def _overridden(params: Mapping[str, float], given: Mapping[str, object]) -> dict[str, float]:
    values = dict(params)
    for name, value in given.items():
        if name not in params:
            raise InputError(f"the spec has no param {name!r}", suggestion(name, params, "params"))
        try:
            values[name] = real()(value)
        except ValueError as error:
            raise InputError(f"the param {name} cannot be {value!r}", str(error)) from None
    return values
