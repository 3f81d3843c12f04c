"""From a function's observed value back to its noise (Pearl 2009).

The value is passed down the expression as a range. Where it reaches a draw, the noise is drawn from what that range
allows: a single point for a continuous variable, and a stretch for a discrete or censored one.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from causalcli.expressions.syntax import Call, Chain, Node, Number, Text, Unary
from causalcli.expressions.values import Floats, Labels
from causalcli.simulation.distributions import DISTRIBUTIONS
from causalcli.simulation.equations import Drawing
from causalcli.simulation.noise import Key
from causalcli.simulation.truncated import normal_between
from causalcli.spec.language import DRAWS, arguments_of, draws_in

_ROUNDING, _STRICTLY = 1e-9, 1e-7  # what arithmetic may add to a whole number; and a margin above that, for < and >
_INVERSES: Mapping[str, Callable[[Any], Any]] = {
    "exp": lambda y: np.log(np.maximum(y, 0)),
    "log": np.exp,
    "log1p": np.expm1,
    "sqrt": lambda y: np.maximum(y, 0) ** 2,
    "sigmoid": lambda y: np.log(np.clip(y, 0, 1)) - np.log1p(-np.clip(y, 0, 1)),
    "tanh": lambda y: np.arctanh(np.clip(y, -1, 1)),
}
_ORDERINGS = ("<", "<=", ">", ">=")

_COUNTS = ("poisson", "negative_binomial", "binomial")


class NoInverseError(Exception):
    """The value of this part does not say where its noise lies."""

    def __init__(self, node: Node) -> None:
        self.node = node


class Abduction:
    """Labels are handled as their index in `levels`."""

    def __init__(self, drawing: Drawing, levels: tuple[str, ...]) -> None:
        self.drawing, self.levels = drawing, levels
        self.found: dict[Key, Floats] = {}

    def recover(self, observed: Floats) -> dict[Key, Floats]:
        with np.errstate(all="ignore"):
            self.narrow(self.drawing.expression.root, observed, observed)
        return self.found

    def known(self, node: Node) -> Floats:
        return np.asarray(self.drawing.as_number(self.drawing.column(node), node))

    def narrow(self, node: Node, low: Floats, high: Floats) -> None:
        """Make `node` lie from `low` to `high`, (n,) each. NaN, as from 0/0, is no bound."""
        low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
        noisy = [child for child in node.children if draws_in(child)]
        match node:
            case Call(function) if function in DRAWS and not noisy:
                self.draw(node, low, high)
            case _ if not noisy:
                pass
            case Call("where"):
                parts = arguments_of(node)
                self.branch(node, parts["test"], parts["a"], parts["b"], low, high)
            case Chain(("*",), (Call("bernoulli") as test, other) | (other, Call("bernoulli") as test)) if noisy[1:]:
                self.branch(node, test, other, Number(0), low, high)
            case _ if noisy[1:]:
                raise NoInverseError(node)
            case Unary("+" | "-" as sign):
                self.narrow(noisy[0], *((low, high) if sign == "+" else (-high, -low)))
            case Chain(operators) if operators[0] in "+-*/" and not {*operators} & {"%", "**"}:
                self.arithmetic(node, noisy[0], low, high)
            case Chain((operator,), (left, right)) if operator in _ORDERINGS:
                above = (">" in operator) == (noisy[0] is left)
                self.threshold(
                    noisy[0], self.known(right if noisy[0] is left else left), above, "=" in operator, low, high
                )
            case Call():
                self.function(node, noisy[0], low, high)
            case _:
                raise NoInverseError(node)

    def arithmetic(self, chain: Chain, noisy: Node, low: Floats, high: Floats) -> None:
        is_sum = chain.operators[0] in "+-"
        rest, own = np.full(len(low), float(not is_sum)), "+"
        for operator, operand in zip(("+" if is_sum else "*", *chain.operators), chain.operands, strict=True):
            if operand is noisy:
                own = operator
            else:
                rest = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}[operator](
                    rest, self.known(operand)
                )
        if own == "/":
            raise NoInverseError(chain)
        if is_sum:
            self.narrow(noisy, *((low - rest, high - rest) if own == "+" else (rest - high, rest - low)))
        else:
            first, last = np.where(rest == 0, np.nan, [low / rest, high / rest])
            self.narrow(noisy, np.minimum(first, last), np.maximum(first, last))

    def threshold(self, noisy: Node, cut: Any, above: bool, or_equal: bool, low: Floats, high: Floats) -> None:
        """`noisy` against `cut` is a test whose result, 0 or 1, lies from `low` to `high`."""
        is_true, is_false = low > _ROUNDING, high < 1 - _ROUNDING
        over, under = (is_true, is_false) if above else (is_false, is_true)
        margin, equal_is_over = 0.0 if _is_continuous(noisy) else _STRICTLY, above == or_equal
        self.narrow(
            noisy,
            np.where(over, cut if equal_is_over else cut + margin, -np.inf),
            np.where(under, cut - margin if equal_is_over else cut, np.inf),
        )

    def function(self, call: Call, noisy: Node, low: Floats, high: Floats) -> None:
        name, arguments = call.function, arguments_of(call)
        if name in ("min", "max"):
            others = np.array([self.known(child) for child in call.children if child is not noisy])
            floor, ceiling = (others.max(axis=0), np.inf) if name == "max" else (-np.inf, others.min(axis=0))
            self.censored(noisy, floor, ceiling, low, high)
        elif arguments.get("x") is not noisy:
            raise NoInverseError(call)
        elif name == "clip":
            self.censored(noisy, self.known(arguments["low"]), self.known(arguments["high"]), low, high)
        elif name == "heaviside":
            self.threshold(noisy, 0.0, True, True, low, high)
        elif name in ("floor", "round"):
            scale = 10.0 ** self.known(arguments["digits"]) if "digits" in arguments else 1.0
            least, most = _whole_range(low * scale, high * scale)
            back, margin = (0.5, 0.0) if name == "round" else (0.0, _STRICTLY)
            self.narrow(noisy, (least - back) / scale, (most + 1 - back - margin) / scale)
        elif name in _INVERSES:
            self.narrow(noisy, _INVERSES[name](low), _INVERSES[name](high))
        else:
            raise NoInverseError(call)

    def censored(self, noisy: Node, floor: Any, ceiling: Any, low: Floats, high: Floats) -> None:
        at_floor, at_ceiling = low <= floor + _slack(low), high >= ceiling - _slack(high)
        self.narrow(noisy, np.where(at_floor, -np.inf, low), np.where(at_ceiling, np.inf, high))

    def branch(self, node: Node, test: Node, if_true: Node, if_false: Node, low: Floats, high: Floats) -> None:
        if not draws_in(test):
            taken = self.known(test) != 0
            is_true, is_false = taken, ~taken
        else:
            # The value shows which way the test went if one branch is a constant that the other never gives.
            fixed, other = (if_true, if_false) if isinstance(_unsigned(if_true), Number | Text) else (if_false, if_true)
            is_point, is_free = low == high, np.isinf(low) & np.isinf(high)
            if not (is_test(test) and _never_gives(other, fixed) and (is_point | is_free).all()):
                raise NoInverseError(node)
            value = self.levels.index(fixed.value) if isinstance(fixed, Text) and self.levels else self.known(fixed)
            is_fixed = np.abs(low - value) <= _slack(low)
            is_true, is_false = is_point & (is_fixed == (fixed is if_true)), is_point & (is_fixed != (fixed is if_true))
            self.narrow(test, np.where(is_true, 1.0, 0.0), np.where(is_false, 0.0, 1.0))
        for part, rows in ((if_true, is_true), (if_false, is_false)):
            self.narrow(part, np.where(rows, low, -np.inf), np.where(rows, high, np.inf))

    def draw(self, call: Call, low: Floats, high: Floats) -> None:
        key = self.drawing.equation.keys[call.span]
        share = self.drawing.noise.of(("within", *key[1:]), normal=False)
        if call.function == "categorical":
            least, most = self.label_range(call, low, high)
        else:
            distribution, arguments = DISTRIBUTIONS[call.function], self.drawing.arguments(call)[0]
            if distribution.whole:
                low, high = _whole_range(low, high)
                low = low - 1
            least, most = distribution.noise(low, *arguments), distribution.noise(high, *arguments)
            if distribution.normal:
                self.found[key] = normal_between(least, most, share)
                return
        least, most = np.nan_to_num(least, nan=0), np.nan_to_num(most, nan=1)
        self.found[key] = np.minimum(least + share * (most - least), 1 - 2.0**-53)

    def label_range(self, call: Call, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        if not self.levels:
            raise NoInverseError(call)
        shares = self.drawing.shares(call)[0]
        codes = Labels(np.where(low == high, low, -1).astype(int), self.levels).recoded(tuple(shares)).codes
        least, most, before = np.zeros(len(low)), np.ones(len(low)), 0.0
        for code, share in enumerate(shares.values()):
            least, most, before = np.where(codes == code, before, least), np.where(codes == code, share, most), share
        return least, most


def _is_continuous(node: Node) -> bool:
    """Whether no single value has a chance of its own."""
    if isinstance(node, Call) and node.function in DRAWS:
        return node.function in DISTRIBUTIONS and not DISTRIBUTIONS[node.function].whole
    smooth = (
        (isinstance(node, Call) and node.function in _INVERSES)
        or (isinstance(node, Unary) and node.operator != "not")
        or (isinstance(node, Chain) and {*node.operators} <= {"+", "-", "*", "/"})
    )
    noisy = [child for child in node.children if draws_in(child)]
    return smooth and bool(noisy) and all(map(_is_continuous, noisy))


def _unsigned(node: Node) -> Node:
    return node.operand if isinstance(node, Unary) and node.operator == "-" else node


def is_test(node: Node) -> bool:
    """Whether it gives only 0 and 1."""
    if isinstance(node, Chain):
        return node.operators[0] in _ORDERINGS
    return isinstance(node, Call) and node.function in ("bernoulli", "heaviside")


def _never_gives(node: Node, constant: Node) -> bool:
    if not isinstance(_unsigned(constant), Number | Text):
        return False
    match node, constant:
        case Call("where") as call, _:
            return all(_never_gives(arguments_of(call)[part], constant) for part in "ab")
        case Call("max", (Number(least), _)) | Call("clip", (_, Number(least), _)), Number(value):
            return value < least
        case Call("min", (inner, Number(most))), Number(value):
            return value < most and _never_gives(inner, constant)
        case Chain(("+",), (Number(least), Call(function))), Number(value) if function in _COUNTS:
            return value < least
    return node != constant if isinstance(_unsigned(node), Number | Text) else _is_continuous(node)


def _slack(values: Floats) -> Floats:
    return np.where(np.isfinite(values), _ROUNDING + 1e-14 * np.abs(values), 0)


def _whole_range(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    return np.ceil(low - _slack(low)), np.floor(high + _slack(high))
