"""DATA METHOD: the average effect by `gformula`, `ipw` or `aipw`, by hand and with no standard error."""

import json
import sys
import time

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS

path, method = sys.argv[1:]
data = pd.read_csv(path, engine="pyarrow")
start = time.perf_counter()
treated, outcome = data["T"].to_numpy() == 1, data["Y"].to_numpy()
design = data.filter(like="X").assign(constant=1.0).to_numpy()
chance = None if method == "gformula" else Logit(treated, design).fit(disp=False).predict()
means = []
for arm in (treated, ~treated):
    fitted = np.zeros(len(data)) if method == "ipw" else OLS(outcome[arm], design[arm]).fit().predict(design)
    means.append(fitted.mean())
    if chance is not None:
        means[-1] += np.average((outcome - fitted)[arm], weights=1 / np.where(treated, chance, 1 - chance)[arm])
print(json.dumps({"seconds": time.perf_counter() - start, "estimate": means[0] - means[1]}))
