"""synth and sdid: their weights, their placebos and their checks."""

import numpy as np
import pandas as pd
import pytest
from causaldata import organ_donations, texas
from pytest import approx

import causalcli
from benchmarks.designs.synthetic import EFFECT, factor_panel
from causalcli.errors import CausalError
from causalcli.numerics.simplex import simplex_weights
from tests.made_up import checks_of, effect, effects, warnings_of

PANEL = {"unit": "unit", "time": "year"}


def panel(seed=0, **shape):
    return factor_panel(np.random.default_rng(seed), **shape)


@pytest.mark.parametrize("seed", range(40))
def test_the_weights_meet_the_conditions_for_a_minimum(seed):
    """The slope is least, and equal, at every column that has weight."""
    rng = np.random.default_rng(seed)
    rows, count, ridge = rng.choice([2, 10, 60]), rng.choice([2, 30, 150, 900]), rng.choice([0, 1e-3, 5])
    columns = rng.normal(size=(rows, count)) + rng.normal(size=count) * rng.choice([0, 5])
    target = rng.normal(size=rows) * rng.choice([0.1, 3])
    weights = simplex_weights(columns, target, ridge)
    slopes = (columns - target[:, None]).T @ (columns @ weights - target) + ridge * weights
    assert weights.min() >= 0 and weights.sum() == approx(1)
    assert weights @ slopes - slopes.min() < 1e-6 * (columns**2).sum(axis=0).mean()


def test_texas_prisons():
    """Cornwell and Cunningham's study. The figures are from diff-diff's SyntheticDiD and pysyncon's Synth."""
    rows = texas.load_pandas().data.assign(T=lambda rows: (rows.statefip == 48) & (rows.year >= 1993))
    synth, sdid = effects(rows, outcome="bmprison", unit="state", time="year", method="synth,sdid")
    assert (synth["estimate"], sdid["estimate"]) == approx((21013.19, 19478.65), rel=1e-4)
    assert sum(synth["donors"].values()) == approx(1) and synth["placebos"] == 50


def test_a_unit_that_is_an_average_of_donors_is_found():
    rows = panel()
    grid = rows.pivot(index="year", columns="unit", values="Y")
    rows.loc[rows.unit == 0, "Y"] = (0.7 * grid[3] + 0.3 * grid[8] + 5 * (grid.index >= 18)).to_numpy()
    result = causalcli.estimate(rows, method="synth", **PANEL).to_dict()
    found = result["estimates"][0]
    assert found["estimate"] == approx(5, abs=1e-4) and found["donors"] == approx({"3": 0.7, "8": 0.3}, abs=1e-4)
    assert [gap["gap"] for gap in result["gaps"]] == approx([0] * 18 + [5] * 7, abs=1e-4)
    assert found["placebo_p_value"] == 1 / 30


def test_the_error_is_the_size_of_the_effects_found_in_donors():
    rows = panel(units=9, noise=0.1)
    donors = rows[rows.unit > 0]
    placebos = [
        effect(donors.assign(T=(donors.unit == unit) & (donors.year >= 18)), method="sdid", **PANEL)
        for unit in range(1, 9)
    ]
    found = effect(rows, method="sdid", **PANEL)
    effect_size, gap_size = (
        np.sqrt(np.mean([one[name] ** 2 for one in placebos])) for name in ("estimate", "pre_rmse")
    )
    assert found["se"] == approx(effect_size * max(found["pre_rmse"] / gap_size, 1), rel=0.01)


@pytest.mark.parametrize("method", ["synth", "sdid"])
def test_starts_count_by_their_treated_periods(method):
    rows = panel(units=12, starts=(15, 20, 20))
    first, second = (effect(rows[kept], method=method, **PANEL) for kept in (~rows.unit.isin([1, 2]), rows.unit > 0))
    wanted = (10 * first["estimate"] + 10 * second["estimate"]) / 20
    assert effect(rows, method=method, **PANEL)["estimate"] == approx(wanted)


@pytest.mark.parametrize("method", ["synth", "sdid"])
def test_order_units_and_names_do_not_matter(method):
    rows = panel(starts=(18, 18))
    other = rows.assign(
        Y=1e-6 * rows.Y + 3, unit=(100 - rows.unit).map("u{}".format), year=rows.year.map("wave {}".format)
    )
    one, two = (
        effect(rows, method=method, **PANEL),
        effect(other.sample(frac=1, random_state=0), method=method, **PANEL),
    )
    assert (two["estimate"], two["se"]) == approx((1e-6 * one["estimate"], 1e-6 * one["se"]), rel=1e-5)


def test_a_donor_with_gaps_is_named_and_left_out():
    rows = panel()
    result = causalcli.estimate(rows.drop(index=7), method="synth", **PANEL)
    assert result.estimates[0].estimate == approx(effect(rows[rows.unit != 7], method="synth", **PANEL)["estimate"])
    assert warnings_of(result)["incomplete-donors"].endswith(": 7.")


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda rows: rows.drop(index=0), {}, "unit 0 lacks 0"),
        (lambda rows: rows[rows.year > 16], {}, "2 periods before the start"),
        (lambda rows: rows[rows.unit < 2], {}, "never treated"),
        (lambda rows: rows.assign(T=rows["T"] * (rows.year < 22)), {}, "stays on"),
        (lambda rows: rows.assign(W=rows.Y**2), {"adjust": "W"}, "cannot honour adjustment"),
        (lambda rows: rows, {"cluster": "unit"}, "cannot honour cluster"),
        (lambda rows: rows, {"controls": "not-yet"}, "cannot honour controls"),
    ],
)
def test_refusals(change, options, words):
    with pytest.raises(CausalError, match=words):
        effect(change(panel()), method="synth", **PANEL, **options)


def test_the_checks_fail_what_they_should():
    def failed(method, **shape):
        found = checks_of(panel(0, **shape), method=method, **PANEL)
        return {name for name, check in found.items() if check.verdict == "fail"}

    assert failed("synth") == failed("sdid", level=20) == set()
    assert "overlap" in failed("synth", level=20)
    assert "pre-trends" in failed("sdid", early=5)


def test_the_report_and_the_plot(tmp_path):
    rows = pd.concat([panel(seed, units=8).assign(part=seed) for seed in (0, 1)])
    options = {"method": "sdid,synth", "by": "part", **PANEL}
    causalcli.report(rows, output=tmp_path / "r.html", **options)
    causalcli.estimate(rows, plot=tmp_path / "p.svg", **options)
    assert (
        "The treated and their synthetic control" in (tmp_path / "r.html").read_text()
        and "<svg" in (tmp_path / "p.svg").read_text()
    )


def coverage(runs, method, **shape):
    found = [effect(panel(seed, **shape), method=method, **PANEL) for seed in range(runs)]
    return np.mean([one["ci_low"] <= EFFECT <= one["ci_high"] for one in found])


@pytest.mark.parametrize("method", ["synth", "sdid"])
def test_coverage_with_few_donors(method):
    assert coverage(60, method, units=9) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("method", ["synth", "sdid"])
@pytest.mark.parametrize("shape", [{}, {"units": 9}, {"noise": 3}, {"units": 12, "starts": (16, 18)}], ids=str)
def test_coverage(method, shape):
    assert coverage(400, method, **shape) >= 0.92


def test_an_exact_match_is_not_taken_for_a_good_one():
    rows = organ_donations.load_pandas().data
    rows = rows.assign(T=(rows.State == "California") & (rows.Quarter_Num >= 4))
    result = causalcli.estimate(rows, outcome="Rate", unit="State", time="Quarter_Num", method="synth")
    assert "another estimate" in warnings_of(result)["exact-match"] and result.estimates[0].details["pre_rmse"] == 0
