"""The cells of a Parquet or Arrow file. Polars reads them fastest, but hides the metadata and fails on some types."""

import copy
import json
import re
import zoneinfo
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl
from arro3 import io as arrow_io
from arro3.core import Array, DataType, RecordBatch, RecordBatchReader, Schema

from causalcli.errors import InputError
from causalcli.parallel import ordered_map
from causalcli.tables.formats import Format
from causalcli.tables.part import Cells, ColumnRequest, Part, block_ranges, block_rows, unusable_type
from causalcli.tables.polars_frames import polars_cells

_SLICE_ROWS = 2_000_000
_BATCH_ROWS = 65_536
_POLARS_TYPES = (
    *(DataType.is_null, DataType.is_boolean, DataType.is_integer, DataType.is_floating, DataType.is_decimal128),
    *(DataType.is_date, DataType.is_time, DataType.is_duration),
    *(DataType.is_string, DataType.is_large_string, DataType.is_string_view, DataType.is_dictionary),
    *(DataType.is_binary, DataType.is_large_binary, DataType.is_binary_view, DataType.is_fixed_size_binary),
    *(DataType.is_list, DataType.is_large_list, DataType.is_fixed_size_list, DataType.is_map),
)
_ENDINGS = {Format.PARQUET: b"PAR1", Format.ARROW: b"ARROW1"}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def arrow_part(path: Path, name: str, form: Format, *, shared: bool) -> Part:
    """`shared` says that other processes can open `path`."""
    with _errors(name, form):
        _require_ending(path, form)
        try:
            schema = _batch_reader(path, form).schema
        except BaseException as error:
            if form is Format.ARROW_STREAM or not _is_failure(error):
                raise
            return _ScannedPart(path, name, form, None, shared=shared)  # Polars writes types of its own too
        if form is Format.ARROW_STREAM or not all(map(_suits_polars, schema.types)) or _has_foreign_codes(form, schema):
            return _BatchedPart(path, name, form, schema)
        return _ScannedPart(path, name, form, schema, shared=shared)


def _has_foreign_codes(form: Format, schema: Schema) -> bool:
    """pandas leaves the code -1 under a missing category, which Arrow allows and Polars' own reader refuses."""
    is_by_polars = any(key.startswith(b"_PL_") for index in range(len(schema)) for key in schema.field(index).metadata)
    return form is Format.ARROW and not is_by_polars and any(map(DataType.is_dictionary, schema.types))


class _ArrowPart(Part):
    def __init__(self, path: Path, name: str, form: Format) -> None:
        self._path, self.name, self._form = path.absolute(), name, form

    def _describe(self, names: Sequence[str], schema: Schema | None) -> None:
        self.header = ["" if _UNNAMED_INDEX.fullmatch(name) else name for name in names]
        if schema is not None:
            self.index_columns, categorical = _pandas_metadata(schema)
            encoded = zip(names, map(DataType.is_dictionary, schema.types), strict=True)
            self.categorical_columns = frozenset(categorical | {name for name, is_coded in encoded if is_coded})

    def _cells(self, column: pl.Series, request: ColumnRequest) -> Cells:
        return polars_cells(column, request.use, categorical=column.name in self.categorical_columns)


class _ScannedPart(_ArrowPart):
    def __init__(self, path: Path, name: str, form: Format, schema: Schema | None, *, shared: bool) -> None:
        super().__init__(path, name, form)
        self._shared = shared
        with self._scan() as scan:
            self._describe(scan.collect_schema().names(), schema)
            self._rows = range(scan.select(pl.len()).collect().item())

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        scan = pl.scan_parquet if self._form is Format.PARQUET else pl.scan_ipc
        with _errors(self.name, self._form):
            yield scan(self._path, glob=False, hive_partitioning=False)

    def chunks(
        self, requests: Sequence[ColumnRequest], *, whole: bool = False
    ) -> Iterator[tuple[int, Sequence[Cells]]]:
        # Slices, because Polars' own batches run ahead of their reader by hundreds of megabytes.
        # At times it also takes as much memory as a whole row group of the columns, so it gets a third at once.
        thirds = [pl.nth([one.index for one in requests[start::3]]) for start in range(min(len(requests), 3))]
        for rows in block_ranges(self._rows, len(requests)):
            with self._scan() as scan:
                block = scan.slice(rows.start, len(rows))
                found = {column.name: column for third in thirds for column in block.select(third).collect()}
            pairs = [(found[self.header[one.index]], one) for one in requests]
            spread = ordered_map if len(rows) > _BATCH_ROWS else map
            yield len(rows), list(spread(lambda pair: self._cells(*pair), pairs))

    def estimated_rows(self) -> int:
        return len(self._rows)

    def stored_frame(self) -> pl.DataFrame:
        with self._scan() as scan:
            return scan.collect()

    def locate(self, row: int) -> str:
        return super().locate(self._rows.start + row)

    def slices(self) -> list[Part] | None:
        if not self._shared:
            return None
        parts: list[Part] = []
        for start in range(0, len(self._rows), _SLICE_ROWS):
            part = copy.copy(self)
            part._rows = self._rows[start : start + _SLICE_ROWS]
            parts.append(part)
        return parts


class _BatchedPart(_ArrowPart):
    """Read from start to end, so that Polars sees only the columns that are wanted."""

    def __init__(self, path: Path, name: str, form: Format, schema: Schema) -> None:
        super().__init__(path, name, form)
        self._names = schema.names
        self._describe(self._names, schema)

    def _batches(self) -> Iterator[RecordBatch]:
        with _errors(self.name, self._form):
            yield from _batch_reader(self._path, self._form)

    def _blocks(self, indexes: Sequence[int]) -> Iterator[tuple[int, list[pl.Series]]]:
        waiting: list[list[pl.Series]] = []
        rows = 0
        for batch in self._batches():
            waiting.append([_series(self._names[index], batch.column(index)) for index in indexes])
            rows += batch.num_rows
            if rows >= block_rows(len(indexes)):
                yield rows, [pl.concat(pieces) for pieces in zip(*waiting, strict=True)]
                waiting, rows = [], 0
        if waiting:
            yield rows, [pl.concat(pieces) for pieces in zip(*waiting, strict=True)]

    def chunks(
        self, requests: Sequence[ColumnRequest], *, whole: bool = False
    ) -> Iterator[tuple[int, Sequence[Cells]]]:
        for rows, columns in self._blocks([request.index for request in requests]):
            yield rows, [self._cells(column, request) for column, request in zip(columns, requests, strict=True)]

    @cached_property
    def _rows(self) -> int:
        return sum(batch.num_rows for batch in self._batches())

    def estimated_rows(self) -> int:
        return self._rows

    def stored_frame(self) -> pl.DataFrame:
        frames = [pl.DataFrame(columns) for _, columns in self._blocks(range(len(self._names)))]
        return pl.concat(frames) if frames else pl.DataFrame(schema=self._names)


@contextmanager
def _errors(name: str, form: Format) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not _is_failure(error):
            raise
        reason = str(error).partition("\n")[0]
        fix = "the file may be truncated or damaged; copy or export it again"
        raise InputError(f"cannot read {name} as {form}: {reason}", fix) from None


def _is_failure(error: BaseException) -> bool:
    """Whether a library could not read the file. arro3 raises plain `Exception`, and has no name for its panics."""
    if isinstance(error, InputError | MemoryError):
        return False
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


def _require_ending(path: Path, form: Format) -> None:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 6, 0))
        if not file.read().endswith(_ENDINGS.get(form, b"")):
            raise ValueError("its end is missing")


def _batch_reader(path: Path, form: Format) -> RecordBatchReader:
    if form is Format.PARQUET:
        return arrow_io.read_parquet(path, batch_size=_BATCH_ROWS)
    return arrow_io.read_ipc(path) if form is Format.ARROW else arrow_io.read_ipc_stream(path)


def _pandas_metadata(schema: Schema) -> tuple[frozenset[str], set[str]]:
    """The columns that were a frame's index, and those that were categorical."""
    described: Mapping[str, list[object]] = json.loads(schema.metadata.get(b"pandas", b"{}"))
    index = frozenset(name for name in described.get("index_columns", []) if isinstance(name, str))
    columns = (column for column in described.get("columns", []) if isinstance(column, dict))
    return index, {str(one.get("field_name", one["name"])) for one in columns if one["pandas_type"] == "categorical"}


def _suits_polars(kind: DataType) -> bool:
    if DataType.is_timestamp(kind):
        return _is_named_zone(kind.tz or "UTC")
    if DataType.is_struct(kind):
        return all(_suits_polars(field.type) for field in kind.fields)
    return any(test(kind) for test in _POLARS_TYPES) and (kind.value_type is None or _suits_polars(kind.value_type))


def _is_named_zone(zone: str) -> bool:
    try:
        return zone in ("UTC", "+00:00") or bool(zoneinfo.ZoneInfo(zone))
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return False


def _series(name: str, array: Array) -> pl.Series:
    kind = array.type
    if _suits_polars(kind):
        return pl.Series(array).alias(name)
    if DataType.is_decimal(kind) or re.fullmatch(r"[+-]\d\d:\d\d", kind.tz or ""):
        return _series(name, array.cast(DataType.string()))
    if kind.tz and kind.time_unit:
        return _series(name, array.cast(DataType.timestamp(kind.time_unit, tz="UTC")))
    raise unusable_type(name, repr(kind).strip().removeprefix("arro3.core.DataType<").removesuffix(">"))
