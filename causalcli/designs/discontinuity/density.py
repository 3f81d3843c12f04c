"""Do rows pile up on one side of the cutoff, as they would if they could choose their side?

As in McCrary (2008), the rows are counted in narrow bins that do not straddle the cutoff. The jump in those counts is
estimated as the outcome's is, with its bias taken off, and is judged against the noise of counting.
"""

from collections.abc import Iterator

import numpy as np

from causalcli.designs.discontinuity.bandwidths import FEWEST_VALUES, Bandwidths, chosen_bandwidths, spread
from causalcli.designs.discontinuity.checks import cutoff_fit
from causalcli.designs.discontinuity.jump import Jump
from causalcli.designs.discontinuity.sides import NEIGHBOURS, Side, Sides, variance
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats
from causalcli.gate.context import Context, PendingTest, about, unable
from causalcli.gate.thresholds import DENSITY_JUMP, DOUBTED_DENSITY_JUMP, FEWEST_TESTED_ROWS
from causalcli.inference.finding import Finding
from causalcli.numerics.variance import two_sided_p
from causalcli.results.refute import Check

NAME = "density"
_REACH = 4  # standard deviations of the running variable, beyond which rows are not counted
_NORMAL_MEDIAN = 0.455  # of a squared standard normal
_SPACED_VALUES = 2000  # the distinct values that are looked at for an even spacing


def run(context: Context) -> Iterator[Check | PendingTest]:
    for part in context.parts:
        try:
            yield _tested(part)
        except NotEstimableError:
            yield unable(part, None, NAME, "There are too few rows or distinct values to test for sorting.")


def _tested(part: Finding) -> PendingTest:
    fit = cutoff_fit(part)
    sides = fit.layout.sides
    if min(map(len, sides)) < FEWEST_TESTED_ROWS:
        raise NotEstimableError("too few rows")
    step, scale = _spacing(sides), spread(sides)
    width = scale / np.sqrt(sum(map(len, sides)))
    width = step * max(round(width / step), 1) if step else width
    starts = [_start(side, step, holds_cutoff=(side.sign > 0) == fit.layout.cutoff_is_above) for side in sides]
    reach = max(_REACH * scale, 2 * FEWEST_VALUES * width)
    below, above = (_counted(side, start, width, step, reach) for side, start in zip(sides, starts, strict=True))
    if min(len(below), len(above)) >= FEWEST_VALUES:
        bandwidths = chosen_bandwidths((below, above), NEIGHBOURS)
    else:
        bandwidths = Bandwidths(*[FEWEST_VALUES * width] * 2)
    jump = Jump((below, above), bandwidths, NEIGHBOURS)
    counts = [side.values[0, :count] for side, count in zip(jump.sides, jump.counts, strict=True)]
    squares, observed = np.concatenate(jump.weights) ** 2, np.concatenate(counts)
    noise = max(squares @ observed, squares.sum() * observed.mean())
    noise *= max(
        1, _lumpiness(jump) if step else _repeats(sides, bandwidths.main), _clustering(sides, jump, starts, width)
    )
    p_value = two_sided_p(jump.estimate, float(np.sqrt(noise)), np.inf if not step else max(len(observed), 30))
    heights = [
        max(side.sign * float(weights @ own), 0) for side, weights, own in zip(sides, jump.weights, counts, strict=True)
    ]
    gap, denser = abs(heights[1] - heights[0]), max(heights)
    if gap < DOUBTED_DENSITY_JUMP * denser:
        change = heights[1] / heights[0] - 1
        found = f"Rows are {abs(change):.0%} {'denser' if change > 0 else 'sparser'} just above the cutoff"
        found += " than just below it"
    else:
        found = f"Rows seem under half as dense just {'below' if heights[0] < heights[1] else 'above'} the cutoff"
        found += " as on its other side"
    message = (
        f"{found}. They may have chosen their side, or been lost on one, and then the two sides are not alike. "
        "Find out how the running variable was recorded."
    )
    is_large = gap > DENSITY_JUMP * denser
    passing = f"{found}, which chance could give." if is_large else f"{found}."
    doubt = None
    if max(gap, np.sqrt(noise)) >= DOUBTED_DENSITY_JUMP * denser:
        doubt = f"{found}. The counts are too few or too lumpy to rule out that half are missing from one side."
    return PendingTest(about(part, None, NAME, "fail", message, p_value), passing, is_large, doubt)


def _spacing(sides: Sides) -> float:
    """The step between the running variable's values, if they are evenly spaced near the cutoff; or else 0."""
    near = (np.unique(side.distance)[:_SPACED_VALUES] for side in sides)
    gaps = np.sort(np.concatenate([np.diff(values) for values in near]))
    if not len(gaps):
        return 0.0
    steps = gaps / gaps[len(gaps) // 4]
    whole = np.round(steps)
    even = (np.abs(steps - whole) < 0.05) & (whole > 0)
    return float(gaps[even].sum() / whole[even].sum()) if even.mean() > 0.9 else 0.0


def _start(side: Side, step: float, *, holds_cutoff: bool) -> float:
    """Where the first bin begins: half a step before the first value that a row on this side could have."""
    if not step:
        return 0.0
    first = side.nearest[0] - step * np.floor(side.nearest[0] / step + 0.05)
    if first < 0.05 * step and not holds_cutoff:
        first += step
    return float(first - step / 2)


def _counted(side: Side, start: float, width: float, step: float, reach: float) -> Side:
    """The whole bins as rows of their own, with their counts as values."""
    count = int((min(side.distance[-1] + step * 0.55, reach) - start) / width)
    edges = start + width * np.arange(count + 1)
    counts = np.diff(np.searchsorted(side.distance, edges)).astype(float)
    return Side(side.sign, np.abs(edges[:-1] + width / 2), counts[None], np.arange(count))


def _lumpiness(jump: Jump) -> float:
    """How much more the bins differ from their neighbours than counting explains, as when scores favour some values.

    It is a median, so a heap at the cutoff does not excuse itself.
    """
    ratios: list[Floats] = []
    for side, count in zip(jump.sides, jump.counts, strict=True):
        counts = side.values[0, : max(count, 20)]
        expected = counts[:-2] + 4 * counts[1:-1] + counts[2:]
        ratios.append(np.diff(counts, 2) ** 2 / np.maximum(expected, 1))
    return float(np.median(np.concatenate(ratios))) / _NORMAL_MEDIAN


def _repeats(sides: Sides, bandwidth: float) -> float:
    """How many rows share a row's value, as the people of one district do. The values at the cutoff are left out."""
    near = (side.distance[: side.within(bandwidth)] for side in sides)
    sizes = np.concatenate([np.unique(distance, return_counts=True)[1][1:] for distance in near])
    return float(sizes @ sizes / max(sizes.sum(), 1))


def _clustering(sides: Sides, jump: Jump, starts: list[float], width: float) -> float:
    """The variance of the jump by clusters, over that by rows."""
    if sides[0].clusters is None:
        return 1.0
    scores = []
    for side, weights, start in zip(sides, jump.weights, starts, strict=True):
        edges = np.searchsorted(side.distance, start + width * np.arange(len(weights) + 1))
        scores.append(np.r_[np.zeros(edges[0]), np.repeat(weights, np.diff(edges))])
    by_row = float(sum(own @ own for own in scores))
    return variance(sides, scores) / by_row if by_row else 1.0
