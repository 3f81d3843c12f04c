"""DATA JOB: `ipw` or `matching` with no standard error, or `refute`: OLS and four refuters, on every core."""

import json
import sys
import time

import pandas as pd
from dowhy import CausalModel
from joblib import Parallel, cpu_count, delayed

REFUTERS = {
    "placebo": {"method_name": "placebo_treatment_refuter", "placebo_type": "permute"},
    "dummy-outcome": {"method_name": "dummy_outcome_refuter"},
    "random-cause": {"method_name": "random_common_cause"},
    "subset": {"method_name": "data_subset_refuter", "subset_fraction": 0.8},
}
# DoWhy clips propensities at 0.05 unless told not to.
WEIGHTS = {"weighting_scheme": "ips_normalized_weight", "min_ps_score": 1e-9, "max_ps_score": 1 - 1e-9}
METHODS = {
    "ipw": {"method_name": "backdoor.propensity_score_weighting", "method_params": WEIGHTS},
    "matching": {"method_name": "backdoor.propensity_score_matching"},
    "refute": {"method_name": "backdoor.linear_regression"},
}


def estimated(data: pd.DataFrame, job: str) -> tuple:
    model = CausalModel(data, "T", "Y", common_causes=list(data.filter(like="X")), effect_modifiers=[])
    estimand = model.identify_effect(proceed_when_unidentifiable=True, optimize_backdoor=True)
    return model, estimand, model.estimate_effect(estimand, **METHODS[job])


path, job = sys.argv[1:]
data = pd.read_csv(path, engine="pyarrow")
# Late imports, here and in the workers, happen before the clock starts.
estimated(data.head(100).copy(), job)
if job == "refute":
    Parallel(n_jobs=-1)(delayed(repr)(CausalModel) for _ in range(2 * cpu_count()))
start = time.perf_counter()
model, estimand, estimate = estimated(data, job)
answer = {"estimate": estimate.value}
for name, options in REFUTERS.items() if job == "refute" else ():
    refutation = model.refute_estimate(estimand, estimate, num_simulations=100, n_jobs=-1, **options)
    answer[name] = (refutation[0] if isinstance(refutation, list) else refutation).new_effect
print(json.dumps({"seconds": time.perf_counter() - start, **answer}))
