"""Functions for measurements: added noise of several shapes, and noise that keeps values positive or below 1."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import digamma, gammaln

from causalcli.expressions.values import Floats
from causalcli.studies.fitting.evidence import Candidate, Evidence
from causalcli.studies.fitting.regression import TermFit
from causalcli.studies.fitting.terms import plus, significant, written

_DIGITS = 1e-3  # coefficients are written to this share of the noise's spread
_ODD_SHAPE = 3  # what an unusual shape of noise is charged, in parameters
_TAILS = (3, 4, 6, 10)
_SHAPE_ROWS = 50_000
_ROWS_FOR_SPREAD = 100
_WIDEST_SPREADS = 100  # the largest spread over the smallest


def measurements(evidence: Evidence, *, whole: bool) -> Iterator[Candidate]:
    values = evidence.values
    yield from _added_noise(evidence, whole)
    if not evidence.parents:
        low, high = values.min() - whole / 2, values.max() + whole / 2
        ends = ", ".join(written(end, (high - low) * _DIGITS) for end in (low, high))
        yield Candidate("uniform", f"uniform({ends})", -len(values) * math.log(high - low), 2 + _ODD_SHAPE)
    if values.min() <= 0 or (values.std() < 0.02 * values.mean() and values.max() >= 1):
        return  # far from zero, multiplying noise is the same as adding it
    logs, charge = np.log(values), int(bool(evidence.parents))  # where it is close, effects that add are simpler
    fit = evidence.regressed(logs, "logs")
    spread = _spread(fit, logs)
    sd = _normal_spread(evidence, fit.scores, spread)
    text = f"lognormal({fit.text(spread * _DIGITS)}, {sd.text})"
    yield Candidate("lognormal", text, sd.likelihood - logs.sum(), len(fit.columns) + sd.parameters + charge)
    if spread > 0.02:
        yield _gamma(evidence, charge)
    if values.max() < 1:
        odds = logs - np.log1p(-values)
        fit = evidence.regressed(odds, "identity")
        spread = _spread(fit, odds)
        text = f"sigmoid({plus(fit.text(spread * _DIGITS), f'normal(0, {significant(spread)})')})"
        stretch = (logs + np.log1p(-values)).sum()
        yield Candidate("share", text, _normal(fit.scores, spread) - stretch, len(fit.columns) + 1)


def _spread(fit: TermFit, response: Floats) -> float:
    return max(math.sqrt(fit.dispersion), 1e-9 * float(response.std()))


def _normal(residuals: Floats, spread: float) -> float:
    return float(-((residuals / spread) ** 2).sum() / 2 - len(residuals) * math.log(spread * math.sqrt(2 * math.pi)))


def _normal_spread(evidence: Evidence, residuals: Floats, spread: float) -> Candidate:
    """A constant, or log-linear in the parents where that is clearly better (Harvey 1976)."""
    constant = Candidate("constant", significant(spread), _normal(residuals, spread), 1)
    if not evidence.parents or len(evidence) < _ROWS_FOR_SPREAD or spread**2 > 2 * residuals.var():
        return constant
    squares = (residuals / spread) ** 2
    fit = evidence.regressed(squares, "gamma")
    log_sds = fit.predictor / 2
    if np.ptp(log_sds) > math.log(_WIDEST_SPREADS):  # rounding error or a few rows, and wild beyond the data
        return constant
    likelihood = _normal(residuals * np.exp(-log_sds), spread) - float(log_sds.sum())
    text = replace(fit, coefficients=fit.coefficients / 2, predictor=log_sds).exponential(math.log(spread))
    varying = Candidate("varying", text, likelihood, len(fit.columns) + _ODD_SHAPE)
    return max(constant, varying, key=lambda one: one.score(len(evidence)))


def _added_noise(evidence: Evidence, whole: bool) -> Iterator[Candidate]:
    fit = evidence.regressed(evidence.values, "identity")
    spread, parameters = _spread(fit, evidence.values), len(fit.columns) + 1
    if spread**2 > 1.01 * fit.dispersion:
        yield Candidate("exact", fit.text(spread * 10), math.inf, parameters)
        return
    mean, sd = fit.text(spread * _DIGITS), _normal_spread(evidence, fit.scores, spread)
    text = plus(mean, f"normal(0, {sd.text})") if fit.terms else f"normal({mean}, {sd.text})"
    yield Candidate("normal", text, sd.likelihood, len(fit.columns) + sd.parameters)

    residuals = fit.scores / spread
    sample = np.sort(residuals)[:: max(len(residuals) // _SHAPE_ROWS, 1)]

    def likelihood(of_sample: float) -> float:
        return len(residuals) * (of_sample / len(sample) - math.log(spread))

    # Each shape keeps the residuals' mean, and so the mean of the variable.
    of_sample, tails = max((_student(sample, tails), tails) for tails in _TAILS)
    noise = f"{significant(spread * math.sqrt(1 - 2 / tails))}*student_t({tails})"
    yield Candidate("heavy-tailed", plus(mean, noise), likelihood(of_sample), parameters + _ODD_SHAPE)

    sign = 1 if (residuals**3).sum() >= 0 else -1
    edge = -(sign * residuals).min() + max(whole / 2 / spread, 0.02)  # clear of the rounding of coefficients
    best = minimize_scalar(lambda gap: -_skewed(sign * sample, edge + math.exp(gap)), bounds=(-7, 3), method="bounded")
    reach = edge + math.exp(best.x)
    log_mean, log_sd = _lognormal_with(reach)
    noise = f"{'-' if sign < 0 else ''}lognormal({written(log_mean + math.log(spread), 1e-4)}, {significant(log_sd)})"
    text = plus(fit.text(spread * _DIGITS, -sign * reach * spread), noise)
    yield Candidate("skewed", text, likelihood(-best.fun), parameters + _ODD_SHAPE)


def _student(residuals: Floats, tails: int) -> float:
    """The log-likelihood of a t distribution scaled to a variance of 1."""
    constant = gammaln((tails + 1) / 2) - gammaln(tails / 2) - math.log(math.pi * (tails - 2)) / 2
    return float((constant - (tails + 1) / 2 * np.log1p(residuals**2 / (tails - 2))).sum())


def _lognormal_with(mean: float) -> tuple[float, float]:
    """The meanlog and sdlog that give this mean and a variance of 1."""
    variance = math.log1p(mean**-2)
    return math.log(mean) - variance / 2, math.sqrt(variance)


def _skewed(residuals: Floats, reach: float) -> float:
    logs, (log_mean, log_sd) = np.log(residuals + reach), _lognormal_with(reach)
    return _normal(logs - log_mean, log_sd) - float(logs.sum())


def _gamma(evidence: Evidence, charge: int) -> Candidate:
    fit = evidence.regressed(evidence.values, "gamma")
    log_ratios = np.log(evidence.values) - fit.predictor
    deviance = float(np.clip((np.expm1(np.minimum(log_ratios, 200)) - log_ratios).mean(), 1e-7, 500))
    shape = brentq(lambda shape: math.log(shape) - digamma(shape) - deviance, 1e-4, 1e8)
    each = shape * (math.log(shape) - 1 - deviance) - gammaln(shape)
    text = f"gamma({significant(shape)}, {fit.exponential(-math.log(shape))})"
    return Candidate("gamma", text, len(evidence) * each - np.log(evidence.values).sum(), len(fit.columns) + 1 + charge)
