"""Clustered errors and fixed effects, against dummies and plain refits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from made_up import confounded, effect, numbers, warnings_of
from pytest import approx
from scipy import stats

import causalcli

ROWS = confounded()


def test_cr1_is_the_default_from_fifty_clusters():
    fitted = smf.ols("Y ~ T + W", ROWS).fit(cov_type="cluster", cov_kwds={"groups": ROWS["school"]})
    found = effect(ROWS, adjust=["W"], cluster="school")
    assert (found["se_type"], found["se"]) == ("cr1", approx(fitted.bse["T"]))
    assert found["ci_high"] - found["estimate"] == approx(stats.t.ppf(0.975, 59) * found["se"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "weight"},
        {"fixed_effects": ["school"]},
        {"fixed_effects": ["school", "year"]},
        {"method": "aipw"},
    ],
    ids=str,
)
def test_the_jackknife_is_the_default_below_that(options):
    options = {"adjust": ["W"], "cluster": "district", "method": "ols"} | options
    found = effect(ROWS, **options)
    refits = [effect(ROWS[ROWS["district"] != one], se="cr1", **options)["estimate"] for one in range(12)]
    assert found["se_type"] == "jackknife"
    assert found["se"] == approx(np.sqrt(11 / 12 * ((np.array(refits) - found["estimate"]) ** 2).sum()))


@pytest.mark.parametrize("effects", [["school"], ["school", "year"], ["year", "region", "school"]], ids=str)
@pytest.mark.parametrize("weights", [None, "weight"])
def test_fixed_effects_equal_dummies(effects, weights):
    dummies = " + ".join(f"C({name})" for name in effects)
    fitted = smf.wls(f"Y ~ T + W + {dummies}", ROWS, weights=ROWS[weights] if weights else 1.0).fit(cov_type="HC1")
    found = numbers(ROWS, adjust=["W"], fixed_effects=effects, weights=weights, se="hc1")
    assert found == approx((fitted.params["T"], fitted.bse["T"]), rel=1e-8)


def test_levels_nested_in_the_clusters_are_not_counted():
    plain = smf.ols("Y ~ T + C(school) + C(year)", ROWS).fit(
        cov_type="cluster", cov_kwds={"groups": ROWS["school"], "use_correction": False}
    )
    n, k = len(ROWS), 1 + 6
    expected = plain.bse["T"] * np.sqrt(60 / 59 * (n - 1) / (n - k))
    assert effect(ROWS, fixed_effects=["school", "year"])["se"] == approx(expected)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_a_thinly_connected_panel_converges():
    rng = np.random.default_rng(0)
    worker = np.repeat(np.arange(300), 4)
    rows = pd.DataFrame({"worker": worker, "firm": (worker + rng.integers(0, 3, worker.size)) // 2})
    rows["T"] = rows["firm"] / 10 + rng.normal(size=worker.size)
    rows["Y"] = rows["T"] + np.sqrt(rows["firm"]) + rng.normal(size=worker.size)
    expected = smf.ols("Y ~ T + C(worker) + C(firm)", rows).fit().params["T"]
    assert effect(rows, fixed_effects=["worker", "firm"])["estimate"] == approx(expected, rel=1e-8)


def test_an_absorbed_term_is_named_and_an_absorbed_treatment_refused():
    result = causalcli.estimate(ROWS, adjust=["W", "district"], fixed_effects=["school", "year"])
    assert "district" in warnings_of(result)["absorbed-term"]
    with pytest.raises(causalcli.NotEstimableError, match="school"):
        causalcli.estimate(ROWS, treatment="district", fixed_effects=["school", "year"])


def panel(starts, seed=0, size=2.0):
    """Ten years for each unit, treated from its year in `starts`."""
    rng = np.random.default_rng(seed)
    unit, year = np.divmod(np.arange(10 * len(starts)), 10)
    treated = (year >= np.take(starts, unit)).astype(int)
    noise = rng.normal(size=(len(starts), 10)).cumsum(axis=1).ravel() * 0.2
    return pd.DataFrame({"unit": unit, "year": year, "T": treated, "Y": unit + 0.3 * year + size * treated + noise})


def test_one_treated_cluster_gets_a_permutation_p_value():
    result = causalcli.estimate(panel([5] + [99] * 19, size=5), fixed_effects=["unit", "year"])
    found = result.to_dict()["estimates"][0]
    assert (found["se"], found["ci_low"], found["se_type"], found["p_value"]) == (
        None,
        None,
        "permutation",
        approx(1 / 20),
    )
    assert "single-cluster" in warnings_of(result)


def test_the_permutation_p_value_holds_its_level():
    p_values = [effect(panel([5] + [99] * 9, seed, 0), fixed_effects=["unit", "year"])["p_value"] for seed in range(60)]
    assert stats.binomtest(sum(p <= 0.3 for p in p_values), 60, 0.3).pvalue > 0.01


def test_staggered_adoption_reports_the_negative_weight():
    rows = panel([2] * 10 + [7] * 10)
    residual = smf.ols("T ~ C(unit) + C(year)", rows).fit().resid[rows["T"] == 1]
    negative = (residual / residual.sum())[residual < -1e-9].sum()
    message = warnings_of(causalcli.estimate(rows, fixed_effects=["year", "unit"], cluster="unit"))[
        "staggered-adoption"
    ]
    assert negative < -0.01 and f"{negative:.3f}" in message


def test_a_common_start_is_not_staggered_even_with_gaps():
    rows = panel([4] * 10 + [99] * 10).sample(frac=0.8, random_state=0)
    assert not causalcli.estimate(rows, fixed_effects=["unit", "year"]).warnings


def test_staggered_adoption_is_found_when_the_years_are_a_term():
    result = causalcli.estimate(panel([2] * 10 + [7] * 10), fixed_effects="unit", adjust="C(year)")
    assert "staggered-adoption" in warnings_of(result)


def test_many_clusters_of_which_two_dominate_get_the_jackknife():
    rows = ROWS.assign(weight=np.where(ROWS["school"] < 2, 60, 1))
    assert effect(rows, cluster="school", weights="weight")["se_type"] == "jackknife"


def test_fixed_effects_that_leave_no_row_to_spare_are_refused():
    rows = pd.DataFrame({"T": [0, 1, 0, 1, 1], "Y": [1, 2, 2, 5, 3], "unit": [0, 0, 1, 2, 3]})
    with pytest.raises(causalcli.NotEstimableError, match="5 rows"):
        causalcli.sensitivity(rows, fixed_effects="unit")
