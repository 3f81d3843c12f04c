"""Each row's chance of each arm."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Mask
from causalcli.memory import require_memory
from causalcli.numerics.blocks import Blocks, Held
from causalcli.numerics.least_squares import with_intercept
from causalcli.numerics.level_columns import LevelColumns
from causalcli.numerics.logit import Logit, LogitRows, fit_logit, logit_coefficients, softmax
from causalcli.words import listed

_ENOUGH_TO_SEPARATE = 200_000  # rows; arms that do not overlap in so many leave nothing to weight


@dataclass(frozen=True, eq=False)
class Propensity:
    chances: Floats  # (arms, n)
    model: Logit | None = None  # None when cross-fitted: the score is then orthogonal to the fit
    terms: tuple[str, ...] = ()  # of the model's dense columns, after the intercept

    def influence(self, sensitivity: Floats) -> Floats | float:
        """What the fit adds to a statistic whose (arms, n) derivatives in each row's log odds are `sensitivity`."""
        if self.model is None:
            return 0.0
        return self.model.influence(self.model.columns.sums(sensitivity[1:]), self.chances)


def fit_propensity(sample: Sample) -> Propensity:
    arms, covariates = _require_every_arm(sample), sample.within_levels()
    require_memory(8 * len(sample) * (len(covariates) + 8 * arms), f"the propensity of {len(sample):,} rows")
    if sample.category is not None:
        width = (arms - 1) * (len(covariates) + 1)
        needed = 8 * width * (2 * len(sample) + 6 * (arms - 1) * sample.category.count)
        require_memory(needed, f"a propensity for each level of {sample.category.label}")
    columns = LevelColumns(with_intercept(covariates.values), sample.category)
    model = fit_logit(columns, sample.received.astype(np.int64), arms, sample.weights)
    return Propensity(model.probabilities(), model, covariates.terms)


def overlapping_propensity(sample: Sample) -> Propensity:
    propensity = fit_propensity(sample)
    require_overlap(sample, propensity)
    return propensity


def propensities(data: Dataset, known: Propensity | None = None) -> Blocks[tuple[Sample, Floats]]:
    """Each block with its (arms, n) chances, for arms that overlap. `known` is for rows that are held."""
    if data.samples.is_held or data.example.category is not None:
        sample = data.whole("a propensity for each level of a large category")
        return Held((sample, (known or overlapping_propensity(sample)).chances))
    overlapping_propensity(data.thinned(_ENOUGH_TO_SEPARATE, 0))
    arms = len(data.example.treatment.arms or ())
    coefficients = logit_coefficients(data.samples.derived(_for_logit), arms, data.rows)[0]
    return data.samples.derived(partial(_with_chances, coefficients))


def _for_logit(sample: Sample) -> LogitRows:
    columns = LevelColumns(with_intercept(sample.covariates.values))
    return LogitRows(columns, sample.received.astype(np.int64), sample.weights)


def _with_chances(coefficients: Floats, sample: Sample) -> tuple[Sample, Floats]:
    return sample, softmax(_for_logit(sample).columns.predict(coefficients))


def _require_every_arm(sample: Sample) -> int:
    arms = sample.treatment.arms or ()
    for arm, rows in zip(arms, np.bincount(sample.received.astype(np.int64), minlength=len(arms)), strict=True):
        if not rows:
            raise NotEstimableError(f"no row has {sample.treatment.label} = {arm}", "every arm needs rows")
    return len(arms)


def are_separated(sample: Sample, propensity: Propensity, pair: tuple[int, int]) -> bool:
    """Whether the two arms' fitted propensities do not intersect at all."""
    first, second = pair
    odds = propensity.chances[first] / propensity.chances[second]
    rows = [np.flatnonzero(sample.received == arm) for arm in pair]
    return bool(odds[rows[0]].min() > odds[rows[1]].max() * (1 + 1e-9))


def require_overlap(sample: Sample, propensity: Propensity) -> None:
    for pair, labels in zip(sample.treatment.pairs, sample.treatment.contrasts, strict=True):
        if labels and are_separated(sample, propensity, pair):
            terms = strongest_predictors(propensity)
            cause = (
                f"no overlap: {listed(terms)} tell{'s' * (len(terms) == 1)} {labels[0]} from {labels[1]} in every row"
            )
            fix = "no row has a counterpart in the other arm; check that the treatment is not defined by these terms"
            raise NotEstimableError(f"{cause} of {sample.treatment.label}", fix)


def strongest_predictors(propensity: Propensity) -> list[str]:
    """The terms that move the log odds most."""
    if propensity.model is None:
        return ["the adjustment terms"]
    model, terms = propensity.model, np.array(propensity.terms, dtype=object)
    columns, coefficients = model.columns.dense[1:], model.coefficients[:, 1 : 1 + len(terms)]
    spreads = {
        term: float((coefficients[:, terms == term] @ columns[terms == term]).std(axis=1).max())
        for term in dict.fromkeys(terms)
    }
    if model.columns.category is not None:
        spreads[model.columns.category.label] = float(model.columns.level_part(model.coefficients).std(axis=1).max())
    strongest = sorted(spreads, key=spreads.__getitem__, reverse=True)[:3]
    return [term for term in strongest if spreads[term] >= 0.3 * spreads[strongest[0]]]


@dataclass(frozen=True)
class Population:
    """The population that an estimand averages over (Li, Morgan and Zaslavsky 2018)."""

    estimand: str
    arm: int | None = None  # for att and atc, the arm whose rows it is

    @classmethod
    def of(cls, estimand: str, pair: tuple[int, int]) -> "Population":
        return cls(estimand, {"att": pair[0], "atc": pair[1]}.get(estimand))

    def tilt(self, chances: Floats) -> Floats | float:
        """Its density over everyone's, at each row's covariates."""
        if self.arm is not None:
            return np.asarray(chances[self.arm])
        return np.asarray(1 / (1 / chances).sum(axis=0)) if self.estimand == "ato" else 1.0

    def tilt_slopes(self, chances: Floats) -> Floats | float:
        """(arms, n) derivatives of the log tilt in the log odds."""
        if self.arm is not None:
            return log_chance_slopes(chances, self.arm)
        return self.tilt(chances) / chances - chances if self.estimand == "ato" else 0.0

    def members(self, sample: Sample, propensity: Propensity | None) -> Floats:
        """(n,) how far each row belongs to it, before sampling weights."""
        if self.arm is not None:
            return np.asarray(sample.received == self.arm, dtype=float)
        if self.estimand == "ato" and propensity is not None:
            return np.asarray(self.tilt(propensity.chances))
        return np.ones(len(sample))


def log_chance_slopes(chances: Floats, arm: int) -> Floats:
    own: Mask = np.arange(len(chances)) == arm
    return own[:, None] - chances
