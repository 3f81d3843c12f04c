"""The rules that turn a column's cells into numbers or labels, the same for every format."""

import re
import shlex
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto

import numpy as np

from causalcli.errors import InputError, Place
from causalcli.expressions.dates import DATE, PLAIN_DATE
from causalcli.expressions.values import MISSING_WORDS, Column, Floats, Labels, event_label, is_missing
from causalcli.results.base import Notice
from causalcli.tables import cells
from causalcli.tables.cells import shown
from causalcli.tables.mixtures import Block, Mixture, SeenCell
from causalcli.tables.part import Cells, CodedNumbers, Part, TextCells, spelled
from causalcli.tables.use import Use
from causalcli.tables.value_labels import decoded, without_labelled
from causalcli.words import listed

_MOST_CATEGORIES = 100  # more labels than this are names or identifiers, which may truly differ only in case
_MOST_COMPARED = 5000  # labels whose spellings are compared


class Kind(IntEnum):
    """Later rows can only move a column down this list."""

    EMPTY = auto()
    NUMBERS = auto()
    CODES = auto()  # digits that must keep their spelling: long or zero-padded identifiers
    YES_NO = auto()
    TEXT = auto()
    DATES = auto()  # kept as they are written; whatever compares them checks them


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
        self._na_numbers = [number for token in self._na for number in _na_numbers(token)]
        self._mixture = Mixture(self.name, self.use)
        self._labels: dict[str, str] = {}  # by their folded form
        self._compared: set[str] = set()
        self._twins: tuple[SeenCell, str] | None = None
        self._look_missing: set[str] = set()
        self._label_notices: list[Notice] = []
        self._by_labels: bool | None = None  # whether the earlier parts were read by their value labels

    def again(self) -> "ColumnReader":
        return ColumnReader(self.name, self.use, self.na, self.kind, dict(self.spellings))

    @property
    def holds_labels(self) -> bool:
        return self.kind > Kind.NUMBERS

    @property
    def is_in_doubt(self) -> bool:
        """Whether later rows can bring anything but more numbers or an error."""
        return self.kind is not Kind.NUMBERS or self._categorical

    @property
    def _holds_identifiers(self) -> bool:
        return self._categorical and self.kind is Kind.TEXT and len(self._labels) > _MOST_COMPARED

    def read(self, found: Cells, part: Part, first_row: int) -> Column:
        found = self._decoded(found, part)
        if not isinstance(found, TextCells) and self.holds_labels:
            self.misread |= not self._began_as_labels  # their spelling has been lost
            found = spelled(found)
        column = (
            self._text(found, part, first_row) if isinstance(found, TextCells) else self._floats(found, part, first_row)
        )
        given = max(self.kind, Kind.NUMBERS)
        self.misread |= self._given not in (None, given)
        self._given = given
        return column

    def _decoded(self, found: Cells, part: Part) -> Floats | TextCells:
        by_labels = False
        if isinstance(found, CodedNumbers):
            found, notices = decoded(found, self.name, self.use, self._na, self._na_numbers, part)
            self._label_notices += notices
            by_labels = isinstance(found, TextCells)
        elif isinstance(found, TextCells):
            return without_labelled(found, self._na) if found.value_labels else found
        if self._by_labels is None:
            self._by_labels = None if is_missing(found).all() else by_labels
        elif self._by_labels != by_labels and not is_missing(found).all():
            cause = f"the values of {self.name} have labels in some of the files, and not in others"
            raise InputError(cause, "label them alike, or join the files into one", Place(part.name))
        return found

    def finish(self) -> list[Notice]:
        """Raise what only the whole column can show, and return its warnings."""
        if self.kind is not Kind.TEXT:
            return self._label_notices
        return [*self._label_notices, *self._twin_notices(), *self._missing_notices()]

    def _twin_notices(self) -> list[Notice]:
        if self._twins is None or (self._categorical and len(self._labels) == 1):  # in AA, Aa, aa, case is all there is
            return []
        cell, other = self._twins
        cause = f"{self.name} has {shown(cell.text)} here and {shown(other)} elsewhere"
        if self._categorical and len(self._labels) > _MOST_CATEGORIES:
            return [Notice("similar-labels", f"{cell.part.locate(cell.row)}: {cause}; they are kept apart")]
        raise cell.error(cause, "spell them alike if they are one label, or rename one if they are two")

    def _missing_notices(self) -> list[Notice]:
        if not self._look_missing or self._by_labels:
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
            raise self._mixture.stray(SeenCell(str(values[row]), part, first_row + row))
        if self.kind is Kind.EMPTY and not np.isnan(values).all():
            self.kind = Kind.NUMBERS
        return values

    def _text(self, text: TextCells, part: Part, first_row: int) -> Column:
        if (
            self.use is Use.COMPARED
            and self.kind in (Kind.EMPTY, Kind.DATES)
            and (dates := self._dates(text)) is not None
        ):
            self.kind = Kind.DATES
            return dates
        self._categorical |= text.categorical and not self.use.prefers_numbers and self.kind is not Kind.NUMBERS
        if self._categorical and not self._holds_identifiers and len(text.levels) > 4 * _MOST_COMPARED:
            # The first of so many labels mostly settle the kind, and spare the others the rules.
            first = 2 * _MOST_COMPARED
            codes = np.where(text.codes < first, text.codes, -1)
            self._text(replace(text, codes=codes, levels=text.levels[:first]), part, first_row)
        if self._holds_identifiers and self._na.isdisjoint(text.levels) and cells.are_plain(text.levels):
            return Labels(text.codes, text.levels)
        counts = np.bincount(text.codes + 1, minlength=len(text.levels) + 1)[1:].tolist()
        tidy = [cells.tidied(level) if count else "" for level, count in zip(text.levels, counts, strict=True)]
        labels = {code: label for code, label in enumerate(tidy) if label not in self._na}
        numbers = {}
        if not (self._categorical and self.kind is Kind.TEXT):
            parsed = ((code, cells.number_in(label, text.decimal_comma)) for code, label in labels.items())
            numbers = {code: number for code, number in parsed if number is not None}
        filled = {code: label for code, label in labels.items() if label.lower() not in MISSING_WORDS}
        self._look_missing |= {label for code, label in labels.items() if code not in filled or label == "None"}

        block = Block(text, counts, filled, numbers, part, first_row)
        self._refuse_spreadsheet_errors(block)
        self._compare_spellings(block)
        if not self._categorical and self.kind is not Kind.DATES:
            self._mixture.add(block, among_numbers=self.kind is Kind.NUMBERS)
        if self._mixture.holds_dates:
            self.kind = Kind.DATES
        self.kind = max(self.kind, self._kind_of(block))

        if not self.holds_labels:
            values = np.array([*(numbers[code] if code in filled else np.nan for code in range(len(tidy))), np.nan])
            return self._floats(values[text.codes], part, first_row)
        if self.kind is Kind.YES_NO:
            labels = {code: self.spellings[label.casefold()] for code, label in filled.items()}
        elif self.kind in (Kind.CODES, Kind.DATES):
            labels = filled
        elif self.use not in (Use.COVARIATE, Use.CATEGORY, Use.COMPARED):
            labels = {code: label for code, label in labels.items() if label != "NA"}
            self._look_missing.discard("NA")
        index = {label: code for code, label in enumerate(dict.fromkeys(labels.values()))}
        codes = np.full(len(tidy) + 1, -1, dtype=np.int32)
        codes[list(labels)] = [index[label] for label in labels.values()]
        coded: dict[str, str] = {}
        if self._by_labels:  # tidying has made plain text of them
            coded = {level: level for level in text.levels}
        return Labels(codes[text.codes], tuple(coded.get(label, label) for label in index))

    def _dates(self, text: TextCells) -> Labels | None:
        """The cells, if all are dates that need no tidying. Times are nearly all distinct, so the rules are slow."""
        levels = text.levels
        if not levels or not self._na.isdisjoint(levels):
            return None
        if all(map(PLAIN_DATE.fullmatch, levels)) or (all(map(DATE.fullmatch, levels)) and cells.are_plain(levels)):
            return Labels(text.codes, levels)
        return None

    def _kind_of(self, block: Block) -> Kind:
        if not block.filled or self.kind >= Kind.TEXT:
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

    def _refuse_spreadsheet_errors(self, block: Block) -> None:
        faults = [code for code, label in block.filled.items() if cells.SPREADSHEET_ERROR.fullmatch(label)]
        if faults:
            cell = block.first(faults)
            cause = f"{self.name} has the spreadsheet error {shown(cell.text)}"
            raise cell.error(cause, f"correct the cell, or count it as missing with --na {shlex.quote(cell.text)}")

    def _compare_spellings(self, block: Block) -> None:
        for code, label in block.filled.items():
            if len(self._labels) > _MOST_COMPARED:
                return
            if code not in block.numbers and label not in self._compared:
                self._compared.add(label)
                other = self._labels.setdefault(cells.folded(label).rstrip("."), label)
                if other != label and self._twins is None:
                    self._twins = block.rarer(code, other)


def _na_numbers(token: str) -> list[float]:
    """What `--na` with this token matches among numbers, which may have been stored in single precision."""
    is_infinite = re.fullmatch(r"[+-]?inf(inity)?", token, re.IGNORECASE)
    number = float(token) if is_infinite else cells.number_in(token, decimal_comma="," in token)
    if number is None:
        return []
    return [number] if number.is_integer() or is_infinite else [number, float(np.float32(number))]
