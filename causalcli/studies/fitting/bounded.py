"""A function for a variable that presses against its limits: a normal on a bent scale, censored at both ends.

The scales are Johnson's (1949): straight, logarithmic from one side, or logistic between two. The scale and the spread
are chosen by the censored likelihood (Tobin 1958). The coefficients then make the residuals of the *clipped* mean
orthogonal to every term, as least squares does, so the limits do not flatten an effect even if the shape is wrong.
"""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import expit, log_ndtr, ndtr, ndtri

from causalcli.expressions.values import Floats, value_label
from causalcli.numerics.least_squares import factored, gram
from causalcli.studies.fitting.evidence import Evidence
from causalcli.studies.fitting.likeness import MOST_HEAP, chance_share
from causalcli.studies.fitting.limits import Limits
from causalcli.studies.fitting.regression import TermFit
from causalcli.studies.fitting.terms import plus, significant, written

_GAPS = (math.inf, 0.3, 0.05, 0.005, 0.0002)  # from a limit to the scale's own end, as a share of the range
_SHAPE_ROWS = 5_000
_NOISE = ndtri((np.arange(200) + 0.5) / 200)


@dataclass(frozen=True)
class _Scale:
    """Values lie between `start` and `end`, and either may be infinite."""

    start: float
    end: float

    def position(self, values: Floats) -> Floats:
        if math.isinf(self.start):
            return values if math.isinf(self.end) else -np.log(self.end - values)
        return np.log(values - self.start) - (0 if math.isinf(self.end) else np.log(self.end - values))

    def value(self, positions: Floats) -> Floats:
        if math.isinf(self.start):
            return positions if math.isinf(self.end) else self.end - np.exp(-positions)
        if math.isinf(self.end):
            return self.start + np.exp(positions)
        return np.asarray(self.start + (self.end - self.start) * expit(positions))

    def log_slope(self, values: Floats) -> Floats:
        """Of `position`."""
        slope = 1 / (values - self.start) + 1 / (self.end - values)
        return np.log(slope) if slope.any() else slope

    def text(self, fit: TermFit, spread: float) -> str:
        precision, sd = spread * 1e-3, significant(spread)
        if math.isinf(self.start) and math.isinf(self.end):
            return plus(fit.text(precision), f"normal(0, {sd})")
        if math.isinf(self.start):
            mirrored = replace(fit, coefficients=-fit.coefficients)
            return f"{value_label(self.end)} - lognormal({mirrored.text(precision)}, {sd})"
        if math.isinf(self.end):
            return plus(value_label(self.start), f"lognormal({fit.text(precision)}, {sd})")
        share = f"sigmoid({plus(fit.text(precision), f'normal(0, {sd})')})"
        return plus(value_label(self.start), f"{significant(self.end - self.start, 8)}*{share}")


def bounded(evidence: Evidence, limits: Limits, *, whole: bool) -> str:
    """The function before it is rounded and held to the limits."""
    columns = evidence.regressed(evidence.values, "identity").columns
    rows = np.argsort(evidence.values, kind="stable")[:: len(evidence) // _SHAPE_ROWS + 1]
    width = limits.high - limits.low
    starts, ends = (
        [_end(at, side * gap * width) for gap in _GAPS] for at, side in ((limits.low, -1), (limits.high, 1))
    )
    # A whole number at a limit stands for all that would round to it.
    inner = Limits(limits.low + whole / 2, limits.high - whole / 2)
    scale = max(
        (_Scale(*pair) for pair in product(starts, ends)),
        key=lambda scale: _merit(evidence.values[rows], columns[:, rows], scale, inner),
    )
    fit = evidence.regressed(scale.position(evidence.values), "identity")
    _, coefficients, spread = _censored(evidence.values, fit.columns, scale, inner)
    coefficients = _matching_means(evidence.values, fit.columns, coefficients, spread, scale, limits)
    return scale.text(replace(fit, coefficients=coefficients), spread)


def _merit(values: Floats, columns: Floats, scale: _Scale, limits: Limits) -> tuple[bool, float]:
    """First, whether it spares each limit a heap where the data have none; then the log-likelihood."""
    likelihood, coefficients, spread = _censored(values, columns, scale, limits)
    (first, last), means = scale.position(np.array([limits.low, limits.high])), coefficients @ columns
    expected = ndtr(np.array([first - means, means - last]) / spread).mean(axis=1)
    seen = np.array([np.mean(values <= limits.low), np.mean(values >= limits.high)])
    is_heap = (expected - seen > chance_share(seen, len(values)) + MOST_HEAP / 2) & (expected > 2 * seen)
    return not is_heap.any(), likelihood


def _end(limit: float, gap: float) -> float:
    return gap if math.isinf(gap) else float(written(limit + gap, abs(gap) / 4))


def _censored(values: Floats, columns: Floats, scale: _Scale, limits: Limits) -> tuple[float, Floats, float]:
    """The log-likelihood, the (k,) coefficients of (k, n) columns, and the spread, by expectation and maximisation."""
    sides = 1.0 * (values >= limits.high) - (values <= limits.low)
    positions, at_limit = scale.position(np.clip(values, limits.low, limits.high)), sides != 0
    centre, unit = positions.mean(), positions.std()
    positions, side = (positions - centre) / unit, sides[at_limit]
    solver, filled, unseen = factored(gram(columns)), positions.copy(), 0.0
    for _ in range(60):
        coefficients = solver.solve(columns @ filled)
        means = coefficients @ columns
        spread = max(math.sqrt((((filled - means) ** 2).sum() + unseen) / len(values)), 1e-4)
        past = side * (means - positions)[at_limit] / spread
        hazard = np.exp(-(past**2) / 2 - log_ndtr(past)) / math.sqrt(2 * math.pi)
        before, unseen = filled[at_limit], spread**2 * np.maximum(1 - hazard * (hazard + past), 0).sum()
        filled[at_limit] = means[at_limit] + side * spread * hazard
        if np.abs(filled[at_limit] - before).max(initial=0) < 1e-3 * spread:
            break
    densities = -(((positions - means) / spread) ** 2) / 2 - math.log(spread * unit * math.sqrt(2 * math.pi))
    likelihood = (densities + scale.log_slope(values))[~at_limit].sum() + log_ndtr(past).sum()
    coefficients = coefficients * unit
    coefficients[0] += centre
    return float(likelihood), coefficients, spread * unit


def _matching_means(
    values: Floats, columns: Floats, coefficients: Floats, spread: float, scale: _Scale, limits: Limits
) -> Floats:
    """Newton's method, with the clipped mean at each predictor read from a table."""
    first, last = scale.position(np.array([limits.low, limits.high]))
    grid = np.linspace(first - 3 * spread, last + 3 * spread, 1000)
    means = scale.value(np.clip(grid[:, None] + spread * _NOISE, first, last)).mean(axis=1)
    slopes = np.gradient(means, grid)
    for _ in range(50):
        predictor = coefficients @ columns
        # The floor keeps the steps short for rows that are all at one limit, whose coefficient has no finite value.
        weights = np.maximum(np.interp(predictor, grid, slopes), 0.01 * slopes.max())
        step = factored(gram(columns, weights)).solve(columns @ (values - np.interp(predictor, grid, means)))
        move = np.abs(step @ columns).max() / spread
        coefficients = coefficients + step / max(move, 1)
        if move < 1e-4:
            break
    return coefficients
