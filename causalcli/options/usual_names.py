"""The treatment and the outcome, where nothing names them."""

from collections.abc import Callable, Container

USUAL_NAMES = {"treatment": ("T", "treatment"), "outcome": ("Y", "outcome")}


def usual_name(role: str, names: Container[str], find: Callable[[str], str | None] | None = None) -> str | None:
    """The one of `names` that plays `role` by default. `find` matches a name loosely, as data files allow."""
    # An exact name first, and then the word: beside `Treatment`, a column `t` is more likely to be time.
    exact = [name for name in USUAL_NAMES[role] if name in names]
    loose = map(find, reversed(USUAL_NAMES[role])) if find else ()
    return next(filter(None, (*exact, *loose)), None)
