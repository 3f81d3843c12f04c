"""Which variables are whole numbers by construction, so that a column's type never depends on the rows drawn."""

from causalcli.expressions.syntax import Call, Chain, Name, Node, Number, Unary
from causalcli.simulation.distributions import DISTRIBUTIONS
from causalcli.simulation.model import Model
from causalcli.spec.language import arguments_of

_ALWAYS = {"floor", "heaviside", "group", "position", *(name for name, one in DISTRIBUTIONS.items() if one.whole)}


def whole_variables(model: Model) -> set[str]:
    """Params count as real numbers, whatever their value: `--set` does not change a type either."""
    whole: set[str] = set()
    for name in model.inputs:
        for step in model.steps(name):
            (whole.add if _is_whole(step.function.root, whole) else whole.discard)(name)
    return whole - model.levels.keys()


def _is_whole(node: Node, whole: set[str]) -> bool:
    match node:
        case Number(value):
            return value.is_integer() and value < 2**53
        case Name(name):
            return name in whole
        case Unary("not"):
            return True
        case Chain(operators) if not {*operators} & {"+", "-", "*", "%", "/", "**"}:
            return True
        case Chain(operators) if {*operators} & {"/", "**"}:
            return False
        case Call("where"):
            return all(_is_whole(arguments_of(node)[branch], whole) for branch in "ab")
        case Call(function) if function not in ("abs", "min", "max", "clip"):
            return function in _ALWAYS or (function == "round" and len(node.children) == 1)
    return bool(node.children) and all(_is_whole(child, whole) for child in node.children)
