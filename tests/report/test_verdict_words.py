"""The verdict and the answer say what was tested, what could not be, and in which direction and units."""

import html
import re

import causaldata
import numpy as np
import pandas as pd
import pytest
from made_up import confounded

import causalcli

PANEL = {"treatment": "active", "outcome": "Rate", "unit": "State", "time": "Quarter_Num"}
UNTESTED = "he design's own assumption, that trends are parallel, could not be tested"


def words(result):
    return " ".join(result.render().split())


def page(result):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", result.html.partition("</style>")[2])).split())


@pytest.fixture(scope="module")
def donations():
    rows = causaldata.organ_donations.load_pandas().data
    return rows.assign(active=((rows.State == "California") & (rows.Quarter_Num > 3)).astype(int))


def test_an_assumption_that_could_not_be_tested_comes_first(donations):
    result = causalcli.report(donations, **PANEL)
    assert (result.verdict, result.exit_code) == ("pass", 0)
    assert result.to_dict()["unchecked_assumptions"] == ["trends are parallel"]
    for text in (words(result), page(result)):
        assert f"Verdict: t{UNTESTED}" in text and "Not refuted" not in text
        assert "Could not be tested: the trends before treatment; the pull of single rows." in text
    assert page(result).index("Verdict") < page(result).index("best estimate")
    assert not any("trends" in subject for subject in result.tested)


def test_strict_fails_a_check_that_could_not_run_without_calling_it_a_refutation(donations):
    result = causalcli.refute(donations, **PANEL, strict=True, check="pre-trends")
    assert result.exit_code == 1
    assert f"Verdict: FAIL. T{UNTESTED}" in words(result) and "Refuted" not in words(result)


def test_rounding_error_is_not_shown_as_a_gap(donations):
    result = causalcli.refute(donations, **PANEL, method="synth", check="overlap")
    assert "by 0 before the start, against 0 for" in result.checks[0].message


def test_a_cutoff_with_treatment_below_it():
    rows = causaldata.gov_transfers.load_pandas().data
    result = causalcli.report(rows, treatment="Participation", outcome="Support", running="Income_Centered", cutoff=0)
    text = page(result)
    assert "sorting at the cutoff (warned)" in result.tested and not result.could_not_test
    verdict = text[text.index("Verdict") : text.index("Tested:")]
    assert f"At the real one it jumps by {result.estimates[0].estimate:.4f}." in verdict and "(p=" in verdict
    inside = (rows.Income_Centered.abs() < result.estimates[0].details["bandwidth"]).sum()
    assert f"rows in the bandwidth {inside} of 1,948 read" in text
    assert "the lines alone give -0.025" in text and "nothing has tested whether they jump" in text
    assert "the same way" not in text


def test_only_a_fuzzy_cutoff_assumes_that_everyone_is_moved_one_way():
    random = np.random.default_rng(0)
    score = random.uniform(-1, 1, 2000)
    took = (random.random(2000) < 0.1 + 0.8 * (score > 0)).astype(int)
    rows = pd.DataFrame({"score": score, "T": took, "Y": took + random.normal(size=2000)})
    result = causalcli.refute(rows, running="score", cutoff=0, check="density")
    assert any("the same way" in one for one in result.untested)


def test_an_unadjusted_experiment_states_its_threshold():
    rows = pd.DataFrame({"T": [0] * 175 + [1] * 225, "Y": np.random.default_rng(0).normal(size=400)})
    result = causalcli.report(rows, split="equal", alpha=0.005)
    assert result.verdict == "pass" and "(p=0.01" in page(result)
    assert "p-value is below 0.005, so" in page(result)
    assert "by comparison of means" in page(result) and "adjustment" not in page(result)


def test_a_chance_is_in_percentage_points_and_arms_have_their_names(write):
    rows = pd.DataFrame({"T": [0] * 110 + [1] * 100, "Y": [None] * 10 + [1] * 90 + [0] * 10 + [1] * 60 + [0] * 40})
    spec = write("labels: {T: a bankruptcy, Y: approval}")
    text = page(causalcli.report(rows.astype(float), spec=spec, no_adjust=True, check="missingness"))
    assert "the chance of approval being 30.0 percentage points lower (chances 60.0% with it and 90.0% without)" in text
    assert "9.1% of the rows without a bankruptcy and 0% of the rows with a bankruptcy" in text


def test_the_key_stands_in_the_verdict_and_leaves_out_what_adds_nothing(write):
    rows = confounded(500).assign(white=lambda rows: rows["W"] + np.random.default_rng(1).normal(size=500))
    graph = "variables: {W: , white: , T: , Y: }\nedges: ['W, white -> T', 'W, white, T -> Y']\n"
    spec = write(graph + "labels: {W: schooling, white: being white}")
    text = page(causalcli.report(rows, spec=spec, check="graph-fit"))
    assert "Here W is schooling." in text[text.index("Verdict") : text.index("Tested:")]
    assert "white is being white" not in text
