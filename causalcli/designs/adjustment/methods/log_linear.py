"""What `poisson` and `logistic` share: the treatment has one coefficient, on a log scale."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.inference.fit import Fit, Request
from causalcli.inference.influence import Influence, Outcomes
from causalcli.models.linear import AMPLE_ROWS, Layout, LinearFit, Moments, absorbed_parameters, solve, stacked_columns
from causalcli.numerics.absorb import Absorber
from causalcli.numerics.chunks import by_chunk
from causalcli.numerics.poisson import information
from causalcli.numerics.variance import Counts, residual_scores
from causalcli.results.base import Notice
from causalcli.words import counted, listed


@dataclass(frozen=True, eq=False)
class Linearised:
    """A fitted model, as the weighted least squares that its last step is."""

    sample: Sample
    coefficients: Floats  # (k,) of the intercept, the covariates and the treatment
    columns: Floats  # (k, n), less any absorbed factors
    curvature: Floats  # (n,) each row's weight times its variance
    residuals: Floats  # (n,) times the weights
    absorber: Absorber | None

    @property
    def working_sample(self) -> Sample:
        """Least squares on this gives the same coefficients."""
        curvature = np.maximum(self.curvature, 1e-12 * self.curvature.mean())
        outcome = self.coefficients @ self.columns + self.residuals / curvature
        return replace(self.sample.with_outcome(outcome), weights=curvature / curvature.mean())


@dataclass(frozen=True, eq=False, kw_only=True)
class LogLinearFit(Fit):
    model: Linearised
    linear: LinearFit  # of the last step; it knows which terms add nothing


# Gives the fit; or else the rows that are separated, to be fitted without.
Fitter = Callable[[Sample], Linearised | Mask]


def model_columns(sample: Sample) -> Floats:
    """(k, n): the intercept, the covariates and the treatment."""
    return stacked_columns(sample, with_outcome=False)


def log_linear_fit(data: Dataset, request: Request, errors: str | None, fitter: Fitter) -> LogLinearFit:
    whole = sample = data.whole(f"--method {request.method.name}")
    kept: Integers | None = None
    while not isinstance(model := fitter(sample), Linearised):
        rest = np.flatnonzero(~model)
        if not len(rest):
            raise _no_estimate(whole, request)
        sample, kept = sample.take(rest), rest if kept is None else kept[rest]
    try:
        linear = _last_step(model)
    except NotEstimableError:
        if kept is None:
            raise
        from causalcli.models.linear import Regression

        Regression(whole).fit()  # names any term that determines the treatment in all the rows
        raise _no_estimate(whole, request) from None
    keys = request.keys(whole.treatment)
    fit = LogLinearFit(keys, linear.contrasts @ model.coefficients, model=model, linear=linear)
    if errors is None:
        return fit
    counts = Counts(len(sample), _parameters(model, linear), sample.cluster_count)
    influence = _influence(model, linear, errors, counts, whole, kept)
    notices = () if kept is None else (_about_separation(whole, request, len(whole) - len(kept)),)
    return replace(fit, influence=influence, counts=counts, notices=notices)


def _last_step(model: Linearised) -> LinearFit:
    sample = model.sample
    term, treatment = sample.treatment_terms[0], sample.treatment.for_straight_line()
    terms = ("Intercept", *sample.covariates.terms, *term.terms)
    layout = Layout(terms, 1 + len(sample.covariates), treatment, tuple(one.label for one in sample.absorbed))
    cross = np.pad(information(model.columns, model.curvature), (0, 1))
    at_settings = np.array([term.columns(np.array([one.value]))[:, 0] for one in treatment.settings])
    if treatment.is_slope:
        at_settings = np.array([[treatment.spread], [0.0]])
    return solve(layout, Moments(cross, at_settings, np.zeros(len(term.terms) + 1), 1.0, len(sample)))


def _parameters(model: Linearised, linear: LinearFit) -> int:
    return linear.factors.rank + (absorbed_parameters(model.sample, model.absorber) if model.absorber else 0)


def _influence(
    model: Linearised, linear: LinearFit, errors: str, counts: Counts, whole: Sample, kept: Integers | None
) -> Influence:
    """Its outcomes are scaled to one variance. Rows of the `whole` that are not `kept` have zero for everything."""
    with_leverage, weights = errors == "hc3" or counts.rows < AMPLE_ROWS * linear.factors.rank, model.sample.weights
    values, outcome_weights = np.zeros((2, len(linear.contrasts), len(whole)))
    unexplained, leverages = np.zeros(len(whole)), np.zeros(len(whole))

    def of_chunk(rows: slice) -> None:
        columns, curvature, residuals = model.columns[:, rows], model.curvature[rows], model.residuals[rows]
        leverage = linear.factors.leverage(columns) if with_leverage else np.zeros(len(residuals))
        if model.absorber is not None:
            leverage += model.absorber.leverage_of(rows)
        leverage *= curvature
        directions, own = linear.directions @ columns, rows if kept is None else kept[rows]
        spread = np.sqrt(curvature if weights is None else curvature * weights[rows])
        values[:, own] = directions * residual_scores(residuals, None, errors, counts, leverage)
        outcome_weights[:, own] = directions * spread
        unexplained[own] = residuals / np.maximum(spread, 1e-150)
        if with_leverage or model.absorber is not None:
            leverages[own] = leverage

    by_chunk(of_chunk, len(model.residuals), len(model.columns) + 8)
    return Influence.of(values, whole, Outcomes(outcome_weights, unexplained, leverages, corrected=True))


def _about_separation(sample: Sample, request: Request, count: int) -> Notice:
    by = listed([*(one.label for one in sample.absorbed), *(["the terms"] if len(sample.covariates) else [])], "or")
    message = f"{request.method.name} learns nothing from {counted(count, 'row')}, whose {request.outcome} is"
    return Notice("separation", f"{message} predicted perfectly by {by or sample.treatment.label}.", threat=False)


def _no_estimate(sample: Sample, request: Request) -> NotEstimableError:
    cause = (
        f"{request.method.name} has no finite estimate: {sample.treatment.label}, alone or with the other terms, "
        f"predicts {request.outcome} perfectly, as when an arm has no events"
    )
    return NotEstimableError(cause, "compare arms that have events, use fewer terms, or use --method ols")
