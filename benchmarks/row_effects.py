"""The error of `heterogeneity`'s effects for new rows beside two causal forests', and how often their intervals cover.

grf joins EconML if R has it.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import causalcli
from benchmarks.effect_designs import PUBLISHED, drawn
from benchmarks.environment import PEERS, peer_python, r_packages

FIRST_SEED, DRAWN, PUBLISHED_ROWS = 1000, 15, 2000


def families():
    seeds = range(FIRST_SEED, FIRST_SEED + DRAWN)
    yield "published", [design(np.random.default_rng(FIRST_SEED), PUBLISHED_ROWS) for design in PUBLISHED]
    yield "random, made-up covariates", [drawn(np.random.default_rng(seed), real=False) for seed in seeds]
    yield "random, real covariates", [drawn(np.random.default_rng([seed, 1]), real=True) for seed in seeds]


def ours(study):
    rows = causalcli.heterogeneity(study.data, adjust_all=True, predict=study.new).row_effects
    return rows[["effect", "ci_low", "ci_high"]].to_numpy().T


def theirs(study, command):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "data.csv"), Path(folder, "new.csv")]
        for frame, path in zip((study.data, study.new), paths, strict=True):
            frame.to_csv(path, index=False)
        printed = subprocess.run([*command, *paths], text=True, capture_output=True, check=True).stdout
    return np.array(json.loads(printed.splitlines()[-1])["rows"])


def scores(study, commands):
    """(sides, 2): the RMSE and the coverage, ours first, on the rows that we do not refuse."""
    sides = [ours(study), *(theirs(study, command) for command in commands)]
    kept = ~np.isnan(sides[0][0])
    truth = study.truth[kept]
    return [
        (np.sqrt(np.mean((effect - truth) ** 2)), np.mean((low <= truth) & (truth <= high)))
        for effect, low, high in (side[:, kept] for side in sides)
    ]


def line(name, found):
    ratios, coverage = found[:, 0, 0] / found[:, 1:, 0].min(axis=1), found[:, :, 1]
    cells = [name, len(found), f"{np.exp(np.log(ratios).mean()):.2f}", f"{ratios.max():.2f}"]
    cells += [f"{one.mean():.0%} ({one.min():.0%})" for one in coverage.T]
    return "| " + " | ".join(map(str, cells)) + " |"


def main():
    peers = {"EconML": [peer_python(), PEERS / "econml_forest.py"]}
    if "grf" in r_packages():
        peers["grf"] = ["Rscript", PEERS / "grf_forest.R"]
    header = ["designs", "studies", "RMSE ratio", "worst", "coverage (least)", *(f"{name}'s" for name in peers)]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    everything = []
    for name, studies in families():
        everything.append(np.array([scores(study, peers.values()) for study in studies]))
        print(line(name, everything[-1]), flush=True)
    print(line("all", np.concatenate(everything)))


if __name__ == "__main__":
    main()
