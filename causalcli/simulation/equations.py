"""One function evaluated for some units: its draws take their noise, and a bad value is traced to its cause."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.evaluate import Evaluator, Value
from causalcli.expressions.functions import MATHS
from causalcli.expressions.syntax import Call, Expression, Name, Node, Span, names_in
from causalcli.expressions.values import Column, Floats, Labels, Mask, value_label
from causalcli.simulation.distributions import DISTRIBUTIONS
from causalcli.simulation.noise import Key, Noise
from causalcli.spec.language import DRAWS, arguments_of, draws_in
from causalcli.words import listed

_UNDEFINED = "keep the arguments of log, sqrt, / and exp in range, for example with max() or clip()"


@dataclass(frozen=True)
class Equation:
    name: str
    function: Expression
    role: str = "variable"  # or: do, select, missing. Each has noise of its own

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.function.names

    @cached_property
    def keys(self) -> Mapping[Span, Key]:
        return {draw.span: (self.role, self.name, index) for index, draw in enumerate(draws_in(self.function.root))}

    @property
    def subject(self) -> str:
        roles = {"do": "the new value of {}", "missing": "the chance that {} is missing"}
        return roles.get(self.role, "{}").format(self.name)


class Drawing(Evaluator):
    """An invalid argument gives NaN, which is an error only if it reaches the result: its branch may not be taken."""

    def __init__(
        self, equation: Equation, values: Mapping[str, Value], noise: Noise, group_sizes: Mapping[str, int]
    ) -> None:
        super().__init__(equation.function, values)
        self.equation, self.noise, self.group_sizes = equation, noise, group_sizes
        self.count = noise.units.count
        self.complaints: list[tuple[Mask, Node, str, Any]] = []

    def column(self, node: Node | None = None) -> Column:
        """A value for every unit, with NaN or code -1 where it is undefined."""
        value = self.run(node)
        if isinstance(value, Labels):
            return value if value.codes.ndim else Labels(np.full(self.count, value.codes), value.levels)
        return value if isinstance(value, np.ndarray) and value.ndim else np.full(self.count, value, dtype=float)

    def checked(self, node: Node | None = None) -> Column:
        column = self.column(node)
        defined = _is_defined(column)
        if not defined.all():
            raise self.explained(int(np.argmin(defined)), node)
        return column

    def call(self, node: Call) -> Value:
        if node.function in MATHS:
            return super().call(node)
        if node.function in DRAWS:
            return self.label(node) if node.function == "categorical" else self.draw(node)
        (argument,), rows = node.children, self.noise.units.runs_and_rows()[1]
        if node.function == "position" and isinstance(argument, Name):
            return (rows % self.group_sizes[argument.name]).astype(float)
        return (rows // self.group_size(argument)).astype(float)

    def group_size(self, node: Node) -> int:
        size = float(self.as_number(self.run(node), node))
        if not (size.is_integer() and 1 <= size <= 1e12):
            cause = f"the size of a group is {size:g}, in {self.equation.subject}"
            raise self.expression.source.error(node.span, cause, "give a whole number from 1")
        return int(size)

    def noise_of(self, node: Call, *, normal: bool) -> Floats:
        per = dict(node.keywords).get("per")
        shared = None if per is None else self.column(per)
        return self.noise.of(self.equation.keys[node.span], normal=normal, per=shared)

    def arguments(self, node: Call) -> tuple[list[Any], Any]:
        """A draw's arguments, and where they are valid. Elsewhere they are replaced by 1, which every draw accepts."""
        names, written = DRAWS[node.function].required, arguments_of(node)
        values = [self.number(written[name]) for name in names]
        valid = reduce(_both, map(np.isfinite, values))
        for rule in DISTRIBUTIONS[node.function].rules:
            name = names[rule.argument]
            what = f"{node.function}'s {name} must be {rule.requirement}"
            valid = _both(valid, self.require(rule.holds(*values), written[name], what, values[rule.argument]))
        return (values if np.all(valid) else [np.where(valid, value, 1.0) for value in values]), valid

    def require(self, holds: Any, node: Node, what: str, value: Any) -> Any:
        if not np.all(holds):
            broken = np.logical_not(holds) & np.isfinite(value)
            self.complaints.append((np.broadcast_to(broken, self.count), node, what, value))
        return holds

    def draw(self, node: Call) -> Floats:
        distribution, (arguments, valid) = DISTRIBUTIONS[node.function], self.arguments(node)
        # Some quantiles are slow, and an intervention leaves alone a draw whose arguments are constants.
        recurs = self.noise.kept is not None and "per" not in dict(node.keywords) and not any(map(np.ndim, arguments))
        same = (self.equation.keys[node.span], node.function, *map(float, arguments)) if recurs else None
        values = self.noise.drawn.get(same) if same else None
        if values is None:
            values = distribution.value(self.noise_of(node, normal=distribution.normal), *arguments)
            if same:
                self.noise.drawn[same] = values
        return values if np.all(valid) else np.where(valid, values, np.nan)

    def shares(self, node: Call) -> tuple[dict[str, Any], Any]:
        """For each label of a `categorical`, the chance of it or an earlier one; and where the weights are valid."""
        total: Any = np.float64(0)
        running, valid = {}, np.True_
        for label, written in node.keywords:
            if label != "per":
                weight = self.number(written)
                valid = valid & self.require(weight >= 0, written, "categorical's weights must be at least 0", weight)
                running[label] = total = total + weight
        valid = valid & self.require(total > 0, node, "the sum of categorical's weights must be above 0", total)
        return {label: part / total for label, part in running.items()}, valid & np.isfinite(total)

    def label(self, node: Call) -> Labels:
        (shares, valid), noise = self.shares(node), self.noise_of(node, normal=False)
        codes = np.zeros(self.count, dtype=np.int32)
        for share in list(shares.values())[:-1]:
            codes += noise >= share
        return Labels(codes if np.all(valid) else np.where(valid, codes, -1), tuple(shares))

    def explained(self, row: int, node: Node | None = None) -> InputError:
        """The error for a row whose result is undefined, marking the innermost part that is."""
        node = node or self.expression.root
        while part := next((one for one in self.deciding(node, row) if not _is_defined(self.column(one))[row]), None):
            node = part
        error, subject = self.expression.source.error, self.equation.subject
        for rows, argument, what, value in self.complaints:
            if rows[row] and (argument is node or any(argument is child for child in node.children)):
                shown = value_label(np.broadcast_to(value, self.count)[row])
                fix = "keep it in range; sigmoid() gives a probability, and exp() a positive number"
                return error(argument.span, f"{subject}: {what}, but is {shown}{self.inputs(argument, row)}", fix)
        text = self.expression.text[slice(*node.span)]
        fix = "write clip(x, low, high)" if isinstance(node, Call) and node.function == "clip" else _UNDEFINED
        return error(node.span, f"{subject} is not a finite number: {text} is undefined{self.inputs(node, row)}", fix)

    def deciding(self, node: Node, row: int) -> tuple[Node, ...]:
        if isinstance(node, Call) and node.function == "where":
            parts = arguments_of(node)
            test = self.as_number(self.column(parts["test"]), parts["test"])
            return parts["test"], parts["a" if np.asarray(test)[row] else "b"]
        return node.children

    def inputs(self, node: Node, row: int) -> str:
        columns = ((name, self.column(Name(name))) for name in names_in(node))
        shown = [
            f"{name} is {column.levels[column.codes[row]] if isinstance(column, Labels) else format(column[row], 'g')}"
            for name, column in columns
        ]
        return f" where {listed(shown, limit=4)}" if shown else ""


def _both(first: Any, second: Any) -> Any:
    """numpy is many times slower to join a mask with one truth value than with another mask."""
    if np.ndim(first) == 0 and first:
        return second
    return first if np.ndim(second) == 0 and second else first & second


def _is_defined(column: Column) -> Mask:
    return column.codes >= 0 if isinstance(column, Labels) else np.isfinite(column)
