"""DATA FORMULA ERRORS READER: the coefficient of T. READER is pandas' own `c`, or `pyarrow`, which uses every core."""

import json
import sys
import time

import pandas as pd
import statsmodels.formula.api as smf

path, formula, errors, reader = sys.argv[1:]
data = pd.read_csv(path, engine=reader)
start = time.perf_counter()
fit = smf.ols(formula, data).fit(cov_type=errors)
answer = {"estimate": fit.params["T"], "se": fit.bse["T"]}
print(json.dumps({"seconds": time.perf_counter() - start, **answer}))
