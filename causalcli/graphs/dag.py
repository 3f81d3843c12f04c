"""The causal graph as a plain record. It imports no library, so loading a spec stays quick."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

MAX_EDGES = 1_000_000

Edge = tuple[str, str]
Link = tuple[str, str, str]  # an edge with its arrow, `->` or `<->`, between its ends
Point = tuple[float, float]  # across and down


@dataclass(frozen=True)
class Dag:
    """An acyclic graph; whoever builds one has checked that."""

    nodes: tuple[str, ...]  # in the order declared
    edges: tuple[Edge, ...]  # (cause, effect)
    bidirected: tuple[Edge, ...] = ()  # pairs with a hidden common cause
    latent: frozenset[str] = frozenset()
    # What the rows were selected on. Each entry is the variables that one selection depends on: the names in a
    # spec's `select`, or a single dagitty node marked `selected`.
    selections: tuple[tuple[str, ...], ...] = ()
    # The dagitty nodes marked `selected`. Each has one value in every row, so the data need no column for it.
    selected: frozenset[str] = frozenset()
    # A spec's `missing` block: each variable whose gaps depend on something, and on what. Such gaps are a selection
    # only in an analysis that uses the variable, and so keeps the rows in which it is `recorded`.
    missing: tuple[tuple[str, tuple[str, ...]], ...] = ()
    recorded: frozenset[str] = frozenset()
    # How the user drew it: the places of variables, and the control points of curved edges. Any may have none.
    positions: Mapping[str, Point] = field(default_factory=dict, compare=False)
    bends: Mapping[Link, Point] = field(default_factory=dict, compare=False)

    def complete_in(self, names: Iterable[str]) -> "Dag":
        """The graph of the rows that have a value for each of these too."""
        added = {name for name, _ in self.missing}.intersection(names) - self.recorded
        return replace(self, recorded=self.recorded | added) if added else self

    @property
    def gaps(self) -> dict[str, tuple[str, ...]]:
        """Those of `missing` that select rows here."""
        return {name: causes for name, causes in self.missing if name in self.recorded}

    @property
    def observed(self) -> tuple[str, ...]:
        return tuple(node for node in self.nodes if node not in self.latent and node not in self.selected)

    @property
    def selected_on(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for causes in self.selections for name in causes))
