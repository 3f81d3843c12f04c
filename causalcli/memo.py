"""Keeping what has been worked out from a frozen record, for the next step that asks."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, TypeVar

Derived = TypeVar("Derived")


class Memoised:
    """A copy that `dataclasses.replace` makes starts with nothing kept."""

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def once(self, derive: Callable[[Self], Derived]) -> Derived:
        """`derive(self)`, worked out only the first time."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        derived: Derived = self._derived[derive]
        return derived
