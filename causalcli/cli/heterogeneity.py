"""`causal heterogeneity`."""

from typing import Annotated, Any

import typer

from causalcli.cli.flags import DataArgument, Format, FormatFlag, SpecFlag, with_options
from causalcli.cli.output import finish, takes_stdout
from causalcli.errors import InputError
from causalcli.options.commands import RECORDS


@with_options(*RECORDS["heterogeneity"])
def heterogeneity(
    data: DataArgument = None,
    spec: SpecFlag = None,
    format: FormatFlag = Format.TABLE,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write each row with its effect and interval."),
    ] = None,
    predict: Annotated[
        str | None, typer.Option("--predict", metavar="FILE", help="New rows to write with -o, in place of the data's.")
    ] = None,
    plot: Annotated[
        str | None, typer.Option("--plot", metavar="FILE", help="Draw the four answers, as .svg or .png.")
    ] = None,
    **options: Any,
) -> None:
    """Find who benefits, and whether targeting is worth it.

    \b
    Examples:
      causal heterogeneity data.csv --adjust age,income,region
      causal heterogeneity data.csv -s causal.yaml --cost 0.5 --plot who.svg
      causal heterogeneity data.csv --adjust-all --predict new.csv -o scored.csv
    """
    if predict is not None and output is None:
        raise InputError("--predict needs somewhere to write its rows", "add -o FILE, or -o - for stdout")
    taken = takes_stdout(format, output=output)
    from causalcli.api.heterogeneity import run

    finish(run(data, spec, predict, output, plot, options, keeps_rows=False), format, stdout_taken=taken)
