"""Refusing work that would not fit in memory, before it starts; and reusing memory that was freed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from causalcli.errors import InputError

_ALWAYS_FITS = 100e6  # bytes; not worth importing psutil for
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For cgroups version 2 and 1: the folder, the limit, the use, and the line of memory.stat for cache that can be freed.
_CONTROLLERS = {
    "": ("memory.max", "memory.current", "inactive_file", "active_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file", "total_active_file"),
}
_TRIM_ABOVE, _MAP_ABOVE = -1, -3  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, of glibc's mallopt
_USUAL_MAPPED, _MOST_REUSED = 128 << 10, 32 << 20  # bytes


def require_memory(bytes_needed: float, what: str, fix: str | None = None) -> None:
    """Raise unless that many more bytes are free. `what` is the subject of a sentence: `matching 5,000,000 rows`."""
    if bytes_needed < _ALWAYS_FITS:
        return
    import psutil

    free = min([psutil.virtual_memory().available, *_room_in_cgroups()])
    if bytes_needed > free:
        raise InputError(
            f"{what} needs about {bytes_needed / 1e9:,.2f} GB of memory, and {max(free, 0) / 1e9:,.2f} GB is free",
            fix or "use fewer rows or columns, or --method ols, which reads large files in blocks",
        )


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """Dask has glibc give every freed array back to the system. Asking for the next then costs more than filling it."""
    import ctypes
    import platform

    asked = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not asked.isdecimal() or int(asked) > _MOST_REUSED or platform.libc_ver()[0] != "glibc":
        yield
        return
    mapped, glibc = os.environ.get("MALLOC_MMAP_THRESHOLD_", ""), ctypes.CDLL(None)
    glibc.mallopt(_MAP_ABOVE, _MOST_REUSED)
    glibc.mallopt(_TRIM_ABOVE, 2 * _MOST_REUSED)  # the most that glibc comes to by itself
    try:
        yield
    finally:
        glibc.mallopt(_MAP_ABOVE, int(mapped) if mapped.isdecimal() else _USUAL_MAPPED)
        glibc.mallopt(_TRIM_ABOVE, int(asked))


def _room_in_cgroups() -> list[int]:
    """What each Linux control group around this process still allows. A container's limit is one of these."""
    room = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller not in _CONTROLLERS:
            continue
        limit, used, *cached = _CONTROLLERS[controller]
        group = Path(path.lstrip("/"))
        for folder in (_CGROUPS / controller / one for one in (group, *group.parents)):
            try:
                figures = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                held = int((folder / used).read_text()) - sum(int(figures[name]) for name in cached)
                room.append(int((folder / limit).read_text()) - held)
            except (OSError, ValueError, KeyError):  # no such group in view, or its limit is `max`
                continue
    return room
