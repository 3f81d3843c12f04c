"""Choosing covariates when using one also drops the rows that lack it (Daniel, Kenward, Cousens and De Stavola 2012).

Whether a row has a variable is a node with no effects. Conditioning on such a node can open paths and never closes
one, so a set that is valid among rows complete in more variables than it uses is valid as it stands.
"""

from collections.abc import Callable
from dataclasses import replace

from causalcli.graphs.network import Nodes
from causalcli.graphs.query import GraphQuery


def allowing_for_gaps(query: GraphQuery, find: Callable[[GraphQuery], Nodes | None]) -> Nodes | None:
    """The covariates that `find` gives, once their own gaps select the rows too.

    A covariate whose gaps leave no valid set is done without. That choice is greedy, one covariate at a time.
    """
    graph, names = query.graph, query.network.names
    treatment, outcome = (query.network.labels[node] for node in (query.treatment, query.outcome))
    found = find(query)
    while found is not None:
        unsettled = [name for name, _ in graph.missing if name not in graph.recorded and name in names(found)]
        if not unsettled:
            break
        with_it = graph.complete_in(unsettled[:1])
        found = find(GraphQuery(with_it, treatment, outcome))
        if found is None:
            graph = replace(graph, latent=graph.latent | {unsettled[0]})
            found = find(GraphQuery(graph, treatment, outcome))
        else:
            graph = with_it
    return found
