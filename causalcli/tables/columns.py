"""The rules that turn a column's cells into numbers or labels, the same for every format."""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum, auto

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.values import Column, Floats, Labels, event_label
from causalcli.results.base import Notice
from causalcli.tables import cells
from causalcli.tables.cells import shown
from causalcli.tables.part import Cells, Part, Text, spelled
from causalcli.tables.table import Use
from causalcli.words import listed

_MOST_COMPARED = 5000  # past this many labels they are identifiers, in which case may matter


class Kind(IntEnum):
    """Later rows can only move a column down this list."""

    EMPTY = auto()
    NUMBERS = auto()
    CODES = auto()  # digits that must keep their spelling: long or zero-padded identifiers
    YES_NO = auto()
    TEXT = auto()


@dataclass(frozen=True)
class Cell:
    text: str
    part: Part
    row: int

    def error(self, cause: str, fix: str) -> InputError:
        return self.part.error(self.row, cause, fix)


@dataclass
class _Sort:
    """The cells of one sort that a column has had so far."""

    first: Cell
    rows: int = 0
    distinct: int = 0  # the most in any block


@dataclass
class ColumnReader:
    """One pass over one column. `kind` and `spellings` start from what an earlier pass found."""

    name: str
    use: Use
    na: tuple[str, ...]
    kind: Kind = Kind.EMPTY
    spellings: dict[str, str] = field(default_factory=dict)  # of a yes/no column, by their folded form

    def __post_init__(self) -> None:
        self.misread = False  # some block has been given out as the wrong kind
        self._given: Kind | None = None
        self._began_as_labels = self.holds_labels
        self._categorical = self.use.wants_categories
        self._na = {cells.tidied(token) for token in self.na} | {""}
        self._na_numbers = [number for token in self._na if (number := _na_number(token)) is not None]
        self._sorts: dict[str, _Sort] = {}
        self._labels: dict[str, str] = {}  # by their folded form
        self._twins: tuple[Cell, str] | None = None
        self._look_missing: set[str] = set()

    def again(self) -> "ColumnReader":
        return ColumnReader(self.name, self.use, self.na, self.kind, dict(self.spellings))

    @property
    def holds_labels(self) -> bool:
        return self.kind > Kind.NUMBERS

    @property
    def is_settled(self) -> bool:
        """Whether later rows can only agree with `kind` or be an error."""
        return self.kind is Kind.TEXT or (self.kind is Kind.NUMBERS and not self._categorical)

    def read(self, found: Cells, part: Part, first_row: int) -> Column:
        if not isinstance(found, Text) and self.holds_labels:
            self.misread |= not self._began_as_labels  # their spelling has been lost
            found = spelled(found)
        column = self._text(found, part, first_row) if isinstance(found, Text) else self._floats(found, part, first_row)
        given = max(self.kind, Kind.NUMBERS)
        self.misread |= self._given not in (None, given)
        self._given = given
        return column

    def finish(self) -> list[Notice]:
        """Raise what only the whole column can show, and return its warnings."""
        if self.kind is not Kind.TEXT:
            return []
        # In genotypes (AA, Aa, aa) case is all there is.
        if self._twins and len(self._labels) <= _MOST_COMPARED and not (self._categorical and len(self._labels) == 1):
            cell, other = self._twins
            raise cell.error(
                f"{self.name} has {shown(cell.text)} here and {shown(other)} elsewhere",
                "spell them alike if they are one label, or rename one if they are two",
            )
        if not self._look_missing:
            return []
        words = sorted(self._look_missing)
        flags = " ".join(f"--na {shlex.quote(word)}" for word in words)
        reads = f"{listed(map(repr, words))} {'is read as a label' if len(words) == 1 else 'are read as labels'}"
        return [Notice("label-looks-missing", f"in {self.name}, {reads}; if that means missing, add {flags}")]

    def _floats(self, values: Floats, part: Part, first_row: int) -> Floats:
        if self._na_numbers:
            values = np.where(np.isin(values, self._na_numbers), np.nan, values)
        if np.isinf(values).any():
            row = int(np.isinf(values).argmax())
            raise self._stray(Cell(str(values[row]), part, first_row + row))
        if self.kind is Kind.EMPTY and not np.isnan(values).all():
            self.kind = Kind.NUMBERS
        return values

    def _text(self, text: Text, part: Part, first_row: int) -> Column:
        self._categorical |= text.categorical and self.use is not Use.OUTCOME
        counts = np.bincount(text.codes + 1, minlength=len(text.levels) + 1)[1:].tolist()
        tidy = [cells.tidied(level) if count else "" for level, count in zip(text.levels, counts, strict=True)]
        labels = {code: label for code, label in enumerate(tidy) if label not in self._na}
        numbers = {}
        if self._na_numbers or not (self._categorical and self.kind is Kind.TEXT):
            parsed = ((code, cells.number_in(label, text.decimal_comma)) for code, label in labels.items())
            numbers = {code: number for code, number in parsed if number is not None}
            labels = {code: label for code, label in labels.items() if numbers.get(code) not in self._na_numbers}
        filled = {code: label for code, label in labels.items() if label.lower() not in cells.MISSING_WORDS}
        self._look_missing |= {label for code, label in labels.items() if code not in filled or label == "None"}

        block = _Block(text, counts, filled, numbers, part, first_row)
        self._refuse_spreadsheet_errors(block)
        self._compare_spellings(block)
        if not self._categorical:
            self._refuse_mixtures(block)
        self.kind = max(self.kind, self._kind_of(block))

        if not self.holds_labels:
            values = np.array([*(numbers[code] if code in filled else np.nan for code in range(len(tidy))), np.nan])
            return self._floats(values[text.codes], part, first_row)
        if self.kind is Kind.YES_NO:
            labels = {code: self.spellings[label.casefold()] for code, label in filled.items()}
        elif self.kind is Kind.CODES:
            labels = filled
        elif self.use not in (Use.COVARIATE, Use.CATEGORY):
            labels = {code: label for code, label in labels.items() if label != "NA"}
            self._look_missing.discard("NA")
        index = {label: code for code, label in enumerate(dict.fromkeys(labels.values()))}
        codes = np.full(len(tidy) + 1, -1, dtype=np.int32)
        codes[list(labels)] = [index[label] for label in labels.values()]
        return Labels(codes[text.codes], tuple(index))

    def _kind_of(self, block: "_Block") -> Kind:
        if not block.filled or self.kind is Kind.TEXT:
            return self.kind
        if block.filled.keys() <= block.numbers.keys():
            if self.kind is Kind.YES_NO:
                return Kind.TEXT
            return Kind.CODES if self._categorical and block.has_codes(self.use) else Kind.NUMBERS
        for label in block.filled.values():
            self.spellings.setdefault(label.casefold(), label)
            if event_label(tuple(self.spellings)) is None:
                return Kind.TEXT
        return Kind.YES_NO if self.kind in (Kind.EMPTY, Kind.YES_NO) else Kind.TEXT

    def _refuse_spreadsheet_errors(self, block: "_Block") -> None:
        faults = [code for code, label in block.filled.items() if cells.SPREADSHEET_ERROR.fullmatch(label)]
        if faults:
            cell = block.first(faults)
            cause = f"{self.name} has the spreadsheet error {shown(cell.text)}"
            raise cell.error(cause, f"correct the cell, or count it as missing with --na {shlex.quote(cell.text)}")

    def _compare_spellings(self, block: "_Block") -> None:
        for code, label in block.filled.items():
            if len(self._labels) > _MOST_COMPARED:
                return
            if code not in block.numbers:
                other = self._labels.setdefault(cells.folded(label).rstrip("."), label)
                if other != label and self._twins is None:
                    self._twins = block.rarer(code, other)

    def _refuse_mixtures(self, block: "_Block") -> None:
        """A column is text only while words are most of it, and more varied than its numbers."""
        by_sort: dict[str, list[int]] = {}
        for code, label in block.filled.items():
            by_sort.setdefault("number" if code in block.numbers else _sort_of(label), []).append(code)
        for name, codes in by_sort.items():
            sort = self._sorts[name] = self._sorts.get(name) or _Sort(block.first(codes))
            sort.rows += sum(block.counts[code] for code in codes)
            sort.distinct = max(sort.distinct, len(codes))
        odd = [sort.first for name, sort in self._sorts.items() if name != "number"]
        if not odd:
            return
        rows = Counter({name: sort.rows for name, sort in self._sorts.items()})
        distinct = Counter({name: sort.distinct for name, sort in self._sorts.items()})
        if self.kind is not Kind.NUMBERS and 2 * rows["date"] >= rows.total():
            cell = self._sorts["date"].first
            raise cell.error(
                f"{self.name} holds dates, such as {shown(cell.text)}",
                f"add a column of numbers, such as days since the start, or use C({self.name}) for one level a date",
            )
        figures = distinct["number"] + distinct["dressed"]
        if self.kind is Kind.NUMBERS or 2 * rows["word"] <= rows.total() or figures > distinct["word"]:
            raise self._stray(min(odd, key=lambda cell: cell.row))

    def _stray(self, cell: Cell) -> InputError:
        categories = "" if self.use is Use.OUTCOME else f"; if the column is categories, use C({self.name})"
        if dress := cells.dress_of(cell.text):
            return cell.error(f"{shown(cell.text)} in column {self.name} {dress[0]}", dress[1])
        fix = f"correct it, or count it as missing with --na={shlex.quote(cell.text[:60])}{categories}"
        if cell.row == 0:
            fix = f"if this row holds units or a second header, keep only one header row; otherwise {fix}"
        return cell.error(f"column {self.name} holds numbers, but this cell is {shown(cell.text)}", fix)


@dataclass(frozen=True)
class _Block:
    """The distinct cells of a run of rows. All is indexed by their code in `text`."""

    text: Text
    counts: list[int]
    filled: dict[int, str]  # tidied, and without those that are or look missing
    numbers: dict[int, float]
    part: Part
    first_row: int

    def first(self, codes: list[int]) -> Cell:
        row = int(np.isin(self.text.codes, codes).argmax())
        return Cell(self.filled[int(self.text.codes[row])], self.part, self.first_row + row)

    def rarer(self, code: int, other: str) -> tuple[Cell, str]:
        """Of two spellings, where the likelier slip is, and the other one."""
        others = [one for one, label in self.filled.items() if label == other]
        if others and sum(self.counts[one] for one in others) < self.counts[code]:
            return self.first(others), self.filled[code]
        return self.first([code]), other

    def has_codes(self, use: Use) -> bool:
        """For cells that are all numbers, in a column of categories: whether they must be kept as labels."""
        if not use.wants_categories:  # categories by their type; as numbers, only 0 and 1 mean the same
            return any(self.numbers[code] not in (0, 1) for code in self.filled)
        return any(
            abs(self.numbers[code]) >= cells.EXACT_BELOW or cells.LEADING_ZERO.match(label)
            for code, label in self.filled.items()
        )


def _sort_of(label: str) -> str:
    if label.isalpha() and label[:3].lower() != "inf":
        return "word"
    return "date" if cells.DATE.fullmatch(label) else "dressed" if cells.dress_of(label) else "word"


def _na_number(token: str) -> float | None:
    if token.lower().lstrip("+-") in ("inf", "infinity"):
        return float(token)
    return None if cells.LEADING_ZERO.match(token) else cells.number_in(token)
