"""`causal estimate`."""

from typing import Annotated, Any

import typer

from causalcli.cli.flags import DataArgument, Format, FormatFlag, SchedulerFlag, SpecFlag, with_options
from causalcli.cli.output import finish
from causalcli.errors import InputError
from causalcli.options.commands import RECORDS


@with_options(*RECORDS["estimate"])
def estimate(
    data: DataArgument = None,
    spec: SpecFlag = None,
    format: FormatFlag = Format.TABLE,
    summary: Annotated[bool, typer.Option("--summary", help="Add statsmodels' own table.")] = False,
    plot: Annotated[
        str | None, typer.Option("--plot", metavar="FILE", help="Draw the estimates, as .svg or .png.")
    ] = None,
    scheduler: SchedulerFlag = None,
    **options: Any,
) -> None:
    """Estimate the effect, beside the naive comparison.

    \b
    Examples:
      causal estimate data.csv --adjust W
      causal estimate data.csv --spec causal.yaml --format json
      causal estimate data.csv -t drug -y pain -a 'age,C(site)' --method aipw

    \b
    Other designs:
      causal estimate ab.csv -t arm -y revenue --split equal
      causal estimate states.csv -t law -y crime --unit state --time year
      causal estimate pupils.csv -y income --running score --cutoff 60
      causal estimate cohort.csv -t drug -y months --event died --at 60 -a age
      causal estimate men.csv -t school -y wage --instrument distance
      causal estimate trial.csv -t drug -y pain --through sleep
    """
    if summary and format.is_bare_table:
        raise InputError(
            f"--format {format} holds only the table of effects", "leave out --summary, or use another format"
        )
    from causalcli.api.estimate import estimate

    finish(estimate(data, spec=spec, summary=summary, plot=plot, scheduler=scheduler, **options), format)
