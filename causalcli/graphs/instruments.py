"""Instruments, conditional ones too: van der Zander, Textor and Liśkiewicz (2015).

An instrument is associated with the treatment, and with the outcome only through it. Neither it nor what it is
conditioned on may descend from the treatment.
"""

from collections.abc import Iterator

from causalcli.graphs.network import Nodes, reached
from causalcli.graphs.query import GraphQuery
from causalcli.graphs.separators import Separators


def conditioning_set(query: GraphQuery, instruments: Nodes) -> Nodes | None:
    """Covariates that make every one of `instruments` valid, or None."""
    if not instruments <= query.covariates or query.selects_after_treatment:
        return None
    separators = Separators(query.noncausal, instruments, [query.outcome], query.covariates)
    nearest = separators.nearest_right()
    if nearest is None:
        return None
    # The smaller set may leave shut a collider that links an instrument to the treatment.
    choices = dict.fromkeys([nearest and separators.nearest_left(nearest), nearest])
    return next((one for one in choices if one is not None and not irrelevant(query, instruments, one)), None)


def irrelevant(query: GraphQuery, instruments: Nodes, given: Nodes) -> Nodes:
    """Those that are d-separated from the treatment."""
    network, given = query.network, given | query.network.selected
    within = network.ancestors([query.treatment, *instruments, *given])
    return instruments - reached(network.walk([query.treatment], blocks=given, opens=given, within=within))


def rests_on_collider(query: GraphQuery, instrument: int, given: Nodes) -> bool:
    """Whether every open path from the instrument to the treatment is open only because a collider is held fixed."""
    network = query.network
    return instrument not in reached(
        network.walk([query.treatment], blocks=given | network.selected, opens=frozenset())
    )


def all_instruments(query: GraphQuery) -> Iterator[tuple[int, Nodes] | None]:
    """Each instrument and its covariates, nearest the treatment first.

    The first item is an instrument, if there is any. After it, None stands for each candidate that failed.
    """
    if not query.causal or query.selects_after_treatment:
        return
    network, covariates = query.noncausal, query.covariates
    blocks = covariates | network.selected
    near_outcome = network.ancestors([query.outcome, *network.selected])
    inseparable = reached(network.walk([query.outcome], blocks=blocks, opens=near_outcome))
    always_given = (inseparable & near_outcome & covariates) | network.selected
    # If a path from the treatment goes down from a covariate to an instrument, that covariate is one too. So a
    # search that never does so finds an instrument if there is one, and has few candidates that fail.
    likely = network.walk([query.treatment], blocks=always_given, opens=always_given, blocks_descent=blocks)
    others = network.walk([query.treatment], blocks=network.selected, opens=blocks)
    likely_nodes, found = reached(likely), False
    for node in dict.fromkeys(state >> 1 for state in (*likely, *others)):
        if not found and node not in likely_nodes:
            return
        if node in covariates and node not in inseparable:
            given = conditioning_set(query, frozenset({node}))
            found = found or given is not None
            if found:
                yield None if given is None else (node, given)
