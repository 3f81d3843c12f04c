"""DATA: the robustness value, and bounds for 1 to 3 times X1.

PySensemakr's `Sensemakr` class fails with pandas 3, so this calls the functions under it with plain numbers.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import sensemakr
import statsmodels.formula.api as smf

data = pd.read_csv(sys.argv[1], engine="pyarrow")
start = time.perf_counter()
terms = " + ".join(data.filter(like="X"))
outcome, treatment = smf.ols(f"Y ~ T + {terms}", data).fit(), smf.ols(f"T ~ {terms}", data).fit()
estimate, se, dof = float(outcome.params["T"]), float(outcome.bse["T"]), int(outcome.df_resid)
on_treatment, on_outcome = (
    float(sensemakr.partial_r2(t_statistic=float(fit.tvalues["X1"]), dof=fit.df_resid)) for fit in (treatment, outcome)
)
bounds = sensemakr.ovb_partial_r2_bound(r2dxj_x=on_treatment, r2yxj_dx=on_outcome, kd=[1, 2, 3])
adjusted = sensemakr.adjusted_estimate(bounds["r2dz_x"], bounds["r2yz_dx"], estimate=estimate, se=se, dof=dof)
robustness = sensemakr.robustness_value(t_statistic=estimate / se, dof=dof)
answer = {"estimate": estimate, "se": se, "robustness": np.ravel(robustness)[0], "bound": np.ravel(adjusted)[-1]}
print(json.dumps({"seconds": time.perf_counter() - start, **answer}))
