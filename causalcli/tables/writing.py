"""Columns to CSV, gzipped CSV or Parquet, a chunk at a time."""

import gzip
import io
import os
import re
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import polars as pl

from causalcli.errors import InputError
from causalcli.expressions.values import Column, Labels, Mask
from causalcli.files import FilePath, Output
from causalcli.tables.cells import EXACT_BELOW
from causalcli.tables.interrupts import allow_interrupts

_BATCH_CELLS = 50_000  # that each of Polars' threads holds as text
_PIECE_BYTES = 16 << 20
_GROUP_CELLS, _MOST_GROUP_ROWS = 2_000_000, 1 << 17  # of a Parquet row group
_NOT_WRITTEN = (".xlsx", ".xls", ".dta", ".sav", ".json", ".jsonl", ".yaml", ".yml", ".feather", ".arrow", ".rds")
_NOT_COMPRESSED = (".zip", ".zst", ".bz2", ".xz")


@dataclass(frozen=True, eq=False)
class Change:
    """New cells for a column that was read."""

    values: Column  # for every row
    rows: Mask  # those that take their new value


class _Batches(io.RawIOBase):
    """Keeps what Polars writes as it comes, which saves copying it into one growing buffer."""

    def __init__(self) -> None:
        self.batches: list[bytes] = []

    def write(self, batch: Any) -> int:
        self.batches.append(bytes(batch))
        return len(batch)


@dataclass(frozen=True)
class RowFormat:
    """The format that the ending of a name asks for. Without one, as for `-`, it is CSV."""

    path: FilePath

    def __post_init__(self) -> None:
        if self._name.removesuffix(".gz").endswith((*_NOT_WRITTEN, *_NOT_COMPRESSED)) or ".parquet.gz" in self._name:
            raise InputError(
                f"cannot write the format of {self.path}", "end the name in .csv, .tsv, .csv.gz or .parquet"
            )

    @property
    def _name(self) -> str:
        return Path(self.path).name.lower()

    @property
    def is_parquet(self) -> bool:
        return self._name.endswith((".parquet", ".pq"))

    def frame(self, columns: Mapping[str, Column], whole: Collection[str] = ()) -> pl.DataFrame:
        """In Parquet the columns in `whole` are integers. In text, no whole number has a decimal point."""
        return pl.DataFrame(
            [
                _stored_series(name, column, name in whole) if self.is_parquet else text_series(name, column)
                for name, column in columns.items()
            ]
        )

    def encoded(self, frame: pl.DataFrame, *, header: bool = False) -> list[bytes]:
        """A chunk as text. Chunks are independent, so threads can share the work: gzip members join into one file."""
        text = _Batches()
        separator = "\t" if self._name.removesuffix(".gz").endswith(".tsv") else ","
        batch = min(1 + _BATCH_CELLS // frame.width, 8192)
        frame.write_csv(cast("IO[bytes]", text), include_header=header, separator=separator, batch_size=batch)
        return [gzip.compress(b"".join(text.batches), 1, mtime=0)] if self._name.endswith(".gz") else text.batches

    def write_text(self, output: Output, empty: pl.DataFrame, chunks: Iterator[list[bytes]]) -> None:
        """`empty` gives the header, which waits for the first chunk so that an early failure prints nothing."""
        allow_interrupts()
        with output.opened() as stream:
            header = self.encoded(empty, header=True)
            for chunk in chunks:
                stream.writelines([*header, *chunk])
                header = chunk = []  # a wide chunk is tens of megabytes, and the next is on its way
            stream.writelines(header)

    def write_parquet(self, output: Output, empty: pl.DataFrame, frames: Iterator[pl.DataFrame]) -> None:
        """Polars has no stable way to add rows to a file, so all but the last piece wait on disk to be joined."""
        allow_interrupts()
        # Leaving early removes the pieces first, which ends a join that is under way.
        with output.opened() as stream, ThreadPoolExecutor(1) as pool, output.scratch_folder() as folder:
            stored: list[pl.LazyFrame] = []
            held, size = [empty], 0.0
            try:
                for frame in frames:
                    if size > _PIECE_BYTES:
                        piece = folder / f"{len(stored)}.arrow"
                        pl.concat(held).write_ipc(piece)
                        stored.append(pl.scan_ipc(piece, glob=False, hive_partitioning=False))
                        held, size = [], 0
                    held.append(frame)
                    size += frame.estimated_size()
                rows = pl.concat([*stored, pl.concat(held).lazy()], parallel=False)
                # Left to Polars, the groups' sizes would depend on its number of threads.
                group = min(max(_GROUP_CELLS // empty.width, 1000), _MOST_GROUP_ROWS)
                # On another thread, so that signals still arrive here.
                pool.submit(rows.sink_parquet, stream, row_group_size=group).result()
            except (pl.exceptions.PolarsError, OSError) as error:
                # Polars calls a full disk a damaged file. On Windows its number is not an errno.
                if os.name == "posix" and (found := re.search(r"\(os error (\d+)\)", str(error))):
                    raise OSError(int(found[1]), os.strerror(int(found[1]))) from None
                if isinstance(error, OSError):
                    raise
                raise OSError(str(error).splitlines()[0]) from None

    def write(self, output: Output, frame: pl.DataFrame) -> None:
        if self.is_parquet:
            self.write_parquet(output, frame.clear(), iter([frame]))
        else:
            self.write_text(output, frame.clear(), map(self.encoded, frame.iter_slices(100_000)))


def _stored_series(name: str, values: Column, whole: bool) -> pl.Series:
    if isinstance(values, Labels):
        return text_series(name, values)
    if whole and (np.abs(values) >= 2.0**63).any():
        raise InputError(f"{name} is too large for a column of integers", "divide its function by 1 to make it real")
    return pl.Series(name, values, nan_to_null=True).cast(pl.Int64 if whole else pl.Float64)


def text_series(name: str, values: Column) -> pl.Series:
    """Of whichever type Polars writes as the wanted text: every digit, and no `.0`."""
    if isinstance(values, Labels):
        return pl.Series(name, [*values.levels, None], dtype=pl.String).gather(values.codes)
    is_whole = values == np.floor(values)
    if is_whole.all() and np.abs(values).max(initial=0) < EXACT_BELOW:
        return pl.Series(name, values.astype(np.int64))
    if not is_whole.any():
        return pl.Series(name, values, nan_to_null=bool(np.isnan(values).any()))
    return pl.Series(name, values + 0.0, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
