"""Size never changes the answer: an analysis over blocks gives the result of one in memory."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from dask_cluster import cluster as cluster
from hypothesis import given
from hypothesis import strategies as st
from made_up import confounded, expit
from pytest import approx

import causalcli
from causalcli.api import inputs
from causalcli.data import census
from causalcli.designs.adjustment import overlap

ROWS = confounded(6000)
# Categories, gaps and an offset that the first blocks give no sign of.
ROWS.loc[5000:, "region"] = ROWS.loc[5000:, "region"].replace("east", "central")
ROWS.loc[1000:1999, "V"] = np.nan
ROWS["time"] = 1.7e9 + np.arange(6000)
ROWS["varying"] = ROWS["Y"] + 9 * ROWS["T"] * (ROWS["W"] > 1.5)
ROWS["chosen"] = (np.random.default_rng(2).random(6000) < expit(2.5 * ROWS["W"] - 1.5)) * 1
ROWS["harm"] = (np.random.default_rng(3).random(6000) < expit(ROWS["W"] - 2 + ROWS["chosen"] * 2 * ROWS["W"])) * 1
ROWS["adopted"] = (ROWS["year"] > 2001 + ROWS["school"] % 6) * 1
ROWS["copies"] = np.random.default_rng(4).integers(0, 4, 6000)
ROWS["lone"] = (ROWS["district"] == 3).astype(int)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for start in range(0, len(ROWS), 1000):
        part = ROWS[start : start + 1000]
        pl.DataFrame({name: part[name].tolist() for name in part}).write_parquet(folder / f"part-{start:04}.parquet")
    return folder


def in_blocks(monkeypatch, command, *arguments, **options):
    with monkeypatch.context() as patch:
        patch.setattr(inputs, "STREAM_ABOVE_CELLS", 0)
        patch.setattr(inputs.Inputs, "held", None)
        return command(*arguments, **options).to_dict()


def roughly(value, rel=1e-8):
    """`value`, to rounding."""
    if isinstance(value, dict):
        return {name: roughly(part, rel) for name, part in value.items()}
    if isinstance(value, list):
        return [roughly(part, rel) for part in value]
    return approx(value, rel=rel) if isinstance(value, float) else value


@pytest.mark.parametrize(
    "options",
    [
        {"adjust": "W,V,region,time,I(time**2)"},
        {"adjust": "W,region", "se": "classical", "weights": "weight"},
        {"adjust": "bs(W, df=6),bs(year, df=4),W:region", "se": "hc1"},
        {"adjust": "W,C(school)", "weights": "weight"},
        {"adjust": "W,C(school)", "cluster": "school", "treatment": "dose"},
        {"adjust": "W", "cluster": "school", "treatment": "arm"},
        {"adjust": "W,V", "cluster": "district"},
        {"formula": "Y ~ dose * W + I(dose**2)"},
        {"adjust": "W", "outcome": "varying", "treatment": "I(W + V > 1)"},
        {"adjust": "W,V", "outcome": "event,Y", "where": 'W > -1 and region != "central"'},
        {"adjust": "W,region", "outcome": "event", "scale": "odds-ratio", "estimand": "att", "weights": "weight"},
        {"adjust": "W", "outcome": "event", "method": "gformula,ols", "cluster": "district"},
        {"adjust": "W,V,region", "counts": "copies", "weights": "weight"},
        {"adjust": "bs(W, df=5)", "counts": "copies", "se": "classical"},
        {"adjust": "W,C(school)", "counts": "copies", "cluster": "school"},
    ],
    ids=str,
)
def test_estimate(parts, monkeypatch, options):
    expected = causalcli.estimate(parts, **options).to_dict()
    assert in_blocks(monkeypatch, causalcli.estimate, parts, **options) == roughly(expected)


@pytest.mark.parametrize("command", [causalcli.estimate, causalcli.sensitivity])
@pytest.mark.parametrize(
    "options", [{}, {"counts": "copies"}, {"cluster": "school"}, {"adjust": "W,C(school)"}], ids=str
)
def test_a_varying_risk_has_the_same_model(parts, monkeypatch, command, options):
    options = {"treatment": "chosen", "outcome": "harm", "adjust": "W"} | options
    expected = command(parts, **options).to_dict()
    assert expected["answer"] == "gformula"
    assert in_blocks(monkeypatch, command, parts, **options) == roughly(expected, 1e-6)


@pytest.mark.parametrize("options", [{}, {"treatment": "dose", "counts": "copies", "method": "gformula"}], ids=str)
def test_tipping_points_and_bounds(parts, monkeypatch, options):
    options = {"outcome": "V", "adjust": "W", "benchmark": "W"} | options
    expected = causalcli.sensitivity(parts, **options).to_dict()
    assert len(expected["tipping_points"]) == 2
    assert in_blocks(monkeypatch, causalcli.sensitivity, parts, **options) == roughly(expected, 1e-6)


def test_staggered_adoption_is_detected(parts, monkeypatch):
    options = {"treatment": "adopted", "adjust": "C(school),C(year)", "method": "ols"}
    expected = causalcli.estimate(parts, **options).to_dict()
    assert "staggered-adoption" in {one["code"] for one in expected["warnings"]}
    assert in_blocks(monkeypatch, causalcli.estimate, parts, **options) == roughly(expected)


def test_overlap_is_judged_on_the_same_random_rows(parts, monkeypatch):
    monkeypatch.setattr(overlap, "JUDGED_ROWS", 800)
    options = {"treatment": "I(3 * W + Z > 1)", "adjust": "W,V", "method": "gformula"}
    expected = causalcli.estimate(parts, **options).to_dict()
    assert "overlap" in {one["code"] for one in expected["warnings"]}
    assert in_blocks(monkeypatch, causalcli.estimate, parts, **options) == roughly(expected)


def test_a_label_that_no_block_has_is_a_slip(parts, monkeypatch):
    with pytest.raises(causalcli.InputError, match="nroth"):
        in_blocks(monkeypatch, causalcli.estimate, parts, where='region != "nroth"')


def test_against_statsmodels(parts, monkeypatch):
    fitted = smf.ols("Y ~ T + W + V + region", ROWS).fit(cov_type="HC3")
    found = in_blocks(monkeypatch, causalcli.estimate, parts, adjust="W,V,region")["estimates"][0]
    assert (found["estimate"], found["se"]) == approx((fitted.params["T"], fitted.bse["T"]), rel=1e-10)


@pytest.mark.parametrize(
    "options", [{"adjust": "W,V,region"}, {"formula": "Y ~ T * W + region + C(school)", "weights": "weight"}], ids=str
)
def test_sensitivity(parts, monkeypatch, options):
    expected = causalcli.sensitivity(parts, benchmark="W,region", **options).to_dict()
    found = in_blocks(monkeypatch, causalcli.sensitivity, parts, benchmark="W,region", **options)
    assert found == roughly(expected)


def test_what_needs_the_rows_falls_back_to_them(parts, monkeypatch):
    monkeypatch.setattr(inputs, "STREAM_ABOVE_CELLS", 0)
    assert causalcli.estimate(parts, treatment="lone", cluster="district").estimates[0].se_type == "permutation"


def test_a_late_fault_has_its_place(parts, monkeypatch):
    with pytest.raises(causalcli.InputError, match=r"row 1 of .*part-1000"):
        in_blocks(monkeypatch, causalcli.estimate, parts, adjust="V", missing="error")


@pytest.mark.parametrize(
    "options",
    [
        {"adjust": "bs(W, df=5),V,region"},
        {"adjust": "W", "cluster": "district"},
        {"adjust": "W", "treatment": "chosen", "outcome": "harm,Y", "where": "V < 1"},
    ],
    ids=str,
)
def test_a_cluster_gives_the_local_answer(parts, cluster, options):
    found = causalcli.estimate(parts, scheduler=cluster.scheduler_address, **options).to_dict()
    assert found == roughly(causalcli.estimate(parts, **options).to_dict(), 1e-6)


def test_a_fault_found_on_a_cluster_has_its_place(parts, cluster):
    with pytest.raises(causalcli.InputError, match=r"row 1 of .*part-1000"):
        causalcli.estimate(parts, adjust="V", missing="error", scheduler=cluster.scheduler_address)


@pytest.mark.parametrize(
    ("options", "message"), [({}, "needs Parquet"), ({"method": "ipw"}, "only ols and gformula")], ids=str
)
def test_what_a_cluster_cannot_do_is_refused(cluster, options, message):
    with pytest.raises(causalcli.InputError, match=message):
        causalcli.estimate(ROWS, scheduler=cluster.scheduler_address, **options)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=2, max_size=9), st.integers(0, 9))
def test_a_lone_cluster_is_found_however_the_rows_are_split(pairs, cut):
    received, codes = np.array(pairs).T
    expected = any(len(set(received[codes != cluster])) <= 1 for cluster in range(4))
    halves = (census._lone_clusters(received[rows], codes[rows]) for rows in (slice(cut), slice(cut, None)))
    assert bool(census._in_common(*halves)) == expected
