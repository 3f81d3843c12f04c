"""Fixed effects in enough rows for the passes to go by chunks and on threads."""

import numpy as np
import pandas as pd
import pytest
from made_up import effect
from pytest import approx
from scipy import sparse
from scipy.sparse.linalg import splu

import causalcli
from causalcli.designs.panel.two_way.cells import Cells
from causalcli.numerics.absorb import Absorber
from causalcli.numerics.chunks import MANY_ROWS
from causalcli.numerics.groups import Grouping, grouped

ROWS = MANY_ROWS + 1000


def panel(shape):
    rng, rows = np.random.default_rng(0), np.arange(ROWS)
    if shape == "balanced":
        unit, other = np.divmod(rows, 10)
    elif shape == "scattered":
        unit, other = 3 * rng.integers(4000, size=ROWS), rng.integers(200, size=ROWS)
    else:  # workers, of whom few move, and firms, of which the last 20 have no movers
        unit = rows // 10
        moves = (rows % 10 == 0) | ((rng.random(ROWS) < 0.02) & (unit >= 100))
        other = rng.integers(300, size=ROWS)[np.maximum.accumulate(rows * moves)]
        other[:1000] = 300 + unit[:1000] // 5
    level = rng.normal(0, 0.4, unit.max() + 1)[unit] + rng.normal(0, 0.4, other.max() + 1)[other]
    x, t = level + rng.normal(size=ROWS), (level + rng.normal(size=ROWS) > 0).astype(int)
    y = rng.poisson(np.exp(level - 1 + 0.3 * t + 0.2 * x))
    return pd.DataFrame({"unit": unit, "other": other, "T": t, "X": x, "Y": y, "w": rng.uniform(0.5, 2, ROWS)})


def weighted_fit(rows, outcome, weights):
    """T's coefficient, the fitted values, and each outcome's weight in the coefficient; with a dummy a level."""
    dummies = [sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), rows[one]))) for one in ("unit", "other")]
    columns = sparse.hstack([*dummies, rows[["X", "T"]].to_numpy()], format="csr")
    weighted = (columns * weights[:, None]).tocsr()
    cross = weighted.T @ columns + 1e-9 * sparse.eye_array(columns.shape[1])  # the ridge settles what is redundant
    solve = splu(cross.tocsc(), "NATURAL", diag_pivot_thresh=0).solve
    coefficients, last = solve(weighted.T @ outcome), np.arange(columns.shape[1]) == columns.shape[1] - 1
    return coefficients[-1], columns @ coefficients, weighted @ solve(last.astype(float))


def clustered_error(rows, influence):
    """CR1. The levels of `unit` lie within the clusters, and so are not counted."""
    n, count, k = len(rows), rows["unit"].nunique(), 2 + rows["other"].nunique()
    return np.linalg.norm(np.bincount(rows["unit"], influence)) * np.sqrt(count / (count - 1) * (n - 1) / (n - k))


@pytest.mark.parametrize(("shape", "weights"), [("balanced", None), ("scattered", "w"), ("movers", None)])
def test_least_squares_equals_a_fit_with_dummies(shape, weights):
    rows = panel(shape)
    outcome = rows["Y"].to_numpy(float)
    estimate, fitted, parts = weighted_fit(rows, outcome, rows["w"].to_numpy() if weights else np.ones(ROWS))
    found = effect(rows, adjust=["X"], fixed_effects=["unit", "other"], weights=weights)
    expected = [estimate, clustered_error(rows, parts * (outcome - fitted))]
    assert [found["estimate"], found["se"]] == approx(expected, rel=1e-7)


def test_poisson_equals_a_fit_with_dummies_to_the_units_that_have_events():
    rows = panel("balanced")
    found = effect(rows, adjust=["X"], fixed_effects=["unit", "other"], method="poisson")
    rows = rows[rows.groupby("unit")["Y"].transform("sum") > 0]
    assert len(rows) < ROWS
    outcome = rows["Y"].to_numpy(float)
    logs = np.log(outcome + 0.5)
    for _ in range(7):
        gaps = outcome / np.exp(logs) - 1
        estimate, logs, parts = weighted_fit(rows, logs + gaps, np.exp(logs))
    assert found["estimate"] == approx(np.exp(estimate), rel=1e-7)
    assert found["se"] == approx(clustered_error(rows, parts * gaps), rel=1e-5)


@pytest.mark.parametrize("states", [2, 10])
def test_a_column_of_large_groups_that_hold_the_units_is_absorbed(states):
    """Adding one number up over so many rows leaves rounding that no effects can explain."""
    unit = np.random.default_rng(0).integers(30_000, size=900_000)
    columns = 0.1 * (unit % states) + np.array([[3.3], [-0.05]])
    assert not Absorber([Grouping("", unit), Grouping("", unit % states)], None).remove(columns).any()


def test_the_result_does_not_depend_on_the_number_of_threads(monkeypatch):
    rows, results = panel("scattered"), []
    for threads in "13":
        monkeypatch.setenv("CAUSAL_THREADS", threads)
        results.append(causalcli.estimate(rows, adjust=["X"], fixed_effects=["unit", "other"]).to_dict())
    assert results[0] == results[1]


@pytest.mark.parametrize("last", [7.0, 7.5, -3.0, 1e12])
def test_grouping_equals_sorting_whatever_the_last_row_holds(last):
    column = np.append(2.0 * (np.arange(ROWS) // 50), last)
    groups, (keys, codes) = grouped(column), np.unique(column, return_inverse=True)
    assert np.array_equal(groups.keys, keys) and np.array_equal(groups.codes, codes)
    for order in (np.argsort(codes), np.arange(len(codes))):
        assert Grouping("", codes[order]).totals(column[order]) == approx(np.bincount(codes, column))


def test_one_repeated_pair_among_many_is_merged():
    first, second = np.divmod(np.append(np.arange(ROWS), 0), 10)
    doses = np.append(np.zeros(ROWS), 1)
    cells = Cells(first, second, doses, doses, None, None).merged()
    assert len(cells.first) == ROWS and cells.rows[0] == 2 and not cells.are_uniform
