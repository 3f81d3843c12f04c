"""Weights that favour the rows whose readings are least noisy."""

from dataclasses import replace

import numpy as np

from causalcli.benefits.regressions import smooth
from causalcli.benefits.signal import Signal
from causalcli.expressions.values import Integers

_LEARNED_FROM, _FEWEST_LEARNED_FROM = 20_000, 50
_WILDEST = 8.0  # times the mean size of a residual
_POOLED = 0.2  # the share of each row's variance that is the common one, so that no row takes all the weight


def by_precision(signal: Signal, folds: Integers) -> Signal:
    """With each weight divided by the variance that the other folds expect of rows with its variables.

    That is the same for rows that are alike, so their weighted mean still estimates their effect.
    """
    rows = np.flatnonzero(signal.weights > 0)[:_LEARNED_FROM]
    seen = signal[rows]
    sizes = np.sqrt(seen.weights) * np.abs(seen.values - smooth(seen)(seen.variables))
    if not sizes.mean() > 1e-9:
        return signal
    noise = replace(seen, values=np.minimum(sizes / sizes.mean(), _WILDEST), weights=np.ones(len(seen)))
    spreads = np.ones(len(signal))
    for fold in np.unique(folds):
        if len(others := noise[folds[rows] != fold]) >= _FEWEST_LEARNED_FROM:
            spreads[folds == fold] = smooth(others)(signal.variables[:, folds == fold]).clip(0)
    weights = signal.weights / (_POOLED + (1 - _POOLED) * spreads**2)
    return replace(signal, weights=weights / weights.mean())
