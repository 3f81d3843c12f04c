"""The shortcuts for large specs, against linear algebra and against plain simulation."""

import math

import numpy as np
import pytest

import causalcli
from causalcli.errors import InputError
from causalcli.simulation import families, truth
from causalcli.simulation.batches import Batches
from causalcli.simulation.condensing import sampler_of
from causalcli.simulation.linear import has_constant_effect
from causalcli.simulation.model import compile_model
from causalcli.simulation.sampler import make_sampler
from causalcli.spec.loading import parse_spec

WAYS = ("{b}*{x}", "{x}*{b}", "-({x} * -({b}))", "{x}/(1/{b})", "({b}*half)*({x} + {x})", "normal({b}*{x}, 0)")


def model_of(functions, more=""):
    lines = "".join(f"  {name}: {function}\n" for name, function in functions.items())
    return compile_model(parse_spec(f"params: {{half: 0.5}}\nvariables:\n{lines}{more}", "spec.yaml"))


def linear_network(rng, size):
    """Its functions, and its matrix of total effects (effect, cause) and its covariance."""
    direct, sds = np.zeros((size, size)), rng.uniform(0.5, 2, size).round(2)
    functions = {}
    for at in range(size):
        parents = {at - 1, int(rng.integers(at))} if at else set()
        direct[at, list(parents)] = rng.choice([-0.6, 0.3, 0.5], len(parents))
        terms = [rng.choice(WAYS).format(b=direct[at, one], x=f"X{one}") for one in parents]
        functions[f"X{at}"] = " + ".join([*terms, f"normal(1, {sds[at]})"])
    total = np.linalg.inv(np.eye(size) - direct)
    return functions, total, (total * sds**2) @ total.T


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_network_has_the_effect_and_slope_of_its_matrices(seed):
    rng = np.random.default_rng(seed)
    functions, total, covariance = linear_network(rng, 60)
    cause = int(rng.integers(50, 59))
    (found,) = truth.true_effects(model_of(functions), f"X{cause}", "X59")
    assert (found.ate.value, found.ate.mc_se) == (pytest.approx(total[59, cause], abs=1e-10), 0)
    assert abs(found.naive.value - covariance[59, cause] / covariance[cause, cause]) < 4 * found.naive.mc_se


def test_condensed_rows_have_the_distribution_of_the_whole_spec():
    functions, _, _ = linear_network(np.random.default_rng(5), 60)
    functions |= {"B": "bernoulli(sigmoid(X58 - X20/2))", "M": "2*B - X59 + normal(0, 1)", "Y": "tanh(M)*X20 - M - B"}
    model, columns, n = model_of(functions, "select: X57 > 0\n"), ("X59", "B", "Y"), 40_000
    sampler = sampler_of(model, columns)
    assert len(sampler.model.equations) < 20
    both = []
    for one in (sampler, make_sampler(model)):
        rows = one.table(1, n)
        both.append(np.array([rows[a] * rows.get(b, 1) for a in columns for b in (*columns, None)]))
    errors = np.sqrt((both[0].var(axis=1) + both[1].var(axis=1)) / n)
    assert (np.abs(both[0].mean(axis=1) - both[1].mean(axis=1)) < 4 * errors).all()


def test_a_cause_with_no_effect_drops_out(monkeypatch):
    monkeypatch.setattr(truth, "_SHARE_ABOVE", 0)
    functions, _, _ = linear_network(np.random.default_rng(0), 60)
    more = {"U": "uniform(0, 1)", "M": "X59 + 0*U + normal(0, 1)", "T": "bernoulli(0.5)", "Y": "T*(M - M + 2)"}
    assert truth.true_effect(model_of(functions | more), "T", "Y")["1", "0"].value == 2


def test_a_fault_in_a_large_spec_is_told_in_its_own_variables():
    functions, _, _ = linear_network(np.random.default_rng(0), 60)
    with pytest.raises(InputError, match="where X59 is"):
        truth.true_effects(model_of(functions | {"T": "bernoulli(0.5)", "Y": "T*log(X59)"}), "T", "Y")
    growing = {"X0": "normal(0, 1)"} | {f"X{at}": f"1e9*X{at - 1} + normal(0, 1)" for at in range(1, 60)}
    with pytest.raises(InputError, match="X35 is not a finite number"):
        truth.true_effects(model_of(growing), "X58", "X59")


@pytest.mark.parametrize(
    ("outcome", "is_constant"),
    [
        ("2*M - T/half + exp(W) + normal(W, exp(W))", True),
        ("normal(-(M + 1)*3, 2)", True),
        ("W", True),
        ("M*W", False),
        ("1/M", False),
        ("normal(0, exp(T))", False),
        ("T + T*bernoulli(1e-7)", False),
        ("T > 0", False),
    ],
)
def test_only_an_effect_that_is_constant_is_taken_for_one(outcome, is_constant):
    model = model_of({"W": "uniform(0, 1)", "T": "W + normal(0, 1)", "M": "T - W**2", "Y": outcome})
    assert has_constant_effect(model, "T", "Y") is is_constant


@pytest.mark.parametrize(
    ("outcome", "is_constant"), [("T**2*half + W", True), ("(T > 0)*W", False), ("T*bernoulli(1e-7)", False)]
)
def test_a_curve_in_the_treatment_is_constant_only_between_set_values(outcome, is_constant):
    model = model_of({"W": "uniform(0, 1)", "T": "W + normal(0, 1)", "Y": outcome})
    assert has_constant_effect(model, "T", "Y", is_set=True) is is_constant
    assert not has_constant_effect(model, "T", "Y")


def test_a_constant_effect_is_found_in_a_rare_arm():
    model = model_of({"T": "bernoulli(1e-5)", "Y": "3*T + normal(0, 1)"})
    assert truth.true_effect(model, "T", "Y", estimand="att")["1", "0"].value == 3


def uniform_chain(size, carried):
    """Each has variance 1, and `carried` is its correlation with the last. Uniform noise cannot be condensed."""
    reach = math.sqrt(3 * (1 - carried**2))
    steps = {f"X{at}": f"{carried}*X{at - 1} + uniform(-{reach}, {reach})" for at in range(1, size)}
    return {"X0": "normal(0, 1)", **steps, "T": "bernoulli(0.5)", "Y": f"T*(1 + X{size - 1})"}


@pytest.mark.parametrize(("carried", "times"), [(0.5, 1), (0.9999, 2)])
def test_shared_causes_at_most_double_the_error(monkeypatch, carried, times):
    monkeypatch.setattr(truth, "_SHARE_ABOVE", 0)
    (found,) = truth.true_effects(model_of(uniform_chain(20, carried)), "T", "Y")
    assert abs(found.ate.value - 1) < 4 * found.ate.mc_se
    assert found.ate.mc_se == pytest.approx(times / 1024, rel=0.1)


def test_the_error_of_families_is_their_real_spread(monkeypatch):
    monkeypatch.setattr(truth, "_SHARE_ABOVE", 0)
    monkeypatch.setattr(families, "_OWN_WORK", 12)
    monkeypatch.setattr(families, "BLOCK", 512)
    model, scores = model_of(uniform_chain(4, 0.99)), []
    for seed in range(40):
        monkeypatch.setattr(truth, "batches_for", lambda *_, seed=seed: Batches(seed, 1024, 32, 8192))
        figure = truth.true_effect(model, "T", "Y", estimand="ato")["1", "0"]
        scores.append((figure.value - 1) / figure.mc_se)
    assert abs(np.mean(scores)) < 0.55 and 0.7 < np.std(scores) < 1.35


def test_a_study_of_a_large_spec_covers_its_truth(write):
    functions, total, _ = linear_network(np.random.default_rng(2), 60)
    spec = write("params: {half: 0.5}\nvariables:\n" + "".join(f"  {name}: {one}\n" for name, one in functions.items()))
    (cell,) = causalcli.study(spec, treatment="X57", outcome="X59", n=200, runs=400).cells
    assert cell.truth == pytest.approx(total[59, 57]) and 0.91 < cell.coverage < 0.985
