"""Opening data: a file, standard input or a frame."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.values import Column, Labels
from causalcli.options.analysis import Reading
from causalcli.results.base import Notice
from causalcli.tables.table import Source, Table, Use


class _Frame(Source):
    def __init__(self, frame: Any, name: str) -> None:
        self.name, self._frame = name, frame
        self._keys = {str(key): key for key in frame.columns}
        self.columns = tuple(self._keys)

    def find(self, name: str) -> str | None:
        matches = [name] if name in self._keys else [one for one in self.columns if one.lower() == name.lower()]
        return matches[0] if len(matches) == 1 else None

    def read(self, uses: Mapping[str, Use]) -> Table:
        return Table({name: self._column(name) for name in uses}, len(self._frame))

    def _column(self, name: str) -> Column:
        values = self._frame[self._keys[name]].to_numpy()
        if values.dtype.kind in "iuf":
            return np.asarray(values, dtype=float)
        index: dict[str, int] = {}
        codes = [-1 if one is None or one != one else index.setdefault(str(one), len(index)) for one in values]
        return Labels(np.array(codes), tuple(index))

    def blocks(self, uses: Mapping[str, Use]) -> Iterator[Table]:
        yield self.read(uses)

    def estimated_rows(self) -> int:
        return len(self._frame)

    def locate(self, row: int) -> str:
        return f"row {row + 1}"

    @property
    def notices(self) -> tuple[Notice, ...]:
        return ()


@contextmanager
def open_data(data: object, reading: Reading) -> Iterator[Source]:
    if not isinstance(data, str | os.PathLike):
        yield _Frame(data, "data frame")
        return
    import polars as pl

    try:
        source = sys.stdin.buffer.read() if data == "-" else os.fspath(data)
        frame = pl.read_csv(source, infer_schema_length=None, glob=False, null_values=["NA", *reading.na])
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read {data}: {error}") from None
    yield _Frame(frame, "stdin" if data == "-" else os.fspath(data))
