"""The part that each variable plays in one question, and the graph as a record for drawing."""

from collections.abc import Collection, Iterable, Mapping

import networkx as nx

from causalcli.graphs.adjustment import recommended
from causalcli.graphs.dag import Dag
from causalcli.graphs.instruments import all_instruments
from causalcli.graphs.listing import Listing
from causalcli.graphs.network import Nodes
from causalcli.graphs.query import GraphQuery
from causalcli.results.graph import Diagram, Role, Variable

_ROOT = -1


def diagram(
    graph: Dag,
    treatment: str | None,
    outcome: str | None,
    adjusted: Collection[str] = (),
    labels: Mapping[str, str] | None = None,
) -> Diagram:
    """Roles need both a treatment and an outcome."""
    roles: dict[str, Role] = {}
    if treatment is not None and outcome is not None:
        query = GraphQuery(graph, treatment, outcome)
        instruments = Listing.sized(all_instruments(query), graph).items
        roles = roles_in(query, frozenset(node for node, _ in instruments))
    elif treatment is not None:
        roles[treatment] = "treatment"
    elif outcome is not None:
        roles[outcome] = "outcome"
    return Diagram(
        treatment=treatment,
        outcome=outcome,
        variables=variables(graph, roles, adjusted),
        edges=graph.edges,
        bidirected=graph.bidirected,
        selections=tuple(causes for causes in graph.selections if not graph.selected.issuperset(causes)),
        labels={name: labels[name] for name in graph.nodes if labels and name in labels} or None,
        positions=graph.positions or None,
        bends=graph.bends,
    )


def variables(graph: Dag, roles: dict[str, Role], adjusted: Collection[str]) -> tuple[Variable, ...]:
    marked = set(adjusted)
    return tuple(
        Variable(name, roles.get(name, "other"), name in graph.latent, name in marked, name in graph.selected)
        for name in graph.nodes
    )


def roles_in(query: GraphQuery, instruments: Nodes) -> dict[str, Role]:
    """By name. A variable that could be called several things gets the first that applies."""
    network, treatment, outcome = query.noncausal, query.treatment, query.outcome
    before_treatment, before_outcome = network.ancestors([treatment]), network.ancestors([outcome])
    before = before_treatment | before_outcome
    upward = [(node, parent) for node in before for parent in network.parents[node]]
    forks = _reached_twice(query.ends, upward)
    reverse = network.descendants([outcome]) & before_treatment  # where the outcome causes the treatment
    confounded = network.descendants(forks, not_past=query.ends) | reverse
    after = network.descendants(before) - before
    downward = [(parent, node) for node in after for parent in network.parents[node]]
    colliders = _reached_twice(query.ends | (confounded & before), [*upward, *downward]) & after
    # With no selection, a cause of the treatment that no other role claims is an instrument as it stands.
    plain = network.observed & before_treatment if query.causal and not network.selected else frozenset[int]()
    claims: list[tuple[Role, Iterable[int]]] = [
        ("treatment", [treatment]),
        ("outcome", [outcome]),
        ("mediator", query.causal),
        # A conditional instrument is on a back-door path. Where adjustment works, that is what matters about it.
        ("instrument", instruments - before_outcome if recommended(query) is None else ()),
        ("confounder", confounded & before),
        ("cause of a confounder", network.ancestors(forks)),
        ("instrument", (plain | (instruments & before_treatment)) - before_outcome),
        ("predictor of the outcome only", before_outcome),
        ("cause of the treatment only", before_treatment),
        ("collider", colliders),
        ("descendant of the outcome", network.descendants([outcome])),
        ("descendant of a mediator", query.forbidden),
        ("descendant of a collider", network.descendants(colliders)),
        ("proxy of a confounder", confounded),
        ("effect of the treatment only", query.affected),
        ("instrument", instruments),
    ]
    return {network.labels[node]: role for role, nodes in reversed(claims) for node in nodes}


def _reached_twice(starts: Nodes, steps: list[tuple[int, int]]) -> Nodes:
    """The nodes that two of `starts` reach by routes that share no other node.

    By Menger's theorem they are those that only a common root of the starts dominates.
    """
    routes: nx.DiGraph[int] = nx.DiGraph()
    routes.add_edges_from([*((_ROOT, start) for start in starts), *steps])
    dominators = nx.immediate_dominators(routes, _ROOT)
    return frozenset(node for node, above in dominators.items() if above == _ROOT) - starts - {_ROOT}
