"""Many rows, little evidence: no finding in noise, large effects still found, and ample data left as they were."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from made_up import confounded, effect, expit, warnings_of
from null_studies import regions, results
from pytest import approx
from scipy import stats

import causalcli

ROWS = confounded(2000)


def table(events, rows, other_events=24, other_rows=300):
    outcome = np.r_[np.arange(rows) < events, np.arange(other_rows) < other_events]
    return pd.DataFrame({"T": np.repeat([1, 0], [rows, other_rows]), "Y": outcome * 1})


@pytest.mark.parametrize("method", ["ols", "gformula", "ipw", "aipw", "matching"])
def test_no_events_in_a_small_arm_prove_nothing(method):
    found = effect(table(0, 12), method=method)
    assert found["p_value"] > 0.2 and found["ci_high"] > 0 and found["se_type"] == "small-sample"
    assert effect(table(8, 12), method=method)["p_value"] < 0.01


@pytest.mark.parametrize("scale", ["difference", "ratio"])
@pytest.mark.parametrize(("rows", "risk"), [(6, 0.1), (12, 0.08), (30, 0.02), (100, 0.04)])
def test_the_exact_rate_of_false_findings_in_a_small_arm(rows, risk, scale):
    counts = range(scale == "ratio", min(rows, 13))
    found = [effect(table(count, rows, round(3000 * risk), 3000), scale=scale)["p_value"] < 0.05 for count in counts]
    assert stats.binom.pmf(counts, rows, risk) @ found + stats.binom.sf(counts[-1], rows, risk) < 0.06


def test_a_small_arm_has_the_degrees_of_freedom_of_its_own_rows():
    rows = ROWS.assign(T=(ROWS.index < 6) * 1, Y=np.where(ROWS.index < 6, 20, 1) * ROWS["V"])
    found, welch = effect(rows), stats.ttest_ind(rows["Y"][:6], rows["Y"][6:], equal_var=False)
    assert found["degrees_of_freedom"] == approx(welch.df, rel=0.02)
    reach = stats.t.ppf(0.975, found["degrees_of_freedom"]) * found["se"]
    assert found["ci_high"] - found["estimate"] == approx(reach)
    assert effect(rows, level=1 - found["p_value"])["ci_low" if found["estimate"] > 0 else "ci_high"] == approx(
        0, abs=1e-6
    )


def test_ample_evidence_and_a_named_error_keep_the_textbook_numbers():
    for rows, terms, options in ((ROWS, "T + W", {"adjust": "W"}), (table(0, 12), "T", {"se": "hc3"})):
        found = effect(rows, **options)
        fitted = smf.ols(f"Y ~ {terms}", rows).fit(cov_type="HC3", use_t=True)
        assert (found["se"], found["ci_low"]) == approx((fitted.bse["T"], fitted.conf_int().loc["T", 0]))
        assert "degrees_of_freedom" not in found


@pytest.mark.parametrize("cluster", [None, "group"])
def test_a_great_many_rows_do_not_hide_a_small_arm(cluster):
    rows = table(0, 200, 150, 30_000).assign(group=np.arange(30_200) % 5000)
    assert effect(rows, cluster=cluster)["p_value"] > 0.2
    ample = rows.assign(T=rows["group"] % 2)
    named = effect(ample, cluster=cluster, se="cr1" if cluster else "hc3")
    assert effect(ample, cluster=cluster)["ci_low"] == approx(named["ci_low"], rel=1e-12)


def switching(count, size, seed):
    """Of 60 units, `count` switch and 25 are always treated."""
    unit, year = np.divmod(np.arange(360), 6)
    treated = np.where(unit < count, year >= 3, unit < count + 25) * 1
    noise = np.random.default_rng(seed).normal(size=360)
    rows = pd.DataFrame({"unit": unit, "year": year, "T": treated, "Y": size * treated + noise})
    return causalcli.estimate(rows, fixed_effects="unit,year")


def test_one_switcher_beside_the_always_treated_gets_a_permutation_test():
    found = {one.method: (one.se_type, one.p_value) for one in switching(1, 8, 0).estimates}
    assert found == {"ols": ("permutation", approx(1 / 60)), "did": ("permutation", approx(1 / 35))}


@pytest.mark.parametrize("seed", range(3))
def test_one_treated_unit_is_ranked_among_its_controls(seed):
    unit, year = np.divmod(np.arange(120), 6)
    grid = np.random.default_rng(seed).normal(size=(20, 6))
    rows = pd.DataFrame({"unit": unit, "year": year, "T": ((unit == 7) & (year >= 3)) * 1, "Y": grid.ravel()})
    changes = grid[:, 3:].mean(axis=1) - grid[:, 2]
    controls = np.delete(changes, 7)
    placebos = [abs(change - np.delete(controls, at).mean()) for at, change in enumerate(controls)]
    rank = 1 + sum(size >= abs(changes[7] - controls.mean()) for size in placebos)
    result = causalcli.estimate(rows, unit="unit", time="year")
    assert result.estimates[0].p_value == approx(rank / 20)
    assert {one["p_value"] for one in result.to_dict()["event_study"]} == {None}


@pytest.mark.parametrize("count", [2, 3])
def test_only_the_units_that_switch_count(count):
    result = switching(count, 10, 0)
    assert f"about {count} clusters" in warnings_of(result)["thin-evidence"]
    assert max(one.p_value for one in result.estimates) < 0.05
    false_findings = [[one.p_value < 0.05 for one in switching(count, 0, seed).estimates] for seed in range(30)]
    assert np.sum(false_findings, axis=0).max() <= 3


def test_singletons_add_no_degrees_of_freedom():
    unit = np.r_[np.repeat(np.arange(4), 10), 4 + np.arange(400)]
    rows = pd.DataFrame({"unit": unit, "T": np.arange(440) % 2, "Y": ROWS["V"][:440]})
    assert effect(rows, fixed_effects="unit")["degrees_of_freedom"] == approx(3)


def test_a_logit_with_few_events_is_pooled_and_does_not_depend_on_units():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(200, 8)), columns=list("abcdefgh"))
    rows = rows.assign(T=(rows.index < 25) * 1, Y=(rows.index % 12 == 0) * 1)
    result = causalcli.estimate(rows, adjust=list("abcdefgh"), scale="ratio")
    assert "share their slopes" in result.models[0].model and "penalised" in result.models[0].model
    moved = effect(rows.assign(a=1000 * rows["a"] + rows["b"] + 7), adjust=list("abcdefgh"), scale="ratio")
    assert (moved["estimate"], moved["se"]) == approx((result.estimates[0].estimate, result.estimates[0].se), rel=1e-5)


@pytest.mark.parametrize("method", ["ipw", "matching"])
def test_a_level_with_no_treated_row(method):
    rng = np.random.default_rng(0)
    x, rare = rng.normal(size=2000), np.arange(2000) < 160
    treated = (rng.random(2000) < expit(0.5 * x)) & ~rare
    rows = pd.DataFrame({"x": x, "site": np.where(rare, "rare", "usual"), "T": treated * 1, "Y": x + ROWS["V"]})
    options = {"adjust": "x,site", "method": method}
    assert effect(rows, **options)["p_value"] > 0.05
    swayed = rows.assign(Y=rows["Y"] + 20 * rare)
    result = causalcli.estimate(swayed, **options)
    assert result.estimates[0].estimate < -1 and result.estimates[0].p_value > 0.05
    assert "site at which no row has T = 1" in warnings_of(result)["unbalanced-level"]
    assert abs(effect(swayed, estimand="att", **options)["estimate"]) < 0.2


@pytest.mark.parametrize("command", [causalcli.estimate, causalcli.refute, causalcli.report])
def test_a_tiny_subgroup_is_named_and_the_others_answered(command):
    rows = ROWS[:600].copy()
    rows.loc[rows.index[rows["T"] == 0][:2], "region"] = "island"
    result = command(rows, adjust="W", by="region")
    assert "island" in str(result)
    if command is causalcli.estimate:
        assert "2 rows" in warnings_of(result)["subgroup-left-out"]
        others = causalcli.estimate(rows[rows["region"] != "island"], adjust="W", by="region")
        assert [one.se for one in result.estimates] == approx([one.se for one in others.estimates])
        assert result.heterogeneity[0].p_value == approx(others.heterogeneity[0].p_value)


def test_a_few_random_studies_without_an_effect():
    found = [missed for _, missed in results(range(150), ["ols", "gformula", "ipw"]) if missed is not None]
    assert len(found) > 120 and np.mean(found) < 0.08


@pytest.mark.slow
def test_no_region_of_random_studies_finds_an_effect_over_8_percent_of_the_time():
    worst = regions(results(range(40_000)), 600)[:10]
    print(*worst, sep="\n")
    assert worst[0][0] <= 0.08


def one_large_cluster(seed):
    """A fifth of the treated rows are one cluster, and the other clusters have two rows each."""
    rng = np.random.default_rng(seed)
    group = np.r_[np.zeros(200, dtype=int), 1 + np.arange(1600) // 2]
    outcome = rng.normal(size=801)[group] + 0.3 * rng.normal(size=1800)
    return pd.DataFrame({"group": group, "T": (group <= 400) * 1, "Y": outcome})


def test_one_large_cluster_widens_the_interval_no_more_than_it_must():
    found = [effect(one_large_cluster(seed), cluster="group") for seed in range(100)]
    assert sum(one["p_value"] < 0.05 for one in found) <= 8
    assert np.median([one["se"] for one in found]) < 2 * np.std([one["estimate"] for one in found])


def two_treated(periods, start):
    unit, year = np.divmod(np.arange(40 * periods), periods)
    return pd.DataFrame({"unit": unit, "year": year, "T": ((unit < 2) & (year >= start)) * 1})


def test_two_noisy_treated_units_are_seldom_a_finding():
    rows = two_treated(8, 4)
    noise = np.random.default_rng(0).normal(size=(300, 320)) * np.where(rows["unit"] < 2, 5, 1)
    assert sum(effect(rows.assign(Y=one), unit="unit", time="year")["p_value"] < 0.05 for one in noise) <= 24


def test_two_treated_units_with_no_past_get_welchs_error_on_one_degree():
    rows = two_treated(2, 1)
    rows["Y"] = np.random.default_rng(0).normal(size=80) * np.where(rows["unit"] < 2, 100, 1)
    changes = np.diff(rows["Y"].to_numpy().reshape(40, 2))[:, 0]
    welch = stats.ttest_ind(changes[:2], changes[2:], equal_var=False)
    found = effect(rows, unit="unit", time="year")
    assert found["estimate"] / found["se"] == approx(welch.statistic)
    assert found["degrees_of_freedom"] == approx(1, abs=0.15)


@pytest.mark.parametrize("method", ["ols", "gformula", "ipw"])
def test_a_risk_difference_has_no_impossible_end(method):
    thin, usual = (effect(rows, method=method) for rows in (table(0, 2, 7, 10), table(9, 30)))
    assert thin["estimate"] - stats.t.ppf(0.975, thin["degrees_of_freedom"]) * thin["se"] < -1 == thin["ci_low"]
    assert thin["ci_high"] <= 1 and thin["interval_is_cut"] and "interval_is_cut" not in usual


def test_a_risk_by_a_horizon_is_cut_too_and_a_slope_is_not():
    rows = pd.DataFrame({"T": [1] * 4 + [0] * 8, "Y": [1, 2, 3, 9, 4, *[9] * 7], "died": [1, 1, 1, 0, 1, *[0] * 7]})
    assert effect(rows, event="died", at=[5])["ci_high"] == 1
    assert effect(ROWS.assign(dose=ROWS["dose"] / 1e4), treatment="dose", outcome="event")["ci_high"] > 1
