"""`causal fit`."""

import sys
from typing import Annotated, Any

import typer

from causalcli.cli.flags import DataArgument, Format, FormatFlag, SpecArgument, with_options
from causalcli.cli.output import finish
from causalcli.errors import InputError
from causalcli.options.commands import RECORDS


@with_options(*RECORDS["fit"])
def fit(
    spec: SpecArgument,
    data: DataArgument = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Where to write the spec. Default: stdout."),
    ] = None,
    format: FormatFlag = Format.TABLE,
    **reading: Any,
) -> None:
    """Learn a spec from a graph and data.

    \b
    Examples:
      causal fit graph.yaml data.csv -o learned.yaml
      causal study learned.yaml --power 0.8
    """
    from causalcli.api.fit import fit as run

    if format.is_bare_table and output in (None, "-"):
        raise InputError(f"the learned spec and --format {format} would both go to stdout", "give -o a file")
    result = run(spec, data, output=None if output == "-" else output, **reading)
    if result.output is not None or format is Format.JSON:
        finish(result, format)
    sys.stdout.write(result.yaml)
    sys.stdout.flush()
    sys.stderr.write("\n" + result.render(format.value))
