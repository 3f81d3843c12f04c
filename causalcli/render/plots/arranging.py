"""Which layout a graph gets: the user's own, columns, or one that is made to fit a page."""

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.values import Floats
from causalcli.progress import note
from causalcli.render.plots.columns import in_columns
from causalcli.render.plots.placing import placed
from causalcli.render.plots.routing import routed
from causalcli.render.plots.scaling import crowded, stretch
from causalcli.render.plots.shapes import PAGE_WIDTH, Layout
from causalcli.render.sketch import Sketch

MAX_PLACED, MAX_ROUTED = 40, 1000  # boxes that are found a place one by one; and edges that are found a way
_MOST_PLACED_EDGES, _FEW_CROSSINGS = 150, 1
_ENLARGEMENTS = (1, 1.15, 1.35, 1.7)
_NOWHERE = (np.nan, np.nan)


def arranged(parts: Sketch, sizes: Floats) -> Layout:
    """`sizes` is (boxes, 2): the least width and height of each."""
    positions = np.array([parts.positions.get(at, _NOWHERE) for at in range(len(sizes))])
    unplaced = sum(bool(box.name) and at not in parts.positions for at, box in enumerate(parts.boxes))
    if parts.positions and unplaced <= MAX_PLACED:
        if len(parts.arrows) > MAX_ROUTED:
            cause = f"a graph with positions and more than {MAX_ROUTED:,} edges is too large to draw"
            raise InputError(cause, "use --format dot, and draw it with Graphviz")
        bends = np.array([parts.bends.get(at, _NOWHERE) for at in range(len(parts.arrows))]).reshape(-1, 2)
        corner, scale = np.nanmin(positions, axis=0), stretch(positions, sizes, parts.arrows)
        return _freely(parts, sizes, (positions - corner) * scale, (bends - corner) * scale)
    if parts.positions:
        note(f"over {MAX_PLACED} variables have no position, so the picture uses none of the positions")
    layout, crossings = in_columns(sizes, parts.arrows)
    low, high = layout.bounds()
    is_clear = crossings <= _FEW_CROSSINGS and (high - low).max() <= PAGE_WIDTH
    if is_clear or len(sizes) > MAX_PLACED or len(parts.arrows) > _MOST_PLACED_EDGES:
        return layout
    return _freely(parts, sizes, positions, np.full((len(parts.arrows), 2), np.nan))


def _freely(parts: Sketch, sizes: Floats, given: Floats, bends: Floats) -> Layout:
    free = np.isnan(given[:, 0]) | crowded(given, sizes, parts.arrows)
    question = [at for role in ("treatment", "outcome") for at, box in enumerate(parts.boxes) if box.role == role]
    centres = placed(given, free, sizes, parts.arrows, question)
    # A control point far off the page would shrink the rest to nothing.
    reach = np.ptp(centres, axis=0).max() * 2
    bends = np.clip(bends, centres.min(axis=0) - reach, centres.max(axis=0) + reach)
    for factor in _ENLARGEMENTS:
        arrows, blocked = routed(centres * factor, sizes, parts.arrows, bends * factor)
        if not blocked or len(parts.arrows) > _MOST_PLACED_EDGES:
            break
    if blocked:
        note("the graph is so crowded that some edges of its picture touch a box that is not theirs")
    return Layout(centres * factor, sizes, arrows)
