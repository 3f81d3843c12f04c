"""Catching a row of totals, which would otherwise pass for one enormous unit."""

from collections.abc import Sequence

import numpy as np

from causalcli.expressions.values import Column, Floats, Labels
from causalcli.tables.cells import TOTAL, shown
from causalcli.tables.part import Part

_EDGE = 4  # rows at the bottom that may be totals; so may the first row
_NEARBY = 200  # rows kept from each end, to tell what is usual


class Totals:
    """Watches the numbers of one part go by."""

    def __init__(self, part: Part) -> None:
        self._part, self._rows = part, 0
        self._sums: dict[int, float] = {}
        self._counts: dict[int, int] = {}
        self._heads: dict[int, Floats] = {}
        self._tails: dict[int, Floats] = {}

    def add(self, rows: int, columns: Sequence[Column]) -> None:
        for key, column in enumerate(columns):
            if isinstance(column, Labels):
                continue
            with np.errstate(over="ignore", invalid="ignore"):
                total, count = float(column.sum()), rows
                if total != total:
                    total, count = float(np.nansum(column)), rows - int(np.count_nonzero(np.isnan(column)))
            self._sums[key] = self._sums.get(key, 0) + total
            self._counts[key] = self._counts.get(key, 0) + count
            if self._rows < _NEARBY:
                self._heads[key] = np.concatenate([self._heads.get(key, []), column[: _NEARBY - self._rows]])
            self._tails[key] = np.concatenate([self._tails.get(key, []), column[-_NEARBY:]])[-_NEARBY:]
        self._rows += rows

    def check(self) -> None:
        if self._rows < 3 or not self._sums:
            return
        head, tail = np.array(list(self._heads.values())), np.array(list(self._tails.values()))  # (columns, rows)
        with np.errstate(all="ignore"):
            for back in range(min(_EDGE, self._rows - 2), 0, -1):
                self._check_row(self._rows - back, tail[:, -back:], tail[:, :-back])
            self._check_row(0, head[:, :1], head[:, 1:])

    def _check_row(self, row: int, apart: Floats, near: Floats) -> None:
        """The first row set `apart` against all the rest, some of which are `near`. Both are (columns, rows)."""
        values, known = apart[:, 0], np.isfinite(apart)
        rest = np.array(list(self._sums.values())) - apart.sum(axis=1, where=known)
        count = np.array(list(self._counts.values())) - known.sum(axis=1)
        low, high = np.fmin.reduce(near, axis=1), np.fmax.reduce(near, axis=1)
        telling = known[:, 0] & (values != 0) & (count >= 2)
        most = max(2, telling.sum() / 2)
        outside = telling & ~((low <= values) & (values <= high))
        slack = 1e-3 * np.abs(values)  # the cells that were added up may have been rounded since
        # Small whole numbers often add up by chance.
        is_sum = telling & (np.abs(values - rest) <= slack) & (outside | (values % 1 != 0))
        fix = "delete that row: every row must be one unit"
        towers = np.abs(values) > 3 * np.maximum(-low, high)
        if (is_sum & towers).any() and is_sum.sum() >= most:
            raise self._part.error(row, "this is a row of totals: its numbers are the sums of the other rows", fix)
        if not self._part.is_edited_by_hand:
            return

        # Weaker signs count only beside a word such as Total, which alone may be an honest label.
        sizes = np.nan_to_num(np.abs(near))
        is_total = outside & (is_sum | (np.abs(values - rest / 2) <= slack))  # subtotals double the sum
        is_mean = telling & (np.abs(values - rest / count) < 0.01 * np.minimum(np.abs(values), high - low))
        is_huge = outside & (np.abs(values) * (sizes > 0).sum(axis=1) > 10 * sizes.sum(axis=1))
        is_count = telling & (values > 2) & (((near == 0) | (near == 1)).mean(axis=1) > 0.9)  # of a 0/1 column
        signs = is_total.any() or is_count.any() or is_huge.sum() >= 2 or is_mean.sum() >= most
        if signs and (word := self._word_in(row)):
            raise self._part.error(row, f"this is a row of totals or averages, marked {shown(word)}", fix)

    def _word_in(self, row: int) -> str | None:
        """A word for totals in this row, unless the rows around it have the same one."""
        around = dict(self._part.written_rows(range(max(row - 10, 0), min(row + 11, self._rows))))
        for index, cell in enumerate(around.pop(row)):
            if TOTAL.fullmatch(cell.strip()) and all(cell != cells[index] for cells in around.values()):
                return cell.strip()
        return None
