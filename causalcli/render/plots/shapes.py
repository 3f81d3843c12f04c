"""What a drawing of a graph is made of. Lengths are in points, and y points down."""

from dataclasses import dataclass

import numpy as np

from causalcli.expressions.values import Floats

PAGE_WIDTH = 740.0  # that the report shows with its text at nine tenths of full size
HEAD = 7.0  # an arrowhead's length


@dataclass(frozen=True, eq=False)
class Arrow:
    curve: Floats  # (3k + 1, 2) the control points of k cubic Bézier curves, which end at the base of the head
    tip: Floats  # (2,)


@dataclass(frozen=True, eq=False)
class Layout:
    centres: Floats  # (boxes, 2)
    sizes: Floats  # (boxes, 2) width and height
    arrows: list[Arrow]

    def bounds(self) -> tuple[Floats, Floats]:
        """The top left and bottom right corners."""
        corners = [self.centres - self.sizes / 2, self.centres + self.sizes / 2]
        points = np.vstack([*corners, *(along(arrow.curve, 12) for arrow in self.arrows)])
        return points.min(axis=0), points.max(axis=0)


def bernstein(times: Floats) -> Floats:
    """(times, 4) the weight of each control point of a cubic Bézier curve."""
    rest = 1 - times
    return np.stack([rest**3, 3 * rest**2 * times, 3 * rest * times**2, times**3], axis=-1)


def along(curve: Floats, steps: int) -> Floats:
    """(k * steps, 2) points on a chain of k curves."""
    weights = bernstein(np.linspace(0, 1, steps))
    return np.vstack([weights @ curve[at : at + 4] for at in range(0, len(curve) - 1, 3)])
