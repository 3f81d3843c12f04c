"""Joining blocks into one table, without holding the blocks and the table at once."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalcli.expressions.values import Column, Labels
from causalcli.memory import require_memory
from causalcli.tables.table import Table


def joined(tables: Iterator[Table], expected_rows: int, columns: int, name: str) -> Table:
    what = f"holding the rows of {name}"
    require_memory(8 * columns * expected_rows, what)
    first, second = next(tables), next(tables, None)
    if second is None:
        return first
    levels: dict[str, dict[str, int]] = {key: {} for key, one in first.columns.items() if isinstance(one, Labels)}
    # Pages that are never written to cost nothing, so the guess can be generous.
    room, rows = int(1.1 * expected_rows), 0
    arrays: dict[str, NDArray[Any]] = {
        key: np.empty(room, np.int32 if key in levels else float) for key in first.columns
    }
    for table in chain([first, second], tables):
        if rows + table.rows > room:
            room = int(1.2 * (rows + table.rows))
            require_memory(8 * (columns * (room - rows) + rows), what)
            for key, array in arrays.items():
                arrays[key] = np.empty(room, dtype=array.dtype)
                arrays[key][:rows] = array[:rows]
        for key, column in table.columns.items():
            if isinstance(column, Labels):
                codes = [levels[key].setdefault(level, len(levels[key])) for level in column.levels]
                arrays[key][rows : rows + table.rows] = np.array([*codes, -1], dtype=np.int32)[column.codes]
            else:
                arrays[key][rows : rows + table.rows] = column
        rows += table.rows
    whole: dict[str, Column] = {
        key: Labels(array[:rows], tuple(levels[key])) if key in levels else array[:rows]
        for key, array in arrays.items()
    }
    return Table(whole, rows)
