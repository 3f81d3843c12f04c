"""Least squares over blocks gives the answer of least squares in memory."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from dask_cluster import cluster as cluster
from made_up import confounded
from pytest import approx

import causalcli
from causalcli.api import inputs

ROWS = confounded(6000)
# Categories, gaps and an offset that the first blocks give no sign of.
ROWS.loc[5000:, "region"] = ROWS.loc[5000:, "region"].replace("east", "central")
ROWS.loc[1000:1999, "V"] = np.nan
ROWS["time"] = 1.7e9 + np.arange(6000)
ROWS["varying"] = ROWS["Y"] + 9 * ROWS["T"] * (ROWS["W"] > 1.5)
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
        patch.setattr(inputs.Inputs, "findings", None)
        return command(*arguments, **options).to_dict()


def roughly(value):
    """`value`, to rounding."""
    if isinstance(value, dict):
        return {name: roughly(part) for name, part in value.items()}
    if isinstance(value, list):
        return [roughly(part) for part in value]
    return approx(value, rel=1e-8) if isinstance(value, float) else value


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
    ],
    ids=str,
)
def test_estimate(parts, monkeypatch, options):
    expected = causalcli.estimate(parts, **options).to_dict()
    assert in_blocks(monkeypatch, causalcli.estimate, parts, **options) == roughly(expected)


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
    "options", [{"adjust": "bs(W, df=5),V,region"}, {"adjust": "W", "cluster": "district"}], ids=str
)
def test_a_cluster_gives_the_local_answer(parts, cluster, options):
    found = causalcli.estimate(parts, scheduler=cluster.scheduler_address, **options).to_dict()
    assert found == roughly(causalcli.estimate(parts, **options).to_dict())


def test_a_fault_found_on_a_cluster_has_its_place(parts, cluster):
    with pytest.raises(causalcli.InputError, match=r"row 1 of .*part-1000"):
        causalcli.estimate(parts, adjust="V", missing="error", scheduler=cluster.scheduler_address)


@pytest.mark.parametrize(("options", "message"), [({}, "needs Parquet"), ({"method": "ipw"}, "only ols")], ids=str)
def test_what_a_cluster_cannot_do_is_refused(cluster, options, message):
    with pytest.raises(causalcli.InputError, match=message):
        causalcli.estimate(ROWS, scheduler=cluster.scheduler_address, **options)
