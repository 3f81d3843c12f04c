"""Matching, double machine learning, instruments and the front door, against plain re-implementations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from made_up import confounded, effect, expit, numbers, sandwich, warnings_of
from pytest import approx
from scipy import stats
from statsmodels.sandbox.regression.gmm import IV2SLS

import causalcli

ROWS = confounded()


@pytest.mark.parametrize("estimand", ["ate", "att", "atc"])
@pytest.mark.parametrize("digits", [0, 8])
def test_matching_equals_a_search_of_every_pair(estimand, digits):
    rows = ROWS.round({"W": digits, "V": digits})
    chance = sm.Logit.from_formula("T ~ W + V", rows).fit(disp=False).predict()
    treated, outcome = rows["T"].to_numpy() == 1, rows["Y"].to_numpy()
    distance = np.where(treated[:, None] == treated, np.inf, np.abs(chance[:, None] - chance))
    nearest = distance <= distance.min(axis=1, keepdims=True) + 1e-12
    gaps = np.where(treated, 1, -1) * (outcome - nearest @ outcome / nearest.sum(axis=1))
    expected = {"ate": gaps, "att": gaps[treated], "atc": gaps[~treated]}[estimand].mean()
    assert effect(rows, adjust=["W", "V"], method="matching", estimand=estimand)["estimate"] == approx(expected)


def test_matching_on_strata_has_the_error_of_stratifying():
    rows = confounded(5000)
    options = {"adjust": ["I(W > 0)"], "estimand": "att"}
    assert numbers(rows, method="matching", **options) == approx(numbers(rows, method="gformula", **options), rel=1e-3)


@pytest.mark.parametrize("treatment", ["T", "dose"])
def test_dml_handles_what_a_line_cannot(treatment):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 8000))
    shape = np.cos(2 * a) + 0.5 * np.abs(b)
    t = (rng.random(a.size) < expit(shape - 0.5)).astype(int) if treatment == "T" else shape + rng.normal(size=a.size)
    rows = pd.DataFrame({"A": a, "B": b, "T": t, "Y": t + 2 * shape + rng.normal(size=a.size)})
    ols, dml = causalcli.estimate(rows, adjust=["A", "B"], method=["ols", "dml"]).estimates
    assert ols.estimate > 1.5 and abs(dml.estimate - 1) < 3 * dml.se < 0.1


def test_dml_with_three_arms_clusters_and_weights_is_near_aipw():
    options = {"treatment": "arm", "adjust": ["W", "V"], "cluster": "district", "weights": "weight"}
    (estimate, error), (near, its_error) = (numbers(confounded(3000), method=one, **options) for one in ("dml", "aipw"))
    assert abs(estimate - near) < its_error and error == approx(its_error, rel=0.2)


def instrumented(strength=0.5, leak=0.0, n=800):
    rng = np.random.default_rng(1)
    first, second, w, hidden = rng.normal(size=(4, n))
    t = strength * (first + second) + w + hidden + rng.normal(size=n)
    y = 0.5 * t + w + hidden + leak * second + (1 + 0.3 * np.abs(first)) * rng.normal(size=n)
    return pd.DataFrame({"Z1": first, "Z2": second, "W": w, "T": t, "Y": y, "site": np.arange(n) % 55})


@pytest.mark.parametrize("instruments", [["Z1"], ["Z1", "Z2"]], ids=str)
def test_two_stage_least_squares(instruments):
    rows = instrumented()
    columns, exogenous = sm.add_constant(rows[["W", "T"]]), sm.add_constant(rows[["W", *instruments]])
    fitted = IV2SLS(rows["Y"], columns, exogenous).fit()
    options = {"adjust": ["W"], "instrument": instruments}
    assert numbers(rows, se="classical", **options) == approx((fitted.params["T"], fitted.bse["T"]))

    # The second stage on the fitted treatment has the right sandwich if it is given the structural residuals.
    projected = columns.assign(T=sm.OLS(rows["T"], exogenous).fit().fittedvalues)
    second = sm.OLS(projected @ fitted.params + fitted.resid, projected)
    for se in ("hc1", "hc3"):
        found = effect(rows, se=se, **options)
        first_stage = sm.OLS(rows["T"], exogenous).fit(cov_type=se.upper()).f_test(instruments).fvalue
        assert (found["se"], found["first_stage_f"]) == approx((second.fit(cov_type=se.upper()).bse["T"], first_stage))
    clustered = second.fit(cov_type="cluster", cov_kwds={"groups": rows["site"]})
    assert effect(rows, cluster="site", **options)["se"] == approx(clustered.bse["T"])


def test_instruments_with_fixed_effects_equal_dummies():
    rows, options = instrumented(), {"instrument": ["Z1"], "se": "hc1"}
    dummies = pd.get_dummies(rows["site"], drop_first=True, dtype=float).rename(columns=str)
    expected = numbers(rows.join(dummies), adjust=["W", *dummies], **options)
    assert numbers(rows, adjust=["W"], fixed_effects=["site"], **options) == approx(expected)


@pytest.mark.parametrize("instruments", [["Z1"], ["Z1", "Z2"]], ids=str)
@pytest.mark.parametrize("strength", [0.5, 0.1, 0.02])
def test_the_anderson_rubin_set_is_the_effects_that_its_test_accepts(instruments, strength):
    rows = instrumented(strength)
    exogenous = sm.add_constant(rows[["W", *instruments]])
    pieces = causalcli.estimate(rows, adjust=["W"], instrument=instruments, se="hc1").estimates[0].anderson_rubin

    def p_value(slope):
        return (
            sm.OLS(rows["Y"] - slope * rows["T"], exogenous).fit(cov_type="HC1", use_t=True).f_test(instruments).pvalue
        )

    assert all(p_value(end) == approx(0.05) for piece in pieces for end in piece if np.isfinite(end))
    for slope in np.tan(np.linspace(-1.56, 1.56, 25)):
        assert (p_value(slope) > 0.05) == any(low < slope < high for low, high in pieces)


def test_a_weak_instrument_shows_the_anderson_rubin_interval():
    result = causalcli.estimate(instrumented(0.02), adjust=["W"], instrument=["Z1"])
    found = result.to_dict()["estimates"][0]
    assert found["first_stage_f"] < 10 and found["ci_low"] is None and found["anderson_rubin"][0][0] is None
    assert "weak-instrument" in warnings_of(result) and "moved by Z1" in " ".join(str(result).split())


def test_a_binary_instrument_gives_the_wald_ratio():
    rows = ROWS.assign(Z=(ROWS["Z"] > 0.5).astype(int))
    gaps = rows.groupby("Z")[["Y", "T"]].mean().diff().iloc[1]
    assert effect(rows, instrument="Z")["estimate"] == approx(gaps["Y"] / gaps["T"])
    assert effect(rows, instrument="Z", contrast="0,1")["estimate"] == approx(-gaps["Y"] / gaps["T"])


def test_over_identification_is_tested():
    verdicts = [
        causalcli.refute(instrumented(leak=leak), adjust=["W"], instrument="Z1,Z2", check="instrument").verdict
        for leak in (0, 0.6)
    ]
    assert verdicts == ["pass", "fail"]


def test_an_instrument_that_is_adjusted_for_is_refused():
    with pytest.raises(causalcli.NotEstimableError, match="Z1"):
        causalcli.estimate(instrumented(), adjust=["Z1"], instrument=["Z1"])


def test_the_front_door_is_pearls_formula():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=3000)
    t = (rng.random(3000) < expit(hidden - 0.5)).astype(int)
    m = (rng.random(3000) < 0.2 + 0.5 * t).astype(int)
    y = m * (1 + hidden) + hidden + rng.normal(size=3000)
    cells = [(t == a) & (m == b) for a in (0, 1) for b in (0, 1)]

    def formula(theta):
        share, untreated, treated, *means = theta
        return (treated - untreated) * ((1 - share) * (means[1] - means[0]) + share * (means[3] - means[2]))

    def equations(theta):
        shares = [t - theta[0], (1 - t) * (m - theta[1]), t * (m - theta[2])]
        means = [cell * (y - mean) for cell, mean in zip(cells, theta[3:7], strict=True)]
        return np.array([*shares, *means, np.full(3000, formula(theta[:7]) - theta[7])])

    parts = [t.mean(), m[t == 0].mean(), m[t == 1].mean(), *(y[cell].mean() for cell in cells)]
    error = np.sqrt(sandwich(equations, np.array([*parts, formula(parts)]))[-1, -1])
    found = effect(pd.DataFrame({"T": t, "M": m, "Y": y}), mediator="M")
    assert (found["estimate"], found["se"]) == approx((formula(parts), error), rel=1e-6)
    assert found["p_value"] == approx(2 * stats.norm.sf(formula(parts) / error), rel=1e-3)


def test_a_mediator_that_the_treatment_fixes_is_refused():
    with pytest.raises(causalcli.NotEstimableError, match="mediator M"):
        causalcli.estimate(ROWS.assign(M=2 * ROWS["T"]), mediator="M")


def test_dml_is_not_biased_by_the_tails_of_a_wave():
    errors = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        a = rng.normal(size=10_000)
        t = (rng.random(a.size) < expit(1.2 * np.sin(2 * a))).astype(int)
        rows = pd.DataFrame({"A": a, "T": t, "Y": t + 3 * np.sin(2 * a) + rng.normal(size=a.size)})
        estimate, error = numbers(rows, adjust="A", method="dml")
        errors.append((estimate - 1) / error)
    assert abs(np.mean(errors)) < 3 / np.sqrt(6)
