"""A smaller model in which some chosen variables have the same joint distribution, under any intervention on them.

Sums of normal draws are jointly normal. So where the rest of a model reads k sums of its linear normal variables,
k draws can stand for all of those, however many they are.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from causalcli.expressions.syntax import Call, Chain, Expression, Name, Node, Number, Unary, walk
from causalcli.simulation.batches import is_grouped
from causalcli.simulation.equations import Equation
from causalcli.simulation.linear import ONE, STANDARD_NORMAL, Addend, Linear, is_sum, signed
from causalcli.simulation.model import Model
from causalcli.simulation.sampler import Sampler

_WORTH_CONDENSING = 300  # as `work_of` counts it
_MOST_SUMS = 64  # their covariance has a term for each pair


def pruned(model: Model, names: Iterable[str]) -> Model:
    """These variables and their causes. Every unit keeps its values."""
    needed = model.upstream(names)
    if len(needed) == len(model.equations):
        return model
    return replace(model, equations={name: one for name, one in model.equations.items() if name in needed})


def work_of(equations: Iterable[Equation]) -> int:
    """Parts to evaluate for each unit. A variable with two parents has about ten."""
    return sum(1 for equation in equations for _ in walk(equation.function.root))


def condensed(model: Model, chosen: Collection[str]) -> Model:
    """Of a model without interventions. One that is small or has groups, or would be no less work, stays as it is."""
    work = work_of(model.equations.values())
    if work <= _WORTH_CONDENSING or is_grouped(model):
        return model
    condenser = _Condenser(model, chosen)
    equations = {
        name: Equation(name, replace(one.function, root=condenser.rewritten(one.function, one.function.root)))
        for name, one in model.equations.items()
        if name not in condenser.normal
    }
    if not 0 < len(condenser.sums) <= _MOST_SUMS:
        return model
    source = next(iter(equations.values())).function.source
    equations |= {name: Equation(name, Expression(root, source)) for name, root in condenser.stand_ins().items()}
    smaller = pruned(replace(model, equations=equations), chosen)  # a zero coefficient leaves a variable unread
    return smaller if work_of(smaller.equations.values()) < work else model


def sampler_of(model: Model, columns: Collection[str]) -> Sampler:
    """Of these columns alone, and as quickly as they can be drawn."""
    spec = replace(model.spec, missing={name: one for name, one in model.spec.missing.items() if name in columns})
    read = {*columns, *(name for one in (spec.select, *spec.missing.values()) if one for name in one.names)}
    return Sampler(condensed(pruned(replace(model, spec=spec), read), read), tuple(columns))


class _Condenser:
    def __init__(self, model: Model, chosen: Collection[str]) -> None:
        self.model = model
        self.normal: dict[str, list[Addend]] = {}  # the variables to do without, causes first
        self.sums: dict[tuple[Addend, ...], str] = {}  # of those, that the others read; and the name of each
        for name in model.inputs:
            function = model.equations[name].function
            terms = list(Linear(function, model.params).terms(function.root))
            is_linear = all(part is ONE or part is STANDARD_NORMAL or isinstance(part, Name) for _, part in terms)
            # One with no normal part may be compared for equality, which another order of rounding would upset.
            is_continuous = any(times and (part is STANDARD_NORMAL or self._is_normal(part)) for times, part in terms)
            if is_linear and is_continuous and name not in chosen:
                self.normal[name] = terms

    def _is_normal(self, node: Node) -> bool:
        return isinstance(node, Name) and node.name in self.normal

    def rewritten(self, function: Expression, node: Node) -> Node:
        """With one name in place of each sum of normal variables."""
        if is_sum(node):
            return self._rewritten_sum(function, node)
        match node:
            case Name() if self._is_normal(node):
                return self._named([(1.0, node)])
            case Unary(_, operand):
                return replace(node, operand=self.rewritten(function, operand))
            case Chain(_, operands):
                return replace(node, operands=tuple(self.rewritten(function, one) for one in operands))
            case Call(_, arguments, keywords):
                named = tuple((keyword, self.rewritten(function, one)) for keyword, one in keywords)
                return replace(
                    node, arguments=tuple(self.rewritten(function, one) for one in arguments), keywords=named
                )
        return node

    def _rewritten_sum(self, function: Expression, node: Node) -> Node:
        linear = Linear(function, self.model.params)
        gathered: list[Addend] = []
        others: list[Addend] = []
        for sign, operand in signed(node):
            terms = list(linear.terms(operand, sign))
            if all(self._is_normal(part) for _, part in terms):
                gathered += terms
            else:
                others.append((sign, self.rewritten(function, operand)))
        return _total([*others, (1.0, self._named(gathered))] if gathered else others)

    def _named(self, terms: list[Addend]) -> Name:
        return Name(self.sums.setdefault(tuple(terms), f"the normal sum {len(self.sums)}"))

    def stand_ins(self) -> dict[str, Node]:
        """The function of each sum, and of the independent draws that they are made of."""
        expanded = [self._expanded(terms) for terms in self.sums]
        # With loadings (draws, sums) = QR, the sums have covariance R'R. Q'z is standard normal again.
        triangle = np.asarray(np.linalg.qr(np.array([loadings for _, loadings in expanded]).T, mode="r"))
        draws = [f"the normal draw {index}" for index in range(len(triangle))]
        functions: dict[str, Node] = dict.fromkeys(draws, STANDARD_NORMAL)
        for name, (terms, _), column in zip(self.sums.values(), expanded, triangle.T.tolist(), strict=True):
            every = (*terms, *zip(column, map(Name, draws), strict=True))
            functions[name] = _total([term for term in every if term[0]])
        return functions

    def _expanded(self, terms: Iterable[Addend]) -> tuple[list[Addend], list[float]]:
        """A sum in terms of the variables that stay; and its coefficient on each normal draw."""
        weights: dict[Node, float] = defaultdict(float)
        for times, part in terms:
            weights[part] += times
        loadings = []
        for name in reversed(self.normal):
            weight = weights.pop(Name(name), 0.0)
            for times, part in self.normal[name]:
                if part is STANDARD_NORMAL:
                    loadings.append(weight * times)
                else:
                    weights[part] += weight * times
        return [(times, part) for part, times in weights.items()], loadings


def _total(terms: list[Addend]) -> Node:
    parts = tuple(part if times == 1 else Chain(("*",), (Number(times), part)) for times, part in terms)
    if len(parts) > 1:
        return Chain(("+",) * (len(parts) - 1), parts)
    return parts[0] if parts else Number(0.0)
