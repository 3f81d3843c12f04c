"""Each draw against scipy.stats, and what happens when its arguments are wrong."""

import numpy as np
import pytest
from scipy import stats

import causalcli
from causalcli.simulation.distributions import DISTRIBUTIONS
from causalcli.spec.language import DRAWS

ORACLES = {
    "normal": ((2, 3), lambda mean, sd: stats.norm(mean, sd)),
    "uniform": ((2, 5), lambda low, high: stats.uniform(low, high - low)),
    "bernoulli": ((0.3,), stats.bernoulli),
    "binomial": ((12, 0.3), stats.binom),
    "poisson": ((3.5,), stats.poisson),
    "negative_binomial": ((4, 1.5), lambda mean, size: stats.nbinom(size, size / (size + mean))),
    "exponential": ((4,), lambda rate: stats.expon(scale=1 / rate)),
    "gamma": ((0.7, 3), lambda shape, scale: stats.gamma(shape, scale=scale)),
    "beta": ((2, 5), stats.beta),
    "lognormal": ((1, 0.5), lambda mean, sd: stats.lognorm(sd, scale=np.exp(mean))),
    "student_t": ((3,), stats.t),
    "weibull": ((1.5, 2), lambda shape, scale: stats.weibull_min(shape, scale=scale)),
}


def drawn(write, function, n=20_000, before=""):
    return causalcli.simulate(write(f"variables:\n{before}  X: {function}\n"), n)["X"]


def test_every_draw_has_an_oracle():
    assert {*ORACLES, "categorical"} == set(DRAWS)


@pytest.mark.parametrize("per", ["", ", per=g"])
@pytest.mark.parametrize("name", ORACLES)
def test_a_draw_has_its_distribution(write, name, per):
    arguments, oracle = ORACLES[name]
    values = np.sort(drawn(write, f"{name}({', '.join(map(str, arguments))}{per})", before="  g: group(1)\n"))
    shares = np.searchsorted(values, values, side="right") / len(values)
    assert np.abs(shares - oracle(*arguments).cdf(values)).max() < 1.95 / np.sqrt(len(values))  # p > 0.001


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(("poisson", (mean,)) for mean in (1e-4, 0.3, 40, 1e5)),
        *(("binomial", pair) for pair in ((1, 0.5), (30, 0.01), (30, 0.999), (1e6, 0.3))),
        *(("negative_binomial", pair) for pair in ((5, 0.05), (1000, 0.5), (2, 1e4))),
    ],
)
def test_a_count_is_the_exact_quantile_with_constant_or_varying_arguments(name, arguments):
    chances = np.append(np.random.default_rng(0).random(500), [1e-9, 1 - 1e-9])
    expected = ORACLES[name][1](*arguments).ppf(chances)
    varying = [np.full(len(chances), float(argument)) for argument in arguments]
    np.testing.assert_array_equal(DISTRIBUTIONS[name].value(chances, *arguments), expected)
    np.testing.assert_array_equal(DISTRIBUTIONS[name].value(chances, *varying), expected)


@pytest.mark.parametrize(
    ("function", "only"),
    [
        *(("bernoulli(0)", 0), ("bernoulli(1)", 1), ("poisson(0)", 0), ("binomial(0, 0.5)", 0), ("binomial(7, 1)", 7)),
        *(
            ("binomial(7, 0)", 0),
            ("negative_binomial(0, 2)", 0),
            ("normal(3, 0)", 3),
            ("categorical(a=0, b=2, c=0)", "b"),
        ),
    ],
)
def test_certain_draws(write, function, only):
    assert set(drawn(write, function, 2000)) == {only}


def test_labels_follow_weights_that_depend_on_a_parent(write):
    rows = causalcli.simulate(write('variables:\n  W: bernoulli(0.5)\n  X: categorical(a=1, "b c"=1 + 2*W)\n'), 50_000)
    assert (rows["X"] == "b c").groupby(rows["W"]).mean().tolist() == pytest.approx([0.5, 0.75], abs=0.012)


def test_two_draws_in_one_function_are_independent(write):
    assert drawn(write, "normal(0, 1) - normal(0, 1)").var() == pytest.approx(2, abs=0.08)


def test_a_bad_argument_in_a_branch_not_taken_is_harmless(write):
    assert drawn(write, "poisson(W) if W > 0 else -1", before="  W: normal(0, 1)\n").min() == -1


@pytest.mark.parametrize(
    ("function", "marked", "says"),
    [
        ("bernoulli(1.5)", "1.5", "X: bernoulli's p must be from 0 to 1, but is 1.5"),
        ("1 + (normal(0, W) > 0)", "W", "normal's sd must be at least 0, but is -"),
        ("binomial(2.5, 0.5)", "2.5", "a whole number"),
        ("uniform(2, 1)", "1", "at least low"),
        ("poisson(1e300)", "1e300", "poisson's mean"),
        ("categorical(a=1, b=W)", "W", "at least 0"),
        ("categorical(a=0, b=0)", "categorical(a=0, b=0)", "sum"),
        ("2 + heaviside(log(W))", "log(W)", "X is not a finite number: log(W) is undefined where W is -"),
        ("sqrt(-1) if W > 9 else 1/(W > 0)", "1/(W > 0)", "not a finite number"),
        ("bernoulli(sqrt(W - 9))", "sqrt(W - 9)", "not a finite number"),
        ("exp(1000*W)", "exp(1000*W)", "not a finite number"),
        ("group(2.5)", "2.5", "size of a group"),
        ('categorical(a=1, b=1) == "c"', '"c"', "no row has the label"),
    ],
)
def test_a_bad_value_is_traced_to_its_cause(write, function, marked, says):
    with pytest.raises(causalcli.InputError) as caught:
        drawn(write, function, before="  W: normal(0, 1)\n")
    place = caught.value.place
    assert says in str(caught.value)
    assert (place.line, place.source[place.column - 1 :][: place.width]) == (3, marked)


@pytest.mark.parametrize("spread", [0, 0.5, 3])
def test_counts_are_the_exact_quantiles_even_at_a_boundary(spread):
    rng = np.random.default_rng(0)
    mean, p = np.exp(1 + spread * rng.normal(size=2000)), 1 / (1 + np.exp(4 * spread * rng.normal(size=2000)))
    for name, arguments, law in (
        ("poisson", (mean,), stats.poisson(mean)),
        ("binomial", (30.0, p), stats.binom(30, p)),
        ("negative_binomial", (mean, 0.7), stats.nbinom(0.7, 0.7 / (0.7 + mean))),
    ):
        chance = rng.random(2000)
        edge = law.cdf(law.ppf(chance)) + rng.choice([-1e-11, 1e-11, -1e-9, 1e-9], 2000)
        for one in (chance, np.where(edge < 0.999, edge, chance)):
            assert (DISTRIBUTIONS[name].value(one, *arguments) == law.ppf(one)).all(), name
