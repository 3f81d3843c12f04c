"""What a structural function may call and name, and the parents that it implies."""

from collections.abc import Collection, Mapping

from causalcli.expressions.functions import MATHS, Signature, bound, check_calls
from causalcli.expressions.syntax import Call, Expression, Name, Node, names_in, walk
from causalcli.words import suggestion

_PARAMETERS = {
    "normal": ("mean", "sd"),
    "uniform": ("low", "high"),
    "bernoulli": ("p",),
    "binomial": ("n", "p"),
    "poisson": ("mean",),
    "negative_binomial": ("mean", "size"),
    "exponential": ("rate",),
    "gamma": ("shape", "scale"),
    "beta": ("a", "b"),
    "lognormal": ("meanlog", "sdlog"),
    "student_t": ("df",),
    "weibull": ("shape", "scale"),
}
DRAWS: Mapping[str, Signature] = {
    **{name: Signature(parameters, named_only=("per",)) for name, parameters in _PARAMETERS.items()},
    "categorical": Signature((), named_only=("per",), any_names=True),
}
FUNCTIONS: Mapping[str, Signature] = {
    **MATHS,
    **DRAWS,
    "group": Signature(("size",)),
    "position": Signature(("group",)),
}


def arguments_of(call: Call) -> dict[str, Node]:
    return bound(call, FUNCTIONS[call.function])


def draws_in(node: Node) -> list[Call]:
    """In the order written."""
    found = [one for one in walk(node) if isinstance(one, Call) and one.function in DRAWS]
    return sorted(found, key=lambda call: call.span)


def group_sizes(functions: Mapping[str, Expression]) -> dict[str, Node]:
    """The variables that number groups, each with the expression of its size."""
    return {
        name: node
        for name, function in functions.items()
        if isinstance(function.root, Call) and function.root.function == "group"
        for node in function.root.children
    }


def check_function(
    function: Expression, variables: Collection[str], params: Collection[str], groups: Collection[str]
) -> None:
    error = function.source.error
    for node in walk(function.root):
        if isinstance(node, Call) and node.function == "categorical" and (node.arguments or not _labels(node)):
            raise error(node.span, "categorical takes a weight for each label", "write categorical(north=2, south=1)")
        if isinstance(node, Call) and node.function not in FUNCTIONS and node.function in {*variables, *params}:
            raise error(node.span, f"{node.function} is not a function", f"to multiply, write {node.function}*(...)")
    check_calls(function, FUNCTIONS)
    for node in walk(function.root):
        if isinstance(node, Name) and node.name not in variables and node.name not in params:
            fix = suggestion(node.name, [*variables, *params], "variables")
            if node.name in FUNCTIONS and not fix.startswith("did"):
                fix = f"to call the function, write {FUNCTIONS[node.name].usage(node.name)}"
            elif "==" in function.text and not fix.startswith("did"):
                fix = f'a label goes in quotes, as in "{node.name}"; {fix}'
            raise error(node.span, f"unknown variable {node.name!r}", fix)
        if isinstance(node, Call):
            _check_grouping(function, node, variables, groups)


def _labels(call: Call) -> list[str]:
    return [label for label, _ in call.keywords if label != "per"]


def _check_grouping(function: Expression, call: Call, variables: Collection[str], groups: Collection[str]) -> None:
    error = function.source.error
    if call.function == "group" and (draws_in(call) or any(name in variables for name in names_in(call))):
        raise error(call.span, "all groups have one size", "give a number or a param, as in group(25)")
    if call.function == "categorical" and not all(label.strip() for label in _labels(call)):
        raise error(call.span, "a label cannot be empty", "for blank cells, use the key 'missing'")
    shared = _grouping(call)
    if shared is not None and not (
        isinstance(shared, Name) and shared.name in (groups if call.function == "position" else variables)
    ):
        what = "position" if call.function == "position" else "per="
        raise error(shared.span, f"{what} needs the name of a group", "declare one, as in school: group(25)")


def _grouping(call: Call) -> Node | None:
    return arguments_of(call).get("group" if call.function == "position" else "per")


def parents_in(function: Expression, variables: Collection[str], groups: Collection[str]) -> dict[str, Name]:
    """The first mention of each parent. `per=school` and `position(school)` lay out rows: the number causes nothing."""
    layout: set[int] = set()
    parents: dict[str, Name] = {}
    for node in walk(function.root):
        if isinstance(node, Call):
            layout.add(id(_grouping(node)))
        elif isinstance(node, Name) and node.name in variables and not (node.name in groups and id(node) in layout):
            parents.setdefault(node.name, node)
    return parents
