"""The start of a search that may be too long to finish. The limits count steps, so results do not depend on a clock."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from causalcli.graphs.dag import Dag

Item = TypeVar("Item")

MOST_ITEMS, FEWEST_ITEMS = 500, 5
# One step of a search can cost a pass over the graph, so a larger graph gets fewer.
_ITEM_WORK, _MISS_WORK = 100_000, 50_000


@dataclass(frozen=True)
class Listing(Generic[Item]):
    items: tuple[Item, ...]
    capped: bool  # there are, or may be, more

    @staticmethod
    def first(search: Iterable[Item | None], graph: Dag, limit: int) -> "Listing[Item]":
        """Up to `limit` items. `search` gives None for a step that found nothing."""
        items: list[Item] = []
        misses, allowance = 0, limit * max(_MISS_WORK // _size(graph), 1)
        for item in search:
            if item is not None and len(items) < limit:
                items.append(item)
                continue
            misses += 1
            if item is not None or misses > allowance:
                return Listing(tuple(items), capped=True)
        return Listing(tuple(items), capped=False)

    @staticmethod
    def sized(search: Iterable[Item | None], graph: Dag) -> "Listing[Item]":
        return Listing.first(search, graph, min(max(_ITEM_WORK // _size(graph), FEWEST_ITEMS), MOST_ITEMS))


def _size(graph: Dag) -> int:
    return 1 + len(graph.nodes) + len(graph.edges) + len(graph.bidirected)
