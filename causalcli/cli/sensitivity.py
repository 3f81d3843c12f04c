"""`causal sensitivity`."""

from typing import Annotated, Any

import typer

from causalcli.cli.flags import DataArgument, Format, FormatFlag, SpecFlag, with_options
from causalcli.cli.output import finish
from causalcli.options.commands import RECORDS


@with_options(*RECORDS["sensitivity"])
def sensitivity(
    data: DataArgument = None,
    spec: SpecFlag = None,
    format: FormatFlag = Format.TABLE,
    plot: Annotated[
        str | None, typer.Option("--plot", metavar="FILE", help="Draw the contours and the heat map, as .svg or .png.")
    ] = None,
    **options: Any,
) -> None:
    """Show how much hidden confounding would change the answer.

    \b
    Examples:
      causal sensitivity data.csv --adjust W
      causal sensitivity data.csv -a age,sex --benchmark age --plot bias.svg
      causal sensitivity data.csv -a W --on-treatment 0:0.3:4 --on-outcome 0:1:5
    """
    from causalcli.api.sensitivity import sensitivity

    finish(sensitivity(data, spec=spec, plot=plot, **options), format)
