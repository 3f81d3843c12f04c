"""The links that would explain a dependence that the graph denies, and whether any of them matters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from causalcli.graphs.dag import Dag
from causalcli.graphs.network import Network
from causalcli.results.identify import Independence


@dataclass(frozen=True)
class Link:
    claim: Independence
    tail: str
    arrow: str  # -> or <->
    head: str

    def __str__(self) -> str:
        return f"{self.tail} {self.arrow} {self.head}"


def repairs_for(network: Network, claim: Independence) -> Iterator[Link]:
    """An edge each way that makes no cycle, and a hidden common cause. The deeper variable is the likelier effect."""
    above = {name: network.ancestors([network.node(name)]) for name in (claim.x, claim.y)}
    cause, effect = sorted(above, key=lambda name: len(above[name]))
    yield Link(claim, cause, "->", effect)
    if network.node(cause) not in above[effect]:
        yield Link(claim, effect, "->", cause)
    yield Link(claim, cause, "<->", effect)


def _unseen_causes(graph: Dag, claim: Independence) -> Iterator[Link]:
    """Hidden causes of variables that an edge already joins, which show only by making a given variable a collider.

    One of the treatment and the outcome is such a cause: it ties an instrument to the outcome, given the treatment.
    """
    involved = {claim.x, claim.y, *claim.given}
    for cause, effect in graph.edges if claim.given else ():
        if cause in claim.given and effect in involved:
            repair = Link(claim, cause, "<->", effect)
            network = Network.of(repaired(graph, [repair]))
            if network.open_path([network.node(claim.x)], [network.node(claim.y)], network.nodes(claim.given)):
                yield repair


def repaired(graph: Dag, repairs: Sequence[Link]) -> Dag:
    edges, bidirected = (
        tuple((one.tail, one.head) for one in repairs if one.arrow == arrow) for arrow in ("->", "<->")
    )
    return replace(graph, edges=graph.edges + edges, bidirected=graph.bidirected + bidirected)


def harmful_repairs(
    graph: Dag, broken: Sequence[Independence], accepts: Callable[[Dag], bool]
) -> dict[Independence, Sequence[Link]]:
    """For each claim that has one, a repair under which the analysis is not accepted.

    Links that are harmless alone can join into an open path. So if each is, they are tried together: as hidden common
    causes, as edges, and as edges reversed. Then every claim that takes part is given the whole of that repair.
    """
    network = Network.of(graph)
    choices = [list(repairs_for(network, claim)) for claim in broken]
    tried = (chain(own, _unseen_causes(graph, own[0].claim)) for own in choices)
    alone = (next((one for one in own if not accepts(repaired(graph, [one]))), None) for own in tried)
    harmful: dict[Independence, Sequence[Link]] = {one.claim: [one] for one in alone if one}
    if harmful or len(broken) < 2:
        return harmful
    for choice in (-1, 0, -2):
        together = _without_cycles(graph, [own[choice] for own in choices])
        if not accepts(repaired(graph, together)):
            for spare in list(together):
                fewer = [one for one in together if one != spare]
                if not accepts(repaired(graph, fewer)):
                    together = fewer
            return {one.claim: together for one in together}
    return {}


def _without_cycles(graph: Dag, repairs: Sequence[Link]) -> list[Link]:
    """An edge that would close a cycle is turned round."""
    kept: list[Link] = []
    for one in repairs:
        network = Network.of(repaired(graph, kept))
        closes = one.arrow == "->" and network.node(one.head) in network.ancestors([network.node(one.tail)])
        kept.append(replace(one, tail=one.head, head=one.tail) if closes else one)
    return kept
