"""Opening data: a file, a folder of parts, standard input or a frame. A format's libraries load only when it is met."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from causalcli.errors import InputError, naming
from causalcli.files import expanded
from causalcli.options.analysis import Reading
from causalcli.progress import before_using
from causalcli.results.base import Notice
from causalcli.tables.folders import partition_values, parts_and_others
from causalcli.tables.formats import Format, format_of
from causalcli.tables.interrupts import allow_interrupts
from causalcli.tables.part import Part
from causalcli.tables.source import Member, PartsSource
from causalcli.tables.spool import disk_errors, scratch_file
from causalcli.tables.table import Source
from causalcli.tables.text_files import TextFile
from causalcli.words import listed, suggestion

_FRAME = "data frame"
_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def open_data(data: object, reading: Reading) -> Iterator[Source]:
    """`data` is a path, `-` for standard input, or a pandas or Polars frame."""
    with ExitStack() as cleanup:
        if not isinstance(data, str | os.PathLike):
            _refuse_options(reading, _FRAME, "in memory")
            source: Source = PartsSource(_FRAME, [Member(_frame_part(data))], reading.na)
            with naming(source.columns):
                yield source
            return
        name = "stdin" if data == "-" else os.fspath(data)
        if not name:
            raise InputError("the name of the data file is empty", "name a file, or give - for standard input")
        allow_interrupts()
        cleanup.enter_context(naming([name]))
        with _file_errors(name):
            path = expanded(data)
            if data == "-":
                path = _copied(_standard_input(), cleanup)
            elif not path.is_file() and not path.is_dir():  # a named pipe, as from <(...), can be read only once
                path = _copied(cleanup.enter_context(path.open("rb")), cleanup)
            if path.is_dir():
                source = _folder(path, name, reading)
            else:
                source = PartsSource(name, [Member(_file_part(path, name, reading))], reading.na)
        with naming(source.columns):
            yield source


@contextmanager
def _file_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"cannot read {name}: there is no such file", _fix_for_missing(name)) from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}", "check the path") from None


def _fix_for_missing(name: str) -> str:
    if "://" in name:
        return "download it first, or pipe it in and give - as the file"
    if "*" in name:
        return "to read several parts, name their folder"
    folder = Path(name).parent
    near = suggestion(Path(name).name, os.listdir(folder) if os.access(folder, os.R_OK) else [])  # noqa: PTH208
    return near if near.startswith("did you mean") else "check the path"


def _standard_input() -> IO[bytes]:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("no data were given", "name a data file, or pipe one in")
    before_using(0)
    return sys.stdin.buffer


def _copied(stream: IO[bytes], cleanup: ExitStack) -> Path:
    """Where the system can reopen a file without a name, the copy has none, and so outlives not even a kill."""
    nameless = _DESCRIPTORS.is_dir()
    with disk_errors():
        copy = cleanup.enter_context(scratch_file(named=not nameless))
        shutil.copyfileobj(stream, copy, 1 << 20)
        copy.flush()
    return _DESCRIPTORS / str(copy.fileno()) if nameless else Path(copy.name)


def _frame_part(frame: object) -> Part:
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "pandas" in libraries:
        import pandas as pd

        from causalcli.tables.pandas_frames import PandasPart

        if isinstance(frame, pd.DataFrame):
            return PandasPart(frame, _FRAME)
    elif "polars" in libraries:
        import polars as pl

        from causalcli.tables.polars_frames import PolarsPart

        if isinstance(frame, pl.DataFrame):
            return PolarsPart(frame, _FRAME)
    fix = "call its collect() first" if hasattr(frame, "collect") else "give a path, or a pandas or Polars DataFrame"
    raise InputError(f"the data cannot be a {type(frame).__name__}", fix)


def _file_part(path: Path, name: str, reading: Reading) -> Part:
    form = format_of(path, name)
    _refuse_options(reading, name, form)
    if form in (Format.TEXT, Format.GZIPPED_TEXT):
        from causalcli.tables.delimited import DelimitedPart
        from causalcli.tables.json_lines import JsonLinesPart, is_json

        file = TextFile(path, name, form is Format.GZIPPED_TEXT, reading.encoding)
        return JsonLinesPart(file) if is_json(file) else DelimitedPart(file)
    if form in (Format.PARQUET, Format.ARROW, Format.ARROW_STREAM):
        from causalcli.tables.arrow_files import arrow_part

        return arrow_part(path, name, form, shared=path.parent != _DESCRIPTORS)
    if form is Format.WORKBOOK:
        from causalcli.tables.workbook import SheetPart

        return SheetPart(path, name, reading.sheet)
    from causalcli.tables.stats_packages import PackagePart

    return PackagePart(path, name, form)


def _refuse_options(reading: Reading, name: str, form: str) -> None:
    if reading.sheet is not None and form != Format.WORKBOOK:
        raise InputError(f"--sheet is for workbooks, and {name} is {form}", "leave it out")
    if reading.encoding is None:
        return
    if not form.endswith("text"):
        raise InputError(f"--encoding is for text files, and {name} is {form}", "leave it out")
    try:
        "".encode(reading.encoding)
    except (LookupError, UnicodeError):
        fix = "common ones are cp1252, latin-1, utf-16, shift_jis and gb18030"
        raise InputError(f"--encoding: {reading.encoding!r} is not a text encoding", fix) from None


def _folder(folder: Path, name: str, reading: Reading) -> Source:
    parts, others = parts_and_others(folder, name)
    members = []
    for part in parts:
        with _file_errors(str(name / part)):
            members.append(Member(_file_part(folder / part, str(name / part), reading), partition_values(part)))
    notices = [Notice("files-not-read", f"not read from {name}: {listed(map(str, others), limit=5)}")] if others else []
    return PartsSource(name, members, reading.na, notices)
