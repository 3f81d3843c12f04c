"""Whether the arms overlap enough for an estimand."""

from dataclasses import dataclass

import numpy as np

from causalcli.models.propensity import Propensity, Target, are_separated, fit_propensity, strongest_predictors
from causalcli.models.sample import Sample
from causalcli.options.methods import ESTIMANDS
from causalcli.words import listed, percent

MAX_STRANDED = 0.10
_RARE = 0.01
_JUDGED_ROWS = 40_000


@dataclass(frozen=True)
class Overlap:
    """For each estimand, the share of its population that is stranded: all but certain not to be in the other arm."""

    stranded: dict[str, float]
    predictors: tuple[str, ...]

    def supports(self, estimand: str) -> bool:
        return self.stranded[estimand] <= MAX_STRANDED

    def finding(self, estimand: str) -> str:
        who = {"ate": "the rows", "att": "the treated", "atc": "the controls", "ato": "the overlap population"}[
            estimand
        ]
        found = f"{percent(self.stranded[estimand])} of {who} have almost no chance of the other arm"
        if self.supports(estimand):
            return f"{found} (the limit is {MAX_STRANDED:.0%})"
        others = [one for one in ESTIMANDS if self.supports(one)]
        advice = f"These data can answer --estimand {listed(others, 'or')}" if others else "No estimand is supported"
        return f"{found}, mostly through {listed(self.predictors)} (the limit is {MAX_STRANDED:.0%}). {advice}"


def judged_estimand(estimand: str) -> str:
    """Least squares weights rows much as the overlap estimand does."""
    return estimand if estimand in ESTIMANDS else "ato"


def judge_overlap(sample: Sample, propensity: Propensity | None, seed: int) -> list[Overlap]:
    """One judgement a contrast. A chance is 'almost none' below 0.01 and below a tenth of that arm's share."""
    if propensity is None:
        sample = sample.thinned(_JUDGED_ROWS, seed).without_category()
        propensity = fit_propensity(sample)
    shares = np.bincount(sample.received.astype(np.int64), sample.row_weights) / sample.row_weights.sum()
    rare = propensity.chances < np.minimum(_RARE, shares / 10)[:, None]
    judged = []
    for pair in sample.treatment.pairs:
        stranded = dict.fromkeys(ESTIMANDS, 1.0)
        if not are_separated(sample, propensity, pair):
            for estimand in ESTIMANDS:
                target = Target.of(estimand, pair)
                weights = sample.row_weights * target.members(sample, propensity)
                lacking = rare[[arm for arm in pair if arm != target.arm]].any(axis=0)
                stranded[estimand] = float(weights @ lacking / weights.sum())
        poor = max(stranded.values()) > MAX_STRANDED
        judged.append(Overlap(stranded, tuple(strongest_predictors(sample, propensity)) if poor else ()))
    return judged
