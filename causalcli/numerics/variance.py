"""From influence values to standard errors, intervals and tests.

An estimate's influence values are (estimates, n), scaled so that their cross-products, summed within clusters if
there are any, are its covariance. Differences, ratios and subgroup tests are then arithmetic on those values.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads `special` on first use, so that it can be loaded while the data are read

from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats
from causalcli.numerics.groups import Grouping
from causalcli.numerics.least_squares import factored
from causalcli.words import counted

FEW_CLUSTERS = 50
_WHOLE_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True)
class Counts:
    """What a small-sample correction needs."""

    rows: int
    parameters: int
    clusters: int | None = None

    def __post_init__(self) -> None:
        if self.rows <= self.parameters:
            cause = f"{counted(self.rows, 'row')} cannot support a model with {counted(self.parameters, 'parameter')}"
            raise NotEstimableError(cause, "adjust for fewer terms, or use more rows")
        if self.clusters == 1:
            raise NotEstimableError("all rows are in one cluster", "cluster by another column, or by none")

    @property
    def degrees(self) -> int:
        return self.clusters - 1 if self.clusters else self.rows - self.parameters

    @property
    def inflation(self) -> float:
        """Of a standard error: HC1's, or with clusters CR1's, G/(G-1) (n-1)/(n-k)."""
        spare = self.rows - self.parameters
        ratio = self.clusters / (self.clusters - 1) * (self.rows - 1) / spare if self.clusters else self.rows / spare
        return float(np.sqrt(ratio))


def leave_one_out(residuals: Floats, leverage: Floats) -> Floats:
    """HC3's residuals (MacKinnon and White 1985). A row of leverage 1 adds nothing."""
    return np.divide(residuals, 1 - leverage, out=np.zeros_like(residuals), where=leverage < _WHOLE_LEVERAGE)


def residual_scores(
    residuals: Floats, weights: Floats | None, errors: str, counts: Counts, leverage: Floats | None
) -> Floats:
    """Weighted residuals, with the small-sample correction of this kind of error. `leverage` is needed for hc3."""
    scores = residuals if weights is None else residuals * weights
    if errors == "hc3" and leverage is not None:
        return leave_one_out(scores, leverage if weights is None else leverage * weights)
    return scores if errors == "sandwich" else scores * counts.inflation


def cluster_sums(influence: Floats, clusters: Grouping | None) -> Floats:
    if clusters is None:
        return influence
    return np.array([np.bincount(clusters.codes, row, clusters.levels or 0) for row in influence])


def covariance(influence: Floats, clusters: Grouping | None) -> Floats:
    if clusters is not None and clusters.crossed is not None:
        return _two_way_covariance(influence, clusters)
    sums = cluster_sums(influence, clusters)
    return sums @ sums.T


def _two_way_covariance(influence: Floats, clusters: Grouping) -> Floats:
    """The two ways, less what both count. If that is no covariance, their sum, which errs on the safe side."""
    first, second = (covariance(influence, way) for way in clusters.ways)
    both = first + second - covariance(influence, clusters.cells)
    norms = np.maximum(np.sqrt(np.diagonal(first + second)), 1e-150)
    is_sound = not np.isfinite(both).all() or np.linalg.eigvalsh(both / norms / norms[:, None])[0] > -1e-10
    return both if is_sound else first + second


def jackknife_covariance(estimates: Floats, left_out: Floats) -> Floats:
    """CV3 of MacKinnon, Nielsen and Webb (2023), from (clusters, estimates) that each leave one cluster out."""
    shifts = left_out - estimates
    return (len(shifts) - 1) / len(shifts) * shifts.T @ shifts


def critical_value(level: float, degrees: float) -> float:
    return float(scipy.special.stdtrit(degrees, (1 + level) / 2))


def two_sided_p(shift: float, error: float, degrees: float) -> float:
    if error == 0:
        return float(shift == 0)
    return float(2 * scipy.special.stdtr(degrees, -abs(shift / error)))


def wald_test(values: Floats, spread: Floats, degrees: float) -> tuple[float, float]:
    """The F statistic and p-value of 'all of `values` are zero', given their covariance."""
    factors = factored(spread)
    if not factors.rank:
        return (np.inf, 0.0) if values.any() else (0.0, 1.0)
    squares = float(values @ factors.solve(values))
    tail = scipy.special.fdtrc(factors.rank, degrees, squares / factors.rank) if np.isfinite(degrees) else None
    return squares / factors.rank, float(scipy.special.chdtrc(factors.rank, squares) if tail is None else tail)
