"""A learned spec keeps to the values that are possible, and its rating notices when it does not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalcli
from causalcli.studies.fitting.likeness import end_gap, range_verdict

N = 3000
GRAPH = "edges:\n  - W -> T\n  - W, T -> Y\n"
# How Y follows from a score, and the least and the most that it can be.
KINDS = {
    "censored at zero": (lambda score: np.maximum(score, 0), 0, np.inf),
    "top-coded": (lambda score: np.minimum(np.exp(score / 2), 2.5), 0, 2.5),
    "a share with both ends": (lambda score: np.clip(1.3 * expit(score) - 0.15, 0, 1), 0, 1),
    "a percentage near 100": (lambda score: 100 * expit(score + 2), 0, 100),
    "a scale from 0 to 10": (lambda score: np.clip(np.round(2 * score + 6), 0, 10), 0, 10),
    "a scale from -10 to 10": (lambda score: np.clip(np.round(4 * score), -10, 10), -10, 10),
    "days in a month": (lambda score: np.clip(np.round(np.exp(score + 1) - 2), 0, 30), 0, 30),
}


@pytest.mark.parametrize("kind", KINDS)
def test_values_effects_and_counterfactuals_stay_possible(write, tmp_path, kind):
    outcome, low, high = KINDS[kind]
    rng, learned = np.random.default_rng(3), tmp_path / "learned.yaml"
    w = rng.normal(size=N)
    t, score = 1 * (rng.random(N) < expit(w)), w + rng.normal(size=N)
    rows = pd.DataFrame({"W": w, "T": t, "Y": outcome(score + t)})
    assert causalcli.fit(write(GRAPH), rows, output=learned).variables[2].verdict == "good"
    twin = causalcli.simulate(learned, 30_000, potential_outcomes=True)
    changed = causalcli.counterfactual(learned, rows, do={"T": 1})["Y"]
    for values in (twin["Y_do_0"], twin["Y_do_1"], changed):
        assert low <= values.min() and values.max() <= high
        assert (values % 1 == 0).all() == (rows["Y"] % 1 == 0).all()
    effects, error = outcome(score + 1) - outcome(score), 2 * rows["Y"].std() / np.sqrt(N)
    assert np.mean(twin["Y_do_1"] - twin["Y_do_0"]) == pytest.approx(effects.mean(), abs=2 * error)
    assert (changed == rows["Y"])[t == 1].all()
    assert (changed - rows["Y"])[t == 0].mean() == pytest.approx(effects[t == 0].mean(), abs=3 * error)


def test_an_outcome_with_no_limit_has_room_for_the_effect(write, tmp_path):
    rng, learned = np.random.default_rng(4), tmp_path / "learned.yaml"
    w = rng.normal(size=N)
    t = 1 * (rng.random(N) < expit(-2 * w))  # those who would do best are rarely treated
    rows = pd.DataFrame({"W": w, "T": t, "Y": 50 + 3 * w + 4 * t + rng.normal(size=N)})
    causalcli.fit(write(GRAPH), rows, output=learned)
    changed = causalcli.counterfactual(learned, rows, do={"T": 1})["Y"]
    assert changed.max() > rows["Y"].max() and np.allclose((changed - rows["Y"])[t == 0], 4, atol=0.15)


def test_years_of_smoking_keep_to_their_range(write, tmp_path):
    from causaldata import nhefs_complete  # Hernán and Robins, Causal Inference: What If

    rows, learned = nhefs_complete.load_pandas().data, tmp_path / "learned.yaml"
    graph = (
        "edges:\n  - age -> smokeyrs\n  - age, smokeyrs -> qsmk\n  - age, smokeyrs, qsmk -> wt82_71\ntreatment: qsmk"
    )
    result = causalcli.fit(write(graph), rows, output=learned)
    years = causalcli.simulate(learned, 200_000)["smokeyrs"]
    assert (years.min(), years.max()) == (1, 64) and years.mean() == pytest.approx(rows["smokeyrs"].mean(), abs=0.3)
    assert "1 to 64" in str(result)


def test_the_rating_notices_a_wrong_range_spread_or_pile():
    rng = np.random.default_rng(5)
    seen, sound = rng.gamma(4, size=1500), rng.gamma(4, size=50_000)
    assert range_verdict(seen, sound) == "good" and end_gap(seen, sound)[1] < 0
    assert range_verdict(seen, np.append(sound, -0.1)) == "poor"
    assert range_verdict(seen, np.append(sound, 2 * seen.max())) == "fair"
    assert range_verdict(seen, 4 + 0.7 * (sound - 4)) == "fair"
    assert end_gap(seen, np.where(rng.random(50_000) < 0.03, seen.max(), sound))[1] > 0.02
