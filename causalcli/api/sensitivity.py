"""`causal sensitivity`."""

from functools import partial
from typing import Unpack

from causalcli.analysis.missing.tipping import with_tipping_points
from causalcli.api.inputs import Analysed, Inputs, opened
from causalcli.api.keywords import SensitivityKeywords
from causalcli.api.signatures import taking
from causalcli.errors import InputError
from causalcli.files import FilePath
from causalcli.options.commands import RECORDS
from causalcli.registry import design_named
from causalcli.results.sensitivity import SensitivityResult


@taking(*RECORDS["sensitivity"])
def sensitivity(
    data: object = None,
    *,
    spec: FilePath | None = None,
    plot: FilePath | None = None,
    **options: Unpack[SensitivityKeywords],
) -> SensitivityResult:
    """Measure how far the design's assumption would have to fail to change the answer that `estimate` gives.

    `data` and `spec` are as for `estimate`. `plot` names an SVG or PNG file for the contour plot and the heat map.
    """
    if plot is not None:
        from causalcli.render.plots.style import picture_format, write_picture

        picture_format(plot)
    with opened(data, spec, options, RECORDS["sensitivity"], plot=plot) as inputs:
        question, *others = inputs.questions
        if others or len(question.methods) > 1 or question.roles.by:
            raise InputError("sensitivity analysis is of one effect", "give one outcome, one --method, and no --by")
        question.design.sensitivity().check(question, inputs.header)
        result = inputs.at_any_size(partial(_assessed, inputs))
        if plot is not None:
            write_picture(lambda: design_named(result.design).sensitivity().picture(result), inputs.outputs["plot"])
    return result


def _assessed(inputs: Inputs, analysed: Analysed) -> SensitivityResult:
    (findings,) = analysed.by_outcome
    (finding,) = findings.judged
    analysis = finding.design.sensitivity()
    indexes = analysis.assessed(finding)
    contrasts = list(dict.fromkeys(finding.estimates.keys[index].contrast for index in indexes))
    if len(contrasts) > 1 and contrasts[0]:
        cause = f"there are {len(contrasts)} contrasts, and one is needed"
        raise InputError(cause, f"choose: --contrast '{','.join(contrasts[0])}'")
    if error := analysis.obstacle(finding.effects[indexes[0]]):
        raise error
    result = analysis.assess(analysed.result, findings.prepared, inputs.header, finding, indexes[0])
    return with_tipping_points(result, findings.prepared, finding, indexes[0])
