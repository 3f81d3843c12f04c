"""A category whose dummies are never built gives the fit that its dummies would."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import causalcli
from causalcli import NotEstimableError
from causalcli.data import encoding


def sites(seed, rows=1500, arms=2, events=None, skew=1.0):
    """60 sites of very unequal size, so that many lack an arm. With odd seeds the first one does."""
    rng = np.random.default_rng(seed)
    shares = rng.permutation(np.arange(1.0, 61) ** -skew)
    site = np.append(np.arange(60), rng.choice(60, rows - 60, p=shares / shares.sum()))
    level, w = rng.normal(0, 0.5, 60)[site], rng.normal(size=rows)
    t = (rng.logistic(size=(arms - 1, rows)) < level + 0.5 * w).sum(axis=0)
    if seed % 2:
        t[site == 0] = np.maximum(t[site == 0], 1)
    y = (t > 0) * (1 + 0.3 * w) + level + w + rng.normal(size=rows)
    if events:
        y = (y > np.quantile(y, 1 - events)).astype(int)
    treatment = t if arms == 2 else np.array([*"abc"])[t]
    columns = {"T": treatment, "Y": y, "W": w, "of_site": level, "weight": rng.uniform(0.3, 3, rows)}
    return pd.DataFrame({"site": [f"s{code:02}" for code in site], **columns})


@pytest.mark.parametrize(
    ("method", "data", "options"),
    [
        ("ipw", {}, {"weights": "weight"}),
        ("ipw", {"arms": 3}, {}),
        ("aipw", {}, {"estimand": "att"}),
        ("aipw", {"arms": 3}, {"weights": "weight"}),
        ("aipw", {"events": 0.5, "skew": 0.0}, {}),
        ("aipw", {"events": 0.08}, {"scale": "ratio"}),
        ("gformula", {}, {"estimand": "atc"}),
        ("gformula", {"events": 0.1}, {"interact": ["W"]}),
        ("matching", {}, {"estimand": "att"}),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_it_equals_the_fit_with_dummies(method, data, options, seed, monkeypatch):
    def fitted():
        result = causalcli.estimate(sites(seed, **data), adjust=["W", "site"], method=method, **options)
        figures = [figure for one in result.estimates for figure in (one.estimate, one.se, one.ci_low)]
        return figures, [one.message for one in result.warnings if one.code != "overlap"]

    with monkeypatch.context() as without:
        without.delattr("causalcli.data.sample.dummies")
        figures, warnings = fitted()
    monkeypatch.setattr(encoding, "ABSORB_ABOVE", 1000)
    assert fitted() == (approx(figures, rel=1e-5), warnings)


def test_matching_has_a_sane_error_where_many_levels_lack_an_arm():
    samples = (sites(seed, rows=200) for seed in range(12))
    found = [causalcli.estimate(rows, adjust=["W", "site"], method="matching").estimates[0] for rows in samples]
    assert max(one.se for one in found) < 3 * np.std([one.estimate for one in found])


def test_aipw_is_that_of_statsmodels_fits():
    rows = sites(0, 2500, skew=0.0)
    chance = smf.logit("T ~ W + site", rows).fit(disp=False).predict()
    means = []
    for arm, inverse in ((1, rows["T"] / chance), (0, (1 - rows["T"]) / (1 - chance))):
        predicted = smf.ols("Y ~ W + site", rows[rows["T"] == arm]).fit().predict(rows)
        means.append(predicted.mean() + np.average(rows.Y - predicted, weights=inverse))
    (found,) = causalcli.estimate(rows, adjust=["W", "of_site", "site"], method="aipw").estimates
    assert found.estimate == approx(means[0] - means[1], rel=1e-7)


@pytest.mark.parametrize("method", ["ipw", "aipw", "gformula"])
def test_a_treatment_that_the_category_determines_is_refused(method):
    rows = sites(0)
    with pytest.raises(NotEstimableError, match="site"):
        causalcli.estimate(rows.assign(T=(rows.of_site > 0) * 1), adjust=["W", "site"], method=method)
