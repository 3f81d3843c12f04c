"""Claiming a command's outputs before its work starts, and writing them whole or not at all."""

import errno
import io
import os
import secrets
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from causalcli.errors import InputError, naming
from causalcli.progress import before_using

FilePath = str | os.PathLike[str]

_DOCUMENTS = (".html", ".htm", ".xml", ".svg", ".png", ".yaml", ".yml")  # never part of a folder's data
_MOST_LINKS = 40  # that Linux follows


@contextmanager
def claimed(paths: Mapping[str, FilePath | None], inputs: Iterable[object] = ()) -> Iterator[dict[str, "Output"]]:
    """An `Output` for each option that was given a path. Do the work, and write to them, inside the `with`.

    A path that cannot be written, is read-only, is named twice or is among the `inputs` is refused at once. An input
    is a file, a folder or `-`; anything else, such as a frame, is passed over. No file changes until the `with` ends
    without an error, and then they all do.
    """
    read = [one for one in inputs if isinstance(one, str | os.PathLike)]
    outputs: dict[str, Output] = {}
    for option, path in paths.items():
        if path is None:
            continue
        with naming([path]), write_errors(path):
            output = Output(path)
            for source in read:
                output.require_apart_from(source)
            for other in (name for name in outputs if outputs[name].is_same(output)):
                raise InputError(f"--{other} and --{option} would go to the same file", "give them a file each")
        outputs[option] = output
    try:
        yield outputs
        for output in outputs.values():
            output.commit()
    finally:
        for output in outputs.values():
            output.discard()


class Output:
    """A file, which is replaced by a finished draft; or `-`, a descriptor, a device or a pipe, which is written to."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        if not os.fspath(path) or "\0" in os.fspath(path):
            raise InputError(f"{os.fspath(path)!r} is not the name of a file", "name the file to write")
        self._target = expanded(path)
        self._descriptor = None if path == "-" else _descriptor(self._target)
        self._found = _stream_status(sys.stdout) if path == "-" else _status(self._target)
        self._draft: Path | None = None
        self._is_file = False
        if self._descriptor is not None:
            os.write(self._descriptor, b"")  # fails unless it is open for writing
        elif path != "-":
            self._claim_path()

    def _claim_path(self) -> None:
        if self._target.is_dir() or os.fspath(self.path).endswith(("/", os.sep)):
            raise InputError(f"cannot write {self.path}: it names a folder", "name a file")
        if self._found is not None:
            require_writable(self._target, self.path)
        self._is_file = self._found is None or stat.S_ISREG(self._found.st_mode)
        if not self._is_file:
            return
        for name, stream in (("output", sys.stdout), ("error", sys.stderr)):
            if self._holds(_stream_status(stream)):
                raise InputError(f"standard {name} already goes to {self.path}", "write to another file")
        self._target = self._target.resolve()
        # Only making a file proves that one can be made. It does not stay, so a kill during the work leaves nothing.
        trial = draft_beside(self._target)
        try:
            trial.touch(exist_ok=False)
        finally:
            trial.unlink(missing_ok=True)

    def _holds(self, other: os.stat_result | None) -> bool:
        """Whether `other` is of the regular file that is there now."""
        if self._found is None or other is None:
            return False
        return stat.S_ISREG(other.st_mode) and other.st_ino != 0 and os.path.samestat(self._found, other)

    def is_same(self, other: "Output") -> bool:
        if self._is_file and other._is_file and self._target == other._target:
            return True
        if self._found is not None and stat.S_ISFIFO(self._found.st_mode) and other._found is not None:
            return os.path.samestat(self._found, other._found)
        return self.path == other.path == "-" or self._holds(other._found)

    def require_apart_from(self, source: FilePath) -> None:
        name = "standard output" if self.path == "-" else self.path
        with suppress(OSError, ValueError):  # an input that cannot be read is for its reader to report
            if self._holds(_stream_status(sys.stdin) if source == "-" else _status(expanded(source))):
                raise InputError(f"{name} is an input of this command", "write to another file")
            if source != "-" and expanded(source).is_dir() and self._is_data_of(expanded(source).resolve()):
                with naming([source]):
                    raise InputError(f"{name} is in {source}, which is an input of this command", "write outside it")

    def _is_data_of(self, folder: Path) -> bool:
        """A new file counts where it would be read as a part the next time."""
        if self._is_file and self._target.is_relative_to(folder) and self._target.suffix.lower() not in _DOCUMENTS:
            steps = self._target.parent.relative_to(folder).parts
            return self._found is not None or all("=" in step for step in steps)
        # A part may be a link to a file elsewhere.
        return self._found is not None and any(self._holds(_status(part)) for part in _parts(folder))

    def write(self, content: str | bytes) -> None:
        """All of it. Text is written as UTF-8."""
        with self.opened() as stream:
            stream.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        """For content that comes in pieces. Open it once."""
        with naming([self.path]), write_errors(self.path):
            if self.path == "-":
                sys.stdout.flush()
                yield getattr(sys.stdout, "buffer", None) or cast(BinaryIO, _AsText())
                sys.stdout.flush()
            elif self._descriptor is not None:
                # Opened again by name, the file behind it would be emptied.
                with os.fdopen(os.dup(self._descriptor), "wb") as stream:
                    before_using(stream.fileno())
                    yield stream
            elif not self._is_file:
                with self._target.open("wb") as stream:
                    before_using(stream.fileno())
                    yield stream
            else:
                self._draft = draft_beside(self._target)
                with self._draft.open("xb") as stream:
                    if self._found is not None:
                        copy_permissions(self._found, self._draft)
                    yield stream

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        """On the output's own disk: the system's temporary folder may be small, or held in memory."""
        beside = self._target.parent if self._is_file else None
        with tempfile.TemporaryDirectory(".causal-draft", ".", beside, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def commit(self) -> None:
        if self._draft is not None:
            with naming([self.path]), write_errors(self.path):
                self._draft.replace(self._target)

    def discard(self) -> None:
        if self._draft is not None:
            with suppress(OSError):
                self._draft.unlink()


class _AsText(io.RawIOBase):
    """A notebook's standard output takes no bytes."""

    def write(self, content: Any) -> int:
        sys.stdout.write(bytes(content).decode())
        return len(content)


def expanded(path: FilePath) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises on a name such as ~draft.csv)


def draft_beside(target: Path) -> Path:
    return target.with_name(f".{secrets.token_hex(6)}.causal-draft")


def require_writable(existing: Path, shown: FilePath) -> None:
    """Renaming would replace a read-only file, and root may write to anything; so its mode is asked too."""
    if not existing.stat().st_mode & 0o222 or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write {shown}: it is read-only", "write somewhere else, or make it writable")


def copy_permissions(earlier: os.stat_result, draft: Path) -> None:
    """Before there is any content, so that a private file is never open to others."""
    if sys.platform != "win32":
        for owner in (-1, earlier.st_uid):  # anyone may keep a group of theirs, but only root another's ownership
            with suppress(OSError):
                os.chown(draft, owner, earlier.st_gid)
    with suppress(PermissionError):  # some file systems have no modes
        draft.chmod(stat.S_IMODE(earlier.st_mode))


@contextmanager
def write_errors(path: FilePath, fix: str = "name a file in a folder you can write to") -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            fix = "free some space, or write somewhere else"
        raise InputError(f"cannot write {path}: {error.strerror or error}", fix) from None


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _stream_status(stream: Any) -> os.stat_result | None:
    try:
        return os.fstat(stream.fileno())
    except (OSError, ValueError, AttributeError):  # it is closed, or no file at all
        return None


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    folders = {os.path.realpath(folder) for folder in ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")}
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and len(path.name) < 10 and os.path.realpath(path.parent) in folders:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _parts(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if "=" in entry.name and entry.is_dir():
            yield from _parts(entry)
        elif entry.suffix.lower() not in _DOCUMENTS:
            yield entry
