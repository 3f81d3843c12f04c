"""A layered layout from left to right, after Sugiyama, Tagawa and Toda (1981).

An edge that spans several layers gets a waypoint in each, so it never passes through a box.
"""

from bisect import bisect, insort
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import networkx as nx

from causalcli.errors import InputError

MAX_WAYPOINTS = 10_000
_SWEEPS = 8
_BOX_GAP, _WAYPOINT_GAP = 20.0, 9.0

Links = list[list[int]]


@dataclass(frozen=True)
class Placement:
    """Boxes come first, numbered as they were given, and then waypoints."""

    layer: list[int]
    y: list[float]
    routes: list[list[int]]  # for each edge: its cause, its waypoints, its effect
    crossings: int


def layered(heights: Sequence[float], edges: Sequence[tuple[int, int]]) -> Placement:
    layer = _layers(len(heights), edges)
    if sum(layer[effect] - layer[cause] for cause, effect in edges) > MAX_WAYPOINTS:
        raise InputError("the graph has too many long edges to draw", "use --format dot, and draw it with Graphviz")
    routes = []
    for cause, effect in edges:
        between = range(layer[cause] + 1, layer[effect])
        routes.append([cause, *range(len(layer), len(layer) + len(between)), effect])
        layer += between
    before: Links = [[] for _ in layer]
    after: Links = [[] for _ in layer]
    for left, right in (step for route in routes for step in pairwise(route)):
        before[right].append(left)
        after[left].append(right)
    columns: Links = [[] for _ in range(max(layer) + 1)]
    for item, depth in enumerate(layer):
        columns[depth].append(item)
    room = [height + _BOX_GAP for height in heights] + [_WAYPOINT_GAP] * (len(layer) - len(heights))
    columns, crossings = _untangled(columns, before, after)
    return Placement(layer, _spread(columns, before, after, room), routes, crossings)


def _layers(count: int, edges: Sequence[tuple[int, int]]) -> list[int]:
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(count))
    graph.add_edges_from(edges)
    layer = [0] * count
    generations = list(nx.topological_generations(graph))
    for depth, generation in reversed(list(enumerate(generations))):
        for node in generation:
            # Moving up to its first effect shortens more edges than it stretches.
            moves = graph.out_degree(node) >= max(graph.in_degree(node), 1)
            layer[node] = min(layer[child] for child in graph.successors(node)) - 1 if moves else depth
    return layer


def _untangled(columns: Links, before: Links, after: Links) -> tuple[Links, int]:
    """Sort each column by its neighbours' mean rank, back and forth, and keep the order with fewest crossings."""
    rank = {item: float(at) for column in columns for at, item in enumerate(column)}
    best, fewest = columns, _crossings(columns, after, rank)
    for sweep in range(_SWEEPS):
        columns = [list(column) for column in columns]
        links = after if sweep % 2 else before
        for column in reversed(columns) if sweep % 2 else columns:
            pull = {item: fmean([rank[other] for other in links[item]] or [rank[item]]) for item in column}
            if sweep % 4 > 1:
                column.reverse()  # ties then fall the other way
            column.sort(key=pull.__getitem__)
            rank |= {item: at for at, item in enumerate(column)}
        if (crossings := _crossings(columns, after, rank)) < fewest:
            best, fewest = columns, crossings
    return best, fewest


def _crossings(columns: Links, after: Links, rank: dict[int, float]) -> int:
    count = 0
    for column in columns:
        ends: list[float] = []
        for end in (end for item in column for end in sorted(rank[other] for other in after[item])):
            count += len(ends) - bisect(ends, end)
            insort(ends, end)
    return count


def _spread(columns: Links, before: Links, after: Links, room: Sequence[float]) -> list[float]:
    """Move each item towards its neighbours, in order and without overlap."""
    y = [0.0] * len(room)
    for sweep in range(4 * _SWEEPS):
        for column in reversed(columns) if sweep % 2 else columns:
            wanted = [fmean([y[other] for other in before[item] + after[item]] or [y[item]]) for item in column]
            gaps = [(room[one] + room[other]) / 2 for one, other in pairwise(column)]
            down, up = wanted[:], wanted[:]
            for at, gap in enumerate(gaps):
                down[at + 1] = max(down[at + 1], down[at] + gap)
            for at, gap in reversed(list(enumerate(gaps))):
                up[at] = min(up[at], up[at + 1] - gap)
            for item, low, high in zip(column, down, up, strict=True):
                y[item] = (low + high) / 2
    return y
