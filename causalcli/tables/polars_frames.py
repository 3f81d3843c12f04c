"""The cells of a Polars frame, and of a column that Polars has read."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from causalcli.expressions.values import MISSING_WORDS, Floats
from causalcli.tables.cells import LEADING_ZERO
from causalcli.tables.part import (
    Cells,
    ColumnRequest,
    Part,
    TextCells,
    block_ranges,
    spelled,
    too_long_for_floats,
    unusable_type,
    widened,
)
from causalcli.tables.use import Use

_AS_IN_NUMPY = (pl.Float64, pl.Int64, pl.Int32, pl.Int16, pl.Int8)
_FEW_PIECES = 100


class PolarsPart(Part):
    def __init__(self, frame: pl.DataFrame, name: str) -> None:
        self._frame, self.name, self.header = frame, name, frame.columns

    def chunks(
        self, requests: Sequence[ColumnRequest], *, whole: bool = False
    ) -> Iterator[tuple[int, Sequence[Cells]]]:
        columns = [(self._frame.to_series(request.index), request.use) for request in requests]
        for rows in block_ranges(range(self._frame.height), len(requests), whole=whole):
            yield len(rows), [polars_cells(column.slice(rows.start, len(rows)), use) for column, use in columns]

    def estimated_rows(self) -> int:
        return self._frame.height

    def stored_frame(self) -> pl.DataFrame:
        return self._frame


def polars_cells(column: pl.Series, use: Use, *, categorical: bool = False) -> Cells:
    """`categorical` says that the file marks the column so, which Polars keeps only for text."""
    name, dtype = column.name, column.dtype
    column = column.alias("cells")  # Polars would take a name such as ^a$ for a pattern
    if isinstance(dtype, pl.Extension):
        if dtype.ext_name() != "pandas.interval":
            raise unusable_type(name, dtype.ext_name())
        return text_cells(_intervals(column.ext.storage(), dtype.ext_metadata()), categorical=True)
    if dtype == pl.Boolean:
        return TextCells(column.cast(pl.Int8).fill_null(-1).to_numpy(), ("False", "True"))
    if dtype.is_numeric() or dtype == pl.Null:
        is_narrow = dtype in (pl.Float16, pl.Float32)
        values = widened(column.to_numpy()) if is_narrow else _floats(column)
        if dtype.is_float() and categorical:
            return replace(spelled(values), categorical=True)
        if dtype.is_float() or not (categorical or too_long_for_floats(values, use)):
            return values
    elif dtype in (pl.Duration, pl.Time) and use.wants_categories:
        column = column.dt.to_string("iso")
    elif dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Date, pl.Datetime):
        raise unusable_type(name, dtype)
    return text_cells(column.cast(pl.String), categorical=categorical or dtype in (pl.Categorical, pl.Enum))


def _floats(column: pl.Series) -> Floats:
    pieces = column.get_chunks()
    if column.dtype not in _AS_IN_NUMPY or column.has_nulls() or not 1 <= len(pieces) <= _FEW_PIECES:
        return column.cast(pl.Float64).to_numpy()
    if len(pieces) == 1:
        return np.asarray(column.to_numpy(), dtype=float)
    return np.concatenate([piece.to_numpy() for piece in pieces], dtype=float)  # Polars would copy to cast, and to join


def _intervals(ends: pl.Series, metadata: str | None) -> pl.Series:
    """The bins of `pandas.cut`, spelled as pandas does: (0, 11]."""
    closed = json.loads(metadata or "{}").get("closed", "right")
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    left, right = (ends.struct.field(side).cast(pl.String) for side in ("left", "right"))
    return opening + left + ", " + right + closing


def text_cells(column: pl.Series, *, categorical: bool = False, decimal_comma: bool = False) -> TextCells:
    levels = column.drop_nulls().unique(maintain_order=True)
    codes = column.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
    return TextCells(codes.to_numpy(), tuple(levels.to_list()), categorical, decimal_comma)


def written_cells(column: pl.Series, request: ColumnRequest, decimal_comma: bool = False) -> Cells:
    """Numbers, if every cell is plainly one or missing; otherwise the text, for the rules to judge."""
    if column.dtype == pl.Float64:
        return column.to_numpy()
    if not request.as_text and _numbers(column.head(20), request, decimal_comma) is not None:
        values = _numbers(column, request, decimal_comma)
        if values is not None:
            return values
    return text_cells(column, decimal_comma=decimal_comma)


def _numbers(column: pl.Series, request: ColumnRequest, decimal_comma: bool) -> Floats | None:
    plain = column.str.replace_many([",", "."], [".", ","]) if decimal_comma else column
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        plain = plain.str.strip_chars()
        numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        words = column.filter(numbers.is_null()).drop_nulls().unique()
        if not all(word.strip().lower() in MISSING_WORDS or not word.strip() for word in words):
            return None
    values = numbers.to_numpy()
    # A sign or a zero sorts before 1, and comparing is many times as quick as matching.
    has_codes = request.use.wants_categories and plain.filter(plain < "1").str.contains(LEADING_ZERO.pattern).any()
    return None if has_codes or too_long_for_floats(values, request.use) else values
