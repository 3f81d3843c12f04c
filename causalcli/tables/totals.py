"""Catching a row of totals, which would otherwise pass for one enormous unit."""

import re
from collections.abc import Sequence

import numpy as np

from causalcli.expressions.values import Column, Floats, Labels
from causalcli.tables.cells import shown
from causalcli.tables.part import Part

_EDGE = 4  # rows at the bottom that may be totals; so may the first row
_NEARBY = 200  # rows kept from each end, to tell what is usual
_FEWEST = 5  # rows below which sums agree by chance
_WORD = re.compile(
    r"(?:.{1,30} )?(?:(?:sub-?)?total(?:s|e|es)?|totaux|totaal|sum|summe|suma|soma|gesamt\w*|insgesamt|итого|合计|合計"
    r"|mean|average|overall|all)(?:[ :(].{0,30})?",
    re.IGNORECASE,
)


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
                    total, count = float(np.nansum(column)), rows - np.count_nonzero(np.isnan(column))
            self._sums[key] = self._sums.get(key, 0) + total
            self._counts[key] = self._counts.get(key, 0) + int(count)
            self._heads.setdefault(key, column[:_NEARBY].copy())
            self._tails[key] = np.concatenate([self._tails.get(key, []), column[-_NEARBY:]])[-_NEARBY:]
        self._rows += rows

    def check(self) -> None:
        if self._rows < 3 or not self._sums:
            return
        # (columns, rows) at each end
        head, tail = np.array(list(self._heads.values())), np.array(list(self._tails.values()))
        edge = min(_EDGE, self._rows - 2)
        with np.errstate(all="ignore"):
            for back in range(edge, 0, -1):
                at = tail.shape[1] - back
                self._check_row(self._rows - back, tail[:, at], tail[:, :at], tail[:, at:])
            self._check_row(0, head[:, 0], head[:, 1:], head[:, :1])

    def _check_row(self, row: int, values: Floats, near: Floats, apart: Floats) -> None:
        """`values` (columns,) against all the rows but those set `apart`, some of which are `near`."""
        rest = np.array(list(self._sums.values())) - np.nansum(apart, axis=1)
        count = np.array(list(self._counts.values())) - np.isfinite(apart).sum(axis=1)
        sizes = np.nan_to_num(np.abs(near))
        telling = np.isfinite(values) & (values != 0) & (count >= 2)
        outside = telling & (np.abs(values) > sizes.max(axis=1, initial=0))
        is_sum = telling & _close(values, rest)
        fix = "delete that row: every row must be one unit"
        if self._rows > _FEWEST and (is_sum & outside).any() and is_sum.sum() >= max(2, telling.sum() / 2):
            raise self._part.error(row, "this is a row of totals: its numbers are the sums of the other rows", fix)

        # Weaker signs count only beside a word such as Total, which alone may be an honest label.
        varies = np.fmax.reduce(near, axis=1, initial=-np.inf) > np.fmin.reduce(near, axis=1, initial=np.inf)
        is_mean = telling & varies & _close(values, rest / count, 1e-2)
        is_huge = outside & (np.abs(values) * (sizes > 0).sum(axis=1) > 10 * sizes.sum(axis=1)) & varies
        is_total = outside & (is_sum | _close(values, rest / 2))  # subtotals double the sum
        signs = is_total.any() or is_huge.sum() >= 2 or is_mean.sum() >= max(2, telling.sum() / 2)
        # A subtotal of a 0/1 column is not the only large value in it.
        signs |= bool((telling & (np.abs(values) > 2) & (((sizes == 0) | (sizes == 1)).mean(axis=1) > 0.9)).any())
        if signs and (word := self._word_in(row)):
            raise self._part.error(row, f"this is a row of totals or averages, marked {shown(word)}", fix)

    def _word_in(self, row: int) -> str | None:
        """A word for totals in this row, unless the rows around it have the same one."""
        around = dict(self._part.written_rows(range(max(row - 10, 0), min(row + 11, self._rows))))
        for index, cell in enumerate(around.pop(row, ())):
            if _WORD.fullmatch(cell.strip()) and not any(cell in cells[index : index + 1] for cells in around.values()):
                return cell.strip()
        return None


def _close(values: Floats, targets: Floats, tolerance: float = 1e-3) -> np.typing.NDArray[np.bool_]:
    """Loosely, because the cells that were added up may have been rounded since."""
    return np.abs(values - targets) <= tolerance * np.abs(values)
