"""An experiment's checks, its intervals' coverage, and planning."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import causalcli
from causalcli.designs.experiment import sequential
from causalcli.designs.experiment.plan import planned_split, shares
from causalcli.errors import InputError
from causalcli.spec.bundled import bundled_specs

SPEC = bundled_specs()["experiment"]
QUESTION = {"treatment": "arm", "outcome": "revenue", "split": "equal", "adjust": "pre_revenue"}


@pytest.fixture(scope="module")
def rows():
    return causalcli.simulate(SPEC, 6000)


def checked(rows, **options):
    return {one.name: one for one in causalcli.refute(rows, **QUESTION | options).checks}


def test_the_sample_ratio_is_of_all_rows_before_any_are_dropped(rows):
    lost = (rows.arm == "new") & (rows.index % 5 == 0)
    blanked = checked(rows.assign(revenue=rows.revenue.mask(lost)))
    assert blanked["sample-ratio"].p_value == approx(stats.binomtest(int((rows.arm == "new").sum()), 6000).pvalue)
    assert (blanked["sample-ratio"].verdict, blanked["missingness"].verdict) == ("pass", "warn")
    assert (
        causalcli.estimate(rows.assign(revenue=rows.revenue.mask(lost)), **QUESTION).warnings[0].code
        == "uneven-attrition"
    )
    assert checked(rows[~lost])["sample-ratio"].verdict == "fail"
    assert checked(rows, split="control=1,new=1,absent=1")["sample-ratio"].verdict == "fail"
    assert [one.code for one in causalcli.estimate(rows[~lost], **QUESTION).warnings] == ["sample-ratio-mismatch"]


def test_weights_make_up_for_outcomes_that_one_arm_loses(rows):
    lost = (rows.arm == "new") & (rows.converted == 0) & (rows.index % 2 == 0)
    gappy, options = rows.assign(revenue=rows.revenue.mask(lost)), {"missing": "weight", "auxiliary": "converted"}
    whole, dropped = (causalcli.estimate(one, **QUESTION).quoted[0] for one in (rows, gappy))
    weighted = causalcli.refute(gappy, **QUESTION, **options)
    assert weighted.quoted[0].estimate == approx(whole.estimate, abs=2 * whole.se) != dropped.estimate
    assert sum(arm.assigned for arm in weighted.records["split"]) == 6000


def test_the_sample_ratio_is_of_clusters_where_those_were_assigned(rows):
    sessions = rows.loc[rows.index.repeat(rows.sessions**2)].reset_index(names="user")
    for frame in (sessions, sessions.assign(revenue=sessions.revenue.mask(sessions.index % 9 == 0))):
        result = causalcli.refute(frame, cluster="user", **QUESTION)
        assert sum(arm.assigned for arm in result.records["split"]) == 6000 and result.verdict == "pass"
    by_site = causalcli.estimate(rows.assign(site=rows.index % 60), cluster="site", **QUESTION)
    assert {arm.unit for arm in by_site.records["split"]} == {"row"} and not by_site.warnings


def test_balance_fails_a_covariate_or_a_gap_that_the_arm_affects(rows):
    assert checked(rows)["balance"].verdict == "pass"
    for changed in (
        rows.pre_revenue + 2 * (rows.arm == "new"),
        rows.pre_revenue.mask((rows.arm == "new") & (rows.sessions > 4)),
    ):
        assert checked(rows.assign(pre_revenue=changed))["balance"].verdict == "fail"


def test_a_graph_must_agree_that_nothing_causes_the_treatment(rows, write):
    spec = write("edges:\n  - pre_revenue -> arm, revenue\n  - arm -> revenue\n")
    assert "randomised" in checked(rows, spec=spec)["adjustment"].message
    assert causalcli.estimate(rows, spec=spec, **QUESTION).exit_code == 1


@pytest.mark.parametrize("outcome", ["converted", "ratio(converted, sessions)"])
@pytest.mark.parametrize("more", [{}, {"sequential": 6000}], ids=str)
def test_a_claim_in_percent_is_held_to_the_lifts_own_interval(rows, outcome, more):
    (lift,) = causalcli.estimate(rows, **QUESTION | more | {"outcome": outcome, "scale": "lift"}).quoted
    for scale in ("difference", "lift"):
        for margin, verdict in ((-0.01, "pass"), (0.01, "fail")):
            claim = f"> {100 * lift.ci_low + margin}%"
            assert checked(rows, outcome=outcome, scale=scale, expect=claim, **more)["expectation"].verdict == verdict


def test_a_bare_claim_about_a_lift_is_not_about_its_ratio(rows):
    assert checked(rows, outcome="clicks", scale="lift", expect="> 0")["expectation"].verdict == "fail"
    with pytest.raises(InputError, match="500%"):
        checked(rows, scale="lift", expect="< 5")


def test_nothing_speaks_of_confounding(rows):
    text = causalcli.report(rows, **QUESTION).html.split("</style>")[-1] + str(causalcli.refute(rows, **QUESTION))
    assert "Randomisation" in text and not any(word in text.lower() for word in ("confound", "overlap", "curve"))


def test_the_sequence_inverts_the_mixture_of_likelihoods():
    gain = sequential.gain(0.95, 0.3)
    reach = sequential.boundary(0.95, gain)
    mixed = integrate.quad(lambda shift: stats.norm.pdf(reach - shift) * stats.norm.pdf(shift, 0, gain**0.5), -30, 30)
    assert mixed[0] / stats.norm.pdf(reach) == approx(20)
    assert sequential.p_value(sequential.boundary(0.95, gain, 30) ** 2, gain, 30) == approx(0.05)
    assert sequential.boundary(0.95, gain, 1e9) == approx(reach)
    assert min((0.8, 1, 1.25), key=lambda share: sequential.boundary(0.95, sequential.gain(0.95, share))) == 1


def test_looking_after_every_row_raises_few_false_alarms():
    draws, n = np.random.default_rng(0).normal(size=(1000, 2000)), np.arange(1, 2001)
    means, squares = draws.cumsum(axis=1) / n, (draws**2).cumsum(axis=1) / n
    t = np.abs(means[:, 1:]) * np.sqrt((n[1:] - 1) / (squares - means**2)[:, 1:])
    reach = [sequential.boundary(0.95, sequential.gain(0.95, count / 100), count - 1) for count in n[1:]]
    assert 0.02 < (t > reach).any(axis=1).mean() <= 0.05 < 0.4 < (t > 1.96).any(axis=1).mean()


@pytest.mark.parametrize("runs", [120, pytest.param(2000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("n", "outcome"), [(40, "revenue"), (200, "ratio(clicks, sessions)")])
def test_coverage_of_lifts_in_small_samples(n, outcome, runs):
    (cell,) = causalcli.study(SPEC, n, runs=runs, outcome=outcome, adjust="pre_revenue", scale="lift").cells
    assert cell.coverage == approx(0.955, abs=0.01 + 2.5 * math.sqrt(0.05 * 0.95 / runs)) and not cell.failures


def test_planning_reaches_millions_of_rows(write):
    spec = write("variables:\n  T: bernoulli(0.5)\n  Y: bernoulli(0.05 * (1 + 0.01*T))\n")
    result = causalcli.study(spec, 20_000, power=0.8, runs=20, split="equal", scale="lift")
    assert result.sample_sizes[0].n == approx(4 * 19 * (2.8016 / math.log(1.01)) ** 2, rel=0.08)
    assert result.cells[0].detectable == approx(math.expm1(2.8016 * math.sqrt(4 * 19 / 20_000)), rel=0.02)
    assert result.cells[0].truth == approx(0.01, abs=0.002)


def test_the_truth_of_a_ratio_of_totals(write):
    spec = write("variables:\n  T: bernoulli(0.5)\n  b: 1 + poisson(1 + T)\n  a: 3 + normal(0, 1)\n")
    truth = causalcli.truth(spec, outcome="ratio(a, b)", scale="lift", baseline="1")
    assert truth.effects[0].ate.value == approx(0.5, abs=0.005)


@given(st.dictionaries(st.text("ab ,é-1", min_size=1).map(str.strip).filter(bool), st.floats(0.001, 1e6), min_size=2))
def test_a_plan_keeps_its_labels_and_proportions(parts):
    assert shares(planned_split(parts)) == approx({label: part / sum(parts.values()) for label, part in parts.items()})


def test_clusters_that_two_columns_name_are_counted_as_one_column_would_be():
    rng = np.random.default_rng(0)
    store = np.repeat(np.arange(200), 5 + 20 * (np.arange(200) % 2))
    rows = pd.DataFrame({"store": store, "town": store // 50, "till": store % 50, "T": store % 2})
    rows["Y"] = np.where(rng.random(len(rows)) < 0.02, np.nan, rng.normal(size=len(rows)))
    one, two = (causalcli.estimate(rows, split="equal", cluster=name).to_dict() for name in ("store", "town:till"))
    assert one["split"] == two["split"] and [arm["assigned"] for arm in two["split"]] == [100, 100]
