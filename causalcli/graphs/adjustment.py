"""Adjustment sets, by the complete criterion of Shpitser, VanderWeele and Robins (2010).

A set is valid if it holds no descendant of a mediator or of the outcome, and blocks every non-causal path.
A selection counts as one more variable adjusted for.
"""

from collections.abc import Iterator, Sequence

from causalcli.graphs.network import NONE, Nodes
from causalcli.graphs.query import GraphQuery
from causalcli.graphs.separators import Separators


def recommended(query: GraphQuery, required: Nodes = NONE) -> Nodes | None:
    """The valid set nearest the outcome.

    It is the optimal set of Henckel, Perković and Maathuis (2022) where that is observed: the parents of the outcome
    and mediators. A latent parent is stood in for by what blocks it, as in Smucler, Sapienza and Rotnitzky (2022).
    """
    found = _separators(query, required).nearest_right() if _admits(query, required) else None
    return None if found is None else found | required


def minimal_sets(query: GraphQuery) -> Iterator[Nodes | None]:
    return _separators(query).all_minimal() if _admits(query, NONE) else iter(())


def nearest_valid(query: GraphQuery, given: Nodes) -> Nodes | None:
    """A valid set that keeps what it can of `given` and adds little."""
    usable = given & query.adjustable
    # Ancestors of the treatment, outcome or selection never stand in the way of a valid set.
    kept = usable & _separators(query).within
    added = _completion(query, kept)
    if added is None:
        return None
    size = -1
    while size < len(kept):  # keeping one node can make room for another
        size = len(kept)
        kept, added = _keeping_more(query, kept, added, sorted(usable - kept))
    # Keeping everything, and blocking what it opens, can be the smaller change.
    for_all = _completion(query, usable)
    if for_all is not None and len(for_all) < len(added) + len(usable - kept):
        return usable | for_all
    return kept | added


def to_measure(query: GraphQuery) -> Nodes | None:
    """Hidden variables that would allow adjustment if they were measured, with none to spare."""
    network = query.network
    hidden = frozenset(range(len(network.labels))) - network.observed - query.forbidden
    known = _separators(query).allowed
    separators = Separators(query.noncausal, [query.treatment], [query.outcome], hidden, known)
    return None if query.selects_on_effect else separators.minimal_near_right()


def fullest_attempt(query: GraphQuery) -> Nodes:
    """The set that is valid if any is. Each path that it leaves open, no valid set could close."""
    return _separators(query).allowed


def _admits(query: GraphQuery, given: Nodes) -> bool:
    return given <= query.adjustable and not query.selects_on_effect


def _separators(query: GraphQuery, given: Nodes = NONE) -> Separators:
    return Separators(query.noncausal, [query.treatment], [query.outcome], query.adjustable, given)


def _completion(query: GraphQuery, kept: Nodes) -> Nodes | None:
    separators = _separators(query, kept)
    found = [separators.minimal_near_right(), separators.minimal_near_left()] if _admits(query, kept) else []
    return min((nodes for nodes in found if nodes is not None), key=len, default=None)


def _keeping_more(query: GraphQuery, kept: Nodes, added: Nodes, batch: Sequence[int]) -> tuple[Nodes, Nodes]:
    """Keep those of `batch` that call for no more additions. Halving finds a few culprits among many quickly."""
    needed = _completion(query, kept.union(batch))
    if needed is not None and len(needed) <= len(added):
        return kept.union(batch), needed
    if len(batch) > 1:
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
            kept, added = _keeping_more(query, kept, added, half)
    return kept, added
