"""Whether the arms overlap enough for an estimand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli.data.category import summarised
from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample, joined, one_term
from causalcli.designs.adjustment.methods.arm_means import WeightedFit
from causalcli.expressions.values import Integers
from causalcli.gate.thresholds import MAX_STRANDED, RARE_CHANCE
from causalcli.inference.finding import Finding
from causalcli.models.propensity import Population, Propensity, are_separated, fit_propensity, strongest_predictors
from causalcli.numerics.bases import dummies
from causalcli.numerics.curves import clear_curves
from causalcli.numerics.groups import is_constant_within
from causalcli.options.vocabulary import ESTIMANDS
from causalcli.results.base import Notice
from causalcli.results.estimate import Effect
from causalcli.words import listed, percent

JUDGED_ROWS = 40_000
MOST_COEFFICIENTS, _FEWEST_UNITS = 1000, 10
_POPULATIONS = {"ate": "the rows", "att": "the treated", "atc": "the controls", "ato": "the overlap population"}


@dataclass(frozen=True)
class Overlap:
    """For each estimand, the share of its population that is stranded: all but certain not to be in the other arm."""

    stranded: dict[str, float]
    predictors: tuple[str, ...]

    def supports(self, estimand: str) -> bool:
        return self.stranded[estimand] <= MAX_STRANDED

    def or_worse(self, other: "Overlap") -> "Overlap":
        """The larger share for each estimand."""
        worse = max(self, other, key=lambda one: max(one.stranded.values()))
        return replace(worse, stranded={key: max(share, other.stranded[key]) for key, share in self.stranded.items()})

    def finding(self, estimand: str) -> str:
        found = f"{percent(self.stranded[estimand])} of {_POPULATIONS[estimand]} have almost no chance of the other arm"
        if self.supports(estimand):
            return f"{found} (the limit is {MAX_STRANDED:.0%})"
        others = [one for one in ESTIMANDS if self.supports(one)]
        advice = f"These data can answer --estimand {listed(others, 'or')}" if others else "No estimand is supported"
        return f"{found}, mostly through {listed(self.predictors)} (the limit is {MAX_STRANDED:.0%}). {advice}"


def judged_estimand(estimand: str) -> str:
    """Least squares weights rows much as the overlap estimand does."""
    return estimand if estimand in ESTIMANDS else "ato"


def marked(finding: Finding, effects: Sequence[Effect]) -> Sequence[Effect]:
    overlap = finding.once(overlap_of)
    if overlap is None:
        return effects
    pairs = zip(effects, overlap, strict=True)
    return [replace(effect, supported=one.supports(judged_estimand(effect.estimand))) for effect, one in pairs]


def overlap_notices(finding: Finding) -> Iterator[Notice]:
    for effect, one in zip(finding.effects, finding.once(overlap_of) or (), strict=False):
        if effect.supported is False:
            found = one.finding(judged_estimand(effect.estimand))
            yield Notice(
                "overlap", f"the data do not support the {effect.estimand} estimate: {found}.", check="overlap"
            )


def overlap_of(finding: Finding) -> list[Overlap] | None:
    """One judgement a contrast; None where a propensity has no meaning, or cannot be fitted well."""
    example, fit = finding.data.example, finding.fit
    if example.treatment.arms is None or example.fixed_effects or "overlap" in finding.waived:
        return None
    by_logit = _by_logit(finding)
    if not isinstance(fit, WeightedFit) or fit.propensity.model is not None:
        return by_logit
    # A cross-fitted propensity sees shapes that a logit misses, but on weak evidence it shrinks to the arms' shares.
    own = _judged(finding.sample, fit.propensity)
    return own if by_logit is None else [one.or_worse(other) for one, other in zip(own, by_logit, strict=True)]


def _by_logit(finding: Finding) -> list[Overlap] | None:
    example = finding.data.example
    if not len(example.covariates) and example.category is None:
        return None
    sample = judged_rows(finding.data, finding.request.seed)
    clusters = sample.clusters
    if clusters is not None and is_constant_within(sample.received, clusters.codes):
        return _judged(sample, fit_propensity(sample)) if _can_judge(sample, clusters.codes) else None
    return _judged(*_with_curves(sample)) if _can_judge(sample, np.arange(len(sample))) else None


def judged_rows(data: Dataset, seed: int) -> Sample:
    """Enough of them to fit a propensity to."""
    return data.viewed(partial(summarised, totals=data.census.by_level)).thinned(JUDGED_ROWS, seed)


def _can_judge(sample: Sample, units: Integers) -> bool:
    """`units` are what the treatment was given to. Among a few, even a randomised one is told apart by the terms."""
    arms, width = len(sample.treatment.arms or ()), len(sample.covariates)
    counts = [np.count_nonzero(np.bincount(units[sample.received == arm])) for arm in range(arms)]
    if not all(counts) or not 0 < (arms - 1) * width <= MOST_COEFFICIENTS:
        return False
    needed = max(_FEWEST_UNITS, 2 * width)
    return any(all(counts[arm] >= needed for arm in pair) for pair in sample.treatment.pairs)


def _with_curves(sample: Sample) -> tuple[Sample, Propensity]:
    """A straight logit smooths over a region that one arm lacks, so curves that the data clearly call for are added."""
    propensity, covariates = fit_propensity(sample), sample.covariates
    if any(are_separated(sample, propensity, pair) for pair in sample.treatment.pairs):
        return sample, propensity
    left = dummies(sample.received.astype(np.int64), len(propensity.chances))[1:] - propensity.chances[1:]
    curves = clear_curves(covariates.values, left * sample.row_weights, np.arange(len(sample)))
    if not curves:
        return sample, propensity
    curved = replace(sample, covariates=joined(covariates, *(one_term(covariates.terms[i], curves[i]) for i in curves)))
    return curved, fit_propensity(curved)


def _judged(sample: Sample, propensity: Propensity) -> list[Overlap]:
    """A chance is 'almost none' below 0.01 and below a tenth of that arm's share."""
    shares = np.bincount(sample.received.astype(np.int64), sample.row_weights) / sample.row_weights.sum()
    rare = propensity.chances < np.minimum(RARE_CHANCE, shares / 10)[:, None]
    judged = []
    for pair in sample.treatment.pairs:
        stranded = dict.fromkeys(ESTIMANDS, 1.0)
        if not are_separated(sample, propensity, pair):
            for estimand in ESTIMANDS:
                target = Population.of(estimand, pair)
                weights = sample.row_weights * target.members(sample, propensity)
                lacking = rare[[arm for arm in pair if arm != target.arm]].any(axis=0)
                stranded[estimand] = float(weights @ lacking / weights.sum())
        poor = max(stranded.values()) > MAX_STRANDED
        judged.append(Overlap(stranded, tuple(strongest_predictors(propensity)) if poor else ()))
    return judged
