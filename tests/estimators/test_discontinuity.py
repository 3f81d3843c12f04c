"""`rd`: against rdrobust's figures on real studies, against brute force, and by its coverage."""

import json
from functools import cache

import causaldata
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import causalcli
from causalcli.designs.discontinuity.neighbours import cut_short, neighbour_residuals
from causalcli.errors import InputError, NotEstimableError
from causalcli.spec.bundled import bundled_specs

CUTOFF = {"running": "X", "cutoff": 0}
TRANSFERS = {"outcome": "Support", "running": "Income_Centered", "cutoff": 0}


@cache
def real(name):
    return getattr(causaldata, name).load_pandas().data


def effect(rows, **options):
    return causalcli.estimate(rows, **CUTOFF | options).estimates[0]


def verdicts(rows, **options):
    return {check.name: check.verdict for check in causalcli.refute(rows, **CUTOFF | options).checks}


def made(seed=0, n=2000, pull=None, steps=None):
    """The effect is 0.5. With `pull`, the cutoff only makes the treatment likelier."""
    rng = np.random.default_rng(seed)
    x, hidden, z = rng.uniform(-1, 1, n), rng.normal(size=n), rng.normal(size=n)
    x = np.floor(x * steps) if steps else x
    t = (x >= 0) * 1 if pull is None else (hidden + pull * (x >= 0) > 0.7) * 1
    trend = x / (steps or 1)
    y = 0.5 * t + trend + trend**2 + 0.5 * (hidden + z + rng.normal(size=n))
    return pd.DataFrame({"X": x, "T": t, "Y": y, "Z": z, "hidden": hidden, "site": rng.integers(0, 60, n)})


# rdrobust 2.1.1's corrected estimate and robust error, its conventional pair, and its bandwidth.
@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, [0.045466916, 0.072887759, 0.024701842, 0.06235894, 0.00521983]),
        ({"bandwidth": 0.01}, [0.041604922, 0.068109539, -0.033481754, 0.043070738, 0.01]),
        ({"adjust": "Education,Age"}, [0.06646059, 0.077168913, 0.04283696, 0.067162807, 0.0048949323]),
        ({"weights": "Age"}, [0.016057395, 0.096628907, 0.0022447728, 0.079920399, 0.0042741819]),
        ({"se": "hc3"}, [0.043722534, 0.078845352, 0.023162826, 0.066914029, 0.0054722167]),
        ({"se": "hc1"}, [0.044005813, 0.078283895, 0.023446052, 0.066364473, 0.0054292977]),
        ({"cluster": "Income_Centered", "se": "cr1"}, [0.044187167, 0.07795548, 0.02371987, 0.066082075, 0.0053744604]),
    ],
)
def test_transfers_agree_with_rdrobust(options, wanted):
    """Manacorda, Miguel and Vigorito (2011). Many households share an income."""
    found = effect(real("gov_transfers"), **TRANSFERS, **options)
    figures = [found.estimate, found.se, *found.details["conventional"].values(), found.details["bandwidth"]]
    assert figures == approx(wanted, rel=1e-5)


def test_close_elections_agree_with_the_published_figure():
    """Lee, Moretti and Butler (2004), as in Cunningham's (2021) Mixtape: 46.491 (1.241). Rows repeat."""
    result = causalcli.estimate(real("close_elections_lmb"), outcome="score", running="demvoteshare", cutoff=0.5)
    assert result.estimates[0].details["conventional"] == approx({"estimate": 46.491, "se": 1.241}, abs=5e-4)
    assert [warning.code for warning in result.warnings] == ["repeated-rows"]


def test_mortgages_agree_with_rdrobust_and_are_weak():
    """Fetter (2013): a fuzzy design, in quarters of birth."""
    options = {"outcome": "home_ownership", "treatment": "vet_wwko", "running": "qob_minus_kw"}
    result = causalcli.estimate(real("mortgages"), cutoff=0, **options)
    assert "At qob_minus_kw = 0, the data cannot tell" in result.render()
    found = result.estimates[0]
    assert [found.estimate, found.se, found.details["bandwidth"]] == approx([2.2472913, 1.7841854, 3.5531694], rel=1e-5)
    assert found.effective_f < 10 and np.isinf(found.ci_high)


def test_the_conventional_estimate_is_weighted_least_squares():
    rows = made()
    near = rows[rows.X.abs() < 0.4]
    design = np.column_stack([near["T"], np.ones(len(near)), near.X, near.X * near["T"], near.Z])
    fitted = sm.WLS(near.Y.to_numpy(), design, 1 - near.X.abs() / 0.4).fit()
    found = effect(rows, bandwidth=0.4, adjust="Z").details
    assert found["conventional"]["estimate"] == approx(fitted.params[0])
    assert found["rows_in_bandwidth"] == {"below": (near.X < 0).sum(), "above": (near.X >= 0).sum()}


def test_clusters_that_span_the_cutoff_are_counted_once():
    """At a given bandwidth, the corrected estimate is that of a local quadratic."""
    rows = made().assign(Y=lambda rows: rows.Y + 2 * np.sin(rows.site))
    near = rows[rows.X.abs() < 0.8]
    powers = np.vander(near.X, 3, increasing=True)
    model = sm.WLS(near.Y.to_numpy(), np.hstack([powers * near[["T"]].to_numpy(), powers]), 1 - near.X.abs() / 0.8)
    fitted, found = (
        model.fit(cov_type="cluster", cov_kwds={"groups": near.site}),
        effect(rows, bandwidth=0.8, cluster="site", se="cr1"),
    )
    assert found.estimate == approx(fitted.params[0]) and found.se == approx(fitted.bse[0], rel=0.005)


@given(st.lists(st.integers(0, 30), min_size=2, max_size=25))
def test_neighbours_are_the_three_nearest_and_their_ties(places):
    places = np.sort(np.array(places, dtype=float))
    values, wanted = np.random.default_rng(0).normal(size=len(places)), []
    for row, place in enumerate(places):
        gaps, others = np.delete(np.abs(places - place), row), np.delete(values, row)
        near = others[gaps <= np.sort(gaps)[:3][-1]]
        wanted.append((values[row] - near.mean()) * np.sqrt(len(near) / (len(near) + 1)))
    assert neighbour_residuals(places, values[None])[0] == approx(wanted)
    wider = neighbour_residuals(np.r_[places, 30.5, 31], np.r_[values, 9, -9][None])
    assert cut_short(wider, places, values[None])[0] == approx(wanted)


def test_chunks_change_nothing(monkeypatch):
    rows = made(n=6000).round({"X": 4})
    whole = effect(rows)
    monkeypatch.setattr("causalcli.numerics.chunks.CHUNK_ROWS", 64)
    assert (effect(rows).estimate, effect(rows).se) == approx((whole.estimate, whole.se))


@pytest.mark.parametrize("design", [{}, {"steps": 40}, {"pull": 1.5}], ids=["sharp", "whole numbers", "fuzzy"])
def test_order_units_and_names_change_nothing(design):
    rows = made(**design)
    first = effect(rows, adjust="Z")
    other = rows.sample(frac=1, random_state=0).assign(X=rows.X * 0.3 + 50, Y=rows.Y * 1e6, Z=rows.Z * 1e-4 + 7)
    other = other.rename(columns={"X": "the score [x]"}).assign(T=rows["T"].map({0: "no", 1: "yes"}))
    second = effect(other, running="the score [x]", cutoff=50, adjust="Z")
    assert (second.estimate, second.se) == approx((first.estimate * 1e6, first.se * 1e6), rel=1e-6)
    assert second.details["bandwidth"] == approx(first.details["bandwidth"] * 0.3)


def test_the_sign_follows_the_treatment_on_either_side():
    rows = made(steps=40)
    above = effect(rows.drop(columns="T"))
    assert above.estimate == effect(rows).estimate == approx(-effect(rows.assign(T=1 - rows["T"])).estimate)
    assert effect(rows, contrast="0,1").estimate == approx(-above.estimate)
    assert effect(rows.assign(T=4 * rows["T"])).estimate == approx(above.estimate / 4)
    at_most = effect(rows.assign(X=-rows.X))  # those at the cutoff are treated, with those below it
    assert (
        at_most.details["treated_side"] == "below"
        and at_most.details["sharp"]
        and (at_most.estimate, at_most.se) == approx((above.estimate, above.se))
    )


def test_a_fuzzy_rule_may_put_the_cutoff_below():
    rows = made(n=6000, steps=20).assign(T=lambda rows: ((rows.X >= 0) & (rows.hidden > -1)) * 1)
    rows["Y"] = 3 * rows["T"] + rows.Z
    result = causalcli.estimate(rows, running="X", cutoff=-1)
    assert result.estimates[0].estimate == approx(3, abs=0.5)
    assert "cutoff-counts-as-below" in [warning.code for warning in result.warnings]


def test_one_far_value_leaves_an_estimate():
    rows = made(n=6000).drop(columns="T")
    assert effect(rows.assign(X=rows.X.where(rows.index > 0, 1e6))).estimate == approx(effect(rows).estimate, abs=0.1)


def test_counts_are_repeated_rows():
    rows = made(steps=40).assign(copies=lambda rows: 1 + rows.site % 3)
    assert effect(rows, counts="copies").se == approx(effect(rows.loc[rows.index.repeat(rows.copies)]).se)


def test_the_running_variable_is_no_covariate():
    result = causalcli.refute(made(), **CUTOFF, adjust="X")
    assert result.estimates[0].estimate == approx(effect(made()).estimate) and result.verdict == "pass"
    assert [warning.code for warning in result.warnings] == ["redundant-term"]


DESIGNS = {
    "60 rows": ({"n": 60}, {}),
    "300 rows": ({"n": 300}, {"adjust": "Z"}),
    "whole numbers": ({"steps": 15}, {}),
    "fuzzy": ({"pull": 1.5}, {}),
    "weak": ({"pull": 0.2}, {}),
}


def coverage(name, runs):
    design, options = DESIGNS[name]
    found = (effect(made(seed, **design), **options) for seed in range(runs))
    return np.mean([any(low <= 0.5 <= high for low, high in one.pieces) for one in found])


@pytest.mark.parametrize("name", ["60 rows", "weak"])
def test_coverage(name):
    assert coverage(name, 100) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_coverage_at_length(name):
    found = coverage(name, 1000)
    assert found >= 0.93
    assert found <= 0.97 or name == "60 rows"  # with ten rows a side, the allowance for thin evidence errs wide


@pytest.mark.parametrize(
    ("design", "options", "error", "words"),
    [
        ({"steps": 4}, {}, NotEstimableError, "too few distinct values .* to choose a bandwidth"),
        ({"steps": 40}, {"bandwidth": 3}, NotEstimableError, "more than 3"),
        ({}, {"cutoff": 3}, NotEstimableError, "rows on both sides"),
        ({}, {"treatment": "X > 0.9"}, NotEstimableError, "does not jump"),
        ({}, {"outcome": "Z * (X > 0.9)"}, NotEstimableError, "same value in every row near"),
        ({"n": 150}, {"adjust": "C(site)"}, NotEstimableError, "so many covariates"),
        ({}, {"adjust": "I(X**2)"}, InputError, "its own lines"),
        ({}, {"outcome": "X"}, InputError, "outcome and the running variable"),
        ({}, {"scale": "ratio"}, InputError, "cannot honour"),
        ({}, {"fixed_effects": "site"}, InputError, "cannot honour"),
        ({}, {"cutoff": None}, InputError, "needs cutoff"),
    ],
)
def test_refusals(design, options, error, words):
    with pytest.raises(error, match=words):
        effect(made(**design), **options)


def test_few_values_need_only_a_bandwidth():
    assert effect(made(n=20_000, steps=4), bandwidth=5).estimate == approx(0.5, abs=0.2)


@pytest.mark.parametrize("design", [{}, {"steps": 30}, {"pull": 2}], ids=["sharp", "whole numbers", "fuzzy"])
def test_a_sound_design_passes(design):
    found = verdicts(made(n=6000, **design), adjust="Z")
    assert [found[name] for name in ("density", "balance", "bandwidth")] == ["pass"] * 3


@pytest.mark.parametrize(
    ("check", "change"),
    [
        ("density", lambda rows: rows[~(rows.X.between(-0.1, 0) & (rows.hidden > -0.5))]),
        ("density", lambda rows: rows.assign(X=np.floor(rows.X * 30).replace(-1, 0), T=(rows.X > -1 / 30) * 1)),
        ("balance", lambda rows: rows.assign(Z=rows.Z + 0.8 * rows["T"])),
        ("bandwidth", lambda rows: rows.assign(Y=rows.Y + (rows.X[rows.X > 0].median() < rows.X))),
        ("instrument", lambda rows: rows.assign(T=(rows.hidden > 0) * 1)),
        ("missingness", lambda rows: rows.assign(Y=rows.Y.mask((rows.X > 0) & (rows.hidden > 0.5)))),
    ],
)
def test_each_check_fails_its_own_flaw(check, change):
    assert verdicts(change(made(n=6000)), adjust="Z")[check] == "fail"


def test_a_bandwidth_that_is_too_wide_fails():
    rows = made(n=6000).assign(Y=lambda rows: rows.Y + 2 * np.sin(7 * rows.X))
    assert verdicts(rows, bandwidth=1)["bandwidth"] == "fail" and verdicts(rows)["bandwidth"] != "fail"


def test_checks_that_lack_rows_do_not_pass():
    found = verdicts(made(n=50))
    assert found["density"] == found["bandwidth"] == "warn"


def test_a_large_fault_that_chance_could_give_does_not_pass():
    found = verdicts(real("gov_transfers"), **TRANSFERS, treatment="Participation", adjust="Education,Age")
    assert found["density"] == found["balance"] == found["bandwidth"] == "warn"


def test_adjustment_points_to_the_cutoff(causal):
    made().assign(X=lambda rows: rows.X * 20 + 62.5).to_csv("data.csv", index=False)
    flags = "-t T -y Y --running X --cutoff 62.5"
    assert flags in causal("estimate", "data.csv", "--adjust", "X,Z", "--method", "ipw", code=3).stderr.replace(
        "\n", " "
    )
    result = causal("refute", "data.csv", "--formula", "Y ~ T*X", "--check", "overlap", "--format", "json", code=1).json
    assert flags in result["checks"][0]["message"] and flags in json.dumps(result["warnings"])
    assert causal("estimate", "data.csv", *flags.split(), "--format", "json").json["estimates"][0]["sharp"]


def test_the_truth_is_that_of_those_moved_at_the_cutoff(tmp_path):
    """The effect is 1 + X + keen, X has a confounder, and another rule shares the cutoff."""
    spec = tmp_path / "spec.yaml"
    spec.write_text(
        "variables:\n  U: normal(0, 1)\n  X: U + normal(0, 1)\n  keen: bernoulli(0.5)\n  T: keen * (X >= 1)\n"
        "  Y: T * (1 + X + keen + U) + 5 * (X >= 1) + normal(0, 1)\n"
    )
    (truth,) = causalcli.truth(spec, running="X", cutoff=1).estimands
    assert truth.value == approx(3.5, abs=0.03)
    judged = causalcli.estimate(causalcli.simulate(spec, 2000), spec=spec, running="X", cutoff=1, adjust="keen")
    assert judged.adjustment_valid


def test_the_graph_rejects_a_covariate_that_the_treatment_affects(tmp_path):
    (tmp_path / "spec.yaml").write_text("edges:\n  - X -> T, Y\n  - T -> Y, Z\n")
    assert causalcli.estimate(made(), spec=tmp_path / "spec.yaml", **CUTOFF, adjust="Z").adjustment_valid is False


def test_the_bundled_spec_is_scored_drawn_and_reported(tmp_path):
    spec = bundled_specs()["discontinuity"]
    (cell,) = causalcli.study(spec, runs=20).cells
    assert cell.truth == 2 and abs(cell.bias) < 0.15
    result = causalcli.report(causalcli.simulate(spec), spec=spec, output=tmp_path / "report.html")
    assert "The treatment on each side of the cutoff" in (tmp_path / "report.html").read_text()
    outcome, treatment = ((one.above.at_cutoff - one.below.at_cutoff) for one in result.records["binned"])
    assert outcome / treatment == approx(result.estimates[0].details["conventional"]["estimate"])


def test_the_graph_does_not_call_the_plain_comparison_valid():
    shown = " ".join(str(causalcli.identify(bundled_specs()["discontinuity"])).split())
    assert "either side of the cutoff are alike" in shown and "Adjusting for nothing is valid" not in shown
