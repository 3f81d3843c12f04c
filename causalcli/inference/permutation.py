"""The rank of an estimate among its placebos, which is what a permutation test counts."""

from collections.abc import Iterable

MAX_PLACEBOS = 999
_TIED = 1 - 1e-9


def rank_among(size: float, placebos: Iterable[float]) -> int:
    """How many are at least this large, itself among them. A tie, to within rounding, counts against it."""
    return 1 + sum(not placebo < size * _TIED for placebo in placebos)
