"""`causal simulate`."""

from typing import Annotated

import typer

from causalcli.cli.flags import SchedulerFlag, SpecArgument
from causalcli.cli.model_flags import DoFlag, RowsOutputFlag, SeedFlag, SetFlag


def simulate(
    spec: SpecArgument,
    n: Annotated[
        str | None, typer.Option("-n", "--n", metavar="ROWS", help="How many rows. Default: the spec's, else 10000.")
    ] = None,
    seed: SeedFlag = None,
    output: RowsOutputFlag = "-",
    set: SetFlag = None,
    do: DoFlag = None,
    with_latent: Annotated[bool, typer.Option("--with-latent", help="Write the latent variables too.")] = False,
    potential_outcomes: Annotated[
        bool, typer.Option("--potential-outcomes", help="Add each row's outcome under each treatment: Y_do_0, Y_do_1.")
    ] = False,
    scheduler: SchedulerFlag = None,
) -> None:
    """Draw rows from a spec.

    An output that ends in / is a folder of Parquet parts.

    \b
    Examples:
      causal simulate causal.yaml -o data.csv
      causal simulate causal.yaml -n 1e6 --set effect=0.5 -o data.parquet
      causal simulate causal.yaml -n 1e7 -o rows/
      causal simulate causal.yaml --do 'T=W>0'
      causal simulate causal.yaml | causal estimate --adjust W
    """
    from causalcli.api.simulate import simulate as run

    run(
        spec,
        n,
        seed=seed,
        set=set,
        do=do,
        with_latent=with_latent,
        potential_outcomes=potential_outcomes,
        output=output,
        scheduler=scheduler,
    )
