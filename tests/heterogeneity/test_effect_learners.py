"""The parts of the learners of the effect, against plain arithmetic and effects that are known."""

import numpy as np
import pytest

from causalcli.benefits import averaging
from causalcli.benefits.precision import by_precision
from causalcli.benefits.shapes import Shapes
from causalcli.benefits.signal import Signal


def signal_of(effect, rows=1500, noise=lambda x: 1):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5, rows))
    values = effect(x) + noise(x) * rng.normal(size=rows)
    return Signal(x, values, np.ones(rows), np.arange(rows), rng.random(rows))


@pytest.mark.parametrize("seed", range(8))
def test_the_sums_of_all_shapes_are_those_of_each_in_turn(seed):
    rng = np.random.default_rng(seed)
    rare = np.arange(500) == 0
    values = [rng.normal(size=500), rng.integers(0, 4, 500), 1.0 * rare, -1.0 * rare][seed % 4]
    shapes, columns = Shapes.learn(values / values.std()), rng.normal(size=(2, 500))
    bins = shapes.bins(values / values.std())
    each = np.array([shapes.table(shape)[bins] for shape in range(len(shapes.log_prior))])
    found = shapes.sums(np.array([np.bincount(bins, column) for column in columns]))
    assert found == pytest.approx(np.array([each @ columns[0], each**2 @ columns[1]]), abs=1e-3)
    assert np.exp(shapes.log_prior).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "effect",
    [
        lambda x: 0 * x[0] + 1,
        lambda x: x[1] * x[3],
        lambda x: 2.0 * (x[0] > 0.3) * (x[2] < 0),
        lambda x: np.sin(2 * x[4]),
    ],
    ids=["constant", "product", "box", "wave"],
)
def test_averaging_finds_a_shape_and_knows_its_own_error(effect):
    fitted, new = averaging.averaged(signal_of(effect)), np.random.default_rng(1).normal(size=(5, 1000)).clip(-2.5, 2.5)
    errors = fitted(new) - effect(new)
    assert np.sqrt(np.mean(errors**2)) < 0.2
    assert np.mean(errors**2 < 9 * fitted.variances(new)) > 0.9


def test_rows_beyond_the_search_still_count(monkeypatch):
    monkeypatch.setattr(averaging, "_SEARCHED_ROWS", 300)
    signal = signal_of(lambda x: x[0], 20_000)
    few, every = (averaging.averaged(rows)(signal.variables) - signal.variables[0] for rows in (signal[:300], signal))
    assert np.mean(every**2) < 0.6 * np.mean(few**2)


def test_noisy_rows_get_less_weight_and_even_noise_changes_little():
    folds = np.arange(1500) % 5
    uneven = by_precision(signal_of(lambda x: x[0], noise=lambda x: np.exp(x[1] / 2)), folds)
    assert np.corrcoef(np.log(uneven.weights), uneven.variables[1])[0, 1] < -0.9
    assert by_precision(signal_of(lambda x: x[0]), folds).weights.std() < 0.2
