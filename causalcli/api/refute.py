"""`causal refute`."""

from typing import Unpack

from causalcli.api.inputs import Analysed, Inputs, opened
from causalcli.api.keywords import RefuteKeywords
from causalcli.api.signatures import taking
from causalcli.errors import InputError
from causalcli.files import FilePath
from causalcli.gate.verdict import further_columns, run_gate
from causalcli.options.commands import RECORDS
from causalcli.options.gate import Gate
from causalcli.results.refute import RefuteResult


@taking(*RECORDS["refute"])
def refute(
    data: object = None,
    *,
    spec: FilePath | None = None,
    junit: FilePath | None = None,
    **options: Unpack[RefuteKeywords],
) -> RefuteResult:
    """Try to break the answer that `estimate` gives.

    The result's `verdict` is "pass" or "fail"; a failure raises nothing.
    `data` and `spec` are as for `estimate`. `junit` names a file to write the checks to as JUnit XML.
    """
    with opened(data, spec, options, RECORDS["refute"], junit=junit) as inputs:
        gate = inputs.settings.of(Gate)
        on_grid = options.get("on_treatment") is not None or options.get("on_outcome") is not None
        if on_grid and gate.expect_min is None and gate.expect_max is None:
            raise InputError("refute has nothing to hold the grid to", "add --expect-min or --expect-max")
        result = refuted(inputs, for_gate(inputs))
        if junit is not None:
            from causalcli.render.junit import to_junit

            inputs.outputs["junit"].write(to_junit(result))
    return result


def for_gate(inputs: Inputs) -> Analysed:
    also = further_columns(inputs.questions[0], inputs.settings.of(Gate))
    return inputs.held(also)


def refuted(inputs: Inputs, analysed: Analysed) -> RefuteResult:
    return run_gate(analysed.result, analysed.by_outcome, inputs.settings.of(Gate), inputs.source.locate)
