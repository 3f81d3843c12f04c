"""`causal estimate`."""

from dataclasses import replace
from typing import Any

from causalcli.analysis.findings import Findings
from causalcli.analysis.spec_truth import with_spec_truth
from causalcli.api.inputs import opened, taking
from causalcli.errors import InputError
from causalcli.files import FilePath
from causalcli.models import through_statsmodels
from causalcli.models.linear import Regression
from causalcli.options.analysis import Analysis, Reading
from causalcli.results.estimate import EstimateResult


@taking(Analysis, Reading)
def estimate(
    data: object = None,
    *,
    spec: FilePath | None = None,
    summary: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> EstimateResult:
    """Estimate the effect of a treatment on an outcome, beside the naive comparison.

    `data` is a path, or a pandas or Polars frame. With a `spec`, its graph chooses or judges the adjustment set.
    `summary` adds statsmodels' own table, and `scheduler` is the address of a Dask cluster to fit Parquet data on.
    Raises InputError for bad input, and NotEstimableError when the data or the graph cannot answer the question.
    """
    with opened(data, spec, options) as inputs:
        question = inputs.question
        if summary and ("ols" not in question.methods or question.roles.by or question.roles.fixed_effects):
            raise InputError(
                "--summary shows one least-squares model", "use it without --by, --fixed-effects or --method"
            )
        if summary and scheduler is not None:
            raise InputError("--summary needs the rows in memory", "leave out --scheduler")
        if not summary and (streamed := inputs.streamed(scheduler, final=True)):
            return with_spec_truth(streamed.result, question)
        findings = inputs.findings(final=True)
        return with_spec_truth(replace(findings.result, summary=_summary(findings) if summary else None), question)


def _summary(findings: Findings) -> str:
    ols = next(part.inference for part in findings.parts if part.request.method == "ols")
    regression = Regression(findings.prepared.in_user_units())
    return through_statsmodels.summary(regression, findings.result.outcome, ols.errors, ols.request.level)
