"""Functions whose noise is added on, so that a counterfactual is the observed value plus a known change."""

from collections.abc import Collection, Iterator

from causalcli.expressions.syntax import Call, Chain, Node, Unary, names_in
from causalcli.simulation.linear import Addend, is_sum, signed
from causalcli.spec.language import arguments_of, draws_in


def changing_terms(function: Node, changed: Collection[str]) -> list[Addend] | None:
    """The signed terms of the sum that use a `changed` variable; None if one of them also holds a draw."""
    terms = [(sign, term) for sign, term in _terms(function, 1, changed) if _uses(term, changed)]
    return None if any(draws_in(term) for _, term in terms) else terms


def _uses(node: Node, names: Collection[str]) -> bool:
    return any(name in names for name in names_in(node))


def _terms(node: Node, sign: float, changed: Collection[str]) -> Iterator[Addend]:
    match node:
        case Chain() if is_sum(node):
            for own, operand in signed(node):
                yield from _terms(operand, own * sign, changed)
        case Unary("+" | "-" as operator, operand):
            yield from _terms(operand, sign if operator == "+" else -sign, changed)
        case Call("normal"):
            arguments = arguments_of(node)
            mean = arguments.pop("mean")
            if any(_uses(argument, changed) for argument in arguments.values()):
                yield sign, node
            else:
                yield from _terms(mean, sign, changed)
        case _:
            yield sign, node
