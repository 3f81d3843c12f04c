"""Random studies in which the treatment has no effect, to find where intervals miss too often.

Run as a script, with a number of studies and perhaps some methods, it prints the regions where they miss most.
"""

import sys
from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.special import expit, logit

from causalcli import NotEstimableError
from causalcli.analysis.findings import find, on_each_subgroup
from causalcli.analysis.prepared import prepare
from causalcli.options.fields import Settings
from causalcli.process_wide import single_threaded_algebra
from causalcli.question.header import Header
from causalcli.question.question import pose
from causalcli.tables.table import Table

# dml takes as long as all the rest together, so it is drawn less often.
METHODS = {"default": 5, "ols": 2, "gformula": 4, "ipw": 3, "aipw": 3, "matching": 3, "dml": 1, "iv": 2, "frontdoor": 2}
PANELS = ("panel", "panel, few switch", "panel, singletons")


def features(rng, methods):
    """What kind of study it is. Each feature, and each pair of them, is a region."""

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    method = one_of(*(name for name in methods for _ in range(METHODS[name])))
    groups = ["none"] * 3
    if method != "matching":
        groups += ["clusters", "clusters assigned"]
    if method in ("default", "ols"):
        groups += [*PANELS, "category"]
    kind = {
        "method": method,
        "rows": one_of(40, 120, 400, 1500),
        "treated": one_of("50%", "20%", "5%", *(["dose"] if method not in ("ipw", "aipw", "matching") else [])),
        "outcome": one_of("normal", "skewed", "heavy tails", "unequal spread", "common event", "rare event"),
        "covariates": one_of(0, 2, 8),
        "confounding": one_of("weak", "strong"),
        "weights": "none" if method == "matching" else one_of("none", "none", "uneven"),
        "groups": one_of(*groups),
        "scale": "difference",
    }
    if "event" in kind["outcome"] and method in ("gformula", "ipw", "aipw", "matching"):
        kind["scale"] = one_of("difference", "ratio", "odds-ratio")
    if kind["groups"] in PANELS:
        kind["treated"] = "by period"
    return kind


def study(rng, kind):
    """Columns and options. Every method's models are right, or near it, so a miss is the fault of the interval."""
    n, width, method, groups = kind["rows"], kind["covariates"], kind["method"], kind["groups"]
    x = rng.normal(size=(width, n))
    x[1::2] = ((x[1::2] > 0.67) - 0.25) / 0.43
    columns = {f"X{index}": column for index, column in enumerate(x)}
    options = {"adjust": list(columns), "scale": kind["scale"]} | ({} if method == "default" else {"method": method})
    risk, shared = x.sum(axis=0) / np.sqrt(max(width, 1)), np.zeros(n)
    pull = risk * (0.3 if kind["confounding"] == "weak" else 1.0)
    draw = rng.logistic(size=n)
    if groups.startswith("clusters") or groups == "category":
        count = min(rng.choice([6, 15, 60, 150]), n // 4)
        sizes = rng.lognormal(0, rng.choice([0.1, 1]), count)
        group = np.r_[np.arange(count), rng.choice(count, n - count, p=sizes / sizes.sum())]
        columns["group"], shared = group, 0.5 * rng.normal(size=count)[group]
        if groups == "category":
            options["adjust"].append("C(group)")
        else:
            options["cluster"] = "group"
        if groups == "clusters assigned":
            draw, pull = rng.logistic(size=count)[group], 0
    if method == "iv":
        columns["Z"] = (rng.random(n) < rng.choice([0.5, 0.15])) * 1
        pull, options["instrument"] = pull + 3 * columns["Z"], "Z"
    if groups in PANELS:
        t, shared = panel(rng, groups, columns, options, n)
    elif kind["treated"] == "dose":
        t = pull + draw
    else:
        t = (logit(float(kind["treated"][:-1]) / 100) + pull + draw > 0) * 1
    if method == "frontdoor":
        columns["M"], options["mediator"] = t + rng.normal(size=n), "M"
    if kind["weights"] == "uneven":
        columns["weight"], options["weights"] = rng.lognormal(0, 0.8, n), "weight"
    return columns | {"T": t, "Y": outcome(rng, kind["outcome"], risk, shared, t)}, options


def panel(rng, groups, columns, options, n):
    """The treatment, and noise that each unit carries from one period to the next."""
    unit, period = np.divmod(np.arange(n), 4)
    units = n // 4
    starts = rng.choice([0, 2, 9], units)
    if groups == "panel, few switch":
        starts = np.r_[np.full(rng.integers(1, 6), 2), rng.choice([0, 9], units)][:units]
    t = (period >= starts[unit]) * 1
    drift = 0.4 * rng.normal(size=(units, 4)).cumsum(axis=1).ravel()
    if groups == "panel, singletons":
        whole = 4 * rng.integers(3, 9)
        unit, t = np.where(np.arange(n) < whole, unit, np.arange(n)), rng.integers(0, 2, n)
    columns |= {"unit": unit, "period": period}
    options["fixed_effects"] = ["unit"] if groups == "panel, singletons" else ["unit", "period"]
    return t, drift


def outcome(rng, kind, risk, shared, t):
    n = len(t)
    if "event" in kind:
        return (rng.random(n) < expit((-0.7 if kind == "common event" else -3.2) + 0.7 * risk + shared)) * 1
    noise = {
        "normal": rng.normal(size=n),
        "skewed": (rng.lognormal(size=n) - np.exp(0.5)) / 2,
        "heavy tails": rng.standard_t(3, n) / 1.7,
        "unequal spread": rng.normal(size=n) * np.where(t > 0.5, rng.choice([0.5, 2]), 1),
    }
    return risk + shared + noise[kind]


def answer(columns, options):
    """The effect, or None if it is refused."""
    header = Header(list(columns), lambda name: name if name in columns else None)
    (question,) = pose(Settings(options), None, header)
    table = Table({name: column.astype(float) for name, column in columns.items()}, len(columns["Y"]))
    try:
        prepared = prepare(question, table)
        found = find([prepared])[0].judged if question.by_default else on_each_subgroup(prepared, prepared.requests[0])
    except NotEstimableError:
        return None
    return found[0].plain_effects[0]


def results(seeds, methods=METHODS):
    """Each study's features, and whether it found an effect at the 5% level: None if it gave no p-value."""
    with single_threaded_algebra():
        for seed in seeds:
            rng = np.random.default_rng([12, seed])
            kind = features(rng, methods)
            effect = answer(*study(rng, kind))
            yield kind, None if effect is None or effect.p_value is None else effect.p_value < 0.05


def regions(found, fewest):
    """(share of false findings, studies answered, features), worst first, for regions with `fewest` answers."""
    by_region = defaultdict(list)
    for kind, missed in found:
        if missed is not None:
            for size in (0, 1, 2):
                for region in combinations(kind.items(), size):
                    by_region[region].append(missed)
    return sorted(
        ((float(np.mean(own)), len(own), str(dict(region))) for region, own in by_region.items() if len(own) >= fewest),
        reverse=True,
    )


if __name__ == "__main__":
    count = int(sys.argv[1])
    for share, answered, region in regions(results(range(count), sys.argv[2:] or METHODS), count // 100)[:20]:
        print(f"{share:.1%} of {answered:,}: {region}")
