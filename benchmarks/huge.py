"""More rows than the memory allowed. The files, about 6 GB and as much again for spooled stdin, last for the case."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.comparison import Case, Comparison, Size, short
from benchmarks.environment import SCRATCH
from benchmarks.inputs import confounded
from benchmarks.sides import command

_PARTS = 50


def _write(rows: int, csv: Path, parts: Path) -> dict[bool, float]:
    """Returns the estimate by the normal equations, with and without the weights."""
    rng, products = np.random.default_rng(0), np.zeros((2, 5, 5))
    parts.mkdir()
    with csv.open("wb") as stream:
        for number in range(_PARTS):
            part = confounded(rng, rows // _PARTS, 2).with_columns(pl.col(pl.Float64).round(4))
            part = part.with_columns(weight=rng.integers(1, 4, len(part)), G=rng.integers(1000, size=len(part)))
            part.write_parquet(parts / f"part-{number:02}.parquet")
            part.write_csv(stream, include_header=not number)
            columns = part.select("T", "X1", "X2", pl.lit(1.0), "Y").to_numpy()
            products += [columns.T @ columns, columns.T * part["weight"].to_numpy() @ columns]
    return {bool(weighted): np.linalg.solve(sums[:4, :4], sums[:4, 4])[0] for weighted, sums in enumerate(products)}


def larger_than_memory(size: Size) -> Iterator[Comparison]:
    rows, csv, parts = size(100_000_000), SCRATCH / "rows.csv", SCRATCH / "parts"
    estimates = _write(rows, csv, parts)
    for work, weighted, ours in (
        ("estimate, {} rows, Parquet parts", False, command("estimate", parts, adjust="X1,X2")),
        ("estimate, {} rows, CSV", False, command("estimate", csv, adjust="X1,X2")),
        ("estimate, {} rows, CSV on stdin", False, command("estimate", adjust="X1,X2", stdin=csv)),
        (
            "estimate, weights and clusters, {} rows, Parquet parts",
            True,
            command("estimate", parts, adjust="X1,X2", weights="weight", cluster="G"),
        ),
        ("sensitivity, {} rows, Parquet parts", False, command("sensitivity", parts, adjust="X1,X2")),
    ):
        expected = ("the normal equations", {"estimate": estimates[weighted]})
        yield Comparison(work.format(short(rows)), ours, expected=expected, megabytes=1000)


CASES: dict[str, Case] = {"rows": larger_than_memory}
