"""DATA OUTPUT: rows of the `confounding` model, had T been 1. The time in process leaves out the writing."""

import json
import sys
import time

import networkx as nx
import numpy as np
import pandas as pd
from dowhy import gcm

gcm.config.disable_progress_bars()
data = pd.read_csv(sys.argv[1], engine="pyarrow")
# T's own mechanism is replaced by the intervention, so it can be a root. gcm orders parents by name.
model = gcm.InvertibleStructuralCausalModel(nx.DiGraph([("W", "Y"), ("T", "Y")]))
for root in ("W", "T"):
    model.set_causal_mechanism(root, gcm.EmpiricalDistribution())
line = gcm.ml.create_linear_regressor_with_given_parameters(np.array([-0.1, 1.5]))
model.set_causal_mechanism("Y", gcm.AdditiveNoiseModel(line))
gcm.fit(model, data.head(100))
start = time.perf_counter()
rows = gcm.counterfactual_samples(model, {"T": lambda _: 1}, observed_data=data)
print(json.dumps({"seconds": time.perf_counter() - start}))
rows.to_csv(sys.argv[2], index=False)
