"""Runs of rows that are worked on together."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from causalcli.parallel import ordered_map

Item = TypeVar("Item")
Returned = TypeVar("Returned")

CHUNK_ROWS, _CHUNK_CELLS = 16_384, 2**18  # small enough that a chunk's matrices stay in the processor's cache
MANY_ROWS = 200_000  # with fewer, starting threads costs more than one light pass over the rows saves


def chunks(rows: int, columns: int = 1) -> Iterator[slice]:
    step = min(max(_CHUNK_CELLS // columns, CHUNK_ROWS // 8), 4 * CHUNK_ROWS)
    return (slice(start, start + step) for start in range(0, rows, step))


def on_threads(function: Callable[[Item], Returned], items: Iterable[Item], rows: int) -> list[Returned]:
    """`function` of each item, on threads if the work is about so many `rows` that they pay."""
    return list((ordered_map if rows >= MANY_ROWS else map)(function, items))


def by_chunk(function: Callable[[slice], Returned], rows: int, columns: int = 1) -> list[Returned]:
    """A pass whose intermediate arrays stay in the cache. Whole columns of them would each be new memory."""
    return on_threads(function, chunks(rows, columns), rows)


def taken(values: NDArray[Any], rows: slice | NDArray[Any]) -> NDArray[Any]:
    """`values[rows]` of one column, on threads if many places are listed."""
    if isinstance(rows, slice) or len(rows) < MANY_ROWS or rows.dtype == bool:
        return values[rows]
    chosen = np.empty(len(rows), values.dtype)
    by_chunk(lambda run: np.copyto(chosen[run], values.take(rows[run])), len(rows))
    return chosen
