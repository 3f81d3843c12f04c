"""Whether any of DoWhy's four refuters, at their defaults, rejects a linear adjustment. Usage: CSV COLUMN..."""

import logging
import sys
import warnings

import pandas as pd
from dowhy import CausalModel

REFUTERS = {
    "placebo_treatment_refuter": {"placebo_type": "permute"},
    "dummy_outcome_refuter": {},
    "random_common_cause": {},
    "data_subset_refuter": {},
}

warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)
path, *adjust = sys.argv[1:]
model = CausalModel(pd.read_csv(path)[[*adjust, "T", "Y"]], "T", "Y", common_causes=adjust, effect_modifiers=[])
estimand = model.identify_effect(proceed_when_unidentifiable=True)
estimate = model.estimate_effect(estimand, method_name="backdoor.linear_regression")
found = [model.refute_estimate(estimand, estimate, name, **options) for name, options in REFUTERS.items()]
results = [one[0] if isinstance(one, list) else one for one in found]
print("fail" if any(one.refutation_result["is_statistically_significant"] for one in results) else "pass")
