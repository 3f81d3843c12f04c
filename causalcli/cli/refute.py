"""`causal refute`."""

from typing import Any

from causalcli.cli.flags import DataArgument, Format, FormatFlag, JunitFlag, SpecFlag, with_options
from causalcli.cli.output import finish, takes_stdout
from causalcli.options.commands import RECORDS


@with_options(*RECORDS["refute"])
def refute(
    data: DataArgument = None,
    spec: SpecFlag = None,
    format: FormatFlag = Format.TABLE,
    junit: JunitFlag = None,
    **options: Any,
) -> None:
    """Try to break the estimate; exit 1 if a check fails.

    \b
    Examples:
      causal refute data.csv --adjust W
      causal refute data.csv --spec causal.yaml --strict --junit checks.xml
      causal refute data.csv -a W --negative-control earlier_outcome
      causal refute ab.csv -t arm -y revenue --split equal --expect '> 0'
    """
    from causalcli.api.refute import refute

    taken = takes_stdout(format, junit=junit)
    finish(refute(data, spec=spec, junit=junit, **options), format, stdout_taken=taken)
