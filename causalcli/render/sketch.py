"""A diagram as numbered boxes and arrows, with each `<->` and each selection as a box of its own."""

from dataclasses import dataclass, replace
from itertools import count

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
    boxes: list[Variable]  # the hidden cause of a `<->` has no name
    arrows: list[tuple[int, int]]


def sketch(diagram: Diagram) -> Sketch:
    diagram = with_selection_nodes(diagram)
    boxes = list(diagram.variables)
    numbers = {variable.name: number for number, variable in enumerate(boxes)}
    arrows = [(numbers[cause], numbers[effect]) for cause, effect in diagram.edges]
    for pair in diagram.bidirected:
        arrows += [(len(boxes), numbers[name]) for name in pair]
        boxes.append(Variable("", "other", latent=True))
    return Sketch(boxes, arrows)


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
