"""`causal sensitivity`."""

from typing import Any

from causalcli.api.inputs import opened, taking
from causalcli.confounding.assessment import assess, benchmarks, obstacle
from causalcli.confounding.subject import subjects
from causalcli.errors import InputError
from causalcli.files import FilePath
from causalcli.options.analysis import Analysis, Reading
from causalcli.options.gate import Benchmarks, Grid
from causalcli.results.sensitivity import SensitivityResult


@taking(Analysis, Reading, Grid, Benchmarks)
def sensitivity(
    data: object = None, *, spec: FilePath | None = None, plot: FilePath | None = None, **options: Any
) -> SensitivityResult:
    """Measure how much hidden confounding it would take to change one estimate.

    `data` and `spec` are as for `estimate`. `plot` names an SVG or PNG file for the contour plot and the heat map.
    """
    if plot is not None:
        from causalcli.render.plots.sensitivity import sensitivity_figure
        from causalcli.render.plots.style import picture_format, write_picture

        picture_format(plot)
    with opened(data, spec, options, Grid, Benchmarks) as inputs:
        question, asked = inputs.question, inputs.options(Benchmarks)
        if options.get("multiples") is not None and not asked.benchmark:
            raise InputError("--multiples needs a term to multiply", "name one with --benchmark")
        if error := obstacle(question):
            raise error
        named = list(benchmarks(question, inputs.header, asked))
        findings = inputs.findings()
        if error := obstacle(question, findings.result.estimates):
            raise error
        (subject,) = subjects(findings.parts[0])
        result = assess(findings.result, subject, findings.prepared.design, inputs.options(Grid), named, asked)
    if plot is not None:
        write_picture(lambda: sensitivity_figure(result), plot, keep=inputs.files)
    return result
