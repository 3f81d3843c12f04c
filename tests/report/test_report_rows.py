"""The flow of rows, the baseline table and the weights, against pandas and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import causalcli

QUICK = {"check": "influence"}


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    age = rng.normal(50, 10, 400)
    t = (age + rng.normal(0, 20, 400) > 50) * 1
    frame = pd.DataFrame({"age": age, "T": t, "Y": t + rng.normal(size=400), "died": rng.integers(0, 2, 400)})
    frame = frame.assign(site=rng.choice(["<b>", "north", "south"], 400), grade=rng.integers(1, 4, 400))
    return frame.assign(Y=frame.Y.mask(frame.index < 30), age=frame.age.mask((frame.index >= 20) & (frame.index < 45)))


def test_the_flow_adds_up(rows):
    (flow,) = causalcli.report(rows, adjust="age", where="grade > 1", **QUICK).flow
    chosen = rows[rows.grade > 1]
    lost = [len(rows) - len(chosen), chosen.Y.isna().sum(), (chosen.age.isna() & chosen.Y.notna()).sum()]
    assert [one.rows for one in flow.lost] == lost
    assert flow.read - sum(lost) == flow.used == sum(flow.arms.values())


def test_characteristics_and_weights(rows):
    result = causalcli.report(rows, adjust="age, I(age**2), site, C(grade)", method="ipw,aipw", **QUICK)
    used = rows.dropna()
    age, *levels = result.characteristics[0].characteristics
    by_arm = used.groupby("T").age
    assert [age.arms[arm].mean for arm in "01"] == approx(by_arm.mean().tolist())
    assert age.difference == approx(by_arm.mean().diff()[1] / by_arm.var().mean() ** 0.5)
    counts = [*pd.crosstab(used.site, used["T"])[1], *pd.crosstab(used.grade, used["T"])[1]]
    assert [one.arms["1"].count for one in levels] == counts
    weights = 1 / sm.formula.logit("T ~ age + I(age**2) + site + C(grade)", used).fit(disp=False).predict()
    weights, treated = weights[used["T"] == 1], result.weight_summary[0]
    assert treated.max == approx(weights.max() / weights.mean())
    assert treated.effective_size == approx(weights.sum() ** 2 / (weights @ weights))
    assert "site = &lt;b&gt;" in result.html and result.html.count("ipw and aipw</td>") == 2


def test_a_dose_has_one_column_and_outcomes_their_own_rows(rows):
    result = causalcli.report(rows, treatment="age", outcome="Y,died", adjust="site", **QUICK)
    assert [(one.outcomes, one.rows, one.arms) for one in result.characteristics] == [
        (("Y",), 355, {}),
        (("died",), 375, {}),
    ]
    assert not result.weight_summary


def test_a_yes_or_no_outcome_is_a_risk(rows):
    text = " ".join(str(causalcli.estimate(rows, outcome="died", adjust="site")).split())
    assert "the chance that died is 1" in text and "adjusted chances" in text
    assert "risk" not in str(causalcli.estimate(rows, adjust="site"))
