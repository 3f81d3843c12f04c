"""What the reader of workbooks gives as empty cells: errors, merged cells and formulas that have no stored value."""

import html
import re
import zipfile
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

_ERROR_CELL = re.compile(rb'<(?:\w+:)?c ([^<>]*\bt="e"[^<>]*)>(?:<(?:\w+:)?f\b[^<]*(?:</[\w:]+>)?)?\s*<[\w:]+>([^<]*)')
_FORMULA_CELL = re.compile(rb"<(?:\w+:)?c ([^<>]*)>\s*<(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v>([^<]*))?")
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+)([0-9]+):([A-Z]+)([0-9]+)"')
_ADDRESS = re.compile(rb'\br="([A-Z]+)([0-9]+)"')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


@dataclass
class SheetMarkup:
    """Rows and columns count from 0, at A1. The mappings are by column."""

    errors: dict[int, dict[int, str]] = field(default_factory=dict)  # such as #DIV/0!, by row
    uncalculated: dict[int, list[int]] = field(default_factory=dict)  # the rows of formulas
    merged: list[tuple[range, range]] = field(default_factory=list)  # rows and columns


def sheet_markup(path: Path, sheet: str) -> SheetMarkup:
    """For .xls and .xlsb, only the merged cells."""
    if not zipfile.is_zipfile(path):
        return _of_binary(path, sheet)
    try:
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.bin" in archive.namelist():
                return _of_binary(path, sheet)
            return _of_ods(archive, sheet) if "content.xml" in archive.namelist() else _of_xlsx(archive, sheet)
    except (zipfile.BadZipFile, KeyError):
        return SheetMarkup()


def _of_binary(path: Path, sheet: str) -> SheetMarkup:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            corners = book.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges
    except CalamineError as error:
        raise OSError(str(error)) from None
    return SheetMarkup(merged=[(range(top, low + 1), range(left, right + 1)) for (top, left), (low, right) in corners])


def _of_xlsx(archive: zipfile.ZipFile, sheet: str) -> SheetMarkup:
    book = archive.read("xl/workbook.xml")
    sheets = ElementTree.fromstring(book).iterfind("{*}sheets/{*}sheet")
    key = next(one for found in sheets if found.get("name") == sheet for one in found.items() if "}id" in one[0])
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key[1])
    text, markup = archive.read(target[1:] if target.startswith("/") else f"xl/{target}"), SheetMarkup()

    for attributes, value in _ERROR_CELL.findall(text) if b't="e"' in text else []:
        if address := _ADDRESS.search(attributes):
            markup.errors.setdefault(_column(address[1]), {})[int(address[2]) - 1] = html.unescape(value.decode())
    formulas = _FORMULA_CELL.findall(text) if re.search(rb"[<:]f[ >]", text) else []
    # XlsxWriter stores 0 for every formula, and asks for them to be calculated when the file is opened.
    are_placeholders = b'fullCalcOnLoad="1"' in book and all(value in (b"", b"0") for _, value in formulas)
    for attributes, value in formulas:
        is_empty = not value and b't="str"' not in attributes  # an empty text is a stored value
        if (is_empty or are_placeholders) and (address := _ADDRESS.search(attributes)):
            markup.uncalculated.setdefault(_column(address[1]), []).append(int(address[2]) - 1)
    for left, top, right, bottom in _MERGED.findall(text) if b"mergeCell" in text else []:
        markup.merged.append((range(int(top) - 1, int(bottom)), range(_column(left), _column(right) + 1)))
    return markup


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0) - 1


def _of_ods(archive: zipfile.ZipFile, sheet: str) -> SheetMarkup:
    text, markup = archive.read("content.xml"), SheetMarkup()
    if b"-spanned=" not in text and b":formula=" not in text:
        return markup
    tables = ElementTree.fromstring(text).iter(f"{_TABLE}table")
    row = 0
    for line in next(one for one in tables if one.get(f"{_TABLE}name") == sheet).iter(f"{_TABLE}table-row"):
        column = 0
        for cell in line:
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                markup.merged.append((range(row, row + height), range(column, column + width)))
            if f"{_TABLE}formula" in cell.attrib and f"{_OFFICE}value-type" not in cell.attrib and not len(cell):
                markup.uncalculated.setdefault(column, []).append(row)
            column += _count(cell, "columns-repeated")
        row += _count(line, "rows-repeated")
    return markup


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
