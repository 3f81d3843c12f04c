"""LightGBM's trees, fitted to a signal.

With the R-learner's weights, a split's gain in squared error is that of a causal tree on residualised outcomes.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from causalcli.benefits.signal import Signal
from causalcli.expressions.values import Floats, Mask
from causalcli.numerics.boosting import Binned, Trees, features, grow_together, load_lightgbm, tree_settings

Predictor = Callable[[Floats], Floats]  # (p, n) variables to (n,) effects

_TREES_PER_HALF, _MOST_FOREST_ROWS = 20, 100_000
_FEWEST_ROWS = 10
_HELD_BACK = 0.2


@dataclass(frozen=True, order=True)
class Condition:
    variable: int
    above: bool
    cut: float


Rule = tuple[Condition, ...]  # all of which hold


def meets(rule: Rule, variables: Floats) -> Mask:
    met = np.ones(variables.shape[1], dtype=bool)
    for one in rule:
        met &= (variables[one.variable] > one.cut) == one.above
    return met


def meets_any(rules: Iterable[Rule], variables: Floats) -> Mask:
    met = np.zeros(variables.shape[1], dtype=bool)
    for rule in rules:
        met |= meets(rule, variables)
    return met


def grown(signal: Signal, trees: int, **settings: Any) -> Any:
    """A booster. Its weights have mean 1, so `min_sum_hessian_in_leaf` counts rows of average weight."""
    lightgbm = load_lightgbm()
    settings = tree_settings(len(signal)) | {"objective": "l2", "lambda_l2": 0.0, "max_bin": 255} | settings
    settings |= {"feature_pre_filter": False, "min_data_in_leaf": _FEWEST_ROWS}
    rows = lightgbm.Dataset(
        features(signal.variables), signal.values, weight=signal.weights / signal.weights.mean(), params=settings
    )
    booster = lightgbm.Booster(settings, rows)
    for _ in range(trees):
        booster.update()
    return booster.free_dataset()


def node_rules(booster: Any, *, leaves_only: bool = False) -> list[Rule]:
    """The way to each node of each tree, from left to right."""

    def walk(node: dict[str, Any], rule: Rule) -> Iterator[Rule]:
        is_leaf = "split_feature" not in node
        if is_leaf or not leaves_only:
            yield rule
        if not is_leaf:
            for side, above in (("left_child", False), ("right_child", True)):
                wider = (one for one in rule if (one.variable, one.above) != (node["split_feature"], above))
                yield from walk(node[side], (*wider, Condition(node["split_feature"], above, node["threshold"])))

    return [rule for tree in booster.dump_model()["tree_info"] for rule in walk(tree["tree_structure"], ())]


def constant(signal: Signal) -> Predictor:
    mean = signal.mean
    return lambda variables: np.full(variables.shape[1], mean)


def forest(signal: Signal) -> Predictor:
    """An honest causal forest (Athey, Tibshirani and Wager 2019).

    One half of the rows shapes the trees and the other fills their leaves; then the halves change places.
    """
    first, mean = signal.lots < 0.5, signal.mean
    if min(first.sum(), (~first).sum()) < 2 * _FEWEST_ROWS:
        return constant(signal)
    halves = signal[first][:_MOST_FOREST_ROWS], signal[~first][:_MOST_FOREST_ROWS]
    leaves = int(np.clip(np.sqrt(len(halves[0])) / 2, 4, 128))
    starts, parts = leaves * np.arange(_TREES_PER_HALF), []

    def places(booster: Any, variables: Floats) -> Any:
        """(n, trees). LightGBM keeps no tree that it cannot split."""
        found = booster.predict(features(variables), pred_leaf=True, num_threads=1).reshape(variables.shape[1], -1)
        return found + starts[: found.shape[1]]

    for shaping, filling in (halves, halves[::-1]):
        bagging = {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1, "feature_fraction_bynode": 0.7}
        booster = grown(shaping, _TREES_PER_HALF, num_leaves=leaves, min_sum_hessian_in_leaf=15, max_bin=63, **bagging)
        found = places(booster, filling.variables)
        rows, weights, totals = (
            np.bincount(found.ravel(), np.repeat(one, found.shape[1]), leaves * _TREES_PER_HALF)
            for one in (np.ones(len(filling)), filling.weights, filling.weights * (filling.values - mean))
        )
        rows += 1  # an imagined row with the mean effect, so that no leaf is empty
        parts.append((booster, np.array([totals, weights + filling.weights.mean()]) / rows))

    def predict(variables: Floats) -> Floats:
        totals, weights = np.sum([sums[:, places(one, variables)].sum(axis=2) for one, sums in parts], axis=0)
        return np.asarray(mean + totals / weights)

    return predict


def boosted(signal: Signal, start: Predictor) -> Predictor:
    """Trees that mend `start`, for as long as some rows that are held back gain by them."""
    held = signal.lots < _HELD_BACK
    if min(held.sum(), (~held).sum()) < 2 * _FEWEST_ROWS:
        return start
    started, weights = start(signal.variables), signal.weights / signal.weights.mean()
    task = {"objective": "l2", "learning_rate": 0.1, "min_sum_hessian_in_leaf": 20}
    binned = Binned(signal.variables, signal.values, weights)
    trees = Trees(task, binned, started, np.flatnonzero(~held), np.flatnonzero(held))
    number = grow_together([trees], count())
    trees.booster.free_dataset()
    if not number:
        return start
    return lambda variables: start(variables) + trees.added(variables, number)
