"""How often the gate, the t-test rule and DoWhy's refuters fail each scenario: `make scorecard`."""

import argparse
import json
import os
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import causalcli
from benchmarks.environment import PEERS, WORK, peer_python
from benchmarks.scenarios import FLAWED, SOUND

SCENARIOS = SOUND | FLAWED
FIRST_SEED = 20_000  # the tests, and the tuning of the checks, use lower seeds
DOWHY_SEED = 10_000
T_TEST = {"check": "placebo,dummy-outcome,random-cause,subset", "rule": "t-test", "alpha": 0.05, "runs": 50}
MOST_DOWHY_ROWS = 5_000


def cases(name, count, first=FIRST_SEED):
    return ((seed, SCENARIOS[name](np.random.default_rng(seed))) for seed in range(first, first + count))


def ours(count, name):
    """Failures under the default gate, and under the t-test rule."""
    gate = t_test = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed, case in cases(name, count):
            spec = Path(folder, "spec.yaml") if case.edges else None
            if spec:
                spec.write_text(json.dumps({"edges": case.edges}))
            refute = partial(causalcli.refute, pd.DataFrame(case.columns), spec=spec, seed=seed, **case.options)
            gate += refute().verdict == "fail"
            checks = refute(**T_TEST | ({"runs": 10} if case.options.get("method") == "dml" else {})).checks
            t_test += any(check.verdict == "fail" for check in checks if check.mean is not None)
    return gate, t_test


def dowhy(count, name):
    """Failures, for the scenarios that are a linear adjustment for plain columns. They are kept: DoWhy is slow."""
    failures = 0
    for seed, case in cases(name, count, DOWHY_SEED):
        rows, adjust = pd.DataFrame(case.columns), case.options.get("adjust", [])
        plain = case.options.keys() <= {"adjust", "negative_control"} and adjust and {*adjust} <= {*rows}
        if not plain or len(rows) > MOST_DOWHY_ROWS or not pd.api.types.is_numeric_dtype(rows["T"]):
            return None
        data = WORK / "scorecard" / f"{pd.util.hash_pandas_object(rows[[*adjust, 'T', 'Y']]).sum()}-{seed}.csv"
        verdict = data.with_suffix(".txt")
        if not verdict.exists():
            data.parent.mkdir(parents=True, exist_ok=True)
            rows.to_csv(data, index=False)
            verdict.write_bytes(subprocess.check_output([peer_python(), PEERS / "dowhy_refuters.py", data, *adjust]))
            data.unlink()
        failures += verdict.read_text().strip() == "fail"
    return failures


def table(title, names, found, peer, count, peer_count):
    yield f"| {title} | gate | t-test rule | DoWhy |\n|---|--:|--:|--:|"
    for name in names:
        shown = "" if peer[name] is None else f"{peer[name]} of {peer_count}"
        yield f"| {name} | {found[name][0] / count:.0%} | {found[name][1] / count:.0%} | {shown} |"
    gate, t_test = np.mean([found[name] for name in names], axis=0) / count
    tried = [peer[name] for name in names if peer[name] is not None]
    yield f"| **all** | **{gate:.1%}** | **{t_test:.1%}** | **{sum(tried)} of {len(tried) * peer_count}** |\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=100, help="for each scenario")
    parser.add_argument("--dowhy-data-sets", type=int, default=4)
    arguments = parser.parse_args()
    os.environ |= {"CAUSAL_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    peer_python()
    with ProcessPoolExecutor() as pool:
        peer = dict(zip(SCENARIOS, pool.map(partial(dowhy, arguments.dowhy_data_sets), SCENARIOS), strict=True))
        found = dict(zip(SCENARIOS, pool.map(partial(ours, arguments.data_sets), SCENARIOS), strict=True))
    for title, names in (("sound analysis: false alarms", SOUND), ("flawed analysis: caught", FLAWED)):
        print(*table(title, names, found, peer, arguments.data_sets, arguments.dowhy_data_sets), sep="\n")


if __name__ == "__main__":
    main()
