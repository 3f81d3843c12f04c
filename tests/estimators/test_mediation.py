"""Direct and indirect effects, against statsmodels, the jackknife, brute force and the spec's own truth."""

from pathlib import Path

import causaldata
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import statsmodels.stats
from pytest import approx
from scipy.special import expit

import causalcli
from causalcli.errors import InputError, NotEstimableError
from causalcli.spec.bundled import bundled_specs

SPEC = bundled_specs()["mediation"]
KINDS = [(False, False), (True, False), (False, True), (True, True)]


def made(seed=0, n=400, binary_mediator=False, binary_outcome=False, bend=0.0, hidden=0.0):
    rng = np.random.default_rng(seed)
    w, u = rng.normal(size=(2, n))
    t = (rng.random(n) < expit(w / 2)) * 1
    m = 0.8 * t + 0.3 * w + hidden * u + rng.logistic(size=n) * (1 if binary_mediator else 0.6)
    m = (m > 0) * 1 if binary_mediator else m
    y = 0.3 * t + 0.5 * m + (0 if hidden else 0.25) * t * m + bend * m**2 + w / 2 + hidden * u + rng.logistic(size=n)
    return pd.DataFrame({"W": w, "T": t, "M": m, "Y": (y > 0.5) * 1 if binary_outcome else y})


def by_path(rows, **options):
    result = causalcli.estimate(rows, **{"through": "M", "adjust": "W", **options})
    return {dict(effect.coordinates)["path"]: effect for effect in result.estimates}


def figures(effects):
    return np.array([[effect.estimate, effect.se] for effect in effects.values()])


def by_hand(rows, binary_mediator, binary_outcome):
    mediator = (smf.logit if binary_mediator else smf.ols)("M ~ T + W", rows).fit(disp=False)
    outcome = (smf.logit if binary_outcome else smf.ols)("Y ~ T * M + W", rows).fit(disp=False)

    def mean(treatment, source):
        def at(m):
            return outcome.predict(rows.assign(T=treatment, M=m))

        if source is None:
            return at(0 if binary_mediator else rows.M.mean()).mean()
        expected = mediator.predict(rows.assign(T=source))
        return (expected * at(1) + (1 - expected) * at(0) if binary_mediator else at(expected + mediator.resid)).mean()

    treated, crossed, untreated = mean(1, 1), mean(1, 0), mean(0, 0)
    return [treated - untreated, crossed - untreated, treated - crossed, mean(1, None) - mean(0, None)]


@pytest.mark.parametrize("kinds", KINDS)
def test_effects_are_the_mediation_formula(kinds):
    rows = made(0, 400, *kinds)
    assert figures(by_path(rows))[:, 0] == approx(by_hand(rows, *kinds), rel=1e-6)


@pytest.mark.parametrize(("kinds", "scale"), [*((one, "difference") for one in KINDS), (KINDS[3], "odds-ratio")])
def test_influence_values_are_derivatives_in_the_weights(kinds, scale):
    """So clustered errors, which sum them, agree with refitting without each cluster."""
    rows = made(1, 6000, *kinds).assign(site=np.arange(6000) % 20)
    sandwich, refitted = (figures(by_path(rows, cluster="site", se=se, scale=scale)) for se in ("cr1", "jackknife"))
    assert sandwich[:, 1] == approx(refitted[:, 1], rel=0.02)


def test_the_framing_experiment():
    """Brader, Valentino and Suhay (2008), from statsmodels' files. The figures are those of R's mediation package,
    which are means of 100 draws from a probit model."""
    rows = Path(statsmodels.stats.__path__[0], "tests", "results", "framing.csv")
    options = {"treatment": "treat", "outcome": "cong_mesg", "through": "emo", "adjust": "age,educ,gender,income"}
    found = by_path(rows, interact="none", **options)
    assert figures(found)[:3, 0] == approx([0.0949, 0.0142, 0.0808], abs=0.01)
    assert (found["indirect"].ci_low, found["indirect"].ci_high) == approx((0.0365, 0.1311), abs=0.01)


def test_a_real_study_is_the_product_of_coefficients():
    rows = causaldata.nhefs_complete.load_pandas().data
    found = by_path(
        rows, treatment="qsmk", outcome="wt82_71", through="smkintensity82_71", adjust="age", interact="none"
    )
    first = smf.ols("smkintensity82_71 ~ qsmk + age", rows).fit().params
    second = smf.ols("wt82_71 ~ qsmk + smkintensity82_71 + age", rows).fit().params
    assert found["indirect"].estimate == approx(first["qsmk"] * second["smkintensity82_71"])
    assert found["direct"].estimate == approx(second["qsmk"]) == approx(found["controlled"].estimate)


def test_order_units_and_names_change_nothing():
    rows = made()
    other = rows.sample(frac=1, random_state=1).assign(M=lambda one: 1e6 + 1e3 * one.M, Y=lambda one: one.Y / 50)
    found = by_path(other.rename(columns={"M": "blood pressure"}), through="blood pressure")
    assert 50 * figures(found) == approx(figures(by_path(rows)), rel=1e-6)


def test_a_share_is_given_only_where_it_means_something():
    rows = made(n=3000)
    found = by_path(rows)
    share = found["indirect"].details["share_mediated"]
    assert share["estimate"] == approx(found["indirect"].estimate / found["total"].estimate)
    assert share["ci_low"] < share["estimate"] < share["ci_high"]
    for opposed in (found["total"].estimate, 0.6):
        assert by_path(rows.assign(Y=rows.Y - opposed * rows["T"]))["indirect"].details["share_mediated"] is None


@pytest.mark.parametrize(("rule", "column", "cause"), [("weight", "Y", "M"), ("impute", "M", "Y")])
def test_gaps_are_made_up_for(rule, column, cause):
    rows = made(n=10_000)
    gappy = rows.assign(
        **{column: rows[column].where(np.random.default_rng(1).random(10_000) > expit(rows[cause] - 1.5))}
    )
    options = {"missing": rule, "imputations": 3 if rule == "impute" else None}
    truths = [0.9, 0.3, 0.6]
    (repaired, errors), (dropped, _) = (figures(one)[:3].T for one in (by_path(gappy, **options), by_path(gappy)))
    assert (abs(repaired - truths) < 2.5 * errors).all() and (abs(dropped - truths) > 2.5 * errors).any()
    assert causalcli.report(gappy[:300], through="M", adjust="W", check="missingness", **options).complete_cases


def test_truth_has_the_same_rows():
    truths = {dict(one.coordinates)["path"]: one.value for one in causalcli.truth(SPEC, controlled_at=2).estimands}
    assert truths == approx({"total": 0.8, "direct": 0.2, "indirect": 0.6, "controlled": 0.7}, abs=0.002)


def test_intervals_cover_in_a_small_sample():
    assert all(cell.coverage > 0.89 for cell in causalcli.study(SPEC, n=60, runs=200).cells)


@pytest.mark.slow
@pytest.mark.parametrize("n", [50, 200, 1000])
@pytest.mark.parametrize("mediator", ["T + W/2 + normal(0, 1)", "bernoulli(sigmoid(T + W/2 - 0.5))"])
@pytest.mark.parametrize("outcome", ["T/3 + M/2 + T*M/4 + W + normal(0, 1)", "bernoulli(sigmoid(T/3 + M + W/2 - 1))"])
def test_intervals_cover(tmp_path, n, mediator, outcome):
    spec = tmp_path / "spec.yaml"
    spec.write_text(f"variables:\n  W: normal(0, 1)\n  T: bernoulli(sigmoid(W/2))\n  M: {mediator}\n  Y: {outcome}\n")
    assert all(cell.coverage > 0.92 for cell in causalcli.study(spec, through="M", n=n, runs=1000).cells)


def graph(tmp_path, *edges):
    path = tmp_path / "graph.yaml"
    path.write_text("edges:\n" + "".join(f"  - {edge}\n" for edge in ("T -> M, Y", "M -> Y", *edges)))
    return path


def test_the_graph_asks_for_what_confounds_the_mediator(tmp_path):
    spec, rows = graph(tmp_path, "W -> M, Y"), made()
    assert causalcli.estimate(rows, spec=spec, through="M").adjust == ("W",)
    assert "M <- W -> Y" in causalcli.estimate(rows, spec=spec, through="M", adjust=[]).adjustment_reasons[0]
    with pytest.raises(NotEstimableError, match="not identified"):
        causalcli.estimate(rows, spec=spec, through="M", latent="W")


def test_the_graph_refuses_a_confounder_that_the_treatment_affects(tmp_path):
    spec, rows = graph(tmp_path, "T -> W -> M, Y"), made()
    with pytest.raises(NotEstimableError, match="T affects W, which confounds M and Y"):
        causalcli.estimate(rows, spec=spec, through="M")
    assert causalcli.estimate(rows, spec=spec, through="M", adjust="W").exit_code == 1
    assert not causalcli.identify(spec, through="M").check.valid


@pytest.mark.parametrize("edges", ["T -> W -> M", "T -> W -> Y", "M -> W -> Y"])
def test_other_mediators_are_no_obstacle(tmp_path, edges):
    result = causalcli.estimate(made(), spec=graph(tmp_path, edges), through="M")
    assert result.adjustment_valid and result.adjust == ()


def test_sensitivity_finds_the_truth_at_the_true_correlation():
    """Both errors share a hidden cause, which gives them a correlation of 0.3."""
    spread = np.pi / np.sqrt(3)
    hidden = next(
        one for one in np.arange(0, 2, 0.001) if one**2 >= 0.3 * np.hypot(one, 0.6 * spread) * np.hypot(one, spread)
    )
    result = causalcli.sensitivity(made(n=100_000, hidden=hidden), through="M", adjust="W")
    assert result.effect.estimate > 0.7
    assert next(at.indirect for at in result.by_rho if at.rho == 0.3) == approx(0.4, abs=0.02)
    assert np.interp(result.rho_at_zero, *zip(*((at.rho, at.indirect) for at in result.by_rho), strict=True)) == approx(
        0, abs=0.005
    )


def test_the_gate_notices_a_bent_mediator():
    def verdict(rows):
        return causalcli.refute(rows, through="M", adjust="W", check="mediator-form").verdict

    assert all(verdict(made(seed, 2000)) == "pass" for seed in range(6))
    assert sum(verdict(made(seed, 2000, bend=0.3)) == "fail" for seed in range(6)) >= 4


def test_the_gate_notices_a_curve_that_confounds_only_the_mediator():
    rows = made(n=2000)
    rows = rows.assign(M=rows.M + rows.W**2, Y=rows.Y + 2 * rows.W**2)
    result = causalcli.refute(rows, through="M", adjust="W", check="specification")
    assert (("path", "indirect"),) in [check.coordinates for check in result.failures]


def test_the_report_has_its_sections():
    html = causalcli.report(made(), through="M", adjust="W", runs=3).html
    assert "The two paths" in html and "If something hidden affects both M and Y" in html


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"adjust": "W,M"}, "held fixed as well"),
        ({"through": "Y"}, "the outcome as well"),
        ({"interact": "W"}, "--interact none"),
        ({"controlled_at": 99}, "runs from"),
        ({"through": "M,W"}, "one mediator"),
        ({"adjust": None, "formula": "Y ~ T + W"}, "fits two"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError) as raised:
        by_path(made(), **options)
    assert words in f"{raised.value.cause} {raised.value.fix}"


def test_the_indirect_effect_at_a_correlation_varies_as_much_as_its_interval_says():
    """The treatment moves the mediator far, so the error of the residuals' spreads is most of the whole."""
    rng, found = np.random.default_rng(0), []
    for _ in range(80):
        t = np.arange(300) % 2
        m = 3 * t + rng.normal(size=300)
        rows = pd.DataFrame({"T": t, "M": m, "Y": m / 4 + rng.laplace(size=300)})
        found.append(causalcli.sensitivity(rows, through="M", interact="none").by_rho[-1])
    error = np.mean([(one.ci_high - one.ci_low) / 2 / 1.96 for one in found])
    assert error == approx(np.std([one.indirect for one in found]), rel=0.2)
