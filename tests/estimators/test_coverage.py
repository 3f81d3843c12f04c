"""How often each method's 95% interval holds the truth, at 1,000 rows. `make test-slow` runs the long form."""

import numpy as np
import pytest
from made_up import expit
from scipy import integrate, stats

from causalcli.analysis.prepared import prepare
from causalcli.options.fields import Settings
from causalcli.process_wide import single_threaded_algebra
from causalcli.question.header import Header
from causalcli.question.question import pose
from causalcli.tables.table import Table

ROWS = 1000
SCHOOLS = np.repeat(np.arange(14), [10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 100, 130, 170, 200])


def chance(w):
    return expit(-0.4 + 0.7 * w)


def mean_of(function, tilt=lambda w: 1):
    def total(of):
        return integrate.quad(lambda w: of(w) * tilt(w) * stats.norm.pdf(w), -9, 9)[0]

    return total(function) / total(lambda w: 1)


def world(rng):
    w, v, hidden, z = rng.normal(size=(4, ROWS))
    t, noise = (rng.random(ROWS) < chance(w)).astype(float), rng.normal(size=ROWS)
    dose, chosen = 0.5 * z + w + hidden + rng.normal(size=ROWS), (hidden + rng.normal(size=ROWS) > 0).astype(float)
    m, assigned = chosen + rng.normal(size=ROWS), rng.permutation(np.arange(14.0) % 2)[SCHOOLS]
    return {
        "W": w, "V": v, "Z": z, "T": t, "dose": dose, "chosen": chosen, "M": m, "assigned": assigned,
        "faint": 0.08 * z + rng.normal(size=ROWS),
        "school": SCHOOLS.astype(float),
        "weight": np.exp(0.4 * v),
        "constant": t + w + v + (1 + t) * noise,
        "varying": t * (1 + w) + w + v + noise,
        "event": (rng.random(ROWS) < expit(-1 + 0.7 * t + 0.6 * w)).astype(float),
        "bent": (bent := (rng.random(ROWS) < expit(0.5 * w**2 - 0.5)).astype(float)),
        "from_bent": bent + w**2 + noise,
        "from_dose": 0.5 * dose + w + hidden + noise,
        "from_m": m + hidden + noise,
        "from_school": assigned + w + 0.5 * rng.normal(size=14)[SCHOOLS] + noise,
    }  # fmt: skip


TRUE = {
    "ate": 1.0,
    "att": 1 + mean_of(lambda w: w, chance),
    "ato": 1 + mean_of(lambda w: w, lambda w: chance(w) * (1 - chance(w))),
}
RISK_RATIO = mean_of(lambda w: expit(-0.3 + 0.6 * w)) / mean_of(lambda w: expit(-1 + 0.6 * w))
STUDIES = {
    "ols": ({"outcome": "constant"}, 1),
    "ols, weights": ({"outcome": "constant", "weights": "weight"}, 1),
    "ols, interactions": ({"formula": "varying ~ T * W + V", "adjust": None}, 1),
    **{
        f"{method} {estimand}": ({"outcome": "varying", "method": method, "estimand": estimand}, TRUE[estimand])
        for method in ("gformula", "ipw", "aipw", "matching", "dml")
        for estimand in TRUE
        if estimand != "ato" or method in ("gformula", "ipw", "aipw")
    },
    "gformula, risk ratio": ({"outcome": "event", "scale": "ratio"}, RISK_RATIO),
    "dml, curved confounding": ({"treatment": "bent", "outcome": "from_bent", "method": "dml"}, 1),
    "dml, dose": ({"treatment": "dose", "outcome": "from_dose", "method": "dml"}, 0.5 + 1 / 2.25),
    "iv": ({"treatment": "dose", "outcome": "from_dose", "instrument": "Z"}, 0.5),
    "iv, weak": ({"treatment": "dose", "outcome": "from_dose", "instrument": "faint"}, 0.5),
    "frontdoor": ({"treatment": "chosen", "outcome": "from_m", "mediator": "M"}, 1),
    "ols, 14 unequal clusters": ({"treatment": "assigned", "outcome": "from_school", "cluster": "school"}, 1),
}


def covered(name, runs):
    options, truth = STUDIES[name]
    columns = list(world(np.random.default_rng(0)))
    header = Header(columns, lambda name: name if name in columns else None)
    (question,) = pose(Settings({"adjust": "W,V"} | options), None, header)
    count = 0
    with single_threaded_algebra():
        for run in range(runs):
            prepared = prepare(question, Table(world(np.random.default_rng([1, run])), ROWS))
            (found,) = question.methods[0].find(prepared.data, prepared.requests[0]).plain_effects
            count += any(low <= truth <= high for low, high in found.pieces)
    return count


@pytest.mark.parametrize("name", STUDIES)
def test_coverage_is_consistent_with_95_percent(name):
    runs = 40 if "dml" in name else 400
    assert stats.binomtest(covered(name, runs), runs, 0.95).pvalue > 0.001


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_coverage_is_between_93_and_97_percent(name):
    runs = 1500 if "dml" in name else 4000
    share = covered(name, runs) / runs
    print(f"{name}: {share:.1%}")
    assert 0.93 <= share <= 0.97
