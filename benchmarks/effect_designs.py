"""Studies with a known effect for every row: some from the literature, and any number drawn at random."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.covariates import HELD_OUT, PRACTICE, covariates

NEW_ROWS = 1000


@dataclass(frozen=True)
class Study:
    data: pd.DataFrame  # the covariates, T and Y
    new: pd.DataFrame  # the covariates of other rows
    truth: np.ndarray  # their effects


def _study(rng, x, chance, base, effect, noise=1.0):
    treated, effect = 1 * (rng.random(len(x)) < chance), np.asarray(effect + np.zeros(len(x)))
    data = x.assign(T=treated, Y=base + treated * effect + noise * rng.normal(size=len(x)))
    rows = len(x) - min(NEW_ROWS, len(x) // 4)
    return Study(data[:rows], x[rows:], effect[rows:])


def _frame(values):
    return pd.DataFrame(values, columns=[*"abcdefghijklmnopqrst"][: values.shape[1]])


def ramps(rng, rows):
    x = _frame(rng.random((rows + NEW_ROWS, 6)))
    effect = (1 + expit(20 * (x.a - 1 / 3))) * (1 + expit(20 * (x.b - 1 / 3)))
    return _study(rng, x, 0.5, -effect / 2, effect)


def hard_nuisances(rng, rows):
    x = _frame(rng.random((rows + NEW_ROWS, 6)))
    wave, effect = np.sin(np.pi * x.a * x.b), (x.a + x.b) / 2
    return _study(rng, x, wave.clip(0.1, 0.9), wave + 2 * (x.c - 0.5) ** 2 + x.d + x.e / 2 - effect / 2, effect)


def trial(rng, rows):
    x = _frame(rng.normal(size=(rows + NEW_ROWS, 6)))
    effect = x.a + np.logaddexp(0, x.b)
    return _study(
        rng, x, 0.5, np.maximum(x.a + x.b, x.c).clip(lower=0) + (x.d + x.e).clip(lower=0) - effect / 2, effect
    )


def constant(rng, rows):
    x = _frame(rng.normal(size=(rows + NEW_ROWS, 6)))
    return _study(rng, x, expit(-x.b - x.c), 2 * np.logaddexp(0, x.a + x.b + x.c) - 0.5, 1.0)


def hinges(rng, rows):
    x = _frame(rng.normal(size=(rows + NEW_ROWS, 6)))
    treated, control = (x.a + x.b + x.c).clip(lower=0), (x.d + x.e).clip(lower=0)
    return _study(rng, x, 1 / (1 + np.exp(-x.a) + np.exp(-x.b)), control, treated - control)


# The first follows Wager and Athey (2018), and the others the four setups of Nie and Wager (2021).
PUBLISHED = (ramps, hard_nuisances, trial, constant, hinges)

_SHAPES = (
    lambda rng, a, b, c: a,
    lambda rng, a, b, c: a + rng.normal() * b + rng.normal() * c,
    lambda rng, a, b, c: expit(rng.uniform(1, 6) * (a - rng.normal() / 2)),
    lambda rng, a, b, c: np.maximum(a - rng.normal() / 2, 0),
    lambda rng, a, b, c: np.sin(rng.uniform(1, 2.5) * a + rng.normal()),
    lambda rng, a, b, c: a**2,
    lambda rng, a, b, c: a * b,
    lambda rng, a, b, c: 1.0 * (a > rng.normal() / 2),
    lambda rng, a, b, c: 1.0 * (a > rng.normal() / 2) * (b < 0.3 + rng.normal() / 2),
    lambda rng, a, b, c: a * (b > rng.normal() / 2),
    lambda rng, a, b, c: np.tanh(a + b),
    lambda rng, a, b, c: np.exp(-(a**2 + b**2) / 2),
)


def _surface(rng, columns, parts):
    """A sum of random shapes of random columns, with mean 0 and a standard deviation of 1."""
    total = np.zeros(columns.shape[1])
    for _ in range(parts):
        shape = _SHAPES[rng.integers(len(_SHAPES))](rng, *columns[rng.permutation(len(columns))[:3]])
        total += rng.choice([-1, 1]) * rng.uniform(0.5, 1) * (shape - shape.mean()) / (shape.std() or 1)
    return total / (total.std() or 1)


def drawn(rng, *, real, practice=False):
    """Random surfaces for the effect, the chance of treatment and the outcome. One effect in eight is constant.

    The learners were tuned on `practice` covariates, and on seeds below 1,000.
    """
    if real:
        x = covariates(rng, PRACTICE if practice else HELD_OUT).sample(frac=1, random_state=rng)
    else:
        x = _frame(rng.normal(size=(rng.choice([2000, 5000]) + NEW_ROWS, rng.choice([6, 10, 15]))))
        x.iloc[:, -2:] = 1.0 * (x.iloc[:, -2:] > 0.2)
    columns = ((x - x.mean()) / x.std()).clip(-3, 3).to_numpy().T
    confounding = _surface(rng, columns, 2)
    chance = 0.03 + 0.94 * expit(rng.normal() / 2 + rng.choice([0, 0.7, 1.4]) * confounding)
    base = rng.uniform(0.5, 2) * confounding + _surface(rng, columns, 3)
    effect = 1 + (rng.random() > 1 / 8) * rng.uniform(0.4, 1.2) * _surface(rng, columns, rng.integers(1, 4))
    return _study(rng, x, chance, base, effect, np.exp(rng.choice([0, 0.3]) * columns[0]))
