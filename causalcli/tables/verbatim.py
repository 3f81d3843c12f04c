"""A whole table as its owner saved it, to be written again with only some cells changed."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from causalcli.expressions.values import Labels
from causalcli.memory import require_memory
from causalcli.tables.cells import LEADING_ZERO, MISSING_WORDS
from causalcli.tables.part import Cells, Request, Text
from causalcli.tables.polars_frames import ParquetPart, PolarsPart
from causalcli.tables.source import Member, PartsSource
from causalcli.tables.table import Source, Use
from causalcli.tables.writing import Change, text_series

_COMMA_NUMBER = r"^\s*([+-]?[0-9]*),([0-9]+(?:[eE][+-]?[0-9]+)?)\s*$"


@dataclass(frozen=True, eq=False)
class Verbatim:
    frame: pl.DataFrame
    is_text: bool  # the format has no types, so each cell is as it was spelled

    def changed(self, changes: Mapping[str, Change]) -> "Verbatim":
        columns = (_changed(self.frame[name], change) for name, change in changes.items() if change.rows.any())
        return Verbatim(self.frame.with_columns(columns), self.is_text)

    def typed(self) -> pl.DataFrame:
        """With numbers as numbers, wherever that loses nothing."""
        return pl.DataFrame([_typed(column) for column in self.frame]) if self.is_text else self.frame


def read_verbatim(source: Source) -> Verbatim:
    assert isinstance(source, PartsSource)
    require_memory(48 * len(source.columns) * source.estimated_rows(), f"holding {source.name}", "use fewer rows")
    parts = [_of_member(member) for member in source._members]
    return Verbatim(pl.concat([part.frame for part in parts], how="diagonal_relaxed"), parts[0].is_text)


def _of_member(member: Member) -> Verbatim:
    part, is_text = member.part, False
    if isinstance(part, PolarsPart):
        frame = part._frame
    elif isinstance(part, ParquetPart):
        with part._scan() as scan:
            frame = scan.collect()
    else:
        names = list(part.header)
        while not names[-1]:
            names.pop()
        requests = [
            Request(member.index(name) or 0 if name else at, Use.CATEGORY, True) for at, name in enumerate(names)
        ]
        names = [name or (f"column {at + 1}" if at else "") for at, name in enumerate(names)]
        chunks = (pl.DataFrame(list(map(_spelled, names, cells))) for _, cells in part.chunks(requests))
        frame, is_text = pl.concat(chunks), True
    constants = {name: pl.lit(value) for name, value in member.constants.items() if name not in frame.columns}
    return Verbatim(frame.with_columns(**constants), is_text)


def _spelled(name: str, cells: Cells) -> pl.Series:
    column = text_series(name, cells).cast(pl.String)
    return column.str.replace(_COMMA_NUMBER, "${1}.${2}") if isinstance(cells, Text) and cells.decimal_comma else column


def _changed(old: pl.Series, change: Change) -> pl.Series:
    new, rows = text_series(old.name, change.values), pl.Series(change.rows)
    if old.dtype == pl.Boolean and isinstance(change.values, Labels):
        return new.str.to_lowercase() == "true"
    if old.dtype.is_numeric() and not isinstance(change.values, Labels):
        merged = pl.Series(old.name, change.values, nan_to_null=True).zip_with(rows, old.cast(pl.Float64))
        narrowed = merged.cast(old.dtype, strict=False)
        return narrowed if narrowed.cast(pl.Float64).equals(merged) else merged
    return new.cast(pl.String).zip_with(rows, old.cast(pl.String))


def _typed(column: pl.Series) -> pl.Series:
    plain = column.str.strip_chars()
    if plain.cast(pl.Float64, strict=False).has_nulls():
        plain = plain.set(plain.str.to_lowercase().is_in([*MISSING_WORDS, ""]).fill_null(False), None)
    if plain.null_count() == len(plain) or plain.str.contains(LEADING_ZERO.pattern).any():
        return column
    whole, numbers = plain.cast(pl.Int64, strict=False), plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > plain.null_count():
        return column
    exact = not (numbers.abs() >= 2.0**53).any() or not plain.str.contains(r"^[+-]?[0-9]+$").all()
    if whole.null_count() == plain.null_count() and (exact or not whole.has_nulls()):
        return whole
    return numbers if exact else column
