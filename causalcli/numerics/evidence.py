"""How much evidence lies behind an estimate, and the error and degrees of freedom that it can bear.

An estimate is, at least nearly, a weighted sum of outcomes. Its weights `a` and the residuals `e` show when a robust
error fails: few rows or clusters carry the weight, or the sum is skewed, as it is with a few events in a small arm.
Every array here has the estimates on its last axis, after any leading axes.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # which loads `special` on first use, so that it can be loaded while the data are read

from causalcli.expressions.values import Floats, Mask

# Past the first of each pair, an uncorrected 5% test errs over 6% of the time. Past the second, fewer degrees of
# freedom no longer mend that, since the error itself is apt to be too small.
_WIDENING = (1.04, 1.08)  # of the critical value
_SKEW = (0.2, 0.3)  # of the estimate
_DEGREES_BY_SKEW = 1.1  # over its square: in Edgeworth's expansion, skew then errs as much as a t does on those degrees
_MOST_LEVERAGE = 0.12

# With two units, this and the jackknife's inflation keep a test near 8% however much noisier than the rest they are.
FEWEST_DEGREES = 1.6
_TINY = 1e-300


def row_sums(weights: Floats, residuals: Floats, leverage: Floats | None, copies: Floats | None = None) -> Floats:
    """(..., estimates, 4, 5) sums that add up over blocks, from (..., estimates, n) weights and (..., n) residuals.

    They are the weights above zero, those below it and the squared weights, each times 1, e², e³, the leverage and
    a last factor: a² for the squared weights, and for a side its own weight. The cubed weights follow in a fourth row.
    """
    own = np.empty((*residuals.shape[:-1], 4, residuals.shape[-1]))
    own[..., 0, :], own[..., 3, :] = 1, 0 if leverage is None else leverage
    np.multiply(residuals, residuals, out=own[..., 1, :])
    np.multiply(own[..., 1, :], residuals, out=own[..., 2, :])
    if copies is not None:
        own *= copies
    sums = np.zeros((*weights.shape[:-1], 4, 5))
    above, squares = np.maximum(weights, 0), weights * weights
    for index, part in enumerate((above, above - weights, squares)):
        sums[..., index, :4] = part @ own.swapaxes(-1, -2)
        sums[..., index, 4] = np.vecdot(part if copies is None else part * copies, part)
    sums[..., 3, 0] = np.vecdot(squares if copies is None else squares * copies, weights)
    return sums


@dataclass(frozen=True, eq=False)
class Evidence:
    units: Floats  # the rows or clusters of equal weight that would tell as much about the variance
    pooled: Floats  # the variance if the outcomes on both sides of the comparison were equally noisy
    skew: Floats  # of the estimate, on the same assumption
    leverage: Floats  # the mean over the rows that carry the weight

    @classmethod
    def of_rows(cls, sums: Floats) -> "Evidence":
        """From `row_sums`."""
        sides, squares = sums[..., :2, :], np.maximum(sums[..., 2, 0], _TINY)
        # Each side counts by its effective size (Kish's), so a large arm lends its spread to a small one.
        shares = sides[..., :1] / np.maximum(sides[..., 4:], _TINY)
        count, second, third, spent = np.moveaxis((shares * sides[..., :4]).sum(axis=-2), -1, 0)
        spare = np.maximum(count - spent, 1e-6 * count + _TINY)
        variance = second / spare
        skew = third / spare / np.maximum(variance**1.5, _TINY) * sums[..., 3, 0] / np.maximum(squares**1.5, _TINY)
        units = squares**2 / np.maximum(sums[..., 2, 4], _TINY)
        return cls(units, variance * squares, np.nan_to_num(skew), sums[..., 2, 3] / squares)

    @classmethod
    def of_concentration(cls, concentration: Floats) -> "Evidence":
        """From influence values alone. Even ones that are normal have a concentration of 3 / (units + 2)."""
        return cls.of_units(3 / np.maximum(concentration, _TINY) - 1)

    @classmethod
    def of_units(cls, units: Floats) -> "Evidence":
        nothing = np.zeros_like(units)
        return cls(units, nothing, nothing, nothing)

    @classmethod
    def of_pairs(cls, scores: Floats, loads: Floats) -> "Evidence":
        """For estimates that rest on two clusters, from the (estimates, clusters) influence values and weights."""
        residuals = np.divide(scores, loads, out=np.zeros_like(scores), where=loads > 0)
        variance = (residuals**2).sum(axis=1) / np.count_nonzero(loads, axis=1)
        return replace(cls.of_units(np.full(len(scores), 2.0)), pooled=variance * (loads**2).sum(axis=1))

    def in_clusters(self, variances: Floats, squares: Floats) -> "Evidence":
        """Given (estimates, clusters) `variances` for outcomes of variance 1, and each estimate's squared weights."""
        total = variances.sum(axis=1)
        units = total**2 / np.maximum((variances**2).sum(axis=1), _TINY)
        return replace(self, units=units, pooled=self.pooled * total / np.maximum(squares, _TINY))

    def degrees(self, usual: Floats | float) -> Floats:
        """Satterthwaite's, from the weights and not the outcomes, after Bell and McCaffrey (2002)."""
        return np.minimum(np.maximum(self.units - 1, FEWEST_DEGREES), usual)

    def judged(self, usual: Floats | float, *, corrected: bool, strained: Mask | bool = False) -> tuple[Floats, Mask]:
        """The degrees of freedom to use for the `usual` ones, and whether the error must reach `least_errors` too.

        `corrected` says that the error allows for leverage, and `strained` that it is in doubt for another reason.
        """
        degrees, skew = self.degrees(usual), np.abs(self.skew)
        widening = _critical(degrees) / _critical(usual)
        mild, severe = ((widening > one) | (skew > other) for one, other in zip(_WIDENING, _SKEW, strict=True))
        severe |= strained
        if not corrected:
            severe |= self.leverage > _MOST_LEVERAGE
        with_skew = 1 / (1 / degrees + np.minimum(skew, 1) ** 2 / _DEGREES_BY_SKEW)
        return np.where(severe, degrees, np.where(mild, with_skew, usual)), severe

    def least_errors(self, estimates: Floats, usual: Floats | float, bias: Floats | float = 0.0) -> Floats:
        """The errors at which a 95% interval on `degrees` is as wide as the pooled variance makes it.

        That is a score test's interval. In the long tail, its critical value has Cornish and Fisher's term for skew.
        """
        critical = _critical(usual) + np.maximum(np.sign(estimates) * self.skew, 0) * (_critical(np.inf) ** 2 - 1) / 6
        # Either way of allowing for a bias is enough; the first is the shorter while the bias is small.
        reach = np.minimum(
            critical * np.sqrt(self.pooled + np.square(bias)), critical * self.pooled**0.5 + np.abs(bias)
        )
        return np.asarray(reach / _critical(self.degrees(usual)))


def leverage_and_degrees(*sides: Floats) -> tuple[Floats, Floats]:
    """For a difference of means, from each side's (estimates, clusters) weights, none negative.

    They are each cluster's leverage, and each estimate's degrees of freedom: after Bell and McCaffrey (2002), for
    clusters whose errors are alike. A cluster's residual is too small by its share of its own side's mean; and three
    treated among many controls give two degrees of freedom.
    """
    variances, leverage = np.zeros((2, *sides[0].shape))
    for loads in sides:
        variances += loads**2
        leverage += loads**3 / loads.sum(axis=1, keepdims=True)
    leverage = np.minimum(leverage / np.maximum(variances, _TINY), 1 - 1e-6)
    shares = variances / variances.sum(axis=1, keepdims=True)
    return leverage, 1 / (shares**2 / (1 - leverage)).sum(axis=1)


def _critical(degrees: Floats | float) -> Floats:
    return np.asarray(scipy.special.stdtrit(degrees, 0.975))
