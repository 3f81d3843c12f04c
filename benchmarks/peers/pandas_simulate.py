"""ROWS OUTPUT: the `confounding` model, by hand. The time in process is that of making the frame."""

import json
import sys
import time

import numpy as np
import pandas as pd

rows, start = int(sys.argv[1]), time.perf_counter()
rng = np.random.default_rng(0)
w = rng.integers(2, size=rows)
t = (0.8 * w + rng.normal(size=rows) >= 0).astype(int)
frame = pd.DataFrame({"W": w, "T": t, "Y": 1.5 * w - 0.1 * t + rng.normal(size=rows)}, copy=False)
print(json.dumps({"seconds": time.perf_counter() - start}))
frame.to_csv(sys.argv[2], index=False)
