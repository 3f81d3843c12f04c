"""The rows that a condition keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from causalcli.errors import InputError, RowError
from causalcli.expressions.evaluate import Evaluator, Side, Value, are_columns_of_dates
from causalcli.expressions.moments import CellError
from causalcli.expressions.syntax import Call, Chain, Expression, Node, Span, Text, Unary
from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Column, Floats, Labels, Mask, any_missing, cell_text, is_missing, value_label
from causalcli.tables.cells import EXACT_BELOW, number_in

_MOST_SUGGESTED = 1000  # labels searched for a near match


@dataclass(frozen=True, eq=False)
class Selected:
    kept: Mask  # the condition is true
    unknown: Mask  # it cannot be told, because a value is missing
    # Labels in the condition that this block lacks. One that every block lacks is a slip: raise its error.
    unmatched: Mapping[Span, InputError] = field(default_factory=dict)


def selected_rows(condition: Factor, columns: Mapping[str, Column], first_row: int, *, whole: bool) -> Selected:
    """`columns` start at row `first_row` of the source. `whole` says that they are all of it, with every label."""
    evaluator = _Condition(condition.expression, columns)
    try:
        with np.errstate(all="ignore"):
            truth = evaluator.truth(condition.expression.root)
    except CellError as error:
        raise RowError(error.cause, str(error.fix), first_row + error.index) from None
    if whole and evaluator.unmatched:
        raise next(iter(evaluator.unmatched.values()))
    unknown = np.isnan(truth)
    if unknown.any():
        gaps = any_missing(columns, condition.columns) | evaluator.undated
        if (unknown & ~gaps).any():
            row = int((unknown & ~gaps).argmax())
            where = ", ".join(f"{name} is {cell_text(columns[name], row)}" for name in condition.columns)
            fix = "rule such rows out in the condition, as in x > 0 and log(x) < 2"
            raise RowError(f"{condition.label} is undefined where {where}", fix, first_row + row)
    return Selected(truth == 1, unknown, evaluator.unmatched)


def _either(left: Any, right: Any) -> Any:
    return np.where((left == 1) | (right == 1), 1.0, np.maximum(left, right))


def _numerals(labels: Labels) -> Floats | None:
    """Labels such as zero-padded codes as numbers, if all can be held exactly."""
    numbers = []
    for level in labels.levels:
        number = number_in(level)
        if number is None or abs(number) >= EXACT_BELOW:
            return None
        numbers.append(number)
    return np.array([*numbers, np.nan]).take(labels.codes)


def _as_typed(side: Side, other: Value) -> Side:
    """Stata and Parquet often hold single precision, where 0.1 is 0.10000000149. It must still equal a typed 0.1."""
    values, node = side
    if isinstance(values, np.ndarray) and isinstance(other, float) and not other.is_integer():
        return np.where(values == np.float32(other), other, values), node
    return side


class _Condition(Evaluator):
    """Three-valued logic, as in SQL: 1, 0, and NaN for unknown.

    A column may be numbers in one block and labels in the next, or be read for another part in the analysis, so
    either form gives the same answer.
    """

    undated: Mask | bool = False  # rows with a word such as NA in place of a date

    def __init__(self, expression: Expression, values: Mapping[str, Value]) -> None:
        super().__init__(expression, values)
        self.unmatched: dict[Span, InputError] = {}

    def truth(self, node: Node) -> Floats:
        values = np.asarray(self.number(node))
        other = (values != 0) & (values != 1) & ~np.isnan(values)
        if other.any():
            index, text = int(other.argmax()), self.text(node)
            cause = f"{text} is not true or false: it has the value {value_label(values.flat[index])}"
            raise CellError(cause, f"write a comparison, as in {text} > 0", index)
        return values

    def both(self, left: Any, right: Any) -> Any:
        return 1 - _either(1 - left, 1 - right)

    def value(self, node: Node) -> Value:
        match node:
            case Unary("not", operand):
                return 1 - self.truth(operand)
            case Chain(("and", *_), operands):
                return reduce(self.both, map(self.truth, operands))
            case Chain(("or", *_), operands):
                return reduce(_either, map(self.truth, operands))
            case Call("missing"):
                tested = self.value(node.children[0])
                return is_missing(tested if isinstance(tested, Labels) else np.asarray(tested)).astype(float)
        return super().value(node)

    def as_number(self, value: Value, node: Node) -> Floats | float:
        if isinstance(value, Labels) and not isinstance(node, Text) and (numbers := _numerals(value)) is not None:
            return numbers
        return super().as_number(value, node)

    def are_dates(self, operator: str, left: Side, right: Side) -> bool:
        return super().are_dates(operator, left, right) or are_columns_of_dates(left, right)

    def compare_dates(self, operator: str, left: Side, right: Side) -> Any:
        result = super().compare_dates(operator, left, right)
        self.undated = self.undated | np.isnan(result)
        return result

    def compare(self, operator: str, left: Side, right: Side) -> Any:
        if isinstance(left[1], Text):  # only == and != take text, so the order does not matter
            left, right = right, left
        (values, node), label = left, right[1]
        if isinstance(label, Text) and not isinstance(values, Labels):
            number = number_in(label.value)
            if number is None or not np.any(values == number):
                cause = f"no row has the label {label.value!r}"
                fix = f"{self.text(node)} holds numbers; compare it with one of them"
                if np.isnan(values).all():
                    fix = f"{self.text(node)} has no values; check the column"
                self.unmatched[label.span] = self.expression.source.error(label.span, cause, fix)
            right = (np.inf if number is None else number, label)
        return super().compare(operator, _as_typed(left, right[0]), _as_typed(right, left[0]))

    def label_is_absent(self, label: Text, levels: tuple[str, ...]) -> None:
        self.unmatched[label.span] = self.no_such_label(label, levels[:_MOST_SUGGESTED])
