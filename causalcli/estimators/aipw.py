"""Augmented weighting: right if either the outcome model or the propensity model is (Robins, Rotnitzky, Zhao 1994)."""

from causalcli.estimators.arm_means import ArmMeans
from causalcli.estimators.base import Fit, Request
from causalcli.estimators.gformula import outcome_model
from causalcli.models.propensity import fit_propensity, require_overlap
from causalcli.models.sample import Sample


def fit(sample: Sample, request: Request, errors: str | None) -> Fit:
    propensity = fit_propensity(sample)
    require_overlap(sample, propensity)
    return ArmMeans(sample, outcome_model(sample), propensity, weighting=True).fit(request, errors)
