"""Each row's effect: several learners, fitted fold by fold and weighted by their loss on rows that they did not see.

Nie and Wager (2021), Quasi-oracle estimation of heterogeneous treatment effects.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from causalcli.benefits import regressions, trees
from causalcli.benefits.averaging import Average, averaged
from causalcli.benefits.signal import Signal
from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.least_squares import factored, gram, with_intercept
from causalcli.parallel import ordered_map
from causalcli.progress import tracked

MEMBERS = ("constant", "linear", "smooth", "surface", "shapes", "boosting", "forest")
_PIECE = 20_000


@dataclass(frozen=True, eq=False)
class Stack:
    members: list[list[trees.Predictor]]  # by fold, each fitted without it
    best: Floats  # (folds, members) the weights with the least loss on the other folds
    used: Floats  # (folds, members) those of the learner that was asked for
    held_out: Floats  # (n,) each row's prediction by its own fold's members
    line_covariance: Floats  # (1 + p, 1 + p) of a plain regression of the signal on every variable

    @property
    def shares(self) -> Mapping[str, float]:
        return dict(zip(MEMBERS, self.used.mean(axis=0).tolist(), strict=True))

    def of_fold(self, fold: int, variables: Floats) -> Floats:
        return np.asarray(self.used[fold] @ _predictions(self.members[fold], self.used[fold], variables))

    def predicted(self, variables: Floats) -> tuple[Floats, Floats, Floats]:
        """Each (n,): the effect by the learner that was asked for, that by the best weights, and the latter's variance.

        The variance is the larger of the jackknife's over the folds and the regressions' posterior variance, plus the
        members' disagreement, which stands for bias. Learners that shrink can agree and be wrong, so it is never below
        that of a regression that shrinks nothing.
        """

        def of_piece(start: int) -> Floats:
            piece = variables[:, start : start + _PIECE]
            wanted = (self.best + self.used).sum(axis=0)
            each = np.array([_predictions(members, wanted, piece) for members in self.members])
            used, best = (np.einsum("km,kmn->kn", weights, each) for weights in (self.used, self.best))
            centre, columns = best.mean(axis=0), with_intercept(piece)
            weights, posterior = self.best.mean(axis=0), np.zeros(len(centre))
            for weight, member in zip(weights, self.members[0], strict=True):
                if weight and isinstance(member, regressions.Ridge | Average):
                    posterior += weight * member.variances(piece)
            disagreement = weights @ (each.mean(axis=0) - centre) ** 2
            spread = np.maximum((len(best) - 1) * best.var(axis=0), posterior) + disagreement
            floor = np.einsum("kn,kn->n", self.line_covariance @ columns, columns)
            return np.array([used.mean(axis=0), centre, np.maximum(spread, floor)])

        starts = range(0, variables.shape[1], _PIECE)
        pieces = tracked(ordered_map(of_piece, starts), "predicting effects", len(starts))
        used, best, variances = np.hstack([np.empty((3, 0)), *pieces])
        return used, best, variances


def fit_stack(signal: Signal, folds: Integers, learner: str) -> Stack:
    """`folds` is (n,), and `learner` is `auto` or one of `MEMBERS`. Rows of weight zero are only predicted."""
    count, informative = int(folds.max()) + 1, signal.weights > 0

    def fit_fold(fold: int) -> tuple[list[trees.Predictor], Floats]:
        members = list(_members(signal[informative & (folds != fold)]))
        return members, _predictions(members, np.ones(len(members)), signal.variables[:, folds == fold])

    fits = list(tracked(ordered_map(fit_fold, range(count)), "learning effects", count))
    own = [signal[folds == fold] for fold in range(count)]
    losses = np.array([gram(rows.values - each, rows.weights) for rows, (_, each) in zip(own, fits, strict=True)])
    best = np.array([_least_loss(losses.sum(axis=0) - loss) for loss in losses])
    used = best if learner == "auto" else np.tile(np.array(MEMBERS) == learner, (count, 1)).astype(float)
    held_out = np.empty(len(signal))
    for fold, (_, each) in enumerate(fits):
        held_out[folds == fold] = used[fold] @ each
    return Stack([members for members, _ in fits], best, used, held_out, _line_covariance(signal, held_out))


def _members(signal: Signal) -> Iterator[trees.Predictor]:
    smooth = regressions.smooth(signal)
    yield from (trees.constant(signal), regressions.linear(signal), smooth, regressions.surface(signal))
    yield from (averaged(signal), trees.boosted(signal, smooth), trees.forest(signal))


def _predictions(members: list[trees.Predictor], wanted: Floats, variables: Floats) -> Floats:
    """(members, n); zero for those that are not wanted."""
    found = np.zeros((len(members), variables.shape[1]))
    for start in range(0, variables.shape[1], _PIECE):
        for index in np.flatnonzero(wanted):
            found[index, start : start + _PIECE] = members[index](variables[:, start : start + _PIECE])
    return found


def _least_loss(cross: Floats) -> Floats:
    """The weights, none negative and adding up to 1, that minimise a quadratic form."""
    unit = cross / max(cross[0, 0], 1e-300) + 1e-9 * np.eye(len(cross))  # members that are the same share a weight
    weights = nnls(np.vstack([np.linalg.cholesky(unit).T, np.ones(len(cross))]), np.eye(len(cross) + 1)[-1])[0]
    return np.asarray(weights / weights.sum())


def _line_covariance(signal: Signal, fitted: Floats) -> Floats:
    columns = with_intercept(signal.variables)
    bread = factored(gram(columns, signal.weights))
    scores = signal.weights * (signal.values - fitted)
    meat = gram(np.array([signal.by_unit(column * scores) for column in columns]))
    return bread.solve(bread.solve(meat).T)
