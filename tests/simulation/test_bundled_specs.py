"""The bundled specs show what their comments say."""

import numpy as np
import pandas as pd
import pytest

import causalcli
from causalcli.spec.bundled import bundled_specs


def coefficient(rows, treatment, outcome, adjust):
    design = pd.get_dummies(rows[[treatment, *adjust]], drop_first=True).assign(one=1).to_numpy(float)
    return np.linalg.solve(design.T @ design, design.T @ rows[outcome])[0]


@pytest.mark.parametrize(
    ("name", "adjust", "limit", "effect"),
    [
        ("confounding", "", 0.371, -0.1),
        ("confounding", "W", -0.1, -0.1),
        ("collider", "WZ", 0.210, -0.1),
        ("collider", "W", -0.1, -0.1),
        ("hidden", "W", 1.271, -0.1),
        ("selection", "", -0.510, 0),
        ("varying", "W", 1.03, 1.5),
    ],
)
def test_population_values(name, adjust, limit, effect):
    spec = bundled_specs()[name]
    assert coefficient(causalcli.simulate(spec, 1_000_000), "T", "Y", adjust) == pytest.approx(limit, abs=0.01)
    assert causalcli.truth(spec).effects[0].ate.value == pytest.approx(effect, abs=0.004)


def test_pricing_has_the_wrong_sign_until_adjusted():
    rows = causalcli.simulate(bundled_specs()["pricing"], 400_000)
    assert coefficient(rows, "ln_price", "ln_demand", []) > 0.3
    adjusted = coefficient(rows, "ln_price", "ln_demand", ["region", "holiday", "ln_income"])
    assert adjusted == pytest.approx(-0.06, abs=0.003)


def test_the_clustered_trial_more_than_doubles_the_error():
    rows = causalcli.simulate(bundled_specs()["clustered"], 500_000)
    rest = rows["Y"] - 0.6 * rows["baseline"] - 0.3 * rows["T"]
    assert (rows.groupby("school")["T"].nunique() == 1).all()
    assert rest.groupby(rows["school"]).mean().std() > 2 * rest.std() / np.sqrt(25)


@pytest.mark.parametrize("name", bundled_specs())
def test_each_starts_with_what_it_teaches_and_simulates(causal, name):
    assert bundled_specs()[name].read_text(encoding="utf-8").startswith("# ")
    causal("init", name)
    assert len(causal("simulate", "causal.yaml", "-n", 3).stdout.splitlines()) == 4
