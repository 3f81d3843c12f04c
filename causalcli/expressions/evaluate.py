"""A syntax tree to values, a whole column at a time."""

import shlex
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.comparisons import EQUALITIES
from causalcli.expressions.dates import DATE
from causalcli.expressions.functions import MATHS, bound
from causalcli.expressions.moments import Moments, moments, on_one_clock
from causalcli.expressions.parser import COMPARISONS
from causalcli.expressions.syntax import Call, Chain, Date, Expression, Name, Node, Number, Text, Unary
from causalcli.expressions.values import Column, Floats, Labels, by_code, event_label, value_label
from causalcli.words import listed, suggestion

Value = Column | float
Side = tuple[Value, Node]  # of a comparison


def _truth(test: Callable[..., Any]) -> Callable[..., Any]:
    """A test that gives 0 or 1, and NaN for NaN: a value that is not a number must never pass for 'false'."""

    def apply(*values: Any) -> Any:
        result = np.asarray(test(*values), dtype=float)
        for value in values:
            undefined = np.isnan(value)
            if undefined.any():
                result = np.where(undefined, np.nan, result)
        return result

    return apply


def _where(test: Any, a: Any, b: Any) -> Any:
    return np.where(np.isnan(test), np.nan, np.where(test != 0, a, b))


def _round(x: Any, digits: Any = 0.0) -> Any:
    scale = np.power(10.0, digits)
    return np.round(x * scale) / scale


def _clip(x: Any, low: Any, high: Any) -> Any:
    crossed = np.greater(low, high)  # numpy would give `high`
    return np.where(crossed, np.nan, np.clip(x, low, high)) if crossed.any() else np.clip(x, low, high)


_IS_TRUE = _truth(lambda x: x != 0)
_OPERATORS: Mapping[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
    "**": np.power,
    "<": _truth(np.less),
    "<=": _truth(np.less_equal),
    ">": _truth(np.greater),
    ">=": _truth(np.greater_equal),
    "==": _truth(np.equal),
    "!=": _truth(np.not_equal),
    # As in Python, the right side does not count once the left has decided: `x > 0 and log(x) < 1` is defined.
    "and": lambda left, right: _where(left, _IS_TRUE(right), 0.0),
    "or": lambda left, right: _where(left, 1.0, _IS_TRUE(right)),
}
_UNARY: Mapping[str, Callable[..., Any]] = {"-": np.negative, "+": np.positive, "not": _truth(lambda x: x == 0)}
_MATHS: Mapping[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "log1p", "sqrt", "abs", "floor", "sin", "cos", "tanh")},
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "heaviside": _truth(lambda x: x >= 0),
    "round": _round,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "clip": _clip,
}


class Evaluator:
    """Evaluates one expression over named columns. A subclass adds functions by extending `call`.

    Undefined arithmetic gives NaN or infinity without a warning: the caller knows whose value it is, and reports it.
    """

    # Whether comparing labels with text that is not one of their levels is a typo. In a part of a file it need not be.
    knows_all_levels = True

    def __init__(self, expression: Expression, values: Mapping[str, Value]) -> None:
        self.expression, self.values = expression, values
        self._moments: dict[Node, Moments] = {}

    def run(self, node: Node | None = None) -> Value:
        with np.errstate(all="ignore"):
            return self.value(node or self.expression.root)

    def value(self, node: Node) -> Value:
        match node:
            case Number(value):
                return value
            case Text(value) | Date(value):
                return Labels(np.zeros((), dtype=np.int64), (value,))
            case Name(name):
                return self.values[name]
            case Unary(operator, operand):
                result: Value = _UNARY[operator](self.number(operand))
                return result
            case Chain():
                return self.comparison(node) if node.operators[0] in COMPARISONS else self.arithmetic(node)
            case Call("in", (tested, *options)):
                left = (self.value(tested), tested)
                tests = (self.compare("==", left, (self.value(one), one)) for one in options)
                return np.asarray(reduce(np.maximum, tests))
            case Call():
                return self.call(node)
        raise TypeError(node)

    def text(self, node: Node) -> str:
        return self.expression.text[slice(*node.span)]

    def number(self, node: Node) -> Floats | float:
        return self.as_number(self.value(node), node)

    def as_number(self, value: Value, node: Node) -> Floats | float:
        if not isinstance(value, Labels):
            return value
        numbers = None if isinstance(node, Text) else value.as_numbers()
        if numbers is None:
            text = self.text(node)
            example = f'{text} == "{value.levels[0]}"' if value.levels and not isinstance(node, Text) else 'x == "a"'
            kind = "is read by its value labels" if by_code(value.levels) else "is text"
            cause = f"{text} {kind} ({listed(value.levels, limit=4)}), and a number is needed here"
            raise self.expression.source.error(node.span, cause, f"compare it with a label, as in ({example})")
        return numbers

    def arithmetic(self, chain: Chain) -> Value:
        total = self.number(chain.operands[0])
        for operator, operand in zip(chain.operators, chain.operands[1:], strict=True):
            total = _OPERATORS[operator](total, self.number(operand))
        return total

    def comparison(self, chain: Chain) -> Value:
        sides = [(self.value(operand), operand) for operand in chain.operands]
        tests = (self.compare(operator, *sides[at : at + 2]) for at, operator in enumerate(chain.operators))
        result: Value = reduce(self.both, tests)
        return result

    def both(self, left: Any, right: Any) -> Any:
        return _OPERATORS["and"](left, right)

    def compare(self, operator: str, left: Side, right: Side) -> Any:
        (first, _), (second, _) = left, right
        if self.are_dates(operator, left, right):
            return self.compare_dates(operator, left, right)
        if operator not in EQUALITIES or not (isinstance(first, Labels) and isinstance(second, Labels)):
            return _OPERATORS[operator](self.compared(operator, left, second), self.compared(operator, right, first))
        for node, other in ((left[1], second), (right[1], first)):
            if isinstance(node, Text) and node.value not in other.levels:
                self.label_is_absent(node, other.levels)
        codes = (side.places() for side in _on_shared_levels(first, second))
        return _OPERATORS[operator](*codes)

    def compared(self, operator: str, side: Side, other: Value) -> Floats | float:
        """Against a number, value labels stand for their codes."""
        value, node = side
        if not (isinstance(value, Labels) and isinstance(other, float) and (coded := by_code(value.levels))):
            return self.as_number(value, node)
        if other == 0 and 0 not in coded and event_label(value.levels):  # 0 is no, however that is coded
            return self.as_number(value, node)
        doubtful = [label for label in coded.values() if not label.is_answer]
        if doubtful and operator not in EQUALITIES:
            found = f"{value_label(doubtful[0].code)} {doubtful[0]!r}"
            flags = " ".join(f"--na={shlex.quote(label)}" for label in doubtful)
            cause = f"{self.text(node)} has {found}, which would be compared as a number"
            fix = (
                f"count it as missing with {flags}, or list the codes that you mean, as in {self.text(node)} in (1, 2)"
            )
            raise self.expression.source.error(node.span, cause, fix)
        return np.array([*coded, np.nan]).take(value.codes)

    def label_is_absent(self, label: Text, levels: tuple[str, ...]) -> None:
        if self.knows_all_levels:
            raise self.no_such_label(label, levels)

    def no_such_label(self, label: Text, levels: tuple[str, ...]) -> InputError:
        fix = suggestion(label.value, levels, "labels")
        return self.expression.source.error(label.span, f"no row has the label {label.value!r}", fix)

    def are_dates(self, operator: str, left: Side, right: Side) -> bool:
        if isinstance(left[1], Date) or isinstance(right[1], Date):
            return True
        return operator not in EQUALITIES and are_columns_of_dates(left, right)

    def compare_dates(self, operator: str, left: Side, right: Side) -> Any:
        """A date without a time is the whole day. One without a zone is read on the clock of each cell."""
        for value, node in (left, right):
            if node not in self._moments:
                column = value if isinstance(value, Labels) else np.asarray(value)
                self._moments[node] = moments(column, self.text(node))
        first, second = self._moments[left[1]], self._moments[right[1]]
        written = [node for _, node in (left, right) if isinstance(node, Date)]
        if any(date.is_whole_day for date in written):
            return _OPERATORS[operator](first.days(), second.days())
        if any(not self._moments[date].has_zone for date in written):
            return _OPERATORS[operator](first.times(in_utc=False), second.times(in_utc=False))
        return _OPERATORS[operator](*on_one_clock(first, second, (self.text(left[1]), self.text(right[1]))))

    def call(self, node: Call) -> Value:
        signature = MATHS[node.function]
        named = bound(node, signature)
        arguments = [named[name] for name in (*signature.required, *signature.optional) if name in named]
        if node.function == "where":
            return self.choice(*arguments)
        more = node.arguments[len(arguments) :]
        result: Value = _MATHS[node.function](*map(self.number, (*arguments, *more)))
        return result

    def choice(self, test: Node, if_true: Node, if_false: Node) -> Value:
        chosen, first, second = self.number(test), self.value(if_true), self.value(if_false)
        if isinstance(first, Labels) and isinstance(second, Labels):
            first, second = _on_shared_levels(first, second)
            return Labels(
                np.where(np.isnan(chosen), -1, np.where(chosen != 0, first.codes, second.codes)), first.levels
            )
        result: Value = _where(chosen, self.as_number(first, if_true), self.as_number(second, if_false))
        return result


def are_columns_of_dates(*sides: Side) -> bool:
    """Whether no side is a constant, and one holds a date."""
    if any(isinstance(node, Text | Number) for _, node in sides):
        return False
    return any(isinstance(value, Labels) and any(map(DATE.fullmatch, value.levels)) for value, _ in sides)


def _on_shared_levels(first: Labels, second: Labels) -> tuple[Labels, Labels]:
    levels = tuple(dict.fromkeys((*first.levels, *second.levels)))
    return first.recoded(levels), second.recoded(levels)
