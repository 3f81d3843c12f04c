"""The user's positions, stretched across and down until the boxes have room.

dagitty too stretches each axis to its window.
"""

import math
from collections.abc import Sequence

import numpy as np

from causalcli.expressions.values import Floats, Mask
from causalcli.render.plots.shapes import PAGE_WIDTH

APART, LINKED_APART = 10.0, 28.0  # the least gap between two boxes, and between two that need room for an arrow
_GROWTH = 1.08 ** np.arange(16)
_FULL_PAGE = 25  # boxes


def canvas(sizes: Floats, edges: int) -> Floats:
    """(2,) the span of the centres that gives these boxes and their edges room."""
    area = 1.25 * float((sizes + 50).prod(axis=1).sum()) * max(edges / len(sizes), 1) ** 0.75
    width = min(math.sqrt(1.6 * area), max(_page(len(sizes)) - sizes[:, 0].max(), PAGE_WIDTH / 2))
    return np.array([width, min(area / width, 1.05 * width)])


def stretch(positions: Floats, sizes: Floats, edges: Sequence[tuple[int, int]]) -> Floats:
    """(2,) the points in a unit of each axis. `positions` is (boxes, 2), with NaN for a box that has none."""
    known = np.flatnonzero(~np.isnan(positions[:, 0]))
    extent = np.ptp(positions[known], axis=0)
    extent = np.where(extent > 1e-12, extent, np.inf)
    width, height = canvas(sizes, len(edges)) * math.sqrt(len(known) / len(sizes))
    if np.isfinite(extent).all():  # keep the drawing's own proportions, unless they waste the page
        height = float(np.clip(width * extent[1] / extent[0], 0.6 * height, 1.1 * height))
    one, other = (known[side] for side in np.triu_indices(len(known), 1))
    apart = np.abs(positions[one] - positions[other]) / extent
    needed = (sizes[one] + sizes[other]) / 2 + gaps(len(sizes), edges)[one, other, None]
    close = (apart * (width, height) < needed).all(axis=1)
    widths, heights = width * _GROWTH, height * _GROWTH
    narrow = widths[:, None] * apart[close, 0] < needed[close, 0]  # (widths, pairs)
    low = heights[:, None] * apart[close, 1] < needed[close, 1]
    # A page can grow longer, but a wider drawing is shown with smaller text.
    too_wide = np.maximum((widths + sizes[:, 0].max()) / _page(len(sizes)), 1)
    too_long = np.maximum(heights / (1.3 * _page(len(sizes))), 1)
    cost = 0.8 * (narrow.astype(float) @ low.T) + np.log(np.outer(_GROWTH * too_wide**8, _GROWTH * too_long**2))
    across, down = np.unravel_index(cost.argmin(), cost.shape)
    return np.asarray(np.array([widths[across], heights[down]]) / extent)


def crowded(centres: Floats, sizes: Floats, edges: Sequence[tuple[int, int]]) -> Mask:
    """The boxes that must make way for an earlier one. NaN is no position."""
    apart, found = gaps(len(sizes), edges), np.zeros(len(sizes), dtype=bool)
    for at in range(1, len(sizes)):
        needed = (sizes[:at] + sizes[at]) / 2 + 0.6 * apart[at, :at, None]
        found[at] = ((np.abs(centres[:at] - centres[at]) < needed).all(axis=1) & ~found[:at]).any()
    return found


def gaps(boxes: int, edges: Sequence[tuple[int, int]]) -> Floats:
    """(boxes, boxes) the space that each pair needs between them."""
    apart = np.full((boxes, boxes), APART)
    for cause, effect in edges:
        apart[cause, effect] = apart[effect, cause] = LINKED_APART
    return apart


def _page(boxes: int) -> float:
    return PAGE_WIDTH * math.sqrt(max(boxes / _FULL_PAGE, 1))
