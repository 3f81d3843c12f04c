"""Pearl's front-door criterion, also given covariates. The search is Wienöbst, van der Zander and Liśkiewicz (2024).

The mediators cut every causal path; no back-door path joins the treatment to them; and the treatment blocks every
back-door path from them to the outcome.
"""

from causalcli.graphs.network import NONE, Nodes, reached
from causalcli.graphs.query import GraphQuery
from causalcli.graphs.separators import Separators

_MOST_PRUNED = 12  # trying without each covariate costs a pass over the graph, and gains little in a long list


def front_door(query: GraphQuery, given: Nodes = NONE) -> Nodes | None:
    """A minimal set that meets the criterion given `given`, or None if there is none."""
    if not query.causal or query.selects_after_treatment:
        return None
    network, treatment, outcome = query.network, query.treatment, query.outcome
    given |= network.selected
    confounded = reached(network.without_effects_of([treatment]).walk([treatment], blocks=given, opens=given))
    usable = network.observed - query.ends - confounded - network.ancestors(given)
    given |= {treatment}
    usable -= reached(network.walk([outcome], blocks=given, opens=given, muted=usable))
    if network.directed_path([treatment], [outcome], not_past=usable):
        return None
    # Keep the last usable node of each causal path, and what blocks back-door paths from those.
    last = usable & reached(network.walk([outcome], blocks=usable | given, opens=NONE, within=NONE))
    mediators = last & network.descendants([treatment], not_past=last)
    backward, ends = network.without_effects_of(mediators), given | last
    return last & reached(backward.walk(mediators, blocks=given, opens=ends, blocks_descent=ends))


def front_door_with_covariates(query: GraphQuery) -> tuple[Nodes, Nodes] | None:
    """Mediators that descend from the treatment where that is possible, and the covariates that they need."""
    plain = front_door(query)
    if plain is not None and plain <= query.affected:
        return plain, NONE
    mediators = front_door(query, _ancestral_covariates(query, NONE))
    if mediators is not None and (needed := covariates_for(query, mediators)) is not None:
        return mediators, needed
    return None if plain is None else (plain, NONE)


def covariates_for(query: GraphQuery, mediators: Nodes) -> Nodes | None:
    """Covariates given which `mediators` are a front door, or None."""
    network, treatment, outcome = query.network, query.treatment, query.outcome
    later = network.descendants([treatment, *mediators])
    if not mediators <= network.observed - query.ends or not later.isdisjoint(network.selected):
        return None
    if network.directed_path([treatment], [outcome], not_past=mediators):
        return None
    before, after = network.without_effects_of([treatment]), network.without_effects_of(mediators)

    def suffices(given: Nodes) -> bool:
        return not before.open_path([treatment], mediators, given) and not after.open_path(
            mediators, [outcome], given | {treatment}
        )

    if suffices(NONE):
        return NONE
    # If any covariates serve, then all the ancestral ones do.
    given = _ancestral_covariates(query, mediators) - later
    if not suffices(given):
        return None
    first = Separators(before, [treatment], mediators, given).minimal_near_right()
    second = Separators(after, mediators, [outcome], given, frozenset({treatment})).minimal_near_right()
    if first is not None and second is not None and suffices(first | second):
        given = first | second
    for node in sorted(given, reverse=True) if len(given) <= _MOST_PRUNED else ():
        if suffices(given - {node}):
            given -= {node}
    return given


def _ancestral_covariates(query: GraphQuery, mediators: Nodes) -> Nodes:
    return query.covariates & query.network.ancestors(query.ends | mediators | query.network.selected)
