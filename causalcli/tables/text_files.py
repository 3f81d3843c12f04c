"""A text file as runs of whole records, in UTF-8."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, cast

import numpy as np

from causalcli.errors import InputError, Place

CHUNK_BYTES = 8 << 20
LONGEST_RECORD = 16 << 20  # bytes
_ENCODING_FIX = "save the file as UTF-8, or name its encoding: --encoding cp1252 for most files from Windows"


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    gzipped: bool
    encoding: str | None  # when set, Python decodes the file and unifies its line ends

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes] | IO[str], IO[bytes]]]:
        """The content, and the file on disk under it."""
        try:
            with self.path.open("rb") as stored:
                content = cast(IO[bytes], gzip.GzipFile(fileobj=stored)) if self.gzipped else stored
                if self.encoding is None:
                    yield content, stored
                else:
                    with io.TextIOWrapper(content, self.encoding) as text:
                        yield text, stored
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name} is truncated or damaged: {error}", "copy or compress it again") from None
        except UnicodeError:
            raise InputError(f"{self.name} is not {self.encoding} text", _ENCODING_FIX) from None
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror or error}") from None

    def head(self, size: int) -> bytes:
        with self._opened() as (content, _):
            return _utf8(content.read(size))

    @cached_property
    def estimated_lines(self) -> int:
        with self._opened() as (content, stored):
            lines = _utf8(content.read(4 << 20 if self.gzipped else 1 << 20)).count(b"\n")
            return round(lines * self.path.stat().st_size / stored.tell())

    def chunks(self, prefix: bytes = b"", skip_lines: int = 0) -> Iterator[bytes]:
        """Each starts with `prefix`, and ends with a line end that is outside quotes."""
        with self._opened() as (content, _):
            for _line in range(skip_lines):
                content.readline()
            while block := _utf8(content.read(CHUNK_BYTES)):
                pieces = [prefix, block, _utf8(content.readline(LONGEST_RECORD))]
                if len(pieces[-1]) >= LONGEST_RECORD:
                    raise self.too_long()
                quotes, extra = _count_quotes(block) + pieces[-1].count(b'"'), 0
                # An odd quote is a cell that goes on, unless it never closes: then it is one such as 5" nail.
                while quotes % 2 and extra < 1 << 20 and (line := _utf8(content.readline(LONGEST_RECORD))):
                    pieces.append(line)
                    quotes, extra = quotes + line.count(b'"'), extra + len(line)
                yield b"".join(pieces if (pieces[-1] or block).endswith(b"\n") else [*pieces, b"\n"])

    def decoded(self, content: bytes, first_line: int) -> str:
        try:
            return content.decode()
        except UnicodeDecodeError as error:
            line = first_line + content.count(b"\n", 0, error.start)
            fix = _ENCODING_FIX
            if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                fix = "it starts as UTF-16 does: add --encoding utf-16"
            cause = f"line {line}: the byte 0x{content[error.start]:02x} is not UTF-8 text"
            raise InputError(cause, fix, Place(self.name)) from None

    def too_long(self) -> InputError:
        return InputError(f"{self.name} has a line of more than {LONGEST_RECORD >> 20} MB", "check that it is a table")


def _utf8(content: bytes | str) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _count_quotes(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"'))) if b'"' in block else 0
