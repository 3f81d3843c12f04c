"""Inverse-probability weighting with normalised (Hajek) weights. No weight is clipped or trimmed."""

from causalcli.estimators.arm_means import ArmMeans
from causalcli.estimators.base import Fit, Request
from causalcli.models.propensity import fit_propensity, require_overlap
from causalcli.models.sample import Sample


def fit(sample: Sample, request: Request, errors: str | None) -> Fit:
    propensity = fit_propensity(sample)
    require_overlap(sample, propensity)
    return ArmMeans(sample, propensity=propensity, weighting=True).fit(request, errors)
