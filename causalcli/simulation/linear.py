"""The linear parts of a model's functions, and the effects that follow from them alone."""

from collections.abc import Iterator, Mapping

from causalcli.expressions.evaluate import Evaluator
from causalcli.expressions.functions import MATHS
from causalcli.expressions.syntax import Call, Chain, Expression, Name, Node, Number, Text, Unary, names_in, walk
from causalcli.simulation.model import Model
from causalcli.spec.language import arguments_of, draws_in

ONE = Number(1.0)
STANDARD_NORMAL = Call("normal", (Number(0.0), ONE))  # each time that it is a term, it is another draw

Addend = tuple[float, Node]  # a coefficient, and what it multiplies


class Linear:
    """Reads one function as a sum of terms."""

    def __init__(self, function: Expression, params: Mapping[str, float]) -> None:
        self.function, self.params = function, params

    def constant(self, node: Node) -> float | None:
        """Its value, if that is the same number for every unit."""
        if isinstance(node, Number):
            return node.value
        if isinstance(node, Name):
            return self.params.get(node.name)
        for one in walk(node):
            varies = isinstance(one, Name) and one.name not in self.params
            if varies or isinstance(one, Text) or (isinstance(one, Call) and one.function not in MATHS):
                return None
        evaluator = Evaluator(self.function, self.params)
        return float(evaluator.as_number(evaluator.run(node), node))

    def terms(self, node: Node, times: float = 1.0) -> Iterator[Addend]:
        """Each multiplies `ONE`, `STANDARD_NORMAL`, a variable's name, or a part that is not linear."""
        if (value := self.constant(node)) is not None:
            yield times * value, ONE
        elif isinstance(node, Unary) and node.operator != "not":
            yield from self.terms(node.operand, times if node.operator == "+" else -times)
        elif is_sum(node):
            for sign, operand in signed(node):
                yield from self.terms(operand, sign * times)
        elif scaled := self._scaled(node):
            yield from self.terms(scaled[1], times * scaled[0])
        elif isinstance(node, Call) and node.function == "normal":
            arguments = arguments_of(node)
            sd = self.constant(arguments["sd"])
            if sd is None or not sd >= 0 or "per" in arguments:
                yield times, node
            else:
                yield from self.terms(arguments["mean"], times)
                yield times * sd, STANDARD_NORMAL
        else:
            yield times, node

    def _scaled(self, node: Node) -> Addend | None:
        """A product in which only one factor varies."""
        if not (isinstance(node, Chain) and {*node.operators} <= {"*", "/"}):
            return None
        coefficient, varying = 1.0, None
        for operator, operand in zip(("*", *node.operators), node.operands, strict=True):
            value = self.constant(operand)
            if value is None and varying is None and operator == "*":
                varying = operand
            elif value is None or (operator == "/" and value == 0):
                return None
            else:
                coefficient = coefficient * value if operator == "*" else coefficient / value
        return None if varying is None else (coefficient, varying)


def is_sum(node: Node) -> bool:
    return isinstance(node, Chain) and node.operators[0] in ("+", "-")


def signed(chain: Node) -> Iterator[Addend]:
    """The operands of a sum."""
    assert isinstance(chain, Chain)
    for operator, operand in zip(("+", *chain.operators), chain.operands, strict=True):
        yield 1.0 if operator == "+" else -1.0, operand


def has_constant_effect(model: Model, treatment: str, outcome: str, *, is_set: bool = False) -> bool:
    """Whether the functions show that a change of treatment moves every unit's outcome by the same amount.

    If the treatment `is_set` to one value for everyone, any function of it alone is the same for everyone too.
    """
    alike = {treatment, *model.params} if is_set else set()
    affected = model.downstream([treatment]) & model.upstream([outcome])
    for name in affected - {treatment}:
        if name in model.levels:
            return False
        function = model.equations[name].function
        for _, part in Linear(function, model.params).terms(function.root):
            if isinstance(part, Name) or affected.isdisjoint(names := names_in(part)):
                continue
            if draws_in(part) or not alike.issuperset(names):
                return False
    return True
