"""The `specification` check for a model on a log scale: the same model, with the terms that a search finds it lacks."""

import math
from collections.abc import Iterator
from dataclasses import replace

from causalcli.data.dataset import Dataset
from causalcli.designs.adjustment.checks.flexible import flexible_model, thinned
from causalcli.designs.adjustment.checks.variables import adjusted_variables
from causalcli.designs.adjustment.methods.log_linear import LogLinearFit
from causalcli.gate.context import Context, PendingTest, about, unable
from causalcli.gate.thresholds import UNSETTLING_SHIFT
from causalcli.inference.finding import Finding
from causalcli.inference.infer import estimates_of
from causalcli.inference.shifts import shifts_between
from causalcli.results.refute import Check
from causalcli.words import listed, number

NAME = "specification"
_MOST_ROWS = 200_000


def checked(context: Context, part: Finding) -> Iterator[Check | PendingTest]:
    sample, request, fit = part.sample, part.request, part.fit
    if len(sample) > _MOST_ROWS:
        fit = request.fit(Dataset.of(sample.take(thinned(sample, _MOST_ROWS, request.seed)[0])))
    assert isinstance(fit, LogLinearFit)
    sample = fit.model.sample
    variables = adjusted_variables(context.prepared, sample)
    flexible = flexible_model(fit.model.working_sample, variables, dose=None, seed=request.seed)
    if not flexible.has_room:
        yield unable(part, None, NAME, "There are too few rows to try a more flexible model.")
        return
    errors = "cr1" if sample.clusters else "hc1"
    richer = replace(sample, covariates=flexible.sample.covariates)
    base, rival = (estimates_of(request.fit(Dataset.of(one), errors), errors) for one in (sample, richer))
    added = list(dict.fromkeys(richer.covariates.terms[len(sample.covariates) :]))
    per = float(sample.received.std()) if sample.treatment.is_slope else 1.0
    for index, shift in enumerate(shifts_between(base, rival)):
        before = float(part.estimates.values[index])
        start, end = (number(math.exp(min(one, 700)), 3) for one in (before, before + shift.size))
        moved = f"stays at {start}" if start == end else f"moves from {start} to {end}"
        message = f"With curves and interactions the {request.scale.replace('-', ' ')} {moved}."
        least = max(float(part.estimates.standard_errors[index]), context.gate.tolerance / per)
        advice = f"{message} Add {listed(added, limit=len(added))} to --adjust."
        doubt = (
            f"{message} The data cannot tell whether that is chance."
            if abs(shift.size) > UNSETTLING_SHIFT * least
            else None
        )
        yield PendingTest(
            about(part, index, NAME, "fail", advice, shift.p_value), message, abs(shift.size) > least, doubt
        )
