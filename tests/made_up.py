"""Small data sets with known effects, and short ways to read a result."""

import numpy as np
import pandas as pd

import causalcli


def expit(x):
    return 1 / (1 + np.exp(-x))


def confounded(n=600, seed=0):
    """W, V and region confound T and Y; the effect is 2. Other columns fill the other roles."""
    rng = np.random.default_rng(seed)
    w, v = rng.normal(size=(2, n))
    region = rng.choice(["east", "north", "west"], n)
    t = (rng.random(n) < expit(0.7 * w - 0.4 * v + 0.5 * (region == "west"))).astype(int)
    school = rng.integers(0, 60, n)
    return pd.DataFrame(
        {
            "W": w,
            "V": v,
            "region": region,
            "T": t,
            "Y": 2 * t + w + 0.5 * v + (region == "west") + (1 + 0.5 * t) * rng.normal(size=n),
            "dose": 3 + 0.5 * w + rng.normal(size=n),
            "arm": np.take(
                ["high", "low", "placebo"], np.argmax(np.array([0.4 * w, -0.4 * v, 0 * w]) + rng.gumbel(size=(3, n)), 0)
            ),
            "event": (rng.random(n) < expit(-0.5 + 0.6 * t + 0.7 * w)).astype(int),
            "Z": t + rng.normal(size=n),
            "school": school,
            "district": school // 5,
            "year": rng.integers(2001, 2007, n),
            "weight": rng.uniform(0.3, 3, n),
        }
    )


def effects(rows, **options):
    return causalcli.estimate(rows, **options).to_dict()["estimates"]


def effect(rows, **options):
    return effects(rows, **options)[0]


def numbers(rows, **options):
    """The first estimate and its standard error."""
    found = effect(rows, **options)
    return found["estimate"], found["se"]


def warnings_of(result):
    return {notice.code: notice.message for notice in result.warnings}


def checks_of(rows, **options):
    return {check.name: check for check in causalcli.refute(rows, **options).checks}


def sandwich(equations, solution):
    """The covariance of M-estimates, by numerical derivatives. `equations(theta)` is (parameters, rows)."""
    steps = 1e-6 * np.eye(len(solution))
    slopes = np.array([(equations(solution + step) - equations(solution - step)).sum(axis=1) / 2e-6 for step in steps])
    influence = np.linalg.solve(slopes.T, equations(solution))
    return influence @ influence.T
