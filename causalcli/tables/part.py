"""What each format provides: the cells of one file or frame, before any rule is applied to them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from causalcli.errors import InputError, Place
from causalcli.expressions.values import Floats, Labels, value_label
from causalcli.results.base import Notice
from causalcli.tables.cells import EXACT_BELOW
from causalcli.tables.use import Use

if TYPE_CHECKING:
    import polars as pl

BLOCK_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class TextCells(Labels):
    """Cells as they were written."""

    categorical: bool = False  # the format itself says that these are categories
    decimal_comma: bool = False
    value_labels: Mapping[str, str] = field(default_factory=dict)  # what the format says that each text stands for


@dataclass(frozen=True, eq=False)
class CodedNumbers:
    """Numbers that may stand for categories, for all the rows of a part."""

    values: Floats
    labels: Mapping[float, str]
    hint: str | None = None  # what suggests categories where there are no labels, as in "is marked as nominal"


Cells = Floats | TextCells | CodedNumbers


@dataclass(frozen=True)
class ColumnRequest:
    """A column that is wanted."""

    index: int  # into the part's `header`
    use: Use
    as_text: bool = False  # it is known to hold labels, so a format that has the cells' spelling must keep it


class Part(ABC):
    """A file or a frame. Its rows count from 0."""

    name: str
    header: Sequence[str]  # may hold repeats, and "" for a column without a name
    notices: tuple[Notice, ...] = ()
    index_columns: frozenset[str] = frozenset()  # those that label the rows
    categorical_columns: frozenset[str] = frozenset()  # as the format says; a folder's name may hold their values
    is_edited_by_hand = False

    @abstractmethod
    def chunks(
        self, requests: Sequence[ColumnRequest], *, whole: bool = False
    ) -> Iterator[tuple[int, Sequence[Cells]]]:
        """Runs of rows: how many, and the cells for each request. With `whole`, they need not be small."""

    @abstractmethod
    def estimated_rows(self) -> int: ...

    def locate(self, row: int) -> str:
        return f"row {row + 1}"

    def written_rows(self, rows: range) -> Mapping[int, Sequence[str]]:
        """All the cells of these rows, where `is_edited_by_hand`."""
        raise NotImplementedError

    def stored_frame(self) -> "pl.DataFrame | None":
        """Every column in its own type, in formats that Polars holds as they are."""
        return None

    def spelled_columns(self, indexes: Sequence[int]) -> "tuple[list[pl.Series], bool] | None":
        """These columns' text, in formats that hold nothing else; and whether numbers have decimal commas."""
        return None

    def slices(self) -> "Sequence[Part] | None":
        """Consecutive picklable parts whose `estimated_rows` are exact, in formats that can be entered anywhere."""
        return None

    def error(self, row: int, cause: str, fix: str) -> InputError:
        return InputError(f"{self.locate(row)}: {cause}", fix, Place(self.name))


def block_rows(columns: int) -> int:
    return BLOCK_CELLS // max(columns, 8)


def block_ranges(rows: range, columns: int, *, whole: bool = False) -> list[range]:
    size = max(len(rows), 1) if whole else block_rows(columns)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def spelled(values: Floats) -> TextCells:
    """Numbers as labels."""
    distinct, codes = np.unique(values, return_inverse=True)
    levels = tuple(map(value_label, distinct.tolist()))
    return TextCells(np.where(np.isnan(values), -1, codes), levels)


@np.errstate(invalid="ignore", over="ignore")
def widened(values: NDArray[np.floating[Any]]) -> Floats:
    """Single or half precision as the decimals that were typed: 2.3, where a plain cast gives 2.299999952."""
    wide = values.astype(np.float64)
    # For each binary exponent, the finest decimal places that the type can tell apart. Whole numbers stay as they are.
    exponents = np.frexp(values)[1]
    places = np.floor((np.finfo(values.dtype).nmant + 1 - np.arange(-160, 160)) * np.log10(2)).clip(0, 22)
    scale = (10.0**places).take(exponents + 160, mode="clip")
    typed = np.rint(wide * scale) / scale
    return np.where(typed.astype(values.dtype) == values, typed, wide)


def too_long_for_floats(values: Floats, use: Use) -> bool:
    """Whether these may be identifiers that rounding to float64 has merged."""
    return use.wants_categories and bool(((values >= EXACT_BELOW) | (values <= -EXACT_BELOW)).any())


def unusable_type(name: str, dtype: object) -> InputError:
    return InputError(f"column {name} has the type {dtype}", "convert it to numbers or text")
