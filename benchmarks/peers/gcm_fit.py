"""SPEC DATA: choose and fit a mechanism for each variable, then draw rows to see how well they match."""

import json
import re
import sys
import time
from pathlib import Path

import networkx as nx
import pandas as pd
import yaml
from dowhy import gcm

gcm.config.disable_progress_bars()
gcm.util.general.set_random_seed(0)
functions = yaml.safe_load(Path(sys.argv[1]).read_text())["variables"]
edges = [(parent, name) for name, function in functions.items() for parent in re.findall(r"\*(\w+)", function)]
data = pd.read_csv(sys.argv[2], engine="pyarrow")
start = time.perf_counter()
model = gcm.StructuralCausalModel(nx.DiGraph(edges))
gcm.auto.assign_causal_mechanisms(model, data)
gcm.fit(model, data)
rows = gcm.draw_samples(model, 10_000)
moments = {f"mean {name}": rows[name].mean() for name in rows} | {f"sd {name}": rows[name].std() for name in rows}
print(json.dumps({"seconds": time.perf_counter() - start, **moments}))
