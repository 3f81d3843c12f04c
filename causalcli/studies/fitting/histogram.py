"""A variable with no causes and no familiar shape, as a few uniform pieces."""

from itertools import pairwise

import numpy as np

from causalcli.expressions.values import Floats, value_label
from causalcli.studies.fitting.terms import significant, written

_MAX_PIECES = 12


def histogram(values: Floats, tolerance: float, *, whole: bool) -> str:
    """Splits the piece that is furthest from uniform, until each is within `tolerance` as a share of all rows."""
    ordered = np.sort(values)
    cuts = [0, len(ordered)]
    while len(cuts) <= _MAX_PIECES:
        gap, cut = max(_worst_gap(ordered, start, end, whole) for start, end in pairwise(cuts))
        if gap <= tolerance * len(ordered):
            break
        cuts = sorted([*cuts, cut])
    text = _piece(ordered[cuts[-2] :], whole, is_last=True)
    for start, end in reversed(list(pairwise(cuts[:-1]))):
        chance = significant((end - start) / (len(ordered) - start))
        text = f"{_piece(ordered[start:end], whole)} if bernoulli({chance}) else {text}"
    return f"round({text})" if whole else text


def _worst_gap(ordered: Floats, start: int, end: int, whole: bool) -> tuple[float, int]:
    """How many rows a uniform piece misplaces at worst, and where. Equal values are never parted."""
    piece = ordered[start:end]
    cuts = np.flatnonzero(np.diff(piece)) + 1
    if not len(cuts):
        return 0.0, start
    low, width = piece[0] - whole / 2, piece[-1] - piece[0] + whole
    before, after = piece[cuts - 1] + whole / 2, piece[cuts] - whole / 2
    gaps = np.maximum(*(np.abs(cuts - len(piece) * (edge - low) / width) for edge in (before, after)))
    return float(gaps.max()), start + int(cuts[gaps.argmax()])


def _piece(piece: Floats, whole: bool, *, is_last: bool = False) -> str:
    if piece[0] == piece[-1]:
        return value_label(piece[0])
    low, high = piece[0] - whole / 2, piece[-1] + whole / 2
    precision = min((high - low) / 100, 0.1 if whole else abs(low) / 2 or np.inf)
    if is_last and piece.mean() - low < (high - low) / 3:  # a long upper tail
        return f"{written(low, precision)} + exponential({significant(1 / (piece.mean() - low))})"
    return f"uniform({written(low, precision)}, {written(high, precision)})"
