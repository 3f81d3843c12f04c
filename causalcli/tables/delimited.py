"""The cells of a CSV or TSV file. Polars parses it; text that is not a plain grid is first put in order by `csv`."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TypeVar

import polars as pl

from causalcli.errors import InputError, Place
from causalcli.expressions.values import MISSING_WORDS
from causalcli.parallel import ordered_map
from causalcli.tables.cells import number_in, shown
from causalcli.tables.dialect import closes_properly, decimal_marks, has_decimal_commas, records, separator_of
from causalcli.tables.header import SAMPLE_ROWS, read_header
from causalcli.tables.part import Cells, ColumnRequest, Part
from causalcli.tables.polars_frames import written_cells
from causalcli.tables.shape import SPACES, is_grid
from causalcli.tables.text_files import LONGEST_RECORD, TextFile
from causalcli.words import counted

_END = "\x1eend"  # a line put after a chunk, which only an unclosed quote can swallow

Parsed = TypeVar("Parsed")


class _Fault(Exception):
    """Something is wrong in a chunk whose place in the file has not been counted."""


class DelimitedPart(Part):
    is_edited_by_hand = True

    def __init__(self, file: TextFile) -> None:
        self.name = file.name
        self._file, text = _sample(file)
        self._separator = separator_of(text)
        sample = list(islice(records(text, self._separator), SAMPLE_ROWS))
        rows = [cells for _, _, cells in sample]
        if not any(cell.strip() for row in rows for cell in row):
            raise InputError(f"{self.name} is empty", "check the step that made it")
        self.header, index, self.notices = read_header(rows, self.name)
        self._header_lines = sample[index][0] + len(sample[index][1])
        body = self._body = [row for row in rows[index + 1 :] if _filled(row)]

        # Rows and the header may differ by separators at their ends.
        self._named = _filled(self.header)
        usual = Counter(map(len, body)).most_common(1)
        self._width = usual[0][0] if usual and usual[0][0] >= self._named else len(self.header)
        if self._width > len(self.header) and _filled(body[0]) > len(self.header):
            self._width = len(self.header)
        self._last_is_always_filled = all(_filled(row) >= self._named for row in body)
        # Polars takes the shape of a chunk from its first line, so each is given this one.
        self._keys = [f"c{index}" for index in range(self._width)]
        self._prefix = f"{self._separator.join(self._keys)}\n".encode()
        self._chunk_rows: dict[int, int] = {}

    def estimated_rows(self) -> int:
        return max(self._file.estimated_lines - self._header_lines, 1)

    def chunks(
        self, requests: Sequence[ColumnRequest], *, whole: bool = False
    ) -> Iterator[tuple[int, Sequence[Cells]]]:
        numeric = {one.index: word for one in requests if (word := self._missing_word(one)) is not None}
        parse = partial(self._parsed, requests=requests, numeric=numeric, decimal_comma=self._decimal_comma)
        return self._each_chunk(parse)

    def spelled_columns(self, indexes: Sequence[int]) -> tuple[list[pl.Series], bool]:
        def parse(chunk: bytes) -> tuple[int, list[pl.Series]]:
            return self._columns(chunk, indexes, {}, decimal_comma=False)

        chunks = [columns for _, columns in self._each_chunk(parse)]
        return [pl.concat(pieces) for pieces in zip(*chunks, strict=True)], self._decimal_comma

    def _each_chunk(self, parse: Callable[[bytes], tuple[int, Parsed]]) -> Iterator[tuple[int, Parsed]]:
        number = 0
        try:
            for rows, cells in ordered_map(parse, self._file.chunks(self._prefix, self._header_lines)):
                self._chunk_rows[number] = rows
                yield rows, cells
                number += 1
        except _Fault as fault:
            chunk, line = next(islice(self._chunks_and_lines(), number, None))
            list(self._records(chunk, line))
            raise InputError(f"cannot read {self.name}: {fault}", "save it again as CSV") from None

    def locate(self, row: int) -> str:
        return f"line {self._find(range(row, row + 1))[row][0]}"

    def written_rows(self, rows: range) -> Mapping[int, Sequence[str]]:
        return {row: cells for row, (_, cells) in self._find(rows).items()}

    @cached_property
    def _decimal_comma(self) -> bool:
        found = has_decimal_commas(self._body, self._separator)
        if found is not None or self._separator == ",":
            return bool(found)
        for chunk in self._file.chunks(skip_lines=self._header_lines):
            if re.search(rb",[0-9]", chunk):
                marks = Counter(decimal_marks(re.split(f'[{self._separator}"\n]', chunk.decode(errors="replace"))))
                return marks[","] > marks["."]
        return False

    def _missing_word(self, request: ColumnRequest) -> str | None:
        """For a column that starts as plain numbers, the word that it is likeliest to have for missing."""
        if request.as_text or request.use.wants_categories:
            return None
        cells = {row[request.index].lstrip() for row in self._body if request.index < len(row)} - {""}
        words = sorted(cell for cell in cells if number_in(cell, self._decimal_comma) is None)
        return (*words, "NA")[0] if all(word.lower() in MISSING_WORDS for word in words) else None

    def _parsed(
        self, chunk: bytes, requests: Sequence[ColumnRequest], numeric: Mapping[int, str], decimal_comma: bool
    ) -> tuple[int, list[Cells]]:
        rows, columns = self._columns(chunk, [request.index for request in requests], numeric, decimal_comma)
        pairs = zip(columns, requests, strict=True)
        return rows, [written_cells(column, request, decimal_comma) for column, request in pairs]

    def _columns(
        self, chunk: bytes, indexes: Sequence[int], numeric: Mapping[int, str], decimal_comma: bool
    ) -> tuple[int, list[pl.Series]]:
        if chunk.endswith((b"\n\n", b"\n\r\n")):
            chunk = chunk.rstrip(b"\r\n") + b"\n"
        spare = range(len(self.header), self._width)
        wanted = [*indexes, *spare]
        # Polars would take a point for the decimal mark as well, and 1.234 may be thousands.
        numeric = {} if decimal_comma and b"." in chunk else numeric
        frame = None
        with suppress(_Fault):
            frame = self._frame(chunk, wanted, decimal_comma, numeric)
        if not self._proves_grid(frame, chunk) and not is_grid(chunk, self._separator, self._width):
            chunk, frame = self._in_order(chunk), None
        if frame is None:
            frame = self._frame(chunk, wanted, decimal_comma, {})
        columns = frame.get_columns()
        if any((column.str.strip_chars() != "").any() for column in columns[len(indexes) :] if spare):
            raise _Fault("a row has more cells than the header")
        return frame.height, columns[: len(indexes)]

    def _proves_grid(self, frame: pl.DataFrame | None, chunk: bytes) -> bool:
        """Reading every column, Polars refuses a long row. A short one lacks the last cell, and a blank one numbers."""
        if frame is None or frame.width < self._width or b'"' in chunk:
            return False
        full = {column.name: column.dtype for column in frame if not column.has_nulls()}
        return self._keys[-1] in full and pl.Float64 in full.values()

    def _frame(self, chunk: bytes, wanted: list[int], decimal_comma: bool, numeric: Mapping[int, str]) -> pl.DataFrame:
        try:
            return pl.read_csv(
                chunk,
                columns=wanted or [0],
                separator=self._separator,
                schema={key: pl.Float64 if index in numeric else pl.String for index, key in enumerate(self._keys)},
                null_values={self._keys[index]: word for index, word in numeric.items()} or None,
                decimal_comma=decimal_comma,
            )
        except pl.exceptions.PolarsError as error:
            raise _Fault(str(error).splitlines()[0]) from None

    def _in_order(self, chunk: bytes) -> bytes:
        """The same records as a plain grid."""
        grid = io.StringIO()
        writer = csv.writer(grid, delimiter=self._separator, lineterminator="\n")
        try:
            writer.writerows(cells for _, cells in self._records(chunk, 0))
        except InputError as error:
            raise _Fault(error.cause) from None
        return self._prefix + grid.getvalue().encode()

    def _records(self, chunk: bytes, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """The line and cells of each record that is not blank."""
        text = self._file.decoded(chunk[len(self._prefix) :], first_line)
        for offset, lines, cells in records(text + _END, self._separator):
            line, filled = first_line + offset, _filled(cells)
            if filled == 0 or cells == [_END]:
                continue
            if len(lines) > 1 and (cells[-1].endswith(_END) or not closes_properly(lines, self._separator)):
                cause = f"line {line}: a quote is opened and never closed"
                raise InputError(cause, "close it; or the file may be truncated", Place(self.name))
            if len(cells) == self._width and filled <= len(self.header):
                yield line, cells
            elif filled == self._named and (len(cells) == filled or self._last_is_always_filled):
                yield line, cells[:filled] + [""] * (self._width - filled)
            else:
                raise self._ragged(line, cells)

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        expected = self._width if len(cells) == len(self.header) else len(self.header)
        fix = "complete the row, or delete it if it is a note; if it is the last, the file may be truncated"
        if len(cells) > expected:
            fix = f"quote any cell that holds {self._separator!r}, and give every column a name"
        if len(cells) == expected + 1 and cells[0] == "1":
            fix += "; from R's write.table, save with row.names = FALSE"
        row = shown(self._separator.join(cells))
        cause = f"line {line} has {counted(len(cells), 'cell')}, but the table has {counted(expected, 'column')}: {row}"
        return InputError(cause, fix, Place(self.name))

    def _chunks_and_lines(self) -> Iterator[tuple[bytes, int]]:
        line = self._header_lines + 1
        for chunk in self._file.chunks(self._prefix, self._header_lines):
            yield chunk, line
            line += chunk.count(b"\n") - 1

    def _find(self, rows: range) -> dict[int, tuple[int, list[str]]]:
        """The line and cells of these rows."""
        found, row = {}, 0
        for number, (chunk, line) in enumerate(self._chunks_and_lines()):
            if number in self._chunk_rows and row + self._chunk_rows[number] <= rows.start:
                row += self._chunk_rows[number]
                continue
            for record in self._records(chunk, line):
                if row in rows:
                    found[row] = record
                row += 1
                if row >= rows.stop:
                    return found
        return found


def _filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not blank."""
    count = len(cells)
    while count and not cells[count - 1].strip(SPACES):
        count -= 1
    return count


def _sample(file: TextFile) -> tuple[TextFile, str]:
    """The file, set to unify old Mac line ends if it has them, and its first whole lines."""
    size = 1 << 16
    while True:
        head = file.head(size)
        if file.encoding is None and b"\0" not in head and re.search(rb"\r[^\r\n]", head):
            file = replace(file, encoding="utf-8")
        elif len(head) < size or head.count(b"\n") > 30:
            break
        elif size > LONGEST_RECORD:
            if b"\n" not in head:
                raise file.too_long()
            break
        else:
            size *= 4
    lines = head if len(head) < size else head[: head.rfind(b"\n") + 1]
    text = file.decoded(lines.removeprefix(codecs.BOM_UTF8), 1)
    if "\0" in text.partition("\n")[0]:
        fix = "it looks like UTF-16 text: add --encoding utf-16-" + ("be" if text.startswith("\0") else "le")
        raise InputError(f"{file.name} is not a text table", fix)
    return file, text
