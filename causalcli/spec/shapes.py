"""Reading an item as the shape that its key calls for."""

from typing import Any

from causalcli.errors import InputError, Place
from causalcli.options.converters import Converter
from causalcli.spec.document import Entries, Item, Items, Scalar


def is_blank(item: Item) -> bool:
    return isinstance(item, Scalar) and not item.text


def is_null(item: Item) -> bool:
    """What other programs write for 'nothing'. Since `null` can be a name, the caller decides."""
    return isinstance(item, Scalar) and item.plain and item.text in ("null", "~")


def as_scalar(item: Item, what: str) -> Scalar:
    if not isinstance(item, Scalar):
        found = "a list" if isinstance(item, Items) else "a mapping"
        fix = "write it on one line, in quotes if it starts with a bracket or holds ': '"
        raise InputError(f"{what} must be a single value, not {found}", fix, item.place)
    return item


def as_scalars(item: Item | None, what: str) -> list[Scalar]:
    """A list, or one value standing for a list of one."""
    items = item.items if isinstance(item, Items) else [] if item is None else [item]
    return [as_scalar(one, f"each item of {what}") for one in items if not is_blank(one)]


def as_entries(item: Item | None, what: str, example: str) -> dict[str, tuple[Scalar, Item]]:
    if item is None:
        return {}
    if not isinstance(item, Entries):
        fix = f"write one on each line, with no dash and with a space after the colon, as in {example}"
        raise InputError(f"{what} must hold 'name: value' entries", fix, item.place)
    return item.entries


def as_value(item: Item, what: str, convert: Converter) -> Any:
    scalar = as_scalar(item, what)
    try:
        return convert(scalar.text)
    except ValueError as error:
        raise InputError(f"{what} cannot be {scalar.text!r}", str(error), scalar.place) from None


def part_of(scalar: Scalar, text: str, start: int) -> Scalar:
    """`text`, which stands at `start` in `scalar`; marked there unless YAML has folded or unescaped the line."""
    place = scalar.place
    column = (place.column or 1) + start
    if (place.source or "").startswith(text, column - 1):
        place = Place(place.file, place.line, column, place.source, len(text))
    return Scalar(place, text)
