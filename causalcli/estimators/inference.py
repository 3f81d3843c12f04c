"""An estimator's fit, with the standard errors that suit the sample, as effects to report."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from causalcli.errors import InputError, NotEstimableError
from causalcli.estimators.base import Fit, Request, fit
from causalcli.estimators.jackknife import left_out
from causalcli.estimators.lone_cluster import lone_cluster, permutation_p_value
from causalcli.expressions.values import Floats, Integers
from causalcli.models.sample import Sample
from causalcli.models.treatment import Treatment
from causalcli.models.variance import FEW_CLUSTERS, covariance, critical_value, jackknife_covariance, two_sided_p
from causalcli.options.methods import METHODS
from causalcli.results.base import Notice
from causalcli.results.estimate import Effect

_FEW_IN_AN_ARM = 10
_MANY_CLUSTERS = 1000


@dataclass(frozen=True, eq=False)
class Inference:
    request: Request
    treatment: Treatment
    fit: Fit
    errors: str
    covariance: Floats  # (contrasts, contrasts); NaN where no valid error exists
    left_out: Floats | None = None  # (clusters, contrasts), with the jackknife
    permutation_p: float | None = None
    notices: tuple[Notice, ...] = ()

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.diagonal(self.covariance))

    @property
    def degrees(self) -> float:
        """Of the t distribution; infinite for estimators whose errors are asymptotic."""
        counts = self.fit.counts
        return counts.degrees if counts and (counts.clusters or self.fit.linear) else np.inf

    def effects(self, group: str | None = None) -> list[Effect]:
        return [self._effect(index, group) for index in range(len(self.fit.estimates))]

    def _effect(self, index: int, group: str | None) -> Effect:
        request, found, contrast = self.request, self.fit, self.treatment.contrasts[index]
        estimate, error = float(found.estimates[index]), float(self.standard_errors[index])
        reach = critical_value(request.level, self.degrees) * error
        shown = np.array([estimate, estimate - reach, estimate + reach])
        with np.errstate(over="ignore"):
            estimate_shown, low, high = map(float, shown if request.scale == "difference" else np.exp(shown))
        p_value = self.permutation_p if np.isnan(error) else two_sided_p(estimate, error, self.degrees)
        instruments = found.instruments
        if instruments and instruments.weak and not np.isnan(error):
            pieces, p_value = instruments.anderson_rubin, instruments.anderson_rubin_p
            low, high = (pieces[0][0], pieces[-1][1]) if pieces else (np.nan, np.nan)
        means = sizes = None
        if contrast and found.arm_means is not None:
            means = dict(zip(contrast, map(float, found.arm_means[index]), strict=True))
        if contrast and found.weights is not None:
            weights = found.weights[index]
            sides = (weights[weights > 0], weights[weights < 0])
            sizes = {arm: float(1 / (side @ side)) for arm, side in zip(contrast, sides, strict=True)}  # Kish's
        return Effect(
            method=request.method,
            estimand=request.estimand,
            scale=request.scale,
            contrast=contrast,
            group=group,
            estimate=estimate_shown,
            se=error,
            se_type=self.errors,
            ci_low=low,
            ci_high=high,
            p_value=p_value,
            arm_means=means,
            effective_size=sizes,
            first_stage_f=instruments.first_stage_f if instruments else None,
            anderson_rubin=instruments.anderson_rubin if instruments else None,
        )


def default_errors(method: str, clusters: int | None, fewest_in_an_arm: int) -> str:
    if clusters is None:
        return METHODS[method].errors[0]
    few = clusters < FEW_CLUSTERS or (fewest_in_an_arm < _FEW_IN_AN_ARM and clusters <= _MANY_CLUSTERS)
    return "jackknife" if few else "cr1"


def infer(sample: Sample, request: Request) -> Inference:
    clusters = sample.clusters
    fewest = fewest_clusters(sample.treatment, sample.received, clusters.codes) if clusters else 0
    errors = request.se or default_errors(request.method, sample.cluster_count, fewest)
    if errors == "hc3" and len(sample.absorbed) > 1:
        raise InputError("--se hc3 cannot be had with several absorbed factors", "use --se hc1, or cluster")
    found = fit(sample, request, errors)
    assert found.influence is not None
    result = Inference(request, sample.treatment, found, errors, covariance(found.influence, clusters))
    if clusters is None:
        return result
    lone = lone_cluster(sample.received, clusters.codes)
    if lone is not None and request.method != "iv":
        p_value, count = permutation_p_value(sample, lone, request.seed)
        message = (
            f"only one {clusters.label} differs from the rest in {sample.treatment.label}, so no clustered error "
            f"is valid. The p-value is from giving its treatment to each of {count} clusters, so is at least 1/{count}."
        )
        return replace(without_errors(result, "single-cluster", message), errors="permutation", permutation_p=p_value)
    if lone is not None or fewest == 1:
        return without_errors(result, "single-cluster", f"an arm lies in one {clusters.label}: no error is valid.")
    if errors != "jackknife":
        return result
    try:
        return with_jackknife(result, left_out(sample, request, found))
    except NotEstimableError as error:
        return essential_cluster(result, clusters.label, error)


def with_jackknife(result: Inference, estimates: Floats) -> Inference:
    spread = jackknife_covariance(result.fit.estimates, estimates)
    return replace(result, errors="jackknife", covariance=spread, left_out=estimates)


def essential_cluster(result: Inference, label: str, error: NotEstimableError) -> Inference:
    message = f"{result.request.method} has no valid standard error, since it rests on a single {label}: without it, "
    return without_errors(result, "single-cluster", f"{message}{error.cause}.")


def without_errors(result: Inference, code: str, message: str) -> Inference:
    return replace(result, covariance=np.full_like(result.covariance, np.nan), notices=(Notice(code, message),))


def fewest_clusters(treatment: Treatment, received: Floats, codes: Integers) -> int:
    """How many clusters the least widespread of the compared arms is found in; for a dose, all of them."""
    if treatment.arms is None:
        return int(codes.max()) + 1
    return min(int(np.count_nonzero(np.bincount(codes[received == arm]))) for arm in {*chain(*treatment.pairs)})


def naive_request(request: Request) -> Request:
    """The plain comparison on the same scale, with the same kind of error where that makes sense."""
    method = "ols" if request.scale == "difference" else "gformula"
    return Request(method, "unadjusted", request.scale, request.se, level=request.level, seed=request.seed)
