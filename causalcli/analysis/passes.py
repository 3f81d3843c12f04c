"""Passes over rows that are not held in memory: on threads here, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from itertools import count
from operator import add
from typing import Any, TypeVar

from causalcli.data.extract import extracted
from causalcli.data.rows import Rows, complete_rows
from causalcli.errors import InputError
from causalcli.expressions.terms import Factor
from causalcli.numerics.blocks import Streamed
from causalcli.numerics.chunks import chunks
from causalcli.numerics.groups import Keys, KnownKeys
from causalcli.parallel import ordered_map
from causalcli.progress import tracked
from causalcli.question.question import Question
from causalcli.question.roles import Roles
from causalcli.tables.spool import bytes_of, spooled
from causalcli.tables.table import Source, Table
from causalcli.tables.use import Use

Returned = TypeVar("Returned")
Piece = Callable[[], Iterable[Table]]

_TYPICAL_COLUMNS = 16


@dataclass(frozen=True, eq=False)
class Pieces:
    """The data in parts, and where work on them is done."""

    spread: Callable[[Callable[[Piece], Any], Iterable[Any]], Iterable[Any]]
    pieces: Iterable[object]  # each reaches its work as a `Piece`
    count: int
    numbers: Iterator[int]  # of the passes

    def rows(self, question: Question, keys: Mapping[Factor, Keys] | None = None) -> Streamed[Rows]:
        """As they were read, each block with its tally; or, given every category's `keys`, in chunks of cache size."""
        known = None if keys is None else {factor: KnownKeys(own) for factor, own in keys.items()}
        complete = partial(_complete_blocks, question.roles, question.analysis.missing == "error", known)
        return Streamed(partial(self._pass, complete), _as_they_are)

    def total(self, function: Callable[[Table], Any]) -> Any:
        """One pass: the sum of `function` over the blocks as they were read, complete or not."""
        outcomes = self.spread(partial(_on_tables, function), self.pieces)
        passing = tracked(outcomes, f"pass {next(self.numbers)} over the rows", self.count)
        return reduce(add, (one for piece in passing for one in piece))

    def _pass(
        self, complete: Callable[[Piece], Iterable[Rows]], function: Callable[[Iterable[Rows]], Returned]
    ) -> Iterable[Returned]:
        outcomes = self.spread(partial(_on_piece, complete, function), self.pieces)
        return tracked(outcomes, f"pass {next(self.numbers)} over the rows", self.count)


@contextmanager
def pieces_of(source: Source, uses: Mapping[str, Use], scheduler: str | None) -> Iterator[Pieces]:
    """The data are parsed once, here or on the cluster. What its workers have no room for is read in each pass."""
    if scheduler is None:
        with spooled(source, uses) as spool:
            yield Pieces(ordered_map, _Spooled(spool), len(spool), count(1))
        return
    from causalcli.cluster import Kept, connected

    pieces = source.pieces(uses)
    if pieces is None:
        raise InputError(f"--scheduler needs Parquet data, and {source.name} is not", "convert it, or run here")
    with connected(scheduler) as cluster:
        room = int(len(pieces) * cluster.spare_bytes() / (8 * len(uses) * source.estimated_rows()))
        kept = [Kept(partial(_Parsed, piece)) for piece in pieces[:room]]
        yield Pieces(cluster, [*kept, *pieces[room:]], len(pieces), count(1))


class _Parsed:
    """A piece that has been read."""

    def __init__(self, piece: Piece) -> None:
        self.tables = list(piece())

    def __call__(self) -> list[Table]:
        return self.tables

    def __sizeof__(self) -> int:
        """Dask goes by this to send the work to the data, and to move data to disk."""
        return sum(map(bytes_of, self.tables))


@dataclass(frozen=True)
class _Spooled:
    tables: Iterable[Table]

    def __iter__(self) -> Iterator[Piece]:
        return (partial(iter, [table]) for table in self.tables)


def _as_they_are(rows: Rows) -> Rows:
    return rows


def _on_tables(function: Callable[[Table], Returned], piece: Piece) -> list[Returned]:
    return [function(table) for table in piece()]


def _on_piece(
    complete: Callable[[Piece], Iterable[Rows]], function: Callable[[Iterable[Rows]], Returned], piece: Piece
) -> Returned:
    return function(complete(piece))


def _complete_blocks(
    roles: Roles, refuse_missing: bool, known: Mapping[Factor, KnownKeys] | None, piece: Piece
) -> Iterator[Rows]:
    for table in piece():
        extract = extracted(roles, table, refuse_missing=refuse_missing, whole=False)
        rows = complete_rows(roles, extract, refuse_missing=refuse_missing, whole=False, known=known)
        if known is None:
            yield rows
        else:
            yield from (rows[chunk] for chunk in chunks(len(rows), _TYPICAL_COLUMNS))
