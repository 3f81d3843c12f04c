"""Rows sorted into categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalcli.expressions.values import Column, Floats, Integers, Labels, Mask, value_label
from causalcli.numerics.chunks import CHUNK_ROWS, MANY_ROWS, by_chunk, taken

FEW_VALUES = 10

Keys = NDArray[Any]  # sorted and distinct: numbers, or Python strings


@dataclass(frozen=True, eq=False)
class Groups:
    codes: Integers  # (n,) indexes into keys
    keys: Keys

    def __getitem__(self, rows: slice | Integers) -> "Groups":
        return Groups(self.codes[rows], self.keys)

    def codes_among(self, keys: Keys) -> Integers:
        """Each row's index into `keys`, which hold all of this one's."""
        return self.codes if len(keys) == len(self.keys) else np.searchsorted(keys, self.keys)[self.codes]


@dataclass(frozen=True, eq=False)
class KnownKeys:
    """Those of all the rows, for grouping one block of them without sorting it."""

    keys: Keys

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: place for place, key in enumerate(self.keys.tolist())}

    def grouped(self, column: Column) -> Groups:
        if not isinstance(column, Labels):
            return Groups(grouped(column).codes_among(self.keys), self.keys)
        # A label that only incomplete rows have is not among the keys, and no row that is left has it.
        places = np.fromiter(map(self._places.get, column.levels, repeat(-1)), np.int64, len(column.levels))
        return Groups(places[column.codes], self.keys)


def grouped(column: Column) -> Groups:
    """A column with no missing value, as the groups that occur in it."""
    if isinstance(column, Labels):
        present = np.flatnonzero(_occurring(column.codes))
        keys = np.array(column.levels, dtype=object)[present]
        order = sorted(range(len(keys)), key=keys.tolist().__getitem__)  # several times as fast as numpy, for text
        recode = np.zeros(len(column.levels), dtype=np.int64)
        recode[present[order]] = np.arange(len(present))
        return Groups(taken(recode, column.codes), keys[order])
    if len(column) and (counted := _counted(column)):
        return counted
    keys, codes = np.unique(column, return_inverse=True)
    return Groups(codes, keys)


def _counted(column: Floats) -> Groups | None:
    """Whole numbers in a modest range can be counted instead of sorted."""
    low, high = column.min(), column.max()
    if not high - low < 4 * len(column):
        return None
    offsets, occurs = np.empty(len(column), dtype=np.int64), np.zeros(int(high - low) + 1, dtype=bool)

    def are_whole(rows: slice) -> bool:
        offsets[rows] = column[rows] - low
        occurs[offsets[rows]] = True
        return np.array_equal(offsets[rows] + low, column[rows])

    if not all(by_chunk(are_whole, len(column))):
        return None
    return Groups(_without_gaps(offsets, occurs), np.flatnonzero(occurs) + low)


def _occurring(codes: NDArray[Any]) -> Mask:
    assert codes.min(initial=0) >= 0  # a missing label would pass for the last
    occurs = np.zeros(int(codes.max(initial=-1)) + 1, dtype=bool)
    occurs[codes] = True
    return occurs


def _without_gaps(codes: Integers, occurs: Mask) -> Integers:
    """Renumbered from 0, in place."""
    if not occurs.all():
        places = np.cumsum(occurs) - 1
        by_chunk(lambda rows: np.copyto(codes[rows], places.take(codes[rows])), len(codes))
    return codes


def combinations(columns: Sequence[Column]) -> Labels:
    """A label for each combination of values that occurs. It is the same in whichever block of rows it does."""
    parts = [grouped(column) for column in columns]
    codes = parts[0].codes
    for part in parts[1:]:
        codes = grouped((codes * len(part.keys) + part.codes).astype(float)).codes
    one_row = np.zeros(codes.max(initial=-1) + 1, dtype=np.int64)
    one_row[codes] = np.arange(len(codes))
    # Adding zero makes -0.0 and 0.0 one value.
    texts = [[repr(key if isinstance(key, str) else key + 0.0) for key in part.keys.tolist()] for part in parts]
    labels = (np.array(own, dtype=object)[part.codes[one_row]] for own, part in zip(texts, parts, strict=True))
    return Labels(codes, tuple(map(":".join, zip(*labels, strict=True))))


def rows_by_group(codes: Integers) -> list[Integers]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def is_constant_within(values: NDArray[Any], codes: Integers) -> bool:
    if values is codes:
        return True
    if len(codes) >= MANY_ROWS and not is_constant_within(values[:CHUNK_ROWS], codes[:CHUNK_ROWS]):
        return False
    one_each = np.empty(codes.max() + 1, dtype=values.dtype)
    one_each[codes] = values
    return bool(np.array_equal(one_each[codes], values))


def key_labels(keys: Keys) -> tuple[str, ...]:
    return tuple(str(key) if isinstance(key, str) else value_label(key) for key in keys)


def few_values(values: Floats, most: int = FEW_VALUES) -> Floats | None:
    """The distinct values, if there are at most `most`. A glance at the start rules out most columns."""
    seen = np.unique(values[: 16 * most])
    if len(seen) <= most:
        seen = np.union1d(seen, values[~np.isin(values, seen)])
    return seen if len(seen) <= most else None


@dataclass(frozen=True, eq=False)
class Grouping:
    label: str
    codes: Integers  # every code from 0 up occurs, except in a block of the rows
    levels: int | None = None  # in all the rows, where this may be such a block
    ids: Integers | None = None  # once rows have been taken: the code that each level had at first
    crossed: "Grouping | None" = None  # with two-way clusters, the way that has more of them

    @property
    def ways(self) -> "list[Grouping]":
        """Each on its own."""
        return [self] if self.crossed is None else [replace(self, crossed=None), self.crossed]

    def crossed_with(self, other: "Grouping") -> "Grouping":
        first, second = sorted((self, other), key=lambda one: (one.count, one.label))
        return replace(first, crossed=second)

    @cached_property
    def cells(self) -> "Grouping":
        """The rows that are together in both ways."""
        assert self.crossed is not None
        return Grouping(self.label, grouped((self.codes * self.crossed.count + self.crossed.codes).astype(float)).codes)

    @property
    def count(self) -> int:
        return self.levels or int(self.codes.max()) + 1

    @cached_property
    def _starts(self) -> Integers | None:
        """Each level's first row, if there are many rows and they come in long runs, in the levels' order."""
        codes = self.codes
        if len(codes) < max(MANY_ROWS, 4 * self.count) or (codes[1:] < codes[:-1]).any():
            return None
        starts = np.append(0, np.flatnonzero(codes[1:] != codes[:-1]) + 1)
        return starts if len(starts) == self.count else None

    def totals(self, values: Floats | None = None) -> Floats:
        """(levels,) sums of `values`, or else counts of rows."""
        if len(self.codes) < MANY_ROWS or self._starts is None:
            return np.bincount(self.codes, values, self.levels or 0).astype(float, copy=False)
        if values is None:
            return np.diff(self._starts, append=len(self.codes)).astype(float)
        return np.add.reduceat(values, self._starts, dtype=float)

    def take(self, rows: slice | Integers) -> "Grouping":
        """A slice is a block, and keeps the codes. Other rows are a sample of their own, and close the gaps."""
        if self.crossed is not None:
            first, second = (way.take(rows) for way in self.ways)
            return first.crossed_with(second)
        if isinstance(rows, slice):
            return Grouping(self.label, self.codes[rows], self.levels, self.ids)
        codes = taken(self.codes, rows).astype(np.int64, copy=False)
        occurs = _occurring(codes)
        kept = np.flatnonzero(occurs)
        return Grouping(
            self.label, _without_gaps(codes, occurs), len(kept), kept if self.ids is None else self.ids[kept]
        )

    def present(self) -> tuple[slice | Integers, "Grouping"]:
        """Levels that include all in these rows, and each row's place among them. A block of few rows has few."""
        if self.count <= len(self.codes):
            return slice(None), self
        levels, places = np.unique(self.codes, return_inverse=True)
        return levels, Grouping(self.label, places, len(levels))
