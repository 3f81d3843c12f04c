"""A whole table as its owner saved it, to be written again with only some cells changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from causalcli.expressions.values import MISSING_WORDS, Labels
from causalcli.memory import require_memory
from causalcli.tables.cells import LEADING_ZERO
from causalcli.tables.part import CodedNumbers, ColumnRequest, TextCells
from causalcli.tables.source import Member, PartsSource
from causalcli.tables.table import Source
from causalcli.tables.use import Use
from causalcli.tables.value_labels import as_written
from causalcli.tables.writing import Change, text_series

_COMMA_NUMBER = r"^\s*([+-]?[0-9]*),([0-9]+(?:[eE][+-]?[0-9]+)?)\s*$"


@dataclass(frozen=True, eq=False)
class Verbatim:
    frame: pl.DataFrame
    is_text: bool  # the format has no types, so each cell is as it was spelled

    def typed(self) -> pl.DataFrame:
        """With numbers as numbers, wherever that loses nothing."""
        return pl.DataFrame({column.name: _typed(column) for column in self.frame}) if self.is_text else self.frame


def with_changes(source: Source, changes: Mapping[str, Change]) -> Verbatim:
    assert isinstance(source, PartsSource)
    require_memory(48 * len(source.columns) * source.estimated_rows(), f"holding {source.name}", "use fewer rows")
    # New numbers must not land among the value labels that stand for the old ones.
    uses = {name: Use.ARMS if isinstance(change.values, Labels) else Use.OUTCOME for name, change in changes.items()}
    parts = [_of_member(member, uses) for member in source.members]
    frame = pl.concat([part.frame for part in parts], how="diagonal_relaxed")
    columns = (_changed(frame[name], change) for name, change in changes.items() if change.rows.any())
    return Verbatim(frame.with_columns(columns), parts[0].is_text)


def _of_member(member: Member, uses: Mapping[str, Use]) -> Verbatim:
    stored = member.part.stored_frame()
    frame = _spelled_frame(member, uses) if stored is None else stored
    constants = {name: pl.lit(value) for name, value in member.constants.items() if name not in frame.columns}
    return Verbatim(frame.with_columns(**constants), is_text=stored is None)


def _spelled_frame(member: Member, uses: Mapping[str, Use]) -> pl.DataFrame:
    names = list(member.part.header)
    while not names[-1]:
        names.pop()
    requests = [
        ColumnRequest(member.index(name) or 0 if name else at, uses.get(name, Use.CATEGORY), True)
        for at, name in enumerate(names)
    ]
    names = [name or (f"column {at + 1}" if at else "") for at, name in enumerate(names)]
    columns, decimal_comma = member.part.spelled_columns([one.index for one in requests]) or _spelled(member, requests)
    named = dict(zip(names, map(_with_points, columns) if decimal_comma else columns, strict=True))
    return pl.DataFrame(named)


def _spelled(member: Member, requests: Sequence[ColumnRequest]) -> tuple[list[pl.Series], bool]:
    """As `Part.spelled_columns`, for the other formats."""
    chunks, decimal_comma = [], False
    for _, stored in member.part.chunks(requests):
        found = [
            as_written(cells, request.use) if isinstance(cells, CodedNumbers) else cells
            for cells, request in zip(stored, requests, strict=True)
        ]
        decimal_comma |= any(isinstance(cells, TextCells) and cells.decimal_comma for cells in found)
        chunks.append([text_series("cells", cells).cast(pl.String) for cells in found])
    return [pl.concat(pieces) for pieces in zip(*chunks, strict=True)], decimal_comma


def _with_points(column: pl.Series) -> pl.Series:
    """Only where most cells are numbers: among words, `1,2` may be a list."""
    pointed = column.str.replace(_COMMA_NUMBER, "${1}.${2}")
    filled = pointed.str.strip_chars().drop_nulls()
    filled = filled.filter(~filled.str.to_lowercase().is_in([*MISSING_WORDS, ""]))
    return pointed if 2 * filled.cast(pl.Float64, strict=False).null_count() < len(filled) else column


def _changed(old: pl.Series, change: Change) -> pl.Series:
    new, rows = text_series(old.name, change.values), pl.Series(change.rows)
    if old.dtype == pl.Boolean and isinstance(change.values, Labels):
        return new.str.to_lowercase() == "true"
    if (old.dtype.is_numeric() or old.dtype == pl.Boolean) and not isinstance(change.values, Labels):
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
