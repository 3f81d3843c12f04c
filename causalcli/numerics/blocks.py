"""Rows as blocks: the one back end of whatever works from sums.

A statistic written against `Blocks` is the same code whether its rows are held in memory, read from a file a piece
at a time, or spread over a cluster. For the last, every function given here must pickle: use module-level functions
and `partial`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from causalcli.errors import InputError

Block = TypeVar("Block", covariant=True)
Other = TypeVar("Other")
Returned = TypeVar("Returned")


class RowsNeededError(InputError):
    """A step wants all the rows at once, and they are not held. The analysis is then begun again, holding them."""

    def __init__(self, why: str) -> None:
        super().__init__(f"{why} needs the rows in memory", "leave out --scheduler")


class Blocks(ABC, Generic[Block]):
    is_held: ClassVar[bool]

    @property
    @abstractmethod
    def example(self) -> Block:
        """A block with the shape of all: the same columns and levels, but perhaps only a few of the rows."""

    @abstractmethod
    def whole(self, why: str = "this analysis") -> Block:
        """All the rows as one block. Raises RowsNeededError if they are not held."""

    @abstractmethod
    def map(self, function: Callable[[Block], Returned]) -> Iterator[Returned]:
        """One pass: `function` of each block, in order."""

    @abstractmethod
    def total(self, function: Callable[[Block], Returned]) -> Returned:
        """One pass: the sum of `function` over the blocks. Tuples and dicts add up part by part."""

    @abstractmethod
    def derived(self, function: Callable[[Block], Other]) -> "Blocks[Other]":
        """The same rows, made into something else: once if they are held, and otherwise in every pass."""

    @abstractmethod
    def beside(self, other: "Blocks[Other]") -> "Blocks[tuple[Block, Other]]":
        """Pairs, for `other` that was derived from the same rows."""


@dataclass(frozen=True, eq=False)
class Held(Blocks[Block]):
    block: Block
    is_held = True

    @property
    def example(self) -> Block:
        return self.block

    def whole(self, why: str = "this analysis") -> Block:
        return self.block

    def map(self, function: Callable[[Block], Returned]) -> Iterator[Returned]:
        yield function(self.block)

    def total(self, function: Callable[[Block], Returned]) -> Returned:
        return function(self.block)

    def derived(self, function: Callable[[Block], Other]) -> "Held[Other]":
        return Held(function(self.block))

    def beside(self, other: Blocks[Other]) -> "Held[tuple[Block, Other]]":
        return Held((self.block, other.whole()))


class Passes(Protocol):
    """One pass over a source: `function` of each piece's raw blocks, in order."""

    def __call__(self, function: Callable[[Iterable[Any]], Returned], /) -> Iterable[Returned]: ...


@dataclass(frozen=True, eq=False)
class Streamed(Blocks[Block]):
    passes: Passes
    make: Callable[[Any], Block]  # from a raw block
    probe: Any = None  # a raw block of a few rows, once one is known
    is_held = False

    @cached_property
    def example(self) -> Block:
        return self.make(self.probe)

    def whole(self, why: str = "this analysis") -> Block:
        raise RowsNeededError(why)

    def map(self, function: Callable[[Block], Returned]) -> Iterator[Returned]:
        return (one for piece in self.passes(partial(_each, self.make, function)) for one in piece)

    def total(self, function: Callable[[Block], Returned]) -> Returned:
        parts = (one for piece in self.passes(partial(_summed, self.make, function)) for one in piece)
        total: Returned = reduce(added, parts)
        return total

    def derived(self, function: Callable[[Block], Other]) -> "Streamed[Other]":
        return Streamed(self.passes, partial(_then, self.make, function), self.probe)

    def beside(self, other: Blocks[Other]) -> "Streamed[tuple[Block, Other]]":
        assert isinstance(other, Streamed) and other.passes is self.passes
        return Streamed(self.passes, partial(_both, self.make, other.make), self.probe)


def added(first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        return tuple(map(added, first, second))
    if isinstance(first, Mapping):
        return {**first, **{key: added(first[key], part) if key in first else part for key, part in second.items()}}
    return first + second


def _each(make: Callable[[Any], Any], function: Callable[[Any], Returned], piece: Iterable[Any]) -> list[Returned]:
    return [function(make(raw)) for raw in piece]


def _summed(make: Callable[[Any], Any], function: Callable[[Any], Returned], piece: Iterable[Any]) -> list[Returned]:
    """Added up where they are made, so that little travels. An empty piece gives nothing."""
    totals: list[Returned] = []
    for raw in piece:
        part = function(make(raw))
        totals = [added(totals[0], part) if totals else part]
    return totals


def _then(first: Callable[[Any], Any], second: Callable[[Any], Returned], raw: Any) -> Returned:
    return second(first(raw))


def _both(first: Callable[[Any], Other], second: Callable[[Any], Returned], raw: Any) -> tuple[Other, Returned]:
    return first(raw), second(raw)
