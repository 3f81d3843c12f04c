"""How alike the arms are, before and after weighting or matching."""

import numpy as np

from causalcli.estimators.base import Fit
from causalcli.expressions.values import Floats
from causalcli.models.sample import Columns, Sample
from causalcli.results.estimate import Balance, Imbalance

HISTOGRAM_BINS = 20


def balance(sample: Sample, covariates: Columns, found: Fit, method: str, group: str | None) -> list[Balance]:
    """Standardised mean differences, always over the pooled standard deviation before weighting (Austin 2009)."""
    if found.propensity is None or found.weights is None:
        return []
    tables = []
    for pair, contrast, weights in zip(sample.treatment.pairs, sample.treatment.contrasts, found.weights, strict=True):
        assert contrast is not None
        in_arm = np.array([sample.received == arm for arm in pair])
        shares = in_arm * sample.row_weights
        shares /= shares.sum(axis=1, keepdims=True)
        means = covariates.values @ shares.T
        squares = np.array([shares @ (column * column) for column in covariates.values]).reshape(means.shape)
        pooled = np.sqrt(np.maximum(squares - means**2, 0).mean(axis=1))
        pooled = np.where(pooled > 1e-7 * np.sqrt(squares.mean(axis=1)), pooled, np.nan)
        before, after = (means[:, 0] - means[:, 1]) / pooled, covariates.values @ weights / pooled
        chances = {arm: found.propensity.chances[pair[0]][rows] for arm, rows in zip(contrast, in_arm, strict=True)}
        tables.append(
            Balance(
                method,
                contrast,
                group,
                tuple(map(Imbalance, covariates.names, before.tolist(), after.tolist())),
                {arm: (float(own.min()), float(own.max())) for arm, own in chances.items()},
                {arm: _histogram(own) for arm, own in chances.items()},
            )
        )
    return tables


def _histogram(chances: Floats) -> tuple[int, ...]:
    bins = np.minimum((chances * HISTOGRAM_BINS).astype(np.int64), HISTOGRAM_BINS - 1)
    return tuple(np.bincount(bins, minlength=HISTOGRAM_BINS).tolist())
