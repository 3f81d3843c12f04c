"""The test of 'the effect is the same whatever the modifiers are'."""

from functools import partial

import numpy as np
from scipy import special

from causalcli.benefits import regressions, trees
from causalcli.benefits.averaging import averaged
from causalcli.benefits.signal import Signal
from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.bases import Ranks
from causalcli.numerics.least_squares import factored, gram, residuals
from causalcli.parallel import ordered_map
from causalcli.progress import tracked

_MOST_LEARNED_FROM, _FEWEST_LEARNED_FROM = 100_000, 20


def p_value_of_variation(signal: Signal, folds: Integers) -> float:
    """The smaller of two p-values, with Šidák's correction: one looks for trends, and one for any shape."""
    informative = signal.weights > 0
    signal, folds = signal[informative], folds[informative]
    if not signal.weights @ (signal.values - signal.mean) ** 2 > 1e-18 * signal.weights.sum():
        return 1.0
    least = min(_of_trends(signal), _of_any_shape(signal, folds))
    return least * (2 - least)


def _of_trends(signal: Signal) -> float:
    """A score test on the ranks of every variable. Nothing is learned, so every row can judge."""
    ranks = np.vstack([Ranks.learn(one)(one) for one in signal.variables])
    centred = residuals(ranks, np.ones((1, len(signal))), signal.weights)
    left = signal.weights * (signal.values - signal.mean)
    scores = np.array([signal.by_unit(one * left) for one in centred[np.ptp(ranks, axis=1) > 0]])
    if not len(scores):
        return 1.0
    spread, totals, units = factored(gram(scores)), scores.sum(axis=1), scores.shape[1]
    if not 0 < spread.rank < units - 1:
        return 1.0
    # Hotelling's test, in terms of cross-products that are not centred.
    explained = min(float(totals @ spread.solve(totals)) / units, 1.0)
    return float(special.betaincc(spread.rank / 2, (units - spread.rank) / 2, explained))


def _of_any_shape(signal: Signal, folds: Integers) -> float:
    """Each fold judges a fit to the folds before it (Wager 2024, Sequential validation of treatment heterogeneity).

    If folds judged each other, every pair of rows would count twice, and chance would pass too often.
    """

    def judged(fold: int) -> tuple[int, Floats]:
        past, own = signal[np.flatnonzero(folds < fold)[:_MOST_LEARNED_FROM]], signal[folds == fold]
        if len(past) < _FEWEST_LEARNED_FROM or not len(own):
            return fold, np.zeros(len(own))
        learners = (regressions.smooth, partial(averaged, sweeps=2), trees.forest)
        guess = np.sum([learner(past)(own.variables) for learner in learners], axis=0)
        guess -= np.average(guess, weights=own.weights)
        return fold, own.weights * (own.values - own.mean) * np.where(np.abs(guess) > 1e-9, guess, 0)

    scores, later = np.zeros(len(signal)), range(1, int(folds.max()) + 1)
    for fold, own in tracked(ordered_map(judged, later), "testing for variation", len(later)):
        scores[folds == fold] = own
    units = len(np.unique(signal.units[folds > 0]))
    return float(special.stdtr(units - 1, -signal.z_score(scores))) if units > 1 else 1.0
