"""`causal estimate`."""

from dataclasses import replace
from typing import Unpack

from causalcli.analysis.spec_truth import with_spec_truth
from causalcli.api.inputs import Analysed, Inputs, opened
from causalcli.api.keywords import EstimateKeywords
from causalcli.api.signatures import taking
from causalcli.errors import InputError
from causalcli.files import FilePath
from causalcli.models import through_statsmodels
from causalcli.options.commands import RECORDS
from causalcli.registry import design_named
from causalcli.results.estimate import EstimateResult


@taking(*RECORDS["estimate"])
def estimate(
    data: object = None,
    *,
    spec: FilePath | None = None,
    summary: bool = False,
    plot: FilePath | None = None,
    scheduler: str | None = None,
    **options: Unpack[EstimateKeywords],
) -> EstimateResult:
    """Estimate the effect of a treatment on one outcome or several, beside the naive comparison.

    `data` is a path, or a pandas or Polars frame. With a `spec`, its graph chooses or judges the adjustment set.
    `summary` adds statsmodels' own table, `plot` names an SVG or PNG file for the design's picture, and `scheduler`
    is the address of a Dask cluster to fit Parquet data on.
    Raises InputError for bad input, and NotEstimableError when the data or the graph cannot answer the question.
    """
    if plot is not None:
        from causalcli.render.plots.style import picture_format, write_picture

        picture_format(plot)
    with opened(data, spec, options, RECORDS["estimate"], plot=plot) as inputs:
        result = (
            _with_summary(inputs, scheduler)
            if summary
            else inputs.at_any_size(_finished, scheduler, through_statsmodels=True)
        )
        if plot is not None:
            write_picture(lambda: design_named(result.design).picture(result), inputs.outputs["plot"])
    return result


def _finished(analysed: Analysed) -> EstimateResult:
    return with_spec_truth(analysed.result, analysed.by_outcome)


def _with_summary(inputs: Inputs, scheduler: str | None) -> EstimateResult:
    question, *others = inputs.questions
    if others or question.roles.by or not any(method.shows_statsmodels for method in question.methods):
        raise InputError("--summary shows one least-squares model", "use it with one outcome, and no --by or --method")
    if scheduler is not None:
        raise InputError("--summary needs the rows in memory", "leave out --scheduler")
    result = _finished(inputs.held(through_statsmodels=True))
    return replace(result, summary=through_statsmodels.summary(result.model, result.level))
