"""A graph drawn in columns, with causes on the left. Edges run level through a column, and bend between two."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from causalcli.expressions.values import Floats
from causalcli.graphs.dag import Point
from causalcli.render.plots.layers import Placement, layered
from causalcli.render.plots.shapes import HEAD, Arrow, Layout

_GAP, _PORT, _DOT = 52.0, 7.0, 10.0


def in_columns(sizes: Floats, edges: Sequence[tuple[int, int]]) -> tuple[Layout, int]:
    """Also gives the number of crossings. A box grows taller if its edges need the room."""
    ports = Counter(end for cause, effect in edges for end in ((cause, "out"), (effect, "in")))
    needed = [_PORT * (max(ports[at, "in"], ports[at, "out"] / 2) + 1) for at in range(len(sizes))]
    widths, heights = sizes[:, 0], np.where(sizes[:, 1] < _DOT, sizes[:, 1], np.maximum(sizes[:, 1], needed))
    placement = layered(heights.tolist(), edges)
    spans = _spans(placement, widths)
    centres = np.array([(sum(spans[placement.layer[at]]) / 2, placement.y[at]) for at in range(len(sizes))])
    levels, arrows = _ports(placement, heights), []
    for route in placement.routes:
        first, last = route[0], route[-1]
        ys = [levels[first, route[1]], *(placement.y[item] for item in route[1:-1]), levels[last, route[-2]]]
        points = [(x, y) for item, y in zip(route, ys, strict=True) for x in spans[placement.layer[item]]]
        tip = centres[last, 0] - widths[last] / 2
        points[0] = (centres[first, 0] + widths[first] / 2, ys[0])
        points[-2:] = [(points[-2][0] - HEAD, ys[-1]), (tip - HEAD, ys[-1])]
        arrows.append(Arrow(_smoothed(points), np.array([tip, ys[-1]])))
    return Layout(centres, np.column_stack([widths, heights]), arrows), placement.crossings


def _spans(placement: Placement, widths: Floats) -> list[Point]:
    """Where each column starts and ends."""
    columns = [0.0] * (max(placement.layer) + 1)
    for depth, width in zip(placement.layer, widths, strict=False):
        columns[depth] = max(columns[depth], width)
    # Edges that climb far need a wider gap, or they bunch into one line.
    gaps = [_GAP] * len(columns)
    for left, right in (step for route in placement.routes for step in pairwise(route)):
        depth = placement.layer[left]
        gaps[depth] = max(gaps[depth], abs(placement.y[left] - placement.y[right]) / 2)
    starts = accumulate(map(sum, zip(columns, gaps, strict=True)), initial=0.0)
    return [(start, start + width) for start, width in zip(starts, columns, strict=False)]


def _ports(placement: Placement, heights: Floats) -> dict[tuple[int, int], float]:
    """The level at which each box meets the edge to each neighbour. Edges share out the side of a box."""
    sides: dict[tuple[int, bool], list[int]] = defaultdict(list)
    for route in placement.routes:
        sides[route[0], True].append(route[1])
        sides[route[-1], False].append(route[-2])
    ports = {}
    for (box, _), others in sides.items():
        step = min(_PORT, max(heights[box] - 10, 4) / max(len(others) - 1, 1))
        for at, other in enumerate(sorted(others, key=placement.y.__getitem__)):
            ports[box, other] = placement.y[box] + step * (at - (len(others) - 1) / 2)
    return ports


def _smoothed(points: list[Point]) -> Floats:
    """A curve through the points that is level at each."""
    curve = points[:1]
    for (x, y), (next_x, next_y) in pairwise(points):
        curve += [((x + next_x) / 2, y), ((x + next_x) / 2, next_y), (next_x, next_y)]
    return np.array(curve)
