"""Edges between boxes that have their places: straight, or bent as the user drew them, unless something is in the way.

The page is a raster that holds the boxes and the ink of the edges so far. Each edge tries a family of curves, and takes
the one that costs least: a crossing runs over little ink, and a line that merges with another over much.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.progress import tracked
from causalcli.render.plots.shapes import HEAD, Arrow, bernstein

_CELL, _MOST_CELLS, _MARGIN = 2.0, 2000, 160.0  # the cells on one side; the room round the boxes
_CLEARANCE, _INK_REACH, _HEAD_REACH = 4.0, 4.0, 7.0
# Costs, in points of a line that is run over.
_BLOCKED, _NEAR_BOX, _HEAD_INK, _BENDING, _BOWING, _SHIFTING = 1e4, 1.0, 5.0, 8.0, 0.3, 4.0
_CLEAN = 4.0  # no other curve could be better than one that costs so little
_FEW_EDGES = 150  # which get a second turn, once all are drawn
_BOWS = (0, *(sign * bow for bow in (12, 24, 38, 55, 75, 100, 135, 180, 240) for sign in (-1, 1)))
_SHIFTS = (0, -0.45, 0.45, -0.9, 0.9)
# A row for each curve: how far its two inner control points move sideways, and its two ends along their boxes.
_AS_DRAWN = np.zeros((1, 4))
_EVEN = np.array([(bow, bow, start, end) for bow, start, end in product(_BOWS[:-4], (0, -0.7, 0.7), _SHIFTS)])
_UNEVEN = np.array([(*bows, shift, shift) for bows in product(_BOWS, _BOWS) for shift in (0, -0.9, 0.9)])


class _Page:
    def __init__(self, centres: Floats, sizes: Floats) -> None:
        self.centres, self.halves = centres, sizes / 2
        low, high = (centres - self.halves).min(axis=0) - _MARGIN, (centres + self.halves).max(axis=0) + _MARGIN
        self.corner, self.cell = low, max(_CELL, float((high - low).max()) / _MOST_CELLS)
        self.shape = ((high - low) // self.cell + 1).astype(int)
        self.ink = np.zeros(self.shape.prod(), dtype=np.float32)
        # Which box each cell is in, and which it is near; -1 for none.
        self.inside, self.near = (self._boxes(reach) for reach in (_CLEARANCE, 2.5 * _CLEARANCE))

    def _boxes(self, reach: float) -> Integers:
        owners = np.full(self.shape, -1, dtype=np.int16)
        for grown in (reach, 0):  # a box's own cells are never a neighbour's
            lows, highs = (self._cells(self.centres + sign * (self.halves + grown)) for sign in (-1, 1))
            for box, ((left, top), (right, bottom)) in enumerate(zip(lows, highs, strict=True)):
                owners[left : right + 1, top : bottom + 1] = box
        return owners.ravel()

    def _cells(self, points: Floats) -> Integers:
        return np.asarray(np.clip(((points - self.corner) / self.cell).astype(int), 0, self.shape - 1))

    def index(self, points: Floats) -> Integers:
        cells = self._cells(points)
        return np.asarray(cells[..., 0] * self.shape[1] + cells[..., 1])

    def around(self, points: Floats, reach: float) -> Integers:
        steps = np.arange(-reach, reach + 1e-9, _CELL)
        disc = np.array([(x, y) for x in steps for y in steps if x * x + y * y <= reach * reach + 1])
        return np.unique(self.index(points[:, None] + disc))

    def paint(self, line: Integers, head: Integers, sign: int) -> None:
        self.ink[line] += sign
        self.ink[head] += sign * _HEAD_INK

    def covers(self, box: int, points: Floats) -> Mask:
        (x, y), (across, down) = self.centres[box], self.halves[box] + 1
        return np.asarray((np.abs(points[..., 0] - x) < across) & (np.abs(points[..., 1] - y) < down))

    def best(self, edge: tuple[int, int], drawn: Floats, family: Floats) -> tuple[float, Floats]:
        """The cost and control points of the best of a family of changes to the (4, 2) curve `drawn`."""
        curves = self._changed(edge, drawn, family)
        longest = np.hypot(*np.diff(curves, axis=1).T).sum(axis=0).max()
        points = bernstein(np.linspace(0, 1, int(longest / (2 * self.cell)) + 8)) @ curves  # (curves, steps, 2)
        lengths = np.hypot(np.gradient(points[..., 0], axis=1), np.gradient(points[..., 1], axis=1))
        shown = ~(self.covers(edge[0], points) | self.covers(edge[1], points))
        lengths, cells = lengths * shown, self.index(points)
        blocked, near = (
            (one >= 0) & (one != edge[0]) & (one != edge[1]) for one in (self.inside[cells], self.near[cells])
        )
        remaining = np.cumsum(lengths[:, ::-1], axis=1)[:, ::-1]
        ink = self.ink[cells] * np.where(remaining < HEAD + 3, _HEAD_INK, 1)
        # A line that skims its own box hides where it starts or ends.
        skimming = np.maximum((lengths * (self.inside[cells] >= 0)).sum(axis=1) - 4 * _CLEARANCE, 0)
        cost = (lengths * (ink + _NEAR_BOX * near + _BLOCKED * blocked)).sum(axis=1) + 2 * skimming
        pieces = (shown[:, 1:] & ~shown[:, :-1]).sum(axis=1)
        cost += _BLOCKED * ((pieces != 1) | (remaining[:, 0] < HEAD + 4))
        cost += _BENDING * family[:, :2].any(axis=1) + _BOWING * np.abs(family[:, :2]).mean(axis=1)
        cost += _SHIFTING * np.abs(family[:, 2:]).sum(axis=1)
        return float(cost.min()), curves[cost.argmin()]

    def _changed(self, edge: tuple[int, int], drawn: Floats, family: Floats) -> Floats:
        dx, dy = drawn[3] - drawn[0]
        normal = np.array([-dy, dx]) / np.hypot(dx, dy)
        # An end moves sideways to the line, as far as the box reaches that way.
        start, end = (np.maximum(self.halves[box] - 4, 0) * normal for box in edge)
        thirds = np.linspace(0, 1, 4)[:, None]
        curves = drawn + family[:, 2, None, None] * start * (1 - thirds) + family[:, 3, None, None] * end * thirds
        curves[:, 1:3] += family[:, :2, None] * normal
        return np.asarray(curves)

    def trimmed(self, edge: tuple[int, int], curve: Floats) -> tuple[Arrow, Floats]:
        """The part between the two boxes, and points along it."""
        times = np.linspace(0, 1, 2 * int(np.hypot(*np.diff(curve, axis=0).T).sum()) + 8)
        points = bernstein(times) @ curve
        first = int(self.covers(edge[0], points).argmin())
        last = max(first + int(self.covers(edge[1], points[first:]).argmax()) - 1, first)
        base = first + int((np.hypot(*(points[first : last + 1] - points[last]).T) <= HEAD).argmax())
        start, end = times[max(first - 2, 0)], times[base]
        part = np.linalg.solve(bernstein(np.linspace(0, 1, 4)), bernstein(np.linspace(start, end, 4)) @ curve)
        return Arrow(np.asarray(part, dtype=float), points[last]), points[first : last + 1 : 3]


def routed(centres: Floats, sizes: Floats, edges: Sequence[tuple[int, int]], bends: Floats) -> tuple[list[Arrow], int]:
    """The arrows, and how many found no way round the boxes. `bends` is (edges, 2), with NaN for a straight edge."""
    page = _Page(centres, sizes)
    drawn = [
        _as_cubic(centres[cause], bend, centres[effect]) for (cause, effect), bend in zip(edges, bends, strict=True)
    ]
    # The user's own curves choose first, and then the short edges, which have least room to bend.
    order = sorted(range(len(edges)), key=lambda at: (np.isnan(bends[at, 0]), np.hypot(*(drawn[at][3] - drawn[at][0]))))
    arrows: dict[int, Arrow] = {}
    inked: dict[int, tuple[Integers, Integers]] = {}
    blocked: dict[int, bool] = {}
    turns = order * (2 if len(edges) <= _FEW_EDGES else 1)
    for at in tracked(turns, "drawing edges", len(turns)):
        if at in inked:
            page.paint(*inked[at], -1)
        cost, curve = page.best(edges[at], drawn[at], _AS_DRAWN)
        for family, enough in ((_EVEN, _CLEAN if len(edges) <= _FEW_EDGES else _BLOCKED), (_UNEVEN, _BLOCKED)):
            if cost >= enough:
                cost, curve = min((cost, curve), page.best(edges[at], drawn[at], family), key=lambda found: found[0])
        arrows[at], points = page.trimmed(edges[at], curve)
        inked[at] = (
            page.around(points, _INK_REACH),
            page.around((arrows[at].tip + arrows[at].curve[-1:]) / 2, _HEAD_REACH),
        )
        blocked[at] = cost >= _BLOCKED
        page.paint(*inked[at], 1)
    return [arrows[at] for at in range(len(edges))], sum(blocked.values())


def _as_cubic(start: Floats, bend: Floats, end: Floats) -> Floats:
    """dagitty's edge is a quadratic Bézier curve, with `bend` as its control point."""
    control = (start + end) / 2 if np.isnan(bend[0]) else bend
    return np.array([start, (start + 2 * control) / 3, (end + 2 * control) / 3, end])
