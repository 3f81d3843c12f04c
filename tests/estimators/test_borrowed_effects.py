"""Where a level lacks an arm, its effect comes from all the other levels, whatever they are called."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx

import causalcli
from causalcli.designs.adjustment import varying


def regions(seed=0, levels=6, rows=2000, binary=False, arms=2):
    """Region 0 has only the first arm, and region 1 lacks it."""
    rng = np.random.default_rng(seed)
    region, w = rng.integers(levels, size=rows), rng.normal(size=rows)
    t = (rng.logistic(size=(arms - 1, rows)) < 0.7 * w + region % 3 - 1.5).sum(axis=0)
    t = np.where(region == 0, 0, np.where(region == 1, np.maximum(t, 1), t))
    y = (t > 0) * (region % 3 + w) + w + rng.normal(size=rows)
    columns = {"T": t if arms == 2 else np.array([*"abc"])[t], "Y": (y > 0.5) * 1 if binary else y, "W": w}
    others = {"shop": [f"s{one}" for one in rng.integers(60, size=rows)], "weight": rng.uniform(0.5, 2, rows)}
    return pd.DataFrame({"region": [f"r{one:02}" for one in region], **columns, **others})


def renamed(rows, shift):
    names = sorted(set(rows.region))
    return rows.assign(region=rows.region.map(dict(zip(names, np.roll(names, shift), strict=True))))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({}, {"method": "gformula", "weights": "weight"}),
        ({}, {"method": "gformula", "adjust": ["W", "region", "W:region"]}),
        ({}, {"method": "aipw", "adjust": ["W", "region", "shop"]}),
        ({"binary": True}, {"method": "aipw", "estimand": "att"}),
        ({"arms": 3}, {"method": "gformula"}),
        ({"levels": 60}, {"method": "aipw"}),
        ({"levels": 60, "arms": 3}, {"method": "aipw"}),
        ({"levels": 60, "binary": True}, {"method": "gformula"}),
        ({}, {}),
        ({}, {"adjust": ["W", "region", "shop"]}),
    ],
)
def test_the_names_of_the_levels_change_nothing(data, options):
    def figures(rows):
        result = causalcli.estimate(rows, **{"adjust": ["W", "region"], **options})
        assert {one.method for one in result.estimates} >= {options.get("method", "gformula")}
        return [figure for one in result.estimates for figure in (one.estimate, one.se, one.ci_low)]

    rows = regions(**data)
    expected = figures(rows)
    for shift in (-1, -2, 1):
        assert figures(renamed(rows, shift)) == approx(expected, rel=1e-5)


def test_they_do_not_change_the_test_that_chooses_the_default_answer(monkeypatch):
    seen, compare = [], varying.shifts_between
    monkeypatch.setattr(varying, "shifts_between", lambda *both: seen.append(compare(*both)) or seen[-1])
    for shift in (0, -1, -2, 1):
        causalcli.estimate(renamed(regions(), shift), adjust=["W", "region"])
    assert [np.log(one[0].p_value) for one in seen] == approx([np.log(seen[0][0].p_value)] * 4)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("binary", [False, True])
def test_it_is_the_effect_in_statsmodels_fit_without_that_interaction(binary):
    rows = regions(binary=binary)
    family = sm.families.Binomial() if binary else sm.families.Gaussian()
    own, common = (smf.glm(one, rows, family=family).fit() for one in ("Y ~ T * (W + region)", "Y ~ T * W + region"))

    def mean(arm):
        moved = rows.assign(T=arm)
        change = common.predict(moved, which="linear") - common.predict(rows, which="linear")
        borrowed = own.predict(rows, which="linear") + change
        predictor = np.where(rows.region.isin(["r00", "r01"]), borrowed, own.predict(moved, which="linear"))
        return family.fitted(predictor).mean()

    (found,) = causalcli.estimate(rows, adjust=["W", "region"], method="gformula").estimates
    assert found.estimate == approx(mean(1) - mean(0), rel=1e-6)


@pytest.mark.parametrize(("method", "arms"), [("gformula", 2), ("aipw", 2), ("gformula", 3)])
def test_the_specification_check_passes_a_sound_model_under_any_names(method, arms):
    options = {"adjust": ["W", "region"], "method": method, "check": "specification"}
    found = [causalcli.refute(renamed(regions(arms=arms), shift), **options).checks[0] for shift in (0, -2, 1)]
    assert {one.verdict for one in found} == {"pass"}
