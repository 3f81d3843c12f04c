"""The rows on each side of a cutoff, nearest first, and polynomials fitted to those within a bandwidth."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causalcli.designs.discontinuity.neighbours import cut_short, neighbour_residuals
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.chunks import chunks
from causalcli.numerics.least_squares import factored
from causalcli.numerics.variance import leave_one_out

NEIGHBOURS = "nearest-neighbour"  # the kind of error that needs no fitted model
_SINGULAR = 1e-14
_NEAREST = 10
_INSIDE = 1 - 1e-12  # so that rounding does not bring in the rows at a bandwidth's very edge


@dataclass(frozen=True, eq=False)
class Side:
    sign: int  # -1 below the cutoff, and 1 above it
    distance: Floats  # (n,) from the cutoff, ascending
    values: Floats  # (m, n) the responses, and then any covariates
    rows: Integers  # (n,) in the sample
    weights: Floats | None = None
    clusters: Integers | None = None
    _residuals: dict[int, Floats] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.distance)

    @property
    def where(self) -> str:
        return "below" if self.sign < 0 else "above"

    def within(self, bandwidth: float) -> int:
        """How many rows the kernel gives any weight."""
        return int(np.searchsorted(self.distance, bandwidth * _INSIDE))

    @cached_property
    def nearest(self) -> list[float]:
        """The first few distinct distances."""
        found: list[float] = []
        start = 0
        while start < len(self) and len(found) < _NEAREST:
            found.append(float(self.distance[start]))
            start = int(np.searchsorted(self.distance, found[-1], "right"))
        return found

    def distinct_within(self, bandwidth: float) -> int:
        """Counted no further than `nearest`."""
        return sum(one < bandwidth * _INSIDE for one in self.nearest)

    @cached_property
    def distinct(self) -> int:
        return 1 + int(np.count_nonzero(self.distance[1:] != self.distance[:-1]))

    def take(self, rows: slice | Integers) -> "Side":
        weights, clusters = self.weights, self.clusters
        return Side(
            self.sign,
            self.distance[rows],
            self.values[:, rows],
            self.rows[rows],
            None if weights is None else weights[rows],
            None if clusters is None else clusters[rows],
        )

    def with_values(self, values: Floats) -> "Side":
        return replace(self, values=values)

    def neighbour_residuals(self, count: int) -> Floats:
        """(m, count), among the nearest `count` rows."""
        if count not in self._residuals:
            places, values = self.distance[:count], self.values[:, :count]
            wider = next((found for rows, found in self._residuals.items() if rows > count), None)
            found = neighbour_residuals(places, values) if wider is None else cut_short(wider, places, values)
            self._residuals[count] = found
        return self._residuals[count]


Sides = tuple[Side, Side]  # below, and above


def split(
    offsets: Floats,
    columns: Sequence[Floats],
    weights: Floats | None = None,
    clusters: Integers | None = None,
    *,
    cutoff_is_above: bool = True,
) -> Sides:
    """`offsets` are the running variable less the cutoff."""
    order = np.argsort(offsets)
    ordered = offsets.take(order)
    first = int(np.searchsorted(ordered, 0, "left" if cutoff_is_above else "right"))
    values = np.empty((len(columns), len(order)))
    for row, column in zip(values, columns, strict=True):
        column.take(order, out=row, mode="clip")
    whole = Side(
        1,
        np.abs(ordered, out=ordered),
        values,
        order,
        None if weights is None else weights.take(order),
        None if clusters is None else clusters.take(order),
    )
    below = whole.take(slice(first)).take(slice(None, None, -1))
    return replace(below, sign=-1, distance=below.distance.copy()), whole.take(slice(first, None))


class Polynomial:
    """Weighted least squares of a side's values on powers of offset / bandwidth, under a triangular kernel."""

    def __init__(self, side: Side, order: int, bandwidth: float) -> None:
        self.side, self.order, self.bandwidth, self.count = side, order, bandwidth, side.within(bandwidth)
        if not self.count:
            raise _too_few_values(side)
        self.origin = side.values[:, :1]  # taken off before any sum, so that a large level costs no digits
        cross, self.sums = np.zeros((order + 1, order + 2)), np.zeros((order + 1, len(side.values)))
        for rows in self._chunks(self.count):
            powers = self.powers(rows, order + 1)
            weighted = powers[:-1] * self.kernel(rows)
            cross += weighted @ powers.T
            self.sums += weighted @ (side.values[:, rows] - self.origin).T
        factors = factored(cross[:, :-1], _SINGULAR)
        if factors.rank <= order or side.distinct_within(bandwidth) <= order:
            raise _too_few_values(side)
        self.inverse = factors.solve(np.eye(order + 1))
        self.coefficients = self.inverse @ self.sums  # (order + 1, m), about the origin
        self.leak = self.inverse @ cross[:, -1]  # (order + 1,) into each coefficient, from the first power left out

    def _chunks(self, count: int) -> list[slice]:
        return [slice(rows.start, min(rows.stop, count)) for rows in chunks(count, 32)]

    def powers(self, rows: slice, highest: int) -> Floats:
        scaled = self.side.distance[rows] * (self.side.sign / self.bandwidth)
        powers = np.empty((highest + 1, len(scaled)))
        powers[0] = 1
        for power in range(highest):
            np.multiply(powers[power], scaled, out=powers[power + 1])
        return powers

    def kernel(self, rows: slice) -> Floats:
        kernel = 1 - self.side.distance[rows] / self.bandwidth
        return kernel if self.side.weights is None else kernel * self.side.weights[rows]

    def derivative(self, power: int) -> Floats:
        """(m,) the coefficients of one power, with the origin put back."""
        return np.asarray(self.coefficients[power] + (self.origin[:, 0] if power == 0 else 0))

    def weights(self, power: int, count: int) -> Floats:
        """(count,) what each of the nearest rows' values is multiplied by, to give the coefficient of this power."""
        weights = np.zeros(count)
        for rows in self._chunks(self.count):
            weights[rows] = self.inverse[power] @ self.powers(rows, self.order) * self.kernel(rows)
        return weights

    def partialled(self) -> tuple[Floats, Floats]:
        """(m, m) cross-products of what the polynomial leaves of the values, and (m,) their own sums of squares."""
        rows = slice(self.count)
        left = self._left(self.count)
        whole = self.side.values[:, rows] - self.origin
        return (left * self.kernel(rows)) @ left.T, whole**2 @ self.kernel(rows)

    def _left(self, count: int) -> Floats:
        fitted = self.coefficients.T @ self.powers(slice(count), self.order)
        return np.asarray(self.side.values[:, :count] - self.origin - fitted)

    def residuals(self, errors: str, count: int) -> Floats:
        """(m, count), with the small-sample correction of this kind of error."""
        if errors == NEIGHBOURS:
            return self.side.neighbour_residuals(count)
        left, spare = self._left(count), max(count - self.order - 1, 1)
        if errors == "hc3":
            powers = self.powers(slice(count), self.order)
            leverage = (self.inverse @ powers * powers).sum(axis=0) * np.maximum(self.kernel(slice(count)), 0)
            return leave_one_out(left, leverage)
        if self.side.clusters is None:
            return np.asarray(left * np.sqrt(count / spare))
        clusters = int(np.count_nonzero(np.bincount(self.side.clusters[:count])))
        return np.asarray(left * np.sqrt((count - 1) / spare * clusters / max(clusters - 1, 1)))


def _too_few_values(side: Side) -> NotEstimableError:
    cause = f"the running variable has too few distinct values just {side.where} the cutoff to fit a curve to"
    return NotEstimableError(cause, "give a wider --bandwidth")


def variance(sides: Sequence[Side], scores: Sequence[Floats]) -> float:
    """Of the sum of each side's scores, which are those of its nearest rows."""
    if sides[0].clusters is None:
        return float(sum(own @ own for own in scores))
    codes = [side.clusters[: len(own)] for side, own in zip(sides, scores, strict=True) if side.clusters is not None]
    sums = np.bincount(np.concatenate(codes), np.concatenate(scores))
    return float(sums @ sums)


def without_covariates(fits: Sequence[Polynomial], responses: int) -> Floats:
    """(responses, m): takes the values to each response less its covariates' part, with one slope for all the fits.

    Calonico, Cattaneo, Farrell and Titiunik (2019). A covariate that adds nothing has a column of zeros.
    """
    width = len(fits[0].side.values)
    mix = np.eye(responses, width)
    if width > responses:
        cross, whole = (np.sum(parts, axis=0) for parts in zip(*(fit.partialled() for fit in fits), strict=True))
        varies = responses + np.flatnonzero((np.diagonal(cross) > 1e-10 * whole)[responses:])
        if len(varies):
            mix[:, varies] = -factored(cross[np.ix_(varies, varies)]).solve(cross[varies, :responses]).T
    return mix
