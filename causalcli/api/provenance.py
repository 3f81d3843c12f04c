"""What reproduces a report: its command, its spec, a hash of its data, the seed and the versions."""

import hashlib
import os
import platform
import shlex
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from causalcli import __version__
from causalcli.api.inputs import Inputs
from causalcli.expressions.values import Column, Labels
from causalcli.files import FilePath, expanded
from causalcli.options.converters import switch
from causalcli.options.fields import Option, flag
from causalcli.options.settings import SETTINGS
from causalcli.results.report import Provenance
from causalcli.tables.table import Table
from causalcli.words import listed, printable

_LIBRARIES = ("numpy", "scipy", "polars", "pandas", "statsmodels", "lightgbm", "networkx", "matplotlib")


def provenance(inputs: Inputs, table: Table, outputs: Mapping[str, FilePath | None]) -> Provenance:
    """`outputs` are the files that the command writes, by option."""
    data, spec = inputs.files[0], inputs.questions[0].spec
    spec_name = spec.file if spec else None
    data_file, spec_file = _regular(data), _regular(spec_name)
    commas = any("," in column for column in inputs.source.columns)
    given = {name: value for name, value in inputs.settings.given.items() if value is not None}
    flags = {name: list(_flags(name, SETTINGS[name], value, commas)) for name, value in given.items()}
    words = ["causal", "report", _as_argument(data), *_valued("spec", spec_name)]
    words += [word for name in SETTINGS for word in flags.get(name, ())]
    words += [word for name, path in outputs.items() for word in _valued(name, path)]

    notes = []
    if data is None or data == "-":
        origin = "were a data frame: save it as Parquet, and" if data is None else "came from standard input:"
        notes.append(f"The data {origin} pipe the same rows into this command.")
    if spec is not None and spec_file is None:
        notes.append("The spec came from a pipe, so its text could not be kept.")
    if cancelled := [name for name in given if not flags[name] and spec and name in spec.analysis]:
        notes.append(f"The call switched off the spec's {listed(cancelled)}, which no flag can: edit the spec first.")
    return Provenance(
        command=" ".join(map(_quoted, words)),
        notes=tuple(notes),
        spec_text=spec_file.read_text(encoding="utf-8-sig") if spec_file else None,
        sha256=_file_hash(data_file) if data_file else _columns_hash(table),
        sha256_of="file" if data_file else "columns",
        seed=inputs.questions[0].analysis.seed,
        versions={
            "causal": __version__,
            "Python": platform.python_version(),
            **{library: version(library) for library in _LIBRARIES},
        },
    )


def _regular(path: FilePath | None) -> Path | None:
    """The file, if it can be read a second time."""
    if path is None or path == "-":
        return None
    file = expanded(path)
    return file if file.is_file() else None


def _as_argument(data: FilePath | None) -> str:
    text = "-" if data is None else os.fspath(data)
    return f"./{text}" if text.startswith("-") and text != "-" else text


def _flags(name: str, option: Option, value: Any, commas: bool) -> Iterator[str]:
    """`commas` says that some column has one in its name."""
    if option.metavar is None:
        if switch(value):
            yield flag(name)
        return
    several = isinstance(value, Iterable) and not isinstance(value, str)
    items = [str(item) for item in (value if several else [value])]
    if name == "adjust" and not items:
        yield "--no-adjust"
    elif name == "contrast" and several:
        yield from _valued(name, ",".join(map(_as_list_item, items)))
    elif items:
        # An item that is not a plain name keeps a flag to itself, where no comma or quote in it can mislead.
        apart = option.repeats and (commas or not all(item.isidentifier() for item in items))
        for text in items if apart else [",".join(items)]:
            yield from _valued(name, text)


def _as_list_item(label: str) -> str:
    if label == label.strip() and not set(label) & set(",()[]{}\"'`"):
        return label
    quote = next((mark for mark in '"`' if mark not in label), "'")
    return f"{quote}{label}{quote}"


def _valued(name: str, value: FilePath | None) -> list[str]:
    if value is None:
        return []
    text = os.fspath(value)
    return [f"{flag(name)}={text}"] if text.startswith("-") and text != "-" else [flag(name), text]


def _quoted(word: str) -> str:
    """A page spells control characters out, so they go in $'...', where a shell reads them back."""
    if printable(word) == word:
        return shlex.quote(word)
    plain = {byte for byte in range(32, 127) if chr(byte) not in "'\\"}
    return "$'" + "".join(chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def _file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _columns_hash(table: Table) -> str:
    """Of the names and values, whatever the columns' order and the format that they came in."""
    digest = hashlib.sha256()
    for name, column in sorted(table.columns.items()):
        levels, values = _canonical(column)
        digest.update(ascii((name, levels, table.rows)).encode())
        digest.update(values)
    return digest.hexdigest()


def _canonical(column: Column) -> tuple[tuple[str, ...] | None, bytes]:
    if not isinstance(column, Labels):
        # Zero and NaN can each be stored in several ways.
        return None, np.where(np.isnan(column), np.nan, column + 0.0).astype("<f8").tobytes()
    used = np.flatnonzero(np.bincount(column.codes[column.codes >= 0]))
    levels = tuple(sorted(column.levels[code] for code in used))
    return levels, column.recoded(levels).codes.astype("<i8").tobytes()
