"""RUNS ROWS: score OLS on the `confounding` model in a loop of formula fits."""

import json
import sys
import time

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

TRUTH = -0.1
runs, rows = map(int, sys.argv[1:])
start = time.perf_counter()
rng, errors, covered = np.random.default_rng(0), [], []
for _ in range(runs):
    w = rng.integers(2, size=rows)
    t = (0.8 * w + rng.normal(size=rows) >= 0).astype(int)
    data = pd.DataFrame({"W": w, "T": t, "Y": 1.5 * w + TRUTH * t + rng.normal(size=rows)})
    fit = smf.ols("Y ~ T + W", data).fit(cov_type="HC3")
    errors.append(fit.params["T"] - TRUTH)
    covered.append(abs(errors[-1]) <= 1.96 * fit.bse["T"])
answer = {"bias": np.mean(errors), "rmse": np.sqrt(np.mean(np.square(errors))), "coverage": np.mean(covered)}
print(json.dumps({"seconds": time.perf_counter() - start, **answer}))
