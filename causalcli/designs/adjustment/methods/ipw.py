"""Inverse-probability weighting with normalised (Hajek) weights. No weight is clipped or trimmed."""

from dataclasses import replace

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.designs.adjustment.methods.arm_means import ArmMeans, WeightedFit
from causalcli.expressions.values import Floats, Mask
from causalcli.inference.fit import Fit, Request
from causalcli.models.propensity import Population, Propensity, overlapping_propensity
from causalcli.numerics.bases import dummies


def fit(data: Dataset, request: Request, errors: str | None) -> Fit:
    return ArmMeans(data, overlapping_propensity(data.whole())).fit(request, errors)


class _Known(Propensity):
    """Fitted to more rows than these, so its influence is added apart."""

    def influence(self, sensitivity: Floats) -> float:
        return 0.0


def fit_with_lost_rows(data: Dataset, request: Request, everyone: Sample, kept: Mask) -> tuple[Fit, Floats]:
    """The propensity is fitted to everyone, since it needs no outcome (Hernán and Robins 2020, section 12.6)."""
    propensity, treatment = overlapping_propensity(everyone), everyone.treatment
    chances, received = propensity.chances, everyone.received.astype(np.int64)
    assert propensity.model is not None
    model = replace(propensity.model, columns=propensity.model.columns.take(kept), classes=received[kept], weights=None)
    known = _Known(chances[:, kept], model, propensity.terms)
    found = ArmMeans(data, known).fit(request, "sandwich")
    assert isinstance(found, WeightedFit) and found.influence is not None
    own = np.zeros((len(found.keys), len(everyone)))
    own[:, kept] = found.influence.values
    of_own_chance = dummies(received, len(chances)) - chances
    slopes = (Population.of(request.estimand, pair).tilt_slopes(chances) - of_own_chance for pair in treatment.pairs)
    added = np.array([propensity.influence(values * slope) for values, slope in zip(own, slopes, strict=True)])
    return found, added
