"""One graph from a spec's functions and its edges, which must agree."""

from collections.abc import Collection, Mapping

from causalcli.errors import InputError, Place
from causalcli.expressions.syntax import Expression
from causalcli.graphs.dag import Edge
from causalcli.spec.cycles import causal_order
from causalcli.spec.edges import WrittenEdges
from causalcli.spec.language import group_sizes, parents_in
from causalcli.words import suggestion


def directed_edges(
    variables: Collection[str], functions: Mapping[str, Expression], written: WrittenEdges
) -> tuple[Edge, ...]:
    groups = group_sizes(functions)
    implied = {
        (parent, name): function.source.place(mention.span)
        for name, function in functions.items()
        for parent, mention in parents_in(function, variables, groups).items()
    }
    edges = {**written.directed, **implied}
    causal_order(variables, implied if functions.keys() >= {*variables} else edges)
    if written.directed:
        _check_agreement(functions, implied, written.directed)
    return tuple(edges)


def _check_agreement(
    functions: Mapping[str, Expression], implied: Mapping[Edge, Place], written: Mapping[Edge, Place]
) -> None:
    for (cause, effect), place in written.items():
        if effect in functions and (cause, effect) not in implied and cause not in functions[effect].names:
            fix = f"use {cause} in that function, or remove the edge"
            near = suggestion(cause, functions[effect].names)
            if cause not in functions and near.startswith("did you mean"):
                fix = near
            raise InputError(f"edges has {cause} -> {effect}, but {effect}'s function does not use {cause}", fix, place)
    for (cause, effect), place in implied.items():
        if (cause, effect) not in written:
            fix = f"add '- {cause} -> {effect}', or leave out edges: the functions imply them"
            raise InputError(f"{effect}'s function uses {cause}, but edges lacks {cause} -> {effect}", fix, place)
