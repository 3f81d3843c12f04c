"""DATA FORMULA ERRORS: the coefficient of T. ERRORS is `HC1` or a column to cluster by."""

import json
import sys
import time

import pandas as pd
from pyfixest.estimation import feols

path, formula, errors = sys.argv[1:]
data = pd.read_csv(path, engine="pyarrow")
start = time.perf_counter()
vcov = errors if errors == "HC1" else {"CRV1": errors}
fit = feols(formula, data, vcov=vcov, fixef_rm="none", copy_data=False, lean=True)
answer = {"estimate": fit.coef()["T"], "se": fit.se()["T"]}
print(json.dumps({"seconds": time.perf_counter() - start, **answer}))
