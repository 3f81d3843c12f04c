"""The least-squares kernel: normal equations on centred columns, which add up over blocks of rows."""

from dataclasses import dataclass

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.values import Floats, Mask

# A column is redundant when the earlier ones leave less than this share of its sum of squares unexplained.
REDUNDANT = 1e-10
_NARROW, _LONG = 7, 16_000  # for so few columns and so many rows, BLAS is twice as quick a column at a time
_FACTORED_CELLS = 2**15  # at a time: each reflection sweeps them all, so they should stay in the nearest cache


def gram(columns: Floats, weights: Floats | None = None) -> Floats:
    """(..., k, n) to (..., k, k) weighted cross-products."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = columns if weights is None else columns * np.sqrt(weights)[..., None, :]
        if scaled.ndim != 2 or len(scaled) > _NARROW or scaled.shape[1] < _LONG:
            return scaled @ scaled.swapaxes(-1, -2)
        cross = np.empty((len(scaled), len(scaled)))
        for index, column in enumerate(scaled):
            cross[index, index:] = cross[index:, index] = scaled[index:] @ column
        return cross


def triangular_factor(columns: Floats) -> Floats:
    """(k, n) to (k, at most k) columns with the same cross-products, by Householder's reflections."""
    step = max(_FACTORED_CELLS // len(columns), 8 * len(columns))
    runs = (columns[:, start : start + step] for start in range(0, columns.shape[1], step))
    factors = [np.asarray(np.linalg.qr(run.T, "r")).T for run in runs]
    return factors[0] if len(factors) == 1 else triangular_factor(np.hstack(factors))


@dataclass(frozen=True, eq=False)
class Factored:
    """A Gram matrix, inverted on the columns that are not redundant given the ones before them."""

    kept: Mask  # (k,)
    root: Floats  # (k, k), lower triangular; `root @ columns` is orthonormal, and zero for redundant columns

    @property
    def rank(self) -> int:
        return int(self.kept.sum())

    def solve(self, right: Floats) -> Floats:
        return self.root.T @ (self.root @ right)

    def leverage(self, columns: Floats) -> Floats:
        """(n,), before weights."""
        orthonormal = self.root @ columns
        return np.asarray(np.einsum("kn,kn->n", orthonormal, orthonormal))


def factored(cross: Floats, tolerance: float = REDUNDANT) -> Factored:
    if not np.isfinite(cross).all():
        raise InputError("a column holds numbers too large to square (beyond 1e150)", "rescale it")
    norms = np.sqrt(np.abs(np.diagonal(cross)))
    norms = np.where(norms > 0, norms, 1.0)
    unit = cross / norms / norms[:, None]
    try:
        lower = np.linalg.cholesky(unit)
        kept = np.diagonal(lower) ** 2 > tolerance
    except np.linalg.LinAlgError:
        kept = np.zeros(len(unit), dtype=bool)
    if not kept.all():
        lower, kept = _cholesky_skipping(unit, tolerance)
    return Factored(kept, np.tril(np.linalg.inv(lower)) * kept[:, None] / norms)


def _cholesky_skipping(unit: Floats, tolerance: float) -> tuple[Floats, Mask]:
    lower, kept = np.zeros_like(unit), np.zeros(len(unit), dtype=bool)
    for index in range(len(unit)):
        rest = unit[index:, index] - lower[index:, :index] @ lower[index, :index]
        kept[index] = rest[0] > tolerance
        if kept[index]:
            lower[index:, index] = rest / np.sqrt(rest[0])
        else:
            lower[index] = np.arange(len(unit)) == index
    return lower, kept


def with_intercept(*blocks: Floats) -> Floats:
    return np.vstack([np.ones(blocks[0].shape[-1]), *blocks])


def residuals(targets: Floats, columns: Floats, weights: Floats | None = None) -> Floats:
    """What is left of (m, n) or (n,) `targets` after regressing each on (k, n) `columns`."""
    weighted = targets if weights is None else targets * weights
    return targets - factored(gram(columns, weights)).solve(columns @ weighted.T).T @ columns


def full_rank_solutions(crosses: Floats, rights: Floats) -> Floats:
    """Solve (fits, k, k) normal equations at once. A fit with a redundant column gives NaN: it needs `factored`."""
    norms = np.sqrt(np.abs(np.diagonal(crosses, 0, 1, 2)))
    norms = np.where(norms > 0, norms, 1.0)
    unit = crosses / norms[:, None] / norms[:, :, None]
    sound = np.linalg.eigvalsh(unit)[:, 0] > REDUNDANT
    solutions = np.full(rights.shape, np.nan)
    solutions[sound] = np.linalg.solve(unit[sound], (rights / norms)[sound, :, None])[..., 0] / norms[sound]
    return solutions
