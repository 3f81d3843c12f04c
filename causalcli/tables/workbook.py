"""The cells of one sheet of a workbook."""

import logging
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from causalcli.errors import InputError
from causalcli.expressions.values import Integers
from causalcli.memory import require_memory
from causalcli.results.base import Notice
from causalcli.tables.cells import LEADING_ZERO, folded, number_in
from causalcli.tables.header import SAMPLE_ROWS, read_header
from causalcli.tables.part import Cells, ColumnRequest, Part
from causalcli.tables.polars_frames import text_cells
from causalcli.tables.sheet_markup import SheetMarkup, sheet_markup
from causalcli.tables.use import Use
from causalcli.words import listed, suggestion

logging.getLogger("calamine").addHandler(logging.NullHandler())  # the reader remarks on every chart sheet


class SheetPart(Part):
    is_edited_by_hand = True

    def __init__(self, path: Path, name: str, sheet: str | None) -> None:
        self._path, self.name = path, name
        with self._errors():
            require_memory(4 * _unpacked_size(path), f"reading {name}", "save the sheet as CSV")
            self._book = fastexcel.read_excel(path.read_bytes())
            self._sheet, loaded, notices = self._choose(sheet)
            self._first_column = loaded.selected_columns[0].absolute_index
            cells = loaded.to_polars()
        top = [[cell or "" for cell in row] for row in cells.head(10 * SAMPLE_ROWS).iter_rows()]
        if not any(cell.strip() for row in top for cell in row):
            raise InputError(f"sheet {self._sheet!r} of {name} starts with {len(top):,} empty rows", "delete them")
        self.header, index, found = read_header(top, name)
        self.notices = (*notices, *found)
        filled = cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)).to_series()
        self._rows = np.flatnonzero(filled.to_numpy()[index + 1 :]) + index + 1  # the sheet's row for each of ours
        self._cells = cells[self._rows]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError, OSError) as error:
            cause = f"cannot read {self.name} as a workbook: {str(error).splitlines()[0]}"
            fix = "it may be truncated or protected by a password; save it again"
            raise InputError(cause, fix) from None

    def _load(self, sheet: str, dtype: Literal["string", "float"]) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)

    def _choose(self, asked: str | None) -> tuple[str, fastexcel.ExcelSheet, list[Notice]]:
        names = self._book.sheet_names
        if asked is not None:
            matches = [name for name in names if folded(name) == folded(asked)]
            if not matches:
                raise InputError(f"--sheet: {self.name} has no sheet {asked!r}", suggestion(asked, names, "sheets"))
            names = [asked] if asked in matches else matches
        filled = {name: sheet for name in names if (sheet := self._load(name, "string")).width}
        if not filled:
            raise InputError(f"{self.name if asked is None else f'sheet {asked!r}'} is empty", "check the export")
        # An analysis needs two columns and some rows, so anything smaller is a page of notes.
        tables = [name for name, sheet in filled.items() if sheet.width > 1 and sheet.height > 2] or list(filled)
        if len(tables) > 1:
            cause = f"{self.name} has several sheets with data: {listed(map(repr, tables))}"
            raise InputError(cause, f"choose one, as in --sheet {tables[0]!r}")
        message = f"read sheet {tables[0]!r}, the only table in {self.name}; --sheet chooses another"
        return tables[0], filled[tables[0]], [Notice("sheet-chosen", message, threat=False)] if len(filled) > 1 else []

    @cached_property
    def _numbers(self) -> pl.DataFrame:
        """The sheet again, because as text its numbers are rounded to nine decimals."""
        with self._errors():
            return self._load(self._sheet, "float").to_polars()[self._rows]

    def chunks(
        self, requests: Sequence[ColumnRequest], *, whole: bool = False
    ) -> Iterator[tuple[int, Sequence[Cells]]]:
        yield len(self._rows), [self._column(request) for request in requests]

    def _column(self, request: ColumnRequest) -> Cells:
        text, numbers = self._cells.to_series(request.index), self._numbers.to_series(request.index)
        if text.has_nulls() or (text == "").any() or (numbers == 0).any():
            self._refuse_uncalculated(request)
            if faults := self._markup.errors.get(self._first_column + request.index):
                text = pl.Series([faults.get(row, cell) for row, cell in zip(self._rows.tolist(), text, strict=True)])
            shown = self._shown_rows(request)
            text, numbers = text.gather(shown), numbers.gather(shown)
        rounded = text.cast(pl.Float64, strict=False)
        if rounded.null_count() == text.null_count() == numbers.null_count() and not request.use.wants_categories:
            return numbers.to_numpy()
        exact = (rounded == numbers) | rounded.is_null() | numbers.is_null() | text.str.contains(LEADING_ZERO.pattern)
        return text_cells(text.zip_with(exact.fill_null(True), numbers.cast(pl.String)))

    @cached_property
    def _markup(self) -> SheetMarkup:
        with self._errors():
            return sheet_markup(self._path, self._sheet)

    def _refuse_uncalculated(self, request: ColumnRequest) -> None:
        found = np.isin(self._rows, self._markup.uncalculated.get(self._first_column + request.index, []))
        if found.any():
            cause = f"{self.header[request.index]} has a formula with no stored value"
            fix = "open the workbook in a spreadsheet program, recalculate it and save it"
            raise self.error(int(found.argmax()), cause, fix)

    def _shown_rows(self, request: ColumnRequest) -> Integers:
        """For each row, the one that holds its value: the first, where cells are merged down a column."""
        name, column = self.header[request.index], self._first_column + request.index
        shown, fix = np.arange(len(self._rows)), "unmerge them, and give each cell its own value"
        for rows, columns in self._markup.merged:
            first, end = np.searchsorted(self._rows, [rows.start, rows.stop]) if column in columns else (0, 0)
            if first == end or self._rows[first] != rows.start or columns.start < self._first_column:
                continue
            value = self._cells[int(first), columns.start - self._first_column]
            if column > columns.start:
                if value and number_in(value) is not None:  # words that span columns are a note
                    raise self.error(first, f"{name} is merged with the cell to its left", fix)
            elif value and end > first + 1:
                if request.use is Use.OUTCOME and not request.as_text:
                    raise self.error(first, f"{name} has merged cells, so one outcome would count several times", fix)
                shown[first:end] = first
        if (shown != np.arange(len(shown))).any():
            message = f"{name} has merged cells; each row that they span has their value"
            self.notices += (Notice("merged-cells", message, threat=False),)
        return shown

    def estimated_rows(self) -> int:
        return len(self._rows)

    def locate(self, row: int) -> str:
        return f"row {self._rows[row] + 1}"

    def written_rows(self, rows: range) -> Mapping[int, Sequence[str]]:
        return {row: [cell or "" for cell in self._cells.row(row)] for row in rows}


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(entry.file_size for entry in archive.infolist())
