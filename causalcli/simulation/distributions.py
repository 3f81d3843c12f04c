"""Each draw as a rising function of its noise, so that a unit keeps its rank whatever the arguments are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from causalcli.simulation.counts import Counts, count_quantile

MAX_COUNT = 1e12
_EXACT_SIZE = 1e4  # up to this n or size, rounding in the cdf's own arguments does not show

Formula = Callable[..., Any]


@dataclass(frozen=True)
class Rule:
    argument: int
    requirement: str
    holds: Formula  # of all the arguments


@dataclass(frozen=True)
class Distribution:
    value: Formula  # (noise, *arguments)
    noise: Formula  # (value, *arguments): the largest noise that gives at most this value
    rules: tuple[Rule, ...]
    normal: bool = False  # whether the noise is standard normal; otherwise it is uniform
    whole: bool = False


def _special(name: str, *arguments: Any) -> Any:
    """Most specs need none of scipy, which is slow to import."""
    return getattr(import_module("scipy.special"), name)(*arguments)


def _above_zero(argument: int) -> Rule:
    return Rule(argument, "above 0", lambda *values: values[argument] > 0)


def _between(argument: int, low: float, high: float = np.inf) -> Rule:
    requirement = f"from {low:g} to {high:g}" if np.isfinite(high) else f"at least {low:g}"
    return Rule(argument, requirement, lambda *values: (low <= values[argument]) & (values[argument] <= high))


def _counts(cdf: Formula, moments: Formula, recursion: Formula, *rules: Rule) -> Distribution:
    """The formulas are those of `Counts`."""
    return Distribution(
        lambda noise, *arguments: count_quantile(Counts(cdf, moments, recursion), noise, arguments),
        lambda value, *arguments: np.where(value < 0, 0, cdf(np.clip(np.floor(value), 0, 1e18), *arguments)),
        rules,
        whole=True,
    )


def _positive(value: Formula, cdf: Formula, *rules: Rule) -> Distribution:
    return Distribution(value, lambda x, *arguments: cdf(np.maximum(x, 0), *arguments), rules)


def _moved(noise: Any, location: Any, scale: Any) -> Any:
    """Most noise is normal(0, 1) or uniform(0, 1), which needs no pass over the rows."""
    scaled = noise if isinstance(scale, float) and scale == 1 else scale * noise
    return scaled if isinstance(location, float) and location == 0 else location + scaled


def _binomial_recursion(n: Any, p: Any) -> tuple[Any, Any, Any]:
    odds = np.divide(p, 1 - p)
    return np.where(n <= _EXACT_SIZE, n, np.nan) * np.log1p(-p), -odds, (n + 1) * odds


def _negative_binomial_recursion(mean: Any, size: Any) -> tuple[Any, Any, Any]:
    share = mean / (size + mean)
    return np.where(size <= _EXACT_SIZE, -size, np.nan) * np.log1p(mean / size), share, (size - 1) * share


def _binomial_cdf(k: Any, n: Any, p: Any) -> Any:
    return np.where(k >= n, 1.0, _special("betainc", np.maximum(n - k, 1), k + 1, 1 - p))


DISTRIBUTIONS: Mapping[str, Distribution] = {
    "normal": Distribution(_moved, lambda x, mean, sd: (x - mean) / sd, (_between(1, 0),), normal=True),
    "lognormal": Distribution(
        lambda z, mean, sd: np.exp(_moved(z, mean, sd)),
        lambda x, mean, sd: (np.log(np.maximum(x, 0)) - mean) / sd,
        (_between(1, 0),),
        normal=True,
    ),
    "uniform": Distribution(
        lambda u, low, high: _moved(u, low, high - low),
        lambda x, low, high: np.clip((x - low) / (high - low), 0, 1),
        (Rule(1, "at least low", lambda low, high: high >= low),),
    ),
    "bernoulli": Distribution(
        lambda u, p: (u >= 1 - p).astype(float),
        lambda x, p: np.where(x < 0, 0, np.where(x < 1, 1 - p, 1)),
        (_between(0, 0, 1),),
        whole=True,
    ),
    "binomial": _counts(
        _binomial_cdf,
        lambda n, p: (n * p, n * p * (1 - p), 1 - 2 * p),
        _binomial_recursion,
        _between(0, 0, MAX_COUNT),
        Rule(0, "a whole number", lambda n, p: n == np.floor(n)),
        _between(1, 0, 1),
    ),
    "poisson": _counts(
        lambda k, mean: _special("pdtr", k, mean),
        lambda mean: (mean, mean, 1),
        lambda mean: (-mean, 0.0, mean),
        _between(0, 0, MAX_COUNT),
    ),
    "negative_binomial": _counts(
        lambda k, mean, size: _special("betainc", size, k + 1, size / (size + mean)),
        lambda mean, size: (mean, mean + mean**2 / size, 1 + 2 * mean / size),
        _negative_binomial_recursion,
        _between(0, 0, MAX_COUNT),
        _between(1, 1 / MAX_COUNT, MAX_COUNT),
    ),
    "exponential": _positive(
        lambda u, rate: -np.log1p(-u) / rate, lambda x, rate: -np.expm1(-rate * x), _above_zero(0)
    ),
    "weibull": _positive(
        lambda u, shape, scale: scale * (-np.log1p(-u)) ** (1 / shape),
        lambda x, shape, scale: -np.expm1(-((x / scale) ** shape)),
        _above_zero(0),
        _above_zero(1),
    ),
    "gamma": _positive(
        lambda u, shape, scale: scale * _special("gammaincinv", shape, u),
        lambda x, shape, scale: _special("gammainc", shape, x / scale),
        _above_zero(0),
        _above_zero(1),
    ),
    "beta": _positive(
        lambda u, a, b: _special("betaincinv", a, b, u),
        lambda x, a, b: _special("betainc", a, b, np.minimum(x, 1)),
        _above_zero(0),
        _above_zero(1),
    ),
    "student_t": Distribution(
        lambda u, df: _special("stdtrit", df, u), lambda x, df: _special("stdtr", df, x), (_above_zero(0),)
    ),
}
