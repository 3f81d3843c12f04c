"""The default learner: a regression with the terms that the data call for, and then boosted trees, cross-fitted.

Three small choices are made from all folds' left-out rows together: whether the searched terms help, the number of
trees, and the calibration of chances. All else that predicts a row is fitted without it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from causalcli.expressions.values import Floats, Integers
from causalcli.memory import require_memory
from causalcli.numerics.bases import Standardiser, dummies, standardised
from causalcli.numerics.boosting import Binned, Trees, grow_together
from causalcli.numerics.cross_fitting import Folds
from causalcli.numerics.first_fit import FirstFit, Known, first_log_odds, first_means
from causalcli.numerics.groups import Grouping
from causalcli.numerics.least_squares import with_intercept
from causalcli.numerics.logit import fit_logit, softmax
from causalcli.parallel import ordered_map

_MARGIN = 0.1  # of the values' range: how far outside it a prediction may lie
_TAIL = 0.1  # the share of rows at each end whose log odds are calibrated with a slope of their own
_BYTES_PER_ROW = 500  # for the five folds' predictors, gradients and indexes


class Learner:
    """Predicts each row from the other folds.

    `covariates` are (p, n), and `category` has too many levels for dummies. `progress` is advanced after each piece of
    work. Inside, the rows are in the folds' own order.
    """

    def __init__(
        self, covariates: Floats, category: Grouping | None, weights: Floats, folds: Folds, progress: Iterator[object]
    ) -> None:
        needed = 3 * covariates.nbytes + _BYTES_PER_ROW * len(weights)
        require_memory(needed, f"cross-fitting on {len(weights):,} rows")
        self.covariates, self.order, self.splits, self.progress = covariates, folds.order, folds.splits(), progress
        self.category = category and Grouping(category.label, category.codes[self.order], category.count)
        self.weights = weights[self.order] / weights.mean()

    def means(self, values: Floats) -> Floats:
        """(n,)."""
        return np.asarray(self.means_by_arm(values, np.zeros(len(values), dtype=np.int64), 0)[0])

    def means_by_arm(self, values: Floats, classes: Integers, arms: int) -> Floats:
        """(arms, n), from one model of all arms: what they share is learned from every row."""
        centre, spread = values.mean(), values.std() or 1.0
        standard = (values[self.order] - centre) / spread
        marks = dummies(classes[self.order], arms) if arms else np.empty((0, len(values)))
        scaled = Standardiser.learn(marks)
        known, settings = self._known(scaled(marks)), scaled(np.eye(arms))

        def loss(scores: Floats, test: Integers) -> Floats:
            return np.asarray((standard[test] - scores[0]) ** 2)

        boosted = self._boosted({"objective": "l2"}, known, standard, partial(first_means, known, standard), loss)

        def predicted(fold: int) -> Floats:
            rows = known.take(self.splits[fold][1])
            if not arms:
                return boosted(fold, rows)
            by_arm = []
            for setting in settings.T:
                rows.variables[:arms] = setting[:, None]
                by_arm.append(boosted(fold, rows)[0])
            return np.array(by_arm)

        means = centre + spread * self._of_each_fold(predicted)
        # A line runs away at a covariate far beyond the other folds', and that one row would swamp the rest.
        own, margin = means[classes, np.arange(len(values))], _MARGIN * np.ptp(values)
        return np.asarray(means - (own - own.clip(values.min() - margin, values.max() + margin)))

    def chances(self, classes: Integers, count: int) -> Floats:
        """(count, n)."""
        known, ordered = self._known(np.empty((0, len(classes)))), classes[self.order]

        def loss(odds: Floats, test: Integers) -> Floats:
            return np.asarray(-np.log(softmax(odds)[ordered[test], np.arange(len(test))]))

        task = {"objective": "binary"} if count == 2 else {"objective": "multiclass", "num_class": count}
        boosted = self._boosted(task, known, ordered, partial(first_log_odds, known, ordered, count), loss)
        odds = self._of_each_fold(lambda fold: boosted(fold, known.take(self.splits[fold][1])))
        weights = np.empty(len(classes))
        weights[self.order] = self.weights
        return calibrated(softmax(odds), classes, weights)

    def _known(self, marks: Floats) -> Known:
        variables = np.empty((len(marks) + len(self.covariates), len(self.order)))
        variables[: len(marks)] = marks
        for variable, covariate in zip(variables[len(marks) :], self.covariates, strict=True):
            variable[:] = standardised(covariate[None, self.order])
        return Known(variables, self.weights, self.category, len(marks))

    def _of_each_fold(self, predicted: Callable[[int], Floats]) -> Floats:
        """The (scores, rows) of each fold's left-out rows, put together in the caller's order."""
        scores = np.concatenate(list(ordered_map(predicted, range(len(self.splits)))), axis=1)
        placed = np.empty_like(scores)
        placed[:, self.order[np.concatenate([test for _, test in self.splits])]] = scores
        return placed

    def _boosted(
        self,
        task: dict[str, Any],
        known: Known,
        labels: Floats | Integers,
        first_fit: Callable[[Integers], tuple[FirstFit, Floats]],
        loss: Callable[[Floats, Integers], Floats],
    ) -> Callable[[int, Known], Floats]:
        """A function that gives one fold's (scores, rows) predictions of any rows."""
        fits, starts, losses = [], [], np.zeros(2)
        found = ordered_map(first_fit, (train for train, _ in self.splits))
        for (fit, both), (_, test) in zip(found, self.splits, strict=True):
            fits.append(fit)
            starts.append(both)
            losses += [self.weights[test] @ loss(scores[:, test], test) for scores in both]
            next(self.progress)
        better, forests, trees = int(losses.argmin()), [], 0
        has_reference = "num_class" in task  # LightGBM gives the first class a score too
        if len(known.variables):
            binned = Binned(known.variables, labels, self.weights)

            def planted(fold: int) -> Trees:
                start = np.pad(starts[fold][better], ((int(has_reference), 0), (0, 0)))
                return Trees(task, binned, start, *self.splits[fold])

            forests = list(ordered_map(planted, range(len(fits))))
            trees = grow_together(forests, self.progress)

        def predicted(fold: int, rows: Known) -> Floats:
            scores = fits[fold].predictors(rows)[better]
            if trees:
                added = forests[fold].added(rows.variables, trees)
                scores += added[1:] - added[0] if has_reference else added
            return np.asarray(scores)

        return predicted


def calibrated(chances: Floats, classes: Integers, weights: Floats) -> Floats:
    """(classes, n) chances, refitted to what happened by a logit of each class on a broken line of its log odds.

    Fitted chances are too extreme in rows that the fit has not seen, and their inverses more so (Platt 1999).
    """
    refitted = []
    for index in range(len(chances) == 2, len(chances)):
        odds = np.log(chances[index] / np.delete(chances, index, axis=0).sum(axis=0)).clip(-15, 15)
        low, middle, high = np.quantile(odds, [_TAIL, 0.5, 1 - _TAIL])
        columns = with_intercept(odds.clip(low, high) - middle, np.minimum(odds - low, 0), np.maximum(odds - high, 0))
        coefficients = fit_logit(columns, (classes == index).astype(np.int64), 2, weights, 1.0).coefficients
        # Flattened in full, the weights would leave the outcome model's noise in the estimate and out of its error.
        coefficients[0, 1] = max(coefficients[0, 1], (1 + coefficients[0, 1]) / 2)
        refitted.append(softmax(coefficients @ columns))
    if len(chances) == 2:
        return refitted[0]
    own = np.array([one[1] for one in refitted])
    return np.asarray(own / own.sum(axis=0))
