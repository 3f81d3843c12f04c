"""Parsing a source once for several passes: in memory if that is small, or else in a temporary file."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from causalcli.errors import InputError
from causalcli.expressions.values import Column, Labels
from causalcli.progress import tracked
from causalcli.tables.table import Source, Table
from causalcli.tables.use import Use

MEMORY_BYTES = 500_000_000


class Spool:
    """Blocks that can be iterated over any number of times. Its length is their number."""

    def __init__(self, memory_bytes: int, cleanup: ExitStack) -> None:
        self._memory_bytes, self._cleanup = memory_bytes, cleanup
        self._file: IO[bytes] | None = None
        self._blocks: list[Table | int] = []  # each, or its offset in the file

    def __len__(self) -> int:
        return len(self._blocks)

    def __iter__(self) -> Iterator[Table]:
        for block in self._blocks:
            if isinstance(block, Table):
                yield block
            else:
                assert self._file is not None
                self._file.seek(block)
                yield pickle.load(self._file)  # the file has no name, so only this process has written to it

    def fill(self, tables: Iterator[Table]) -> None:
        self._cleanup.close()
        self._file, self._blocks, size = None, [], 0
        for table in tables:
            size += bytes_of(table)
            self._blocks.append(table if size <= self._memory_bytes else self._stored(table))

    def _stored(self, table: Table) -> int:
        with disk_errors():
            self._file = self._file or self._cleanup.enter_context(scratch_file())
            offset = self._file.tell()
            pickle.dump(table, self._file, protocol=5)
            self._file.flush()
        return offset


@contextmanager
def spooled(source: Source, uses: Mapping[str, Use], memory_bytes: int = MEMORY_BYTES) -> Iterator[Spool]:
    """Read `source` now, reporting progress, and keep its blocks until the `with` ends."""
    with ExitStack() as cleanup:
        # Rows that will not all fit go straight to the file, which leaves the memory to their reader.
        spool = Spool(memory_bytes if 8 * len(uses) * source.estimated_rows() <= memory_bytes else 0, cleanup)
        source.gather(uses, lambda tables: spool.fill(_with_progress(tables, source)))
        yield spool


@contextmanager
def scratch_file(*, named: bool = False) -> Iterator[IO[bytes]]:
    """A `named` one can be opened again by its name, which on Windows a `NamedTemporaryFile` cannot."""
    with ExitStack() as cleanup:
        file: IO[bytes]
        if named:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="causal-", ignore_cleanup_errors=True))
            file = Path(folder, "data").open("w+b")  # noqa: SIM115
        else:
            file = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            yield file
        finally:
            with suppress(OSError):  # closing tries again to write what a full disk refused
                file.close()


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot keep a temporary copy of the data: {error.strerror or error}",
            "free some disk space, or set TMPDIR to a folder that has room",
        ) from None


def _with_progress(tables: Iterator[Table], source: Source) -> Iterator[Table]:
    first = next(tables)
    yield first
    yield from tracked(tables, f"reading {source.name}", source.estimated_rows() // first.rows)


def bytes_of(table: Table) -> int:
    return sum(map(_size, table.columns.values()))


def _size(column: Column) -> int:
    if isinstance(column, Labels):
        return column.codes.nbytes + sum(map(len, column.levels)) + 60 * len(column.levels)
    return column.nbytes
