"""`causal study`."""

from typing import Annotated, Any

import typer

from causalcli.cli.flags import Format, FormatFlag, SchedulerFlag, SpecArgument, with_options
from causalcli.cli.model_flags import SetFlag
from causalcli.cli.output import finish
from causalcli.options.commands import RECORDS


@with_options(*RECORDS["study"])
def study(
    spec: SpecArgument,
    n: Annotated[
        list[str] | None,
        typer.Option("-n", "--n", metavar="ROWS", help="One size or several. Default: the spec's, else 1000."),
    ] = None,
    set: SetFlag = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option("--sweep", metavar="NAME=VALUES", help="Try each value of a param: effect=0,0.2 or effect=0:1:5."),
    ] = None,
    plot: Annotated[str | None, typer.Option("--plot", metavar="FILE", help="Draw the curves, as SVG or PNG.")] = None,
    scheduler: SchedulerFlag = None,
    format: FormatFlag = Format.TABLE,
    **options: Any,
) -> None:
    """Find an analysis's bias, coverage and power by simulation.

    \b
    Examples:
      causal study causal.yaml -n 500,2000 --method ols,ipw
      causal study causal.yaml --no-adjust
      causal study causal.yaml --sweep effect=0,0.1,0.2 --plot study.svg
      causal study causal.yaml --power 0.8
      causal study causal.yaml --refute --runs 100
    """
    from causalcli.api.study import study as run

    finish(run(spec, n, set=set, sweep=sweep, plot=plot, scheduler=scheduler, **options), format)
