"""From the value of a flag, a keyword or a spec's setting to one of its own type."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from causalcli.words import listed

MAX_GRID_STEPS = 200

# Takes the value as given, and raises ValueError(what it should have been).
Converter = Callable[[Any], Any]


def split_list(text: str, whole: Callable[[str], object] = lambda item: False) -> list[str]:
    """Split at commas outside brackets and quotes. A run of text for which `whole` is true is one item as it stands."""
    if whole(text):
        return [text]
    pieces, items, start = text.split(","), [], 0
    while start < len(pieces):
        runs = [",".join(pieces[start:end]).strip() for end in range(start + 1, min(start + 8, len(pieces)) + 1)]
        length = max((count for count, run in enumerate(runs, 1) if whole(run)), default=0)
        length = length or _pieces_until_closed(pieces, start)
        items.append(",".join(pieces[start : start + length]).strip())
        start += length
    return [item for item in items if item]


def _pieces_until_closed(pieces: Sequence[str], start: int) -> int:
    depth, quote, previous = 0, "", " "
    for end in range(start, len(pieces)):
        for letter in pieces[end]:
            if quote:
                quote = "" if letter == quote else quote
            elif letter in '"`' or (letter == "'" and not previous.isalnum()):
                quote = letter
            else:
                depth += (letter in "([{") - (letter in ")]}")
            previous = letter
        if depth <= 0 and not quote:
            return end - start + 1
    return len(pieces) - start


def text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, list | tuple) and len(value) == 1:
        return text(value[0])
    if not isinstance(value, str | int | float) or value == "":
        raise ValueError("give one name or value")
    return str(value)


def texts(value: Any) -> tuple[str, ...]:
    """Items not yet split at commas: only the data can tell whether a comma is part of a column's name."""
    return tuple(map(text, as_list(value)))


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def each(convert: Converter) -> Converter:
    """A list, whose items may themselves be comma-separated."""

    def convert_all(value: Any) -> tuple[Any, ...]:
        items = [one for item in as_list(value) for one in (split_list(item) if isinstance(item, str) else [item])]
        if not items:
            raise ValueError("give at least one value")
        return tuple(dict.fromkeys(map(convert, items)))

    return convert_all


def choice(*choices: str) -> Converter:
    def convert(value: Any) -> str:
        if text(value).lower() not in choices:
            raise ValueError(f"choose {listed(choices, 'or', limit=20)}")
        return text(value).lower()

    return convert


def real(low: float = -math.inf, high: float = math.inf, *, closed: bool = False) -> Converter:
    """A finite number between the bounds, which `closed` lets it equal."""

    def convert(value: Any) -> float:
        try:
            parsed = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            parsed = math.nan
        if math.isfinite(parsed) and (low <= parsed <= high if closed else low < parsed < high):
            return parsed
        above, below = ("at least", "at most") if closed else ("above", "below")
        bounds = [f"{word} {bound:g}" for word, bound in ((above, low), (below, high)) if math.isfinite(bound)]
        raise ValueError(f"give a number {' and '.join(bounds)}".rstrip())

    return convert


def whole(low: int, high: int) -> Converter:
    """A whole number; `1e6` and `1_000_000` are too."""

    def convert(value: Any) -> int:
        try:
            parsed = int(str(value)) if str(value).isdecimal() else real()(value)
            if parsed == int(parsed) and low <= parsed <= high:
                return int(parsed)
        except ValueError:
            pass
        raise ValueError(f"give a whole number from {low:,} to {high:,}")

    return convert


def steps(value: Any) -> tuple[float, ...]:
    """`LO:HI:COUNT` as evenly spaced values, or a list of the values themselves."""
    if not (isinstance(value, str) and ":" in value):
        return tuple(each(real())(value))
    try:
        first, last, written = value.split(":")
        low, high, count = real()(first), real()(last), whole(1, MAX_GRID_STEPS)(written)
        if (count == 1) != (low == high):
            raise ValueError
    except ValueError:
        raise ValueError(f"write LO:HI:COUNT, as in 0:0.5:6, with a COUNT from 2 to {MAX_GRID_STEPS}") from None
    # Weighting the ends keeps them, and the zero of a symmetric range, exact.
    gaps = max(count - 1, 1)
    return tuple(low * ((gaps - step) / gaps) + high * (step / gaps) for step in range(count))


def switch(value: Any) -> bool:
    answers = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if str(value).lower() not in answers:
        raise ValueError("write true or false")
    return answers[str(value).lower()]


def pair(value: Any) -> tuple[str, str]:
    items = split_list(value) if isinstance(value, str) else [text(item) for item in as_list(value)]
    items = [item[1:-1] if len(item) > 2 and item[0] == item[-1] and item[0] in "\"'`" else item for item in items]
    if len(items) != 2 or items[0] == items[1]:
        raise ValueError("give two different treatment values, as in 1,0")
    return items[0], items[1]


SEED = whole(0, 2**64 - 1)
