"""Joining blocks into one table, without holding the blocks and the table at once."""

from collections.abc import Iterator
from itertools import chain, repeat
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
                arrays[key][rows : rows + table.rows] = _recoded(column, levels[key])
            else:
                arrays[key][rows : rows + table.rows] = column
        rows += table.rows
    whole: dict[str, Column] = {
        key: Labels(array[:rows], tuple(levels[key])) if key in levels else array[:rows]
        for key, array in arrays.items()
    }
    return Table(whole, rows)


def _recoded(column: Labels, known: dict[str, int]) -> NDArray[np.int32]:
    """Its codes among the labels that are `known`, to which the new ones are added."""
    places = np.fromiter(map(known.get, column.levels, repeat(-1)), np.int32, len(column.levels))
    new = np.flatnonzero(places < 0)
    places[new] = [known.setdefault(column.levels[index], len(known)) for index in new.tolist()]
    return np.append(places, np.int32(-1)).take(column.codes)
