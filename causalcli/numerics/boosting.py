"""Boosted trees for every fold at once, which stop when the rows that each fold leaves out stop gaining.

Where the fit that they start from is right, few trees are added and little is lost to them; where it is not, they
mend it. The folds share one number of trees, so none has to set rows aside to choose its own.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.values import Floats, Integers
from causalcli.parallel import ordered_map

_MAX_TREES, _BATCH, _PATIENCE = 1000, 5, 2  # the last is in batches
_LEAST_GAIN = 2e-4  # as a share of the loss


class Binned:
    """(p, n) variables as LightGBM holds them, with the rows' labels and weights. All folds share them."""

    def __init__(self, variables: Floats, labels: Floats | Integers, weights: Floats) -> None:
        settings = tree_settings(len(labels)) | {"feature_pre_filter": False}
        self.weights = weights
        self._all = load_lightgbm().Dataset(features(variables), labels, weight=weights, params=settings).construct()

    def dataset(self, rows: Integers, start: Floats) -> Any:
        """Of some rows, in rising order. `start` is their (scores, rows) or (rows,) predictor."""
        _quieten()
        part = self._all.subset([])
        part.used_indices = rows  # `subset` would make them a list, which takes longer than the rest
        return part.construct().set_init_score(start.ravel())


class Trees:
    """One fold's. `task` holds LightGBM's objective, and `start` is the (scores, n) or (n,) predictor of all rows."""

    def __init__(self, task: dict[str, Any], binned: Binned, start: Floats, train: Integers, test: Integers) -> None:
        fitting, checking = (binned.dataset(rows, start[..., rows]) for rows in (train, test))
        self.booster = load_lightgbm().Booster(tree_settings(len(train)) | task, fitting).add_valid(checking, "test")
        self.weight = float(binned.weights[test].sum())

    def loss(self) -> float:
        return self.weight * float(self.booster.eval_valid()[0][2])

    def grow(self) -> float:
        _quieten()
        for _ in range(_BATCH):
            self.booster.update()
        return self.loss()

    def added(self, variables: Floats, trees: int) -> Floats:
        """(scores, n) or (n,): what the first `trees` add to the start, at (p, n) variables."""
        _quieten()
        added = self.booster.predict(features(variables), num_iteration=trees, raw_score=True, num_threads=1)
        return np.asarray(added.T)


def _quieten() -> None:
    """LightGBM keeps its verbosity by thread, and prints to stdout on one that has not yet read any settings."""
    load_lightgbm().Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()


def features(variables: Floats) -> Floats:
    """(p, n) variables as LightGBM takes them."""
    return np.ascontiguousarray(variables.T, dtype=np.float32)


def grow_together(folds: Sequence[Trees], progress: Iterator[object]) -> int:
    """The number of trees at which the loss over all folds is least."""
    least, best = sum(fold.loss() for fold in folds), 0
    for trees in range(_BATCH, _MAX_TREES + 1, _BATCH):
        loss = sum(ordered_map(Trees.grow, folds))
        next(progress)
        if loss < least * (1 - _LEAST_GAIN):
            least, best = loss, trees
        elif trees >= best + _PATIENCE * _BATCH:
            break
    return best


def tree_settings(rows: int) -> dict[str, Any]:
    return {
        "learning_rate": 0.15 if rows < 10_000 else 0.25,
        "num_leaves": int(np.clip(np.sqrt(rows) / 8, 6, 31)),
        "min_data_in_leaf": int(np.clip(rows / 100, 5, 40)),
        "lambda_l2": 5.0,
        "max_bin": 127,
        "bin_construct_sample_cnt": 10_000,
        "num_threads": 1,  # folds run side by side instead, and results do not depend on the machine
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
    }


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        fix = "install OpenMP: 'apt-get install libgomp1' or 'brew install libomp'"
        raise InputError(f"dml needs LightGBM, which could not be loaded: {error}", fix) from None
    return lightgbm
