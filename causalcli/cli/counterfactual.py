"""`causal counterfactual`."""

from typing import Any

from causalcli.cli.flags import DataArgument, SpecArgument, with_options
from causalcli.cli.model_flags import DoFlag, RowsOutputFlag, SeedFlag, SetFlag
from causalcli.options.commands import RECORDS


@with_options(*RECORDS["counterfactual"])
def counterfactual(
    spec: SpecArgument,
    data: DataArgument = None,
    do: DoFlag = None,
    output: RowsOutputFlag = "-",
    seed: SeedFlag = None,
    set: SetFlag = None,
    **reading: Any,
) -> None:
    """Show each observed row, had things been otherwise.

    \b
    Examples:
      causal counterfactual causal.yaml data.csv --do T=1
      causal counterfactual causal.yaml data.csv --do 'T=T+10' -o raised.csv
    """
    from causalcli.api.counterfactual import counterfactual as run

    run(spec, data, do=do, seed=seed, set=set, output=output, **reading)
