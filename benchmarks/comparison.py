"""One row of a table: a piece of work, its peers and its limits, measured and judged."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.answers import Agreement, Answer, within
from benchmarks.sides import Side
from benchmarks.timing import Timer, Timing

COLUMNS = ("work", "timed", "ours", "peer", "ratio", "growth", "target", "memory, ours / peer", "same answer", "result")
CLOSE = within(1e-8)


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Side
    peers: tuple[Side, ...] = ()  # the fastest is shown, and all must agree
    same: Agreement | None = CLOSE  # None when the peer does other work
    expected: tuple[str, Answer | Side] | None = None  # what to agree with when no peer is present, and its name
    tenth: Side | None = None  # the same work at a tenth of the size
    faster: float | None = None  # at least this many times the peer's speed
    slower: float | None = None  # at most this many times the peer's time
    seconds: float | None = None
    megabytes: float | None = None
    growth: float | None = None
    promise: str | None = None  # a target that is met by giving the expected answer


# A case is given a function that scales a number of rows.
Size = Callable[[int], int]
Case = Callable[[Size], Iterator[Comparison]]


def judged(comparison: Comparison, timer: Timer) -> dict[str, str]:
    """The row's cells, by column."""
    in_process = comparison.ours.in_process

    def seconds(side: Side) -> float:
        timing = timer(side)
        if in_process:
            return timing.inner * side.extrapolated
        # Only the work grows with the size; imports and loading are counted once.
        return timing.whole + (timing.inner or 0) * (side.extrapolated - 1)

    ours, present = timer(comparison.ours), [side for side in comparison.peers if side.argv]
    took, peer = seconds(comparison.ours), min(present, key=seconds, default=None)
    ratio = seconds(peer) / took if peer else None
    growth = took / seconds(comparison.tenth) if comparison.tenth else None
    cells = {
        "work": comparison.work,
        "timed": "function" if in_process else "command",
        "ours": _duration(took),
        "peer": ", ".join(f"{side.name} absent" for side in comparison.peers),
        "growth": f"{growth:.1f}x" if growth else "",
        "memory, ours / peer": f"{ours.megabytes:,.0f} MB",
    }
    if peer:
        cells["peer"] = f"{peer.name} {_duration(seconds(peer))}" + (", extrapolated" * (peer.extrapolated != 1))
        cells["ratio"] = f"{ratio:.{2 if ratio < 10 else 0}f}x"
        if peer.extrapolated == 1:
            cells["memory, ours / peer"] = f"{ours.megabytes:,.0f} / {timer(peer).megabytes:,.0f} MB"
    limits = _limits(comparison, took, ratio, growth, ours.megabytes)
    agreed, cells["same answer"] = _agreement(comparison, ours, present, timer)
    if comparison.promise:
        limits[comparison.promise] = agreed
    cells["target"] = "; ".join(limits)
    missed = [limit for limit, met in limits.items() if met is False]
    if not agreed:
        cells["result"] = "DIFFERS"
    elif missed:
        cells["result"] = "MISS" if len(limits) == 1 else f"MISS: {'; '.join(missed)}"
    elif limits:
        cells["result"] = "met" if all(limits.values()) else "no peer"
    return cells


def _limits(
    wanted: Comparison, took: float, ratio: float | None, growth: float | None, megabytes: float
) -> dict[str, bool | None]:
    """Each target in words, and whether it is met; None when its peer is absent."""
    limits: dict[str, bool | None] = {}
    if wanted.faster:
        limits[f"{wanted.faster:g}x"] = ratio and ratio >= wanted.faster
    if wanted.slower:
        limits[f"within {wanted.slower:g}x its time"] = ratio and 1 / ratio <= wanted.slower
    if wanted.seconds:
        limits[f"{wanted.seconds:g} s"] = took <= wanted.seconds
    if wanted.growth:
        limits[f"growth under {wanted.growth:g}x"] = growth and growth < wanted.growth
    if wanted.megabytes:
        limits[f"under {wanted.megabytes:,g} MB"] = megabytes < wanted.megabytes
    return limits


def _agreement(comparison: Comparison, ours: Timing, peers: list[Side], timer: Timer) -> tuple[bool, str]:
    if peers and comparison.same:
        verdicts = [comparison.same(ours.answer, timer(peer).answer) for peer in peers]
        agreed, grounds = min(verdicts, key=lambda verdict: verdict[0])
    elif comparison.expected:
        name, expected = comparison.expected
        agreed, grounds = CLOSE(ours.answer, timer(expected).answer if isinstance(expected, Side) else expected)
        grounds = f"as {name}" if agreed else grounds
    else:
        return True, ""
    return agreed, f"{'yes' if agreed else 'NO'}, {grounds}"


def _duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.2g} ms" if seconds < 0.01 else f"{seconds * 1000:.0f} ms"
    return f"{seconds:,.{2 if seconds < 10 else 1 if seconds < 100 else 0}f} s"


def short(count: int) -> str:
    """5,000,000 as 5M."""
    return f"{count / 1e6:g}M" if count >= 1e6 else f"{count / 1e3:g}k" if count >= 1e4 else f"{count:,}"
