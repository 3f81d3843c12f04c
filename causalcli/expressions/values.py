"""The two kinds of column: numbers and labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

MISSING_WORDS = frozenset({"na", "n/a", "nan", "null", "."})  # in any case

# Pairs of labels that are plainly a 1 and a 0.
_EVENTS = {
    "true": {"false"},
    "t": {"f"},
    "yes": {"no"},
    "y": {"n"},
    "treated": {"control", "untreated", "placebo"},
    "treatment": {"control", "placebo"},
    "exposed": {"unexposed", "control"},
}


class CodedLabel(str):
    """A value label of a Stata, SPSS or SAS file. It is text, and can also be addressed by its number."""

    code: float
    is_answer: bool  # unlike "Refused", whose code has no place in an order

    @classmethod
    def of(cls, text: str, code: float, is_answer: bool) -> "CodedLabel":
        label = cls(text)
        label.code, label.is_answer = code, is_answer
        return label


def by_code(levels: Iterable[object]) -> dict[float, CodedLabel]:
    """In the order of `levels`; empty unless each has a code of its own."""
    levels = tuple(levels)
    coded = {level.code: level for level in levels if isinstance(level, CodedLabel)}
    return coded if len(coded) == len(levels) else {}


@dataclass(frozen=True, eq=False)
class Labels:
    """Text, as an index into `levels` for each row; -1 is missing. Levels are distinct, and some may be unused."""

    codes: NDArray[np.signedinteger]
    levels: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Integers | Mask) -> "Labels":
        return Labels(self.codes[rows], self.levels)

    def recoded(self, levels: tuple[str, ...]) -> "Labels":
        """The same text as indexes into `levels`. A label that is not among them becomes missing."""
        if levels == self.levels:
            return self
        index = {level: code for code, level in enumerate(levels)}
        return Labels(np.array([*(index.get(level, -1) for level in self.levels), -1])[self.codes], levels)

    @classmethod
    def of_places(cls, places: Floats, levels: tuple[str, ...]) -> "Labels":
        return cls(np.nan_to_num(places, nan=-1).astype(np.int64), levels)

    def places(self) -> Floats:
        """The codes, with NaN where missing."""
        return np.where(self.codes < 0, np.nan, self.codes)

    def as_numbers(self) -> Floats | None:
        """A yes/no column as 1 and 0 (NaN where missing); None for any other labels."""
        event = event_label(self.levels)
        if event is None:
            return None
        return np.array([*(float(level.casefold() == event) for level in self.levels), np.nan]).take(self.codes)


Column = Floats | Labels  # in numbers, NaN is missing


def event_label(levels: tuple[str, ...]) -> str | None:
    """The case-folded label that counts as 1, if `levels` are those of a yes/no column."""
    folded = {level.casefold() for level in levels}
    for event, others in _EVENTS.items():
        if folded and len(folded - {event}) <= 1 and folded - {event} <= others:
            return event
    return None


def is_missing(column: Column) -> Mask:
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)


def any_missing(columns: Mapping[str, Column], names: Iterable[str]) -> Mask:
    """The rows that lack any of these columns, of which there must be one at least."""
    return np.asarray(np.logical_or.reduce([is_missing(columns[name]) for name in names]))


def as_floats(column: Column) -> Floats:
    """For numbers, or labels that are known to be yes and no."""
    return np.asarray(column.as_numbers()) if isinstance(column, Labels) else column


def cell_text(column: Column, row: int) -> str:
    """One value, for a message."""
    return repr(column.levels[column.codes[row]]) if isinstance(column, Labels) else value_label(column[row])


def value_label(value: float) -> str:
    """A number as the label of a level: whole ones have no `.0`."""
    return str(int(value)) if float(value).is_integer() and abs(value) < 1e16 else repr(float(value))
