"""Least squares against statsmodels' own formulas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from made_up import confounded, effect, effects, numbers, warnings_of
from pytest import approx

import causalcli
from causalcli.models import through_statsmodels

ROWS = confounded()
COVARIANCES = {"hc3": "HC3", "hc1": "HC1", "classical": "nonrobust"}


def reference(formula, name="T", rows=ROWS, **fitting):
    fitted = smf.ols(formula, rows).fit(**{"cov_type": "HC3"} | fitting)
    return fitted.params[name], fitted.bse[name]


@pytest.mark.parametrize("se", COVARIANCES)
def test_estimate_error_interval_and_p_value(se):
    fitted = smf.ols("V ~ T + W + region", ROWS).fit(cov_type=COVARIANCES[se], use_t=True)
    found = effect(ROWS, outcome="V", adjust=["W", "region"], se=se, level=0.9)
    expected = [fitted.params["T"], fitted.bse["T"], *fitted.conf_int(0.1).loc["T"], fitted.pvalues["T"]]
    assert [found[key] for key in ("estimate", "se", "ci_low", "ci_high", "p_value")] == approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "terms",
    [
        "W + I(W**2) + I(W**3)",
        "I(W**2)",
        "W:V",
        "W*V*region",
        "W:region",
        "region:C(year)",
        "(W + V + region)**2",
        "bs(W, df=5) + np.log(weight)",
        "bs(W, df=3, degree=1):region",
        "I(W > 0) + I(region == 'east')",
        "C(school) + W",
        "I(W * V) + W",
    ],
)
def test_terms_mean_what_they_do_in_statsmodels(terms):
    expected = reference(f"Y ~ T + {terms}", cov_type="nonrobust")
    assert numbers(ROWS, formula=f"Y ~ T + {terms}", se="classical") == approx(expected, rel=1e-8)
    assert numbers(ROWS, adjust=[terms], se="classical") == approx(expected, rel=1e-8)


def test_the_kernel_equals_statsmodels_in_chunks(monkeypatch):
    rows = confounded(40_000)
    monkeypatch.setattr(through_statsmodels, "MAX_CELLS", 0)
    assert numbers(rows, adjust=["W", "C(school)"]) == approx(reference("Y ~ T + W + C(school)", rows=rows), rel=1e-9)


def test_statsmodels_fits_the_reported_model(monkeypatch):
    from statsmodels.regression.linear_model import OLS

    formulas, original = [], OLS.from_formula
    monkeypatch.setattr(
        OLS, "from_formula", lambda text, *more, **named: formulas.append(text) or original(text, *more, **named)
    )
    effect(ROWS.rename(columns={"W": "__import__('os')"}), adjust=["__import__('os')"])
    assert formulas == ["outcome ~ 0 + terms"]


@pytest.mark.parametrize("weights", [None, "weight"])
def test_statsmodels_loses_no_digits_on_nearly_collinear_columns(weights):
    rows, rng = confounded(40_000), np.random.default_rng(1)
    # Whole numbers, so that the outcome is exact. The normal equations alone get the effect to six digits or so.
    rows["A"] = rng.integers(-(10**6), 10**6, len(rows))
    rows["D"] = rows["A"] + rng.integers(-30, 30, len(rows))
    rows["Y"] = 3 * rows["D"] - 2 * rows["A"]
    assert numbers(rows, treatment="D", adjust=["A"], weights=weights)[0] == approx(3, rel=1e-10)


@pytest.mark.parametrize("formula", ["Y ~ T * W", "Y ~ T + T:W", "Y ~ T * region + V", "Y ~ T + I(T * W) + W"])
def test_with_interactions_the_effect_is_the_mean_predicted_contrast(formula):
    fitted = smf.ols(formula, ROWS).fit()
    means = {label: fitted.predict(ROWS.assign(T=int(label))).mean() for label in "10"}
    found = effect(ROWS, formula=formula)
    assert found["estimate"] == approx(means["1"] - means["0"])
    assert found["arm_means"] == approx(means) and found["estimand"] == "ate"


@pytest.mark.parametrize("terms", ["(W * V)**2", "W:(W:V)", "(W:V):(V:dose)", "I(W**2):V:W", "I(W**2):I(W**2)"])
def test_a_part_that_both_sides_of_a_product_have_counts_once(terms):
    assert numbers(ROWS, formula=f"Y ~ T + {terms}", se="hc3") == approx(reference(f"Y ~ T + {terms}"))


def test_the_error_includes_the_spread_of_the_effects():
    rows = ROWS.assign(Y=ROWS["T"] * 5 * ROWS["W"])
    assert effect(rows, formula="Y ~ T * W")["se"] == approx(5 * ROWS["W"].std(ddof=0) / np.sqrt(len(rows)))


@pytest.mark.parametrize("formula", ["Y ~ dose + I(dose**2)", "Y ~ dose * W", "Y ~ dose + exp(dose):V"])
def test_a_curved_dose(formula):
    fitted = smf.ols(formula.replace("exp", "np.exp"), ROWS).fit()
    one_more = (fitted.predict(ROWS.assign(dose=ROWS["dose"] + 1)) - fitted.predict(ROWS)).mean()
    contrast = (fitted.predict(ROWS.assign(dose=4)) - fitted.predict(ROWS.assign(dose=2.5))).mean()
    assert effect(ROWS, formula=formula)["estimate"] == approx(one_more)
    assert effect(ROWS, formula=formula, contrast=[4, 2.5])["estimate"] == approx(contrast)


def test_labelled_arms_with_a_slope_each():
    fitted = smf.ols("Y ~ arm + arm:W", ROWS).fit()
    expected = (fitted.predict(ROWS.assign(arm="high")) - fitted.predict(ROWS.assign(arm="placebo"))).mean()
    assert effect(ROWS, formula="Y ~ arm + arm:W")["estimate"] == approx(expected)


def test_each_level_is_compared_with_the_control():
    found = effects(ROWS, treatment="arm", adjust=["W"])
    assert [one["contrast"] for one in found] == [["high", "placebo"], ["low", "placebo"]]
    expected = reference("Y ~ C(arm, Treatment('placebo')) + W", "C(arm, Treatment('placebo'))[T.low]")
    assert (found[1]["estimate"], found[1]["se"]) == approx(expected)
    assert numbers(ROWS, treatment="arm", adjust=["W"], contrast="low,high") == approx(
        reference("Y ~ arm + W", "arm[T.low]")
    )


def test_numbered_levels_sort_as_numbers():
    found = effects(ROWS.assign(T=np.resize([2, 10, 1], len(ROWS))), treatment="C(T)")
    assert [one["contrast"] for one in found] == [["2", "1"], ["10", "1"]]


def test_a_dose_with_few_whole_values_is_a_slope_with_a_pointer():
    result = causalcli.estimate(ROWS, treatment="year")
    assert result.estimates[0].contrast is None and "C(year)" in warnings_of(result)["few-values"]
    assert result.estimates[0].estimate == approx(reference("Y ~ year", "year")[0])


def test_a_product_as_the_treatment_is_difference_in_differences():
    rows = ROWS.assign(post=(ROWS["year"] > 2003).astype(int))
    expected = reference("Y ~ T * post", "T:post", rows)
    assert numbers(rows, formula="Y ~ T * post", treatment="T:post") == approx(expected)
    assert numbers(rows, treatment="I(T * post)", adjust=["T", "post"]) == approx(expected)


@pytest.mark.parametrize("se", ["hc1", "hc3"])
def test_weights(se):
    root = np.sqrt(ROWS["weight"])
    whitened = ROWS[["Y", "T", "W"]].mul(root, axis=0).assign(one=root)
    expected = reference("Y ~ 0 + one + T + W", rows=whitened, cov_type=COVARIANCES[se])
    assert numbers(ROWS, adjust=["W"], weights="weight", se=se) == approx(expected)


def test_rows_of_weight_zero_are_left_out_and_counted():
    rows = ROWS.assign(weight=ROWS["weight"] * (ROWS.index >= 7))
    result = causalcli.estimate(rows, weights="weight")
    assert "7 rows" in warnings_of(result)["zero-weight"]
    assert result.estimates[0].se == approx(effect(ROWS[7:], weights="weight")["se"])


def test_a_row_of_leverage_one_adds_nothing():
    rows = ROWS.assign(only=(ROWS.index == 0).astype(int))
    assert numbers(rows, adjust=["W", "only"]) == approx(numbers(ROWS[1:], adjust=["W"]))


def test_nearly_collinear_terms_are_not_lost():
    start = 1.7e9 + 3e7 * ROWS["V"]
    rows = ROWS.assign(start=start, end=start + 100 + 5 * ROWS["W"])
    assert numbers(rows, adjust=["start", "end"]) == approx(reference("Y ~ T + V + W"), rel=1e-6)


def test_polynomials_and_products_ignore_an_offset():
    terms = ["W", "I(W**2)", "I(W**3)", "region", "W:region"]
    assert numbers(ROWS.assign(W=ROWS["W"] + 1.7e9), adjust=terms) == approx(numbers(ROWS, adjust=terms), rel=1e-5)


def test_a_redundant_term_is_dropped_and_named():
    rows = ROWS.assign(twice=2 * ROWS["W"] + 1, same=0.1)
    result = causalcli.estimate(rows, adjust=["W", "twice", "same"])
    assert "twice and same" in warnings_of(result)["redundant-term"]
    assert (result.estimates[0].estimate, result.estimates[0].se) == approx(reference("Y ~ T + W"))


@pytest.mark.parametrize(
    ("rows", "options", "culprit"),
    [
        (ROWS.assign(T=1), {}, "T is 1 in every row"),
        (ROWS.assign(copy=ROWS["T"].map({0: "a", 1: "b"})), {"adjust": ["W", "copy"]}, "determined by copy,"),
        (ROWS.assign(dose=ROWS["W"] - ROWS["V"]), {"treatment": "dose", "adjust": ["V", "year", "W"]}, "by V and W,"),
        (ROWS.assign(T=ROWS["school"] % 2), {"adjust": ["C(school)"]}, r"by C\(school\)"),
        (ROWS, {"adjust": ["T"]}, "T is the treatment"),
        (ROWS.assign(copy=ROWS["T"]), {"adjust": ["copy"], "method": "ipw"}, "determined by copy"),
        (ROWS.assign(Y=3), {}, "same value"),
        (pd.DataFrame({"T": [0, 1], "Y": [1, 2]}), {}, "2 rows cannot support"),
    ],
)
def test_a_question_with_no_answer_names_the_culprit(rows, options, culprit):
    with pytest.raises(causalcli.NotEstimableError, match=culprit):
        causalcli.estimate(rows, **options)


def test_the_summary_is_in_the_users_units():
    rows = ROWS.rename(columns={"W": "base score"}).assign(V=100 + 7 * ROWS["V"])
    summary = causalcli.estimate(rows, adjust=["base score", "V", "I(V**2)"], summary=True).summary
    shown = {line[:10].strip(): line[10:].split()[:1] for line in summary.splitlines()}
    expected = smf.ols("Y ~ T + Q('base score') + V + I(V**2)", rows).fit().params
    for name, key in (("Intercept", "Intercept"), ("V", "V"), ("base score", "Q('base score')"), ("T", "T")):
        assert float(shown[name][0]) == approx(expected[key], abs=1e-4)


def varying(seed=0, n=4000):
    """Least squares weights the rare, balanced stratum: it gives about -1 for an average effect of +1.2."""
    rng = np.random.default_rng(seed)
    w = (rng.random(n) < 0.8).astype(int)
    t = (rng.random(n) < 0.5 + 0.48 * w).astype(int)
    return pd.DataFrame({"W": w, "T": t, "Y": w + t * (4 * w - 2) + rng.normal(size=n)})


def test_a_varying_effect_makes_gformula_the_answer():
    result = causalcli.estimate(varying(), adjust=["W"])
    ols, gformula = result.estimates
    assert ols.estimate < 0 and gformula.estimate == approx(1.2, abs=0.3) and result.answer == "gformula"
    assert (gformula.estimate, gformula.se) == approx(numbers(varying(), adjust=["W"], method="gformula"))
    assert "effect-varies" in warnings_of(result)


def test_the_answer_stays_least_squares_when_asked_for_or_the_effect_is_constant():
    assert len(effects(varying(), adjust=["W"], method="ols")) == 1
    assert sum(len(effects(confounded(seed=seed), adjust=["W", "V", "region"])) for seed in range(30)) == 30


def test_a_varying_effect_is_found_beside_a_category_that_one_arm_lacks():
    rows = varying()
    rows["site"] = np.where((rows["T"] == 1) & (rows.index < 60), "rare", "common")
    assert effects(rows, adjust=["W", "site"])[1]["estimate"] == approx(1.2, abs=0.3)


@pytest.mark.parametrize("term", ["stratum", "C(site)"])
def test_a_varying_effect_is_found_through_a_stray_label_or_an_absorbed_category(term):
    rows = varying()
    rows = rows.assign(
        stratum=rows["W"].map("ab".__getitem__).mask(rows.index == 0, "z"), site=rows["W"] * 30 + rows.index % 30
    )
    assert effects(rows, adjust=[term])[1]["estimate"] == approx(1.2, abs=0.4)


def test_the_other_commands_say_that_the_effect_varies():
    assert "answer is gformula" in warnings_of(causalcli.sensitivity(varying(), adjust=["W"]))["effect-varies"]


def test_an_arm_of_one_row_has_no_error_and_spoils_no_other():
    result = causalcli.estimate(ROWS.assign(arm=ROWS["arm"].mask(ROWS.index == 0, "odd")), treatment="arm")
    assert [one["se"] is None for one in result.to_dict()["estimates"]] == [False, False, True]
    assert "arm = odd" in warnings_of(result)["single-unit"]


def test_a_perfect_fit_with_no_effect_finds_none():
    found = effect(ROWS.assign(Y=2 * ROWS["W"]), adjust=["W"])
    assert (found["estimate"], found["p_value"]) == (0, 1)
