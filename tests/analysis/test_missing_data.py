"""Weighting and imputation for missing values, their tipping point, and what the graph says of them."""

import causaldata
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats
from scipy.special import expit

import causalcli
from causalcli.analysis.missing.imputation import pooled
from causalcli.errors import InputError, NotEstimableError
from causalcli.inference.estimates import Estimates
from causalcli.results.estimate import Key
from causalcli.spec.bundled import bundled_specs

NHEFS = (
    "sex, race, age, I(age**2), C(education), smokeintensity, I(smokeintensity**2), smokeyrs, I(smokeyrs**2), "
    "C(exercise), C(active), wt71, I(wt71**2)"
)


def made(seed=0, n=600):
    """The effect is 1.5, part of it through S, which drives the gaps in Y."""
    rng = np.random.default_rng(seed)
    w, g = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    t = (rng.random(n) < expit(w / 2 + (g == "b"))) * 1
    s = t / 2 + rng.normal(size=n)
    y = t + w + (g == "b") + s + rng.normal(size=n)
    return pd.DataFrame({"W": w, "G": g, "T": t, "S": s, "Y": np.where(rng.random(n) < expit(t * s - 1), np.nan, y)})


def with_covariate_gaps(seed=0, n=600):
    """The effect is 1, and the gaps in both confounders depend on the outcome."""
    rng = np.random.default_rng(seed)
    w, g = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    t = (rng.random(n) < expit(w / 2 + (g == "b"))) * 1
    rows = pd.DataFrame({"W": w, "G": g, "T": t, "Y": t + w + (g == "b") + rng.normal(size=n)})
    return rows.assign(**{name: rows[name].where(rng.random(n) > expit(rows.Y - 2.5)) for name in "WG"})


def answer(rows, **options):
    return causalcli.estimate(rows, **{"adjust": "W,G", **options}).quoted[0]


def test_nhefs_weighted_for_censoring():
    """Hernán and Robins, section 12.6: 3.5 kg. Their interval, 2.5 to 4.5, takes the weights as known, so is wider."""
    rows = causaldata.nhefs.load_pandas().data
    result = causalcli.estimate(rows, treatment="qsmk", outcome="wt82_71", adjust=NHEFS, method="ipw", missing="weight")
    (weighted,), (complete,) = result.estimates, result.complete_cases
    assert (weighted.estimate, complete.estimate) == approx((3.4965, 3.4405), abs=1e-4)
    assert 2.5 < weighted.ci_low < 2.6 and 4.4 < weighted.ci_high < 4.5
    assert "ipw ate, complete cases" in result.render() and result.to_frame().answer.sum() == 1


def test_weights_are_those_of_a_logit():
    rows = made().assign(seen=lambda one: one.Y.notna() * 1)
    chances = smf.logit("seen ~ T * S + W + G", rows).fit(disp=False).predict()
    expected = smf.wls("Y ~ T + W + G", rows, weights=1 / chances).fit().params["T"]
    assert answer(rows, missing="weight", auxiliary="S", method="ols").estimate == approx(expected)


@pytest.mark.parametrize(("method", "estimand"), [("ols", None), ("gformula", "ate"), ("ipw", "att"), ("aipw", "ate")])
def test_errors_allow_for_the_fitted_weights(method, estimand):
    """Against a jackknife that fits everything again."""
    rows = made(2, 4000).assign(site=np.arange(4000) % 16)
    options = {"missing": "weight", "auxiliary": "S", "method": method, "estimand": estimand}
    left_out = np.array([answer(rows[rows.site != site], **options).estimate for site in range(16)])
    assert answer(rows, cluster="site", se="cr1", **options).se == approx(np.sqrt(15 * left_out.var()), rel=0.04)


def test_the_logit_gains_a_product_that_the_data_call_for():
    rng = np.random.default_rng(0)
    t, w = rng.integers(0, 2, (2, 20_000))
    y = 2.0 * t * w + rng.normal(size=t.size)
    rows = pd.DataFrame({"T": t, "W": w, "Y": np.where(rng.random(t.size) < np.where(t == w, 0.6, 0.1), np.nan, y)})
    result = causalcli.estimate(rows, adjust="W", method="ipw", missing="weight")
    assert result.missing_data[0].added_terms == ("T:W",) and result.estimates[0].estimate == approx(1, abs=0.06)


@pytest.mark.parametrize("rule", ["weight", "impute"])
def test_an_auxiliary_term_repairs_what_dropping_breaks(rule):
    options = {"imputations": 5} if rule == "impute" else {}
    result = causalcli.estimate(made(n=20_000), adjust="W,G", method="ols", missing=rule, auxiliary="S", **options)
    assert result.complete_cases[0].estimate < 1.3 and result.estimates[0].estimate == approx(1.5, abs=0.08)


def test_numbers_and_categories_are_imputed():
    result = causalcli.estimate(
        with_covariate_gaps(n=8000), adjust="W,G", method="ols", missing="impute", imputations=3
    )
    assert result.complete_cases[0].estimate < 0.9 and result.estimates[0].estimate == approx(1, abs=0.07)
    assert result.rows.used == 8000 and result.missing_data[0].cells.keys() == {"W", "G"}


def test_the_naive_row_is_of_all_the_rows_that_are_imputed():
    rows = with_covariate_gaps()
    (naive,) = causalcli.estimate(rows, adjust="W,G", missing="impute", imputations=2).naive
    assert naive.estimate == approx(rows.groupby("T").Y.mean().diff()[1])


def test_rows_with_one_prediction_draw_from_all_their_donors():
    rows = made(n=2000)
    imputed, complete = (answer(rows, adjust=[], missing=rule) for rule in ("impute", "drop"))
    assert imputed.estimate == approx(complete.estimate, abs=0.4 * complete.se)
    assert imputed.se == approx(complete.se, rel=0.15)


def test_rubins_rules():
    key, values, variances = Key(outcome="Y", method="ols", estimand="ate"), [1.0, 1.4, 1.2], [0.04, 0.05, 0.06]
    each = [
        Estimates((key,), np.array([a]), np.array([[b]]), np.array([np.inf]), "")
        for a, b in zip(values, variances, strict=True)
    ]
    found, shares = pooled(each)
    between = 4 / 3 * stats.tvar(values)
    assert (found.values[0], found.covariance[0, 0]) == approx((1.2, 0.05 + between))
    assert (found.degrees[0], shares[0]) == approx((2 * (1 + 0.05 / between) ** 2, between / (0.05 + between)))


@pytest.mark.parametrize("rule", ["weight", "impute"])
def test_order_units_and_names_change_nothing(rule):
    rows, options = made(n=300), {"missing": rule, "imputations": 3 if rule == "impute" else None}
    other = rows.sample(frac=1, random_state=0).assign(W=lambda one: 5 + 100 * one.W, Y=lambda one: one.Y / 8)
    first, second = answer(rows, **options), answer(other.rename(columns={"W": "a b"}), adjust=["a b", "G"], **options)
    assert (8 * second.estimate, 8 * second.se) == approx((first.estimate, first.se), rel=1e-6)


def test_the_seed_fixes_the_imputations():
    one, again, other = (answer(made(), missing="impute", imputations=2, seed=seed).estimate for seed in (1, 1, 2))
    assert one == again != other


def coverage(make, truth, runs, n, **options):
    effects = (answer(make(seed, n), method="ols", seed=seed, **options) for seed in range(runs))
    return np.mean([effect.ci_low <= truth <= effect.ci_high for effect in effects])


def test_weighted_intervals_cover_in_a_small_sample():
    assert all(cell.coverage >= 0.9 for cell in causalcli.study(bundled_specs()["dropout"], n=100, runs=100).cells)


@pytest.mark.slow
@pytest.mark.parametrize("n", [100, 1000])
def test_intervals_cover(n):
    assert coverage(made, 1.5, 1000, n, missing="weight", auxiliary="S") >= 0.92
    assert coverage(made, 1.5, 400, n, missing="impute", auxiliary="S") >= 0.92
    assert coverage(with_covariate_gaps, 1, 200, n, missing="impute", imputations=10) >= 0.91


@pytest.mark.parametrize("rule", ["drop", "weight", "impute"])
def test_the_tipping_point_moves_the_estimate_to_zero(rule):
    rows = made()
    result = causalcli.sensitivity(rows, adjust="W,G", method="ols", missing=rule)
    for arm, point in zip((1, 0), result.tipping_points, strict=True):
        marked = rows.assign(Y=(rows.Y.isna() & (rows["T"] == arm)) * 1.0)
        assert point.missing == marked.Y.sum()
        assert point.shift * smf.ols("Y ~ T + W + G", marked).fit().params["T"] == approx(-result.effect.estimate)
        assert 0 < point.shift_to_interval / point.shift < 1
    assert "If the missing outcomes are different" in result.render()


def test_a_tipping_point_that_has_no_value_is_named():
    rows = made()
    lost = rows.Y.isna()
    alone = causalcli.sensitivity(
        rows.assign(G=rows.G.mask(lost & (rows["T"] == 1), "own")), adjust="W,G", method="ols"
    )
    assert [point.rows for point in alone.tipping_points] == ["T = 0"]
    assert "no tipping point for the rows with T = 1" in alone.warnings[-1].message
    neither = causalcli.sensitivity(rows.assign(W=rows.W.mask(lost)), adjust="W,G")
    assert neither.tipping_points is None and "lacks another value" in neither.warnings[-1].message
    report = causalcli.report(rows.assign(W=rows.W.mask(lost)), adjust="W,G", check="missingness")
    assert "There is no tipping point" in report.notes["sensitivity"]


def test_the_check_names_what_would_help():
    def message(rows, **options):
        return causalcli.refute(rows, adjust="W,G", check="missingness", **options).checks[0].message

    assert "--missing weight would" in message(made(n=3000))
    assert "--missing impute would" in message(with_covariate_gaps(n=3000))
    assert "makes up for the gaps in Y" in message(made(), missing="weight")


def test_expectations_are_held_to_the_repaired_estimate():
    result = causalcli.refute(made(), adjust="W,G", missing="impute", imputations=2, expect_min=0, runs=3)
    (check,) = (check for check in result.checks if check.name == "expectation")
    assert f"{result.quoted[0].estimate:.3f}" in check.message


@pytest.mark.parametrize(
    ("gaps", "valid"),
    [
        ("Y: sigmoid(T*S - 1)", {"weight", "impute"}),
        ("Y: sigmoid(Y - 2)", set()),
        ("Y: sigmoid(T*U - 1)", set()),
        ("W: sigmoid(Y - 2)", {"impute"}),
        ("W: sigmoid(W - 1)", {"drop", "weight"}),
        ("Y: sigmoid(T + W - 2)", {"drop", "weight", "impute"}),
    ],
)
def test_the_graph_lifts_only_the_gaps_that_a_rule_repairs(tmp_path, gaps, valid):
    spec = tmp_path / "spec.yaml"
    spec.write_text(
        "variables:\n  W: normal(0, 1)\n  U: normal(0, 1)\n  T: bernoulli(sigmoid(W))\n  S: T + normal(0, 1)\n"
        f"  Y: S + W + U + normal(0, 1)\nlatent: [U]\nmissing:\n  {gaps}\n"
    )
    rows = causalcli.simulate(spec, n=300)
    for rule in ("drop", "weight", "impute"):
        options = {"missing": rule, "imputations": 2 if rule == "impute" else None, "outcome": "I(Y + 0)"}
        assert causalcli.estimate(rows, spec=spec, adjust="W", **options).adjustment_valid == (rule in valid), rule


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"missing": "weight", "method": "matching"}, "matching cannot honour --missing weight"),
        ({"missing": "impute", "cluster": "G", "adjust": "W"}, "cannot honour --cluster"),
        ({"missing": "weight", "instrument": "S"}, "cannot honour --missing weight"),
        ({"auxiliary": "S"}, "--auxiliary needs"),
        ({"missing": "weight", "imputations": 5}, "--imputations needs"),
        ({"missing": "weight", "auxiliary": "Y"}, "uses the treatment or the outcome"),
        ({"latent": "U"}, "there is none"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError) as raised:
        answer(made(), **options)
    assert words in raised.value.cause


def test_the_bundled_example_is_identified_only_with_its_repair():
    spec = bundled_specs()["dropout"]
    rows = causalcli.simulate(spec, n=2000)
    assert causalcli.identify(spec).exit_code == 0
    result = causalcli.refute(rows, spec=spec, runs=5)
    assert result.verdict == "pass" and result.missing_data[0].auxiliary == ("S",)
    with pytest.raises(NotEstimableError) as raised:
        causalcli.estimate(rows, spec=spec, missing="drop")
    assert "--missing weight" in raised.value.fix


def test_absent_variables_are_named_at_once_and_can_be_marked_latent(tmp_path):
    spec = tmp_path / "graph.yaml"
    spec.write_text("edges:\n  - genes, diet -> W -> T, Y\n  - T -> Y\n")
    with pytest.raises(InputError, match="'genes' and 'diet' are not columns") as raised:
        causalcli.estimate(made(), spec=spec)
    assert "--latent genes,diet" in raised.value.fix
    assert causalcli.estimate(made(), spec=spec, latent="genes,diet").adjust == ("W",)
    assert causalcli.identify(spec, latent="W").exit_code == 3
    with pytest.raises(InputError, match="no variable 'gene'"):
        causalcli.graph(spec, latent="gene")
