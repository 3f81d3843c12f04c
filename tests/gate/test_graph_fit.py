"""A broken independence fails only if it could change the answer; and gaps are part of the graph."""

import json

import numpy as np
import pandas as pd
import pytest
from made_up import checks_of
from pytest import approx

import causalcli
from causalcli.graphs.advice import judge_adjustment
from causalcli.graphs.dag import Dag
from causalcli.graphs.repairs import harmful_repairs
from causalcli.results.identify import Independence


@pytest.fixture
def fit(write):
    def call(truth, edges, **options):
        """`truth` has the functions that make the data; each gets a standard normal error."""
        variables = {name: f"{function} + normal(0, 1)" for name, function in truth.items()}
        rows = causalcli.simulate(write(json.dumps({"variables": variables}), "truth.yaml"), n=2000)
        return causalcli.report(rows, spec=write(json.dumps({"edges": edges})), check="graph-fit", **options)

    return call


def test_related_confounders_warn_and_every_independence_is_listed(fit):
    truth = {"A": "0", "B": "A", "C": "A", "D": "0", "T": "A + B + C + D", "Y": "T + A + B + C + D"}
    result = fit(truth, ["A, B, C, D -> T, Y", "T -> Y"])
    (check,) = result.to_dict()["checks"]
    assert (result.verdict, check["verdict"]) == ("pass", "warn")
    assert [one["verdict"] for one in check["independencies"]] == ["warn"] * 3 + ["pass"] * 3
    assert "6 tested independences" in result.html and "C and D" in result.html


@pytest.mark.parametrize(
    ("truth", "edges", "options", "repair"),
    [
        ({"A": "0", "B": "A", "T": "A", "Y": "T + B"}, ["A -> T -> Y", "B -> Y"], {"adjust": []}, ["A -> B"]),
        ({"T": "0", "P": "T", "Y": "T + P"}, ["T, P -> Y"], {}, ["T -> P"]),
        ({"U": "0", "Z": "0", "T": "Z + U", "Y": "T + U"}, ["Z -> T -> Y"], {"adjust": "Z"}, ["T <-> Y"]),
        (
            {"W": "0", "Z": "W", "T": "Z", "Y": "T + W"},
            ["Z -> T -> Y", "T <-> Y", "W -> Y"],
            {"instrument": "Z", "adjust": []},
            ["Z -> W"],
        ),
    ],
    ids=["back door", "mediator", "hidden confounder", "instrument"],
)
def test_a_repair_that_invalidates_the_analysis_fails(fit, truth, edges, options, repair):
    result = fit(truth, edges, **options)
    assert result.verdict == "fail" and tuple(repair) in [one.invalid_with for one in result.independencies]


@pytest.mark.parametrize(("predictor", "verdict"), [("A", "warn"), ("A + 0.3*T", "fail")])
def test_a_dependence_that_a_link_further_up_explains_needs_no_link_of_its_own(fit, predictor, verdict):
    truth = {"A": "0", "T": "A", "P": predictor, "Y": "T + A + P"}
    assert fit(truth, ["A -> T -> Y", "A, P -> Y"]).checks[0].verdict == verdict


def test_it_must_hold_for_each_outcome(fit):
    truth = {"A": "0", "B": "A", "T": "A", "Y": "T + A", "Y2": "T + B"}
    edges = ["A -> T, Y", "T -> Y, Y2", "B -> Y2"]
    found = [fit(truth, edges, outcome=outcomes, adjust=None if outcomes == "Y" else []) for outcomes in ("Y", "Y,Y2")]
    assert [next(one.verdict for one in result.checks if one.name == "graph-fit") for result in found] == [
        "warn",
        "fail",
    ]


def test_repairs_that_are_harmless_alone_are_tried_together():
    graph = Dag(tuple("ABCTY"), (("A", "T"), ("T", "Y"), ("B", "Y")))
    broken = [Independence("A", "C", ()), Independence("B", "C", ())]

    def accepts(mended):
        return judge_adjustment(mended, "T", "Y", ["C"]).valid

    assert not any(harmful_repairs(graph, [claim], accepts) for claim in broken)
    assert list(map(str, harmful_repairs(graph, broken, accepts)[broken[0]])) == ["A <-> C", "B <-> C"]


def test_choosing_rows_by_a_collider_breaks_no_independence(fit):
    truth = {"A": "0", "B": "0", "C": "A + B", "T": "A", "Y": "T + B"}
    assert fit(truth, ["A -> T -> Y", "B -> Y", "A, B -> C"], where="C > 0").checks[0].verdict == "pass"


@pytest.mark.parametrize("labels", [False, True])
def test_missingness_sees_loss_that_the_arms_totals_hide(write, labels):
    rng = np.random.default_rng(0)
    treated, sick = rng.integers(0, 2, (2, 4000))
    rows = pd.DataFrame({"T": treated, "sick": np.take(["a", "b"], sick) if labels else sick})
    spec = write("edges:\n  - T, sick -> Y\n")

    def check(chance, adjust):
        outcome = np.where(rng.random(4000) < chance, np.nan, sick + rng.normal(size=4000))
        return checks_of(rows.assign(Y=outcome), spec=spec, adjust=adjust, check="missingness")["missingness"]

    crossed = np.where(treated == sick, 0.45, 0.05)
    assert "not adjusted for" in check(crossed, []).message and check(crossed, "sick").verdict == "warn"
    assert check(0.05 + 0.4 * sick, []).verdict == "pass"


def test_a_failure_names_the_harmless_repair_too_and_that_one_passes(fit):
    truth, edges = {"T": "0", "F": "0", "R": "T + F", "Y": "T + F"}, ["T -> Y, R", "F -> Y"]
    (check,) = fit(truth, edges).checks
    assert check.verdict == "fail" and "may lack R -> F" in check.message and "link is F -> R" in check.message
    assert fit(truth, [*edges, "F -> R"]).checks[0].verdict == "pass"


def test_a_few_gaps_do_not_excuse_a_strong_dependence(write):
    a, b, t, y, chance = np.random.default_rng(0).normal(size=(5, 2000))
    rows = pd.DataFrame({"A": a, "B": np.where(a + chance > 1.8, np.nan, a + b), "T": a + t, "Y": 2 * a + b + t + y})
    spec = write("edges:\n  - A -> T -> Y\n  - B -> Y\n")
    check = checks_of(rows, spec=spec, adjust=[], check="graph-fit")["graph-fit"]
    assert check.verdict == "fail" and "dropping" not in check.message


def test_clusters_that_two_columns_name_are_tested_as_one_column_would_be(tmp_path):
    (spec := tmp_path / "graph.yaml").write_text("edges: [Z -> T, W -> T, W -> Y, T -> Y]")
    rng, store = np.random.default_rng(0), np.arange(600) // 6
    rows = pd.DataFrame(dict(zip("ZWTY", rng.normal(size=(4, 600)), strict=True)))
    rows = rows.assign(store=store, region=store // 50, till=store % 50)
    one, two = (causalcli.refute(rows, spec=spec, cluster=name, check="graph-fit") for name in ("store", "region:till"))
    assert [test.p_value for test in two.independencies] == approx([test.p_value for test in one.independencies])
    assert len(two.independencies) == 2


@pytest.mark.parametrize("cluster", ["firm,year", "year,firm"])
def test_both_ways_of_clustering_count(write, cluster):
    """A and B are independent, but each has a shock for every year. Firms alone would make that look like a link."""
    spec, (firm, year) = write(json.dumps({"edges": ["A, B -> T, Y", "T -> Y"]})), np.divmod(np.arange(1200), 20)

    def p_value(seed, link):
        rng = np.random.default_rng(seed)
        a, b = rng.normal(size=(2, 20))[:, year] + 0.5 * rng.normal(size=(2, 1200))
        t, y = a + b + rng.normal(size=(2, 1200))
        rows = pd.DataFrame({"A": a, "B": b + link * a, "T": t, "Y": y, "firm": firm, "year": year})
        result = causalcli.refute(rows, spec=spec, check="graph-fit", cluster=cluster).to_dict()
        return result["checks"][0]["independencies"][0]["p_value"]

    assert sum(p_value(seed, 0) < 0.05 for seed in range(15)) <= 2
    assert p_value(0, 2) < 0.01
