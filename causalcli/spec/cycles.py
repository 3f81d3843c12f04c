"""Causes before effects, or the cycle that makes that impossible."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from causalcli.errors import InputError, Place
from causalcli.graphs.dag import Edge

_SHOWN = 20
_FIX = "remove one of these edges; for feedback, give each time its own variable, as in A1 -> B1 -> A2"


def causal_order(nodes: Iterable[str], edges: Mapping[Edge, Place | None], fix: str = _FIX) -> tuple[str, ...]:
    """The nodes with every cause before its effects. `edges` says where each was written, in the order written."""
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(nodes, ()))
    for cause, effect in edges:
        sorter.add(effect, cause)
    try:
        return tuple(sorter.static_order())
    except CycleError as error:
        cycle: list[str] = error.args[1]
    on_cycle = set(pairwise(cycle))
    closing = [edge for edge in edges if edge in on_cycle][-1]
    if len(cycle) > _SHOWN:
        cycle[_SHOWN // 2 : -_SHOWN // 2] = ["..."]
    raise InputError(f"the graph has a cycle: {' -> '.join(cycle)}", fix, edges[closing])
