"""A sample's cross-fitted nuisances: the models of treatment and outcome that a debiased estimate is built on."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from causalcli.data.sample import Sample
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers
from causalcli.models.folds import folds_of
from causalcli.models.propensity import overlapping_propensity
from causalcli.numerics.cross_fitting import FOLDS, Folds
from causalcli.numerics.learner import Learner
from causalcli.progress import tracked
from causalcli.words import counted

_LEAST_PER_ARM = 2 * FOLDS


@dataclass(frozen=True, eq=False)
class ArmNuisances:
    folds: Folds
    chances: Floats  # (arms, n) propensities
    outcomes: Floats  # (arms, n) the outcome's prediction under each arm, in its own units
    outcome_residuals: Floats  # (n,) from the prediction under the arm that was received


@dataclass(frozen=True, eq=False)
class DoseNuisances:
    folds: Folds
    dose_residuals: Floats  # (n,)
    outcome_residuals: Floats  # (n,) from a prediction by the covariates alone


def cross_fitted(sample: Sample, seed: int) -> ArmNuisances | DoseNuisances:
    """Each row's predictions from the other folds, in the sample's order of rows. `seed` draws the folds.

    It refuses arms that are too small to split, or that the covariates tell apart in every row.
    """
    _require_rows(sample)
    with closing(tracked(count(), "cross-fitting")) as progress:
        next(progress)  # starts its clock
        return _nuisances(sample, folds_of(sample, seed), progress)


def _nuisances(sample: Sample, folds: Folds, progress: Iterator[object]) -> ArmNuisances | DoseNuisances:
    learner = Learner(sample.covariates.values, sample.category, sample.row_weights, folds, progress)
    if sample.treatment.arms is None:
        _require_clusters(folds, np.zeros(len(sample), dtype=np.int64), 1)
        return DoseNuisances(folds, *(one - learner.means(one) for one in (sample.received, sample.outcome)))
    overlapping_propensity(replace(sample, category=None))
    arms, classes = len(sample.treatment.arms), sample.received.astype(np.int64)
    _require_clusters(folds, classes, arms)
    chances, outcomes = learner.chances(classes, arms), learner.means_by_arm(sample.outcome, classes, arms)
    return ArmNuisances(folds, chances, outcomes, sample.outcome - outcomes[classes, np.arange(len(sample))])


def _require_rows(sample: Sample) -> None:
    fewest = min(sample.rows_by_arm, default=len(sample))
    if fewest < _LEAST_PER_ARM:
        cause = f"dml cannot cross-fit on {counted(fewest, 'row')}; it needs {_LEAST_PER_ARM} in every arm"
        raise NotEstimableError(cause, "use --method ols")


def _require_clusters(folds: Folds, classes: Integers, arms: int) -> None:
    if any(np.ptp(folds.fold[classes == arm]) == 0 for arm in range(arms)):
        raise NotEstimableError("an arm that lies in one cluster cannot be cross-fitted", "use --method ols")
