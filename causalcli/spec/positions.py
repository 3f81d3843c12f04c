"""Where a drawing puts each variable and bends each edge: dagitty's `pos`, and a YAML spec's `positions`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from causalcli.errors import InputError, Place
from causalcli.graphs.dag import Dag, Link, Point
from causalcli.spec.document import Item
from causalcli.spec.shapes import as_entries, as_scalars
from causalcli.spec.writing import edge_name, yaml_text
from causalcli.words import suggestion

_FURTHEST = 1e9


def as_point(text: str, example: str, place: Place) -> Point:
    """From `x,y`. Graphviz pins a position with a last `!`, which dagitty reads too."""
    fix = f"give two numbers, across and then down, as in {example}"
    try:
        x, y = map(float, text.removesuffix("!").split(","))
    except ValueError:
        raise InputError(f"{text!r} is not a position", fix, place) from None
    if not (abs(x) <= _FURTHEST and abs(y) <= _FURTHEST):
        raise InputError(f"the position {text!r} is not within {_FURTHEST:g} of zero", fix, place)
    return x, y


def point_text(point: Point, between: str = ",") -> str:
    """With every digit, and with no exponent, which dagitty would misread."""
    return between.join(f"{Decimal(repr(float(one) + 0.0)).normalize():f}" for one in point)


def with_positions(graph: Dag, item: Item | None) -> Dag:
    """`item` is the `positions` block, in which a key is a variable or one edge."""
    entries = as_entries(item, "positions", "W: [0.5, 0]")
    if not entries:
        return graph
    nodes, links = set(graph.nodes), _links_by_text(graph)
    positions, bends = {}, {}
    for name, (key, value) in entries.items():
        text = ",".join(one.text for one in as_scalars(value, f"the position of {name}"))
        point = as_point(text, "[0.5, 0]", value.place)
        if name in nodes:
            positions[name] = point
        elif name in links:
            bends[links[name]] = point
        else:
            fix = suggestion(name, links, "edges") if "->" in name else suggestion(name, graph.nodes, "variables")
            raise InputError(f"{name!r} has a position, but is not in the graph", fix, key.place)
    return replace(graph, positions=positions, bends=bends)


def positions_lines(positions: Mapping[str, Point], bends: Mapping[Link, Point]) -> list[str]:
    """A `positions` block; nothing if there are none."""
    points: Iterable[tuple[str, Point]] = [*positions.items(), *((_text(link), at) for link, at in bends.items())]
    lines = [f"  {yaml_text(key)}: [{point_text(point, ', ')}]" for key, point in points]
    return ["positions:", *lines] if lines else []


def _links_by_text(graph: Dag) -> dict[str, Link]:
    links = [(cause, "->", effect) for cause, effect in graph.edges]
    hidden = [(one, "<->", other) for one, other in graph.bidirected]
    return {_text(link): link for link in (*links, *hidden)} | {_text(link[::-1]): link for link in hidden}


def _text(link: Sequence[str]) -> str:
    one, arrow, other = link
    return f"{edge_name(one)} {arrow} {edge_name(other)}"
