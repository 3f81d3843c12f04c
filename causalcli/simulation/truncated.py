"""The standard normal between two bounds, accurate far into either tail."""

import numpy as np

from causalcli.expressions.values import Floats


def normal_between(low: Floats, high: Floats, share: Floats) -> Floats:
    """(n,) quantiles. A NaN bound is no bound."""
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    if (low == high).all():
        return low
    from scipy.special import log_ndtr, ndtri_exp

    # Small probabilities keep their precision and those near 1 do not, so the upper tail is mirrored.
    sign = np.where(low > 0, -1.0, 1.0)
    chance = np.logaddexp(log_ndtr(sign * low) + np.log1p(-share), log_ndtr(sign * high) + np.log(share))
    return np.where(low == high, low, sign * ndtri_exp(chance))
