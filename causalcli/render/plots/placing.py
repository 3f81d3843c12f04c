"""Places for the boxes that have none, by simulated annealing (Davidson and Harel 1996).

Each box in turn is drawn to a point of a lattice, by a cost of crossings, lines through boxes, length and direction.
The draws are seeded, so a graph always gets the same places.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.progress import tracked
from causalcli.render.plots.scaling import canvas, gaps

_STEP = 20.0  # of the lattice
_TRIED, _MOST_NEIGHBOURS = 160, 24  # places and edges that are weighed in one move
_WORK, _MOST_SWEEPS = 400_000, 50  # pairs of edges in all sweeps
_HOT, _COLD = 4.0, 0.15
# Costs, in crossings.
_OVERLAP, _THROUGH, _CROWDING = 1e4, 3.0, 1.5
_UPWARDS, _LENGTH, _STRAYING, _SLANT = 1 / 50, 1 / 300**2, 1 / 8, 1 / 50  # for each point, or square point
_ELBOW_ROOM = 45.0
_CLEARANCE = 8.0

Reals = NDArray[np.floating[Any]]  # the search runs in single precision, which is quicker


@dataclass(frozen=True, eq=False)
class _Annealing:
    centres: Reals  # (boxes, 2), changed in place
    sizes: Reals
    edges: Integers  # (edges, 2)
    apart: Reals  # (boxes, boxes)
    wanted: Reals  # (boxes, 2) where a box that had to make way should have been; otherwise NaN
    question: Sequence[int]  # the treatment and the outcome, which look best in one row and in that order
    upwards: float  # causes go above their effects, or beside them on the left

    def costs(self, box: int, places: Reals) -> Reals:
        """(places,) of putting `box` at each of (places, 2)."""
        centres, others = self.centres, np.arange(len(self.centres)) != box
        is_own = (self.edges == box).any(axis=1)
        own, rest = self.edges[is_own][:_MOST_NEIGHBOURS], self.edges[~is_own]
        neighbours = own.sum(axis=1) - box
        needed = (self.sizes + self.sizes[box]) / 2 + self.apart[box, :, None]
        spare = np.maximum(*(np.abs(places[:, None, axis] - centres[:, axis]) - needed[:, axis] for axis in (0, 1)))
        cost = (_OVERLAP * (spare < 0) + _CROWDING * np.clip(1 - spare / _ELBOW_ROOM, 0, 1) ** 2) @ others

        # Own edges against the other boxes, (places, own, boxes); and other edges against this box, (places, rest).
        halves = self.sizes / 2 + _CLEARANCE
        through = _THROUGH + len(self.edges) / 12  # the way round a box crosses more in a dense graph
        sides, hits = _passing(places[:, None, None], centres[neighbours, None], centres, halves)
        cost += through * (hits & others & (neighbours[:, None] != np.arange(len(centres)))).sum(axis=(1, 2))
        starts, ends = centres[rest[:, 0]], centres[rest[:, 1]]
        own_side, hits = _passing(starts, ends, places[:, None], halves[box])
        cost += through * hits.sum(axis=1)
        far_side, _ = _passing(starts, ends, centres[neighbours, None], halves[box])
        far_side[(neighbours[:, None, None] == rest).any(axis=2)] = 0
        parted = sides[:, :, rest[:, 0]] * sides[:, :, rest[:, 1]] < 0
        cost += (parted & (own_side[:, None] * far_side < 0)).sum(axis=(1, 2))

        spans = (centres[neighbours] - places[:, None]) * np.where(own[:, :1] == box, 1, -1)  # from cause to effect
        cost += _LENGTH * (spans**2).sum(axis=(1, 2))
        cost += self.upwards * np.maximum(2 * _STEP - spans[:, :, 1] - np.maximum(spans[:, :, 0], 0) / 4, 0).sum(axis=1)
        cost += _STRAYING * np.nan_to_num(np.hypot(*(places - self.wanted[box]).T))
        if box in self.question and len(self.question) == 2:
            treatment, outcome = (places if one == box else centres[one] for one in self.question)
            across, down = (outcome - treatment).T
            cost += _SLANT * (np.abs(down) + 2 * np.maximum(8 * _STEP - across, 0))
        return np.asarray(cost)


def placed(
    given: Floats, free: Mask, sizes: Floats, edges: Sequence[tuple[int, int]], question: Sequence[int]
) -> Floats:
    """(boxes, 2) centres. Only `free` boxes move; one that has a `given` place stays near it."""
    if not free.any():
        return given
    generator, low, high = np.random.default_rng(0), *_room(given, sizes, len(edges))
    cells = ((high - low) // _STEP + 1).astype(int)

    def anywhere(count: int) -> Reals:
        return np.asarray(low + _STEP * generator.integers(cells, size=(count, 2)))

    centres = np.where(np.isnan(given), anywhere(len(given)), given).astype(np.float32)
    links = np.array(edges, dtype=int).reshape(-1, 2)
    upwards = _UPWARDS if free.all() else _UPWARDS / 4  # the user's own drawing may run any way
    state = _Annealing(centres, sizes.astype(np.float32), links, gaps(len(sizes), edges), given, question, upwards)
    sweeps = int(np.clip(_WORK / (free[links].sum() * len(links) + 1), 4, _MOST_SWEEPS))
    temperatures = [*np.geomspace(_HOT * max(len(links) / 20, 1), _COLD, sweeps), 0, 0]
    for temperature in tracked(temperatures, "placing variables", len(temperatures)):
        for box in np.flatnonzero(free).tolist():
            near = np.clip(centres[box] + _STEP * generator.integers(-3, 4, size=(_TRIED // 4, 2)), low, high)
            places = np.vstack([centres[box], near, anywhere(_TRIED - len(near))], dtype=np.float32)
            cost = state.costs(box, places)
            if cost.min() >= _OVERLAP:  # the page is full
                places[0] = centres[box, 0], (centres[:, 1] + sizes[:, 1] / 2).max() + sizes[box, 1] + _STEP
                cost[0] = 0
            centres[box] = places[(cost - temperature * generator.gumbel(size=len(cost))).argmin()]
    return np.where(free[:, None], centres, given)


def _room(given: Floats, sizes: Floats, edges: int) -> tuple[Reals, Reals]:
    """The corners of the lattice, which reaches past the boxes that have a place."""
    span, known = canvas(sizes, edges), given[~np.isnan(given[:, 0])]
    if not len(known):
        return np.zeros(2), span
    margin = np.maximum((span - np.ptp(known, axis=0)) / 2, (0, 4 * _STEP))
    return known.min(axis=0) - margin, known.max(axis=0) + margin


def _passing(starts: Reals, ends: Reals, centres: Reals, halves: Reals) -> tuple[Reals, Mask]:
    """The side of each line that each box is on, as a sign, and whether they meet. All are (..., 2), and broadcast."""
    dx, dy = ends[..., 0] - starts[..., 0], ends[..., 1] - starts[..., 1]
    x, y = centres[..., 0] - starts[..., 0], centres[..., 1] - starts[..., 1]
    sides = dx * y - dy * x
    # They meet unless the line's normal or one of the axes parts them.
    meet = np.abs(sides) < np.abs(dx) * halves[..., 1] + np.abs(dy) * halves[..., 0]
    meet &= np.abs(x - dx / 2) < np.abs(dx) / 2 + halves[..., 0]
    meet &= np.abs(y - dy / 2) < np.abs(dy) / 2 + halves[..., 1]
    return sides, meet
