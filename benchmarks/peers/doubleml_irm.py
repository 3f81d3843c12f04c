"""DATA: the doubly robust average effect, over five folds, with LightGBM's default trees on every core."""

import json
import sys
import time

import numpy as np
import pandas as pd
from doubleml import DoubleMLData, DoubleMLIRM
from lightgbm import LGBMClassifier, LGBMRegressor

data = pd.read_csv(sys.argv[1], engine="pyarrow")
np.random.seed(0)  # noqa: NPY002 - DoubleML draws its folds from the global generator
start = time.perf_counter()
settings = {"verbose": -1, "n_jobs": -1}
model = DoubleMLIRM(DoubleMLData(data, "Y", "T"), LGBMRegressor(**settings), LGBMClassifier(**settings), n_folds=5)
model.fit()
print(json.dumps({"seconds": time.perf_counter() - start, "estimate": model.coef[0], "se": model.se[0]}))
