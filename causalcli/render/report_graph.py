"""A large graph, made small enough for a page."""

from collections import defaultdict
from dataclasses import replace

from causalcli.render.sketch import shown
from causalcli.results.graph import Diagram, Variable

_DRAWN_IN_FULL, _FEWEST_MERGED = 16, 3


def condensed(diagram: Diagram) -> tuple[Diagram, dict[str, list[str]]]:
    """Variables that have the same causes, effects and marks share a box, unless the user has placed them.

    Also gives the members of each such box.
    """
    if len(diagram.variables) <= _DRAWN_IN_FULL:
        return diagram, {}
    links: dict[str, set[tuple[str, str | int]]] = defaultdict(set)
    for cause, effect in diagram.edges:
        links[cause].add(("to", effect))
        links[effect].add(("from", cause))
    for number, names in enumerate((*diagram.bidirected, *diagram.selections)):
        for name in names:
            links[name].add(("shares", number))
    alike: dict[tuple[Variable, frozenset[tuple[str, str | int]]], list[str]] = defaultdict(list)
    for variable in diagram.variables:
        if variable.name not in (diagram.positions or ()):
            alike[replace(variable, name=""), frozenset(links[variable.name])].append(variable.name)
    labelled = ((f"{shown(diagram, names[0])} and {len(names) - 1:,} others", names) for names in alike.values())
    taken = {variable.name for variable in diagram.variables}
    merged = {label: names for label, names in labelled if len(names) >= _FEWEST_MERGED and label not in taken}
    labels = {name: label for label, names in merged.items() for name in names}

    def box(name: str) -> str:
        return labels.get(name, name)

    smaller = replace(
        diagram,
        variables=tuple(dict.fromkeys(replace(one, name=box(one.name)) for one in diagram.variables)),
        edges=tuple(dict.fromkeys((box(cause), box(effect)) for cause, effect in diagram.edges)),
        selections=tuple(tuple(dict.fromkeys(map(box, names))) for names in diagram.selections),
    )
    return smaller, {label: [shown(diagram, name) for name in names] for label, names in merged.items()}
