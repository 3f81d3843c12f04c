"""The cross-fitted learner behind `dml`, against surfaces that are known."""

import logging
from itertools import count

import numpy as np
import pandas as pd
import pytest
from made_up import expit
from pytest import approx

import causalcli
from causalcli import progress
from causalcli.numerics import first_fit
from causalcli.numerics.bases import standardised
from causalcli.numerics.cross_fitting import Folds
from causalcli.numerics.groups import Grouping
from causalcli.numerics.learner import Learner, calibrated
from causalcli.numerics.least_squares import residuals, with_intercept
from causalcli.numerics.logit import fit_logit
from causalcli.numerics.term_search import search_terms


def searched(x, y):
    columns = with_intercept(x)
    return search_terms(x, columns, residuals(y, columns), np.ones(len(y)), 0.002)


def effect(rows, **options):
    (found,) = causalcli.estimate(rows, adjust_all=True, method="dml", **options).estimates
    return found.estimate, found.se


def tangled(rng, rows):
    """The effect is 1. A product of three and a step within a skewed column confound it."""
    x = rng.normal(size=(6, rows))
    hidden = np.clip(x[0] * x[1] * x[2], -3, 3) + (x[3] > 0.5) * x[4]
    x[3] = np.exp(x[3])
    t = (rng.random(rows) < expit(0.7 * hidden)).astype(int)
    return pd.DataFrame(x.T).add_prefix("x").assign(T=t, Y=t + hidden + rng.normal(size=rows))


def test_the_search_finds_a_product_of_three_and_little_in_noise():
    rng = np.random.default_rng(0)
    x, noise = standardised(rng.normal(size=(8, 2000))), rng.normal(size=2000)
    first = searched(x, x[1] * x[4] * x[6] + noise).terms[0]
    assert [factor.variable for factor in first] == [1, 4, 6]
    assert len(searched(x, noise).terms) <= 5


def test_one_model_predicts_the_outcome_under_each_arm():
    rng = np.random.default_rng(1)
    x, arm = rng.normal(size=(3, 3000)), rng.integers(3, size=3000)
    truth = np.array([x[0], x[0] + 1 + x[1], x[0] + 2 * (x[2] > 0)]) + 100
    y = truth[arm, np.arange(3000)] + rng.normal(size=3000)
    predicted = Learner(x, None, np.ones(3000), Folds([y], 0), count()).means_by_arm(y, arm, 3)
    assert ((predicted - truth) ** 2).mean(axis=1).max() < 0.15


def test_no_row_is_predicted_from_its_own_outcome():
    rng = np.random.default_rng(2)
    x, y, levels = rng.normal(size=(20, 600)), rng.normal(size=600), rng.integers(100, size=600)
    predicted = Learner(x, Grouping("site", levels), np.ones(600), Folds([y], 0), count()).means(y)
    assert abs(np.corrcoef(predicted, y)[0, 1]) < 0.15


@pytest.mark.parametrize("levels", [0, 30])
def test_a_first_fit_in_pieces_uses_every_row(levels, monkeypatch):
    monkeypatch.setattr(first_fit, "_PIECE", 700)
    monkeypatch.setattr(first_fit, "_SEARCHED_ROWS", 1000)
    rng = np.random.default_rng(9)
    x, weights, site = rng.normal(size=(3, 5000)), rng.uniform(0.5, 1.5, 5000), rng.integers(levels or 1, size=5000)
    mean, train = np.sin(2 * x[0]) + x[1] * x[2], np.arange(4000)
    known = first_fit.Known(x, weights, Grouping("site", site, levels) if levels else None)

    y = mean + site % 3 + rng.normal(size=5000)
    fit, both = first_fit.first_means(known, y, train)
    columns = np.vstack([known.columns(fit.parts, np.arange(5000)), site == np.arange(levels)[:, None]])
    ridge = np.diag([0] + [1] * (len(columns) - levels - 1) + [0.05] * levels)
    weighted = (columns * weights)[:, train]
    plain = np.linalg.solve(weighted @ columns[:, train].T + ridge, weighted @ y[train]) @ columns
    assert both[1, 0, train] == approx(plain[train], abs=1e-6) and fit.predictors(known) == approx(both)

    t = (rng.random(5000) < expit(mean)).astype(int)
    fit, both = first_fit.first_log_odds(known, t, 2, train)
    columns = known.columns(fit.parts, train)
    exact = fit_logit(columns, t[train], 2, weights[train], 1.0).coefficients
    assert fit.coefficients[1] @ columns == approx(exact @ columns, abs=0.05) and fit.predictors(known) == approx(both)


def test_calibration_tames_chances_that_are_too_extreme():
    rng = np.random.default_rng(3)
    odds = rng.normal(size=20_000)
    classes, extreme = (rng.random(odds.size) < expit(odds)).astype(int), expit(np.where(abs(odds) > 1.3, 3, 1) * odds)
    tamed = calibrated(np.array([1 - extreme, extreme]), classes, np.ones(odds.size))[1]
    assert np.mean(classes / extreme) > 1.5 and np.mean(classes / tamed) == approx(1, abs=0.05)


def test_dml_removes_confounding_by_products_and_steps():
    found = [effect(tangled(np.random.default_rng(seed), 2000)) for seed in range(4)]
    assert abs(np.mean([(estimate - 1) / error for estimate, error in found])) < 3 / np.sqrt(4)


def test_dml_ignores_row_order_and_threads(monkeypatch):
    rng = np.random.default_rng(5)
    rows = tangled(rng, 1500).assign(site=[f"s{code}" for code in rng.integers(60, size=1500)]).round(1)
    monkeypatch.setenv("CAUSAL_THREADS", "1")
    first = effect(rows)
    monkeypatch.setenv("CAUSAL_THREADS", "3")
    assert effect(rows.sample(frac=1, random_state=0)) == approx(first, rel=1e-6)


@pytest.mark.parametrize("varies", [0, 1])
def test_dml_absorbs_a_large_category(varies, monkeypatch):
    monkeypatch.delattr("causalcli.data.sample.dummies")
    rng = np.random.default_rng(6)
    site, level, w = rng.integers(300, size=9000), standardised(rng.normal(size=(1, 300)))[0], rng.normal(size=9000)
    t = (rng.random(9000) < expit(0.7 * level[site] + 0.5 * w - 0.5)).astype(int)
    effects = 1 + varies * level[site]
    y = effects * t + level[site] + w + rng.normal(size=9000)
    estimate, error = effect(pd.DataFrame({"site": [f"s{code}" for code in site], "W": w, "T": t, "Y": y}))
    assert abs(estimate - effects.mean()) < 3 * error < 0.12


@pytest.mark.parametrize("sites", [30, 150])
def test_dml_adjusts_for_a_category_that_is_also_the_cluster(sites):
    rng = np.random.default_rng(10)
    site, level = rng.integers(sites, size=4000), rng.normal(size=sites)
    t = (rng.random(4000) < expit(0.7 * level[site])).astype(int)
    rows = pd.DataFrame({"site": [f"s{code}" for code in site], "T": t, "Y": t + level[site] + rng.normal(size=4000)})
    (found,) = causalcli.estimate(rows, adjust=["site"], cluster="site", method="dml").estimates
    assert abs(found.estimate - 1) < 3 * found.se < 0.15


def test_a_long_fit_reports_progress(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_FIRST_AFTER", 0)
    monkeypatch.setattr(progress.LOGGER, "propagate", True)
    with caplog.at_level(logging.INFO, "causalcli"):
        effect(tangled(np.random.default_rng(7), 200))
    assert "cross-fitting" in caplog.text


def test_a_large_category_has_the_balance_of_its_dummies():
    rng = np.random.default_rng(8)
    site = rng.integers(60, size=1500)
    rows = pd.DataFrame({"site": site, "T": (rng.random(1500) < 0.3 + site / 200) * 1, "Y": rng.normal(size=1500)})
    marks = pd.get_dummies(site, prefix="at", drop_first=True, dtype=float)
    counted, expanded = (
        causalcli.estimate(rows.join(marks), adjust=terms, method="ipw").balance[0].terms
        for terms in (["C(site)"], list(marks))
    )
    for side in ("before", "after"):
        assert [getattr(one, side) for one in counted] == approx([getattr(one, side) for one in expanded], abs=1e-6)
