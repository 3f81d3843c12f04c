"""A diagram as numbered boxes and arrows, with each `<->` and each selection as a box of its own."""

from dataclasses import dataclass, replace
from itertools import count

from causalcli.graphs.dag import Point
from causalcli.results.graph import Diagram, Role, Variable

# Tints of Okabe and Ito's colours, pale enough for black text. Other roles are grey.
FILLS: dict[Role, str] = {
    "treatment": "#66c5ab",
    "outcome": "#6fb3dc",
    "confounder": "#f2c25e",
    "mediator": "#e0afca",
    "collider": "#e8935c",
    "instrument": "#f7f19b",
    "predictor of the outcome only": "#d2ebf9",
}
OTHER_FILL = "#eeeeee"


@dataclass(frozen=True)
class Sketch:
    boxes: list[Variable]  # named by their labels; the hidden cause of a `<->` has no name
    arrows: list[tuple[int, int]]
    positions: dict[int, Point]  # by box, where the user gave them
    bends: dict[int, Point]  # by arrow: the control point of a quadratic Bézier curve


def sketch(diagram: Diagram) -> Sketch:
    diagram, given = with_selection_nodes(diagram), diagram.positions or {}
    boxes = [replace(variable, name=shown(diagram, variable.name)) for variable in diagram.variables]
    numbers = {variable.name: number for number, variable in enumerate(diagram.variables)}
    arrows = [(numbers[cause], numbers[effect]) for cause, effect in diagram.edges]
    positions = {numbers[name]: point for name, point in given.items()}
    bends = {
        at: diagram.bends[cause, "->", effect]
        for at, (cause, effect) in enumerate(diagram.edges)
        if (cause, "->", effect) in diagram.bends and cause in given and effect in given
    }
    for one, other in diagram.bidirected:
        if (bend := diagram.bends.get((one, "<->", other))) and one in given and other in given:
            # The hidden cause sits halfway along the user's curve, and its two arrows are the halves.
            halves = [_midway(given[end], bend) for end in (one, other)]
            positions[len(boxes)] = _midway(*halves)
            bends |= dict(enumerate(halves, len(arrows)))
        arrows += [(len(boxes), numbers[one]), (len(boxes), numbers[other])]
        boxes.append(Variable("", "other", latent=True))
    return Sketch(boxes, arrows, positions, bends)


def shown(diagram: Diagram, name: str) -> str:
    """What a drawing calls a variable."""
    return (diagram.labels or {}).get(name, name)


def _midway(one: Point, other: Point) -> Point:
    return (one[0] + other[0]) / 2, (one[1] + other[1]) / 2


def with_selection_nodes(diagram: Diagram) -> Diagram:
    """Each selection as a variable marked `selected`, as in dagitty."""
    variables, edges = list(diagram.variables), list(diagram.edges)
    for causes in diagram.selections:
        taken = {variable.name for variable in variables}
        name = next(name for name in ("selected" + "_" * extra for extra in count()) if name not in taken)
        variables.append(Variable(name, "other", selected=True))
        edges += [(cause, name) for cause in causes]
    return replace(diagram, variables=tuple(variables), edges=tuple(edges), selections=())


def marks(variable: Variable) -> list[str]:
    return [mark for mark in ("latent", "adjusted", "selected") if getattr(variable, mark)]
