"""DATA: draw as many rows of the `confounding` model. Only the drawing is timed, after gcm's mechanisms are fitted."""

import json
import sys
import time

import networkx as nx
import pandas as pd
from dowhy import gcm
from scipy import stats

gcm.config.disable_progress_bars()
gcm.util.general.set_random_seed(0)
data = pd.read_csv(sys.argv[1], engine="pyarrow")
model = gcm.StructuralCausalModel(nx.DiGraph([("W", "T"), ("W", "Y"), ("T", "Y")]))
model.set_causal_mechanism("W", gcm.ScipyDistribution(stats.bernoulli, p=0.5))
# With a binary W, a logit is the same model as the spec's probit. gcm wants a classifier's target as labels.
model.set_causal_mechanism("T", gcm.ClassifierFCM(gcm.ml.create_logistic_regression_classifier()))
noise = gcm.ScipyDistribution(stats.norm, loc=0, scale=1)
model.set_causal_mechanism("Y", gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor(), noise))
gcm.fit(model, data.astype({"T": bool}))
start = time.perf_counter()
rows = gcm.draw_samples(model, len(data))
seconds = time.perf_counter() - start
rows["T"] = rows["T"].astype(str) == "True"
moments = {f"mean {name}": rows[name].mean() for name in rows} | {f"sd {name}": rows[name].std() for name in rows}
print(json.dumps({"seconds": seconds, **moments}))
