"""`causal report`."""

from typing import Annotated, Any

import typer

from causalcli.cli.flags import DataArgument, Format, FormatFlag, JunitFlag, SpecFlag, with_options
from causalcli.cli.output import finish, takes_stdout
from causalcli.options.commands import RECORDS

_DEFAULT_OUTPUT = "report.html"


@with_options(*RECORDS["report"])
def report(
    data: DataArgument = None,
    spec: SpecFlag = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help=f"An .html file, or - for stdout. Default: {_DEFAULT_OUTPUT}."
        ),
    ] = None,
    format: FormatFlag = Format.TABLE,
    junit: JunitFlag = None,
    plot: Annotated[
        str | None, typer.Option("--plot", metavar="FILE", help="Also write the sensitivity plots, as .svg or .png.")
    ] = None,
    **options: Any,
) -> None:
    """Write the whole analysis as one HTML file.

    It exits 1 if a check fails, and still writes the file.

    \b
    Examples:
      causal report data.csv --spec causal.yaml
      causal report data.csv --adjust age,sex --benchmark age -o smoking.html
      causal report data.csv --spec causal.yaml --strict --junit checks.xml
    """
    from causalcli.api.report import as_default_output, report

    taken = takes_stdout(format, output=output, junit=junit)
    target = as_default_output(_DEFAULT_OUTPUT) if output is None else output
    finish(report(data, spec=spec, output=target, junit=junit, plot=plot, **options), format, stdout_taken=taken)
