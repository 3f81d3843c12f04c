"""Refusing work that would not fit in memory, before it starts."""

from pathlib import Path

from causalcli.errors import InputError

_ALWAYS_FITS = 100e6  # bytes; not worth importing psutil for
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For cgroups version 2 and 1: the folder, the limit, the use, and the line of memory.stat for cache that can be freed.
_CONTROLLERS = {
    "": ("memory.max", "memory.current", "inactive_file", "active_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file", "total_active_file"),
}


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
