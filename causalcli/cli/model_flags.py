"""Flags of the commands that run a spec's functions."""

from typing import Annotated

import typer

SeedFlag = Annotated[
    str | None, typer.Option("--seed", metavar="INTEGER", help="Fixes every draw. Default: the spec's, else 0.")
]
SetFlag = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=NUMBER", help="Override one of the params.")]
DoFlag = Annotated[
    list[str] | None,
    typer.Option(
        "--do",
        metavar="NAME=VALUE",
        help="Intervene with a value (T=1), a shift (T=T+1), a rule ('T=W>0') or a draw ('T=bernoulli(0.5)').",
    ),
]
RowsOutputFlag = Annotated[
    str,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A .csv, .tsv, .csv.gz or .parquet file. Default: CSV on stdout.",
        show_default=False,
    ),
]
