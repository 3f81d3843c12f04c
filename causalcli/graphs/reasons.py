"""Why a set, an instrument or a front door fails, in sentences that a student can check against the graph."""

from collections.abc import Collection, Iterator
from itertools import islice, pairwise

from causalcli.graphs.adjustment import fullest_attempt
from causalcli.graphs.instruments import irrelevant
from causalcli.graphs.network import NONE, Network, Nodes, Path
from causalcli.graphs.query import GraphQuery
from causalcli.words import listed

MAX_REASONS = 10
_LONGEST_PATH = 16


def against_adjustment(query: GraphQuery, given: Nodes) -> tuple[str, ...]:
    return _capped(_adjustment_faults(query, given))


def against_instruments(query: GraphQuery, instruments: Nodes, given: Nodes) -> tuple[str, ...]:
    return _capped(_instrument_faults(query, instruments, given))


def against_mediators(query: GraphQuery, mediators: Nodes, given: Nodes) -> tuple[str, ...]:
    return _capped(_mediator_faults(query, mediators, given))


def obstacle(query: GraphQuery) -> str:
    """Why there is no adjustment set."""
    if query.selects_on_effect:
        return next(_selection_faults(query, query.forbidden))
    network = query.noncausal
    path = network.open_path([query.treatment], [query.outcome], fullest_attempt(query))
    colliders = network.colliders(path)
    selecting = network.ancestors(network.selected)
    facts = []
    if latent := [node for node in path[1:-1] if node not in colliders and node not in network.hidden_causes]:
        unusable = [node for node in latent if node in network.observed]
        facts += [_are(network, [node for node in latent if node not in unusable], "latent")]
        facts += [_are(network, unusable, "on the causal path or downstream of it")]
    if any(node in network.hidden_causes for node in path):
        facts.append("<-> is a hidden common cause")
    if any(node in selecting for node in colliders):
        facts.append("the selection of rows opens it")
    if needed := [network.labels[node] for node in colliders if node not in selecting]:
        facts.append(f"closing it at {listed(needed, 'or')} leaves another path open")
    facts = [fact for fact in facts if fact]
    return f"the path {written(network, path)} stays open" + (f": {listed(facts)}" if facts else "")


def written(network: Network, path: Path) -> str:
    steps = []
    for before, node in pairwise(path):
        if node not in network.hidden_causes:
            arrow = "<->" if before in network.hidden_causes else "->" if before in network.parents[node] else "<-"
            steps.append(f"{arrow} {network.labels[node]}")
    if len(steps) > _LONGEST_PATH:
        steps[_LONGEST_PATH // 2 : -_LONGEST_PATH // 2] = ["..."]
    return " ".join([network.labels[path[0]], *steps])


def _capped(faults: Iterator[str]) -> tuple[str, ...]:
    first = tuple(islice(faults, MAX_REASONS))
    return first if next(faults, None) is None else (*first, f"there are more faults than these {MAX_REASONS}")


def _are(network: Network, nodes: Collection[int], what: str) -> str:
    return f"{listed(network.names(nodes))} {'is' if len(nodes) == 1 else 'are'} {what}" if nodes else ""


def _unusable(query: GraphQuery, nodes: Nodes, use: str) -> Iterator[str]:
    network = query.network
    for node in sorted(nodes):
        if node in query.ends or node not in network.observed:
            roles = {query.treatment: "the treatment", query.outcome: "the outcome"}
            state = roles.get(node, "the same in every selected row" if node in network.selected else "latent")
            yield f"{network.labels[node]} is {state}, so it cannot be {use}"


def _selection_faults(query: GraphQuery, barred: Nodes) -> Iterator[str]:
    network = query.network
    for node in sorted(barred & network.selected):
        path = written(network, _descent(query, node))
        yield f"the rows are selected on an effect of the treatment ({path}), which biases the estimate"


def _descent(query: GraphQuery, node: int) -> Path:
    """A directed path from the treatment to `node`, by way of the outcome or a mediator if there is one."""
    network = query.network
    tail = network.directed_path([query.outcome], [node]) or network.directed_path(query.causal, [node])
    head = network.directed_path([query.treatment], [tail[0] if tail else node])
    return [*head, *tail[1:]]


def _open_paths(network: Network, sources: Collection[int], targets: Collection[int], given: Nodes) -> Iterator[Path]:
    """Open paths that start in different ways."""
    while path := network.open_path(sources, targets, given):
        yield path
        network = network.without([(path[0], path[1]), (path[1], path[0])])


def _opened(network: Network, path: Path, given: Nodes) -> tuple[str, Nodes]:
    """How conditioning opens the colliders of a path, if it has any, and the variables to blame."""
    colliders = network.colliders(path)
    if not colliders:
        return "", NONE
    conditioned = given | network.selected
    openers = frozenset(end for node in colliders for end in network.directed_path([node], conditioned)[-1:])
    several, adjusted = len(colliders) > 1, openers - network.selected
    causes = ["the selection of rows"] if adjusted != openers else []
    if adjusted == set(colliders):
        causes.append(f"adjusting for {'them' if several else 'it'}")
    elif adjusted:
        kin = "" if several else "its descendant "
        causes.append(f"adjusting for {kin}{listed(network.names(adjusted))}")
    subject = _are(network, colliders, "colliders" if several else "a collider")
    opens = "open" if len(causes) > 1 else "opens"
    return f"{subject} on {written(network, path)}; {listed(causes)} {opens} that path", adjusted


def _remedy(network: Network, path: Path, allowed: Nodes) -> str:
    if blockers := [network.labels[node] for node in path[1:-1] if node in allowed]:
        return f"; adjusting for {listed(blockers, 'or', limit=4)} would block it"
    return "; nothing on it can be adjusted for" if len(path) > 2 else ""


def _adjustment_faults(query: GraphQuery, given: Nodes) -> Iterator[str]:
    network, labels = query.network, query.network.labels
    yield from _unusable(query, given, "adjusted for")
    yield from _selection_faults(query, query.forbidden)
    given = (given & network.observed) - query.ends
    for node in sorted(given & query.causal):
        route = [*_descent(query, node), *network.directed_path([node], query.ends)[1:]]
        yield f"{labels[node]} is a mediator on {written(network, route)}; adjusting for it removes part of the effect"
    blamed = query.causal
    for path in _paths_through_mediators(query, given):
        sentence, openers = _opened(network, path, given)
        blamed |= openers
        yield sentence
    for path in _open_paths(query.noncausal, [query.treatment], [query.outcome], given):
        sentence, openers = _opened(network, path, given)
        blamed |= openers
        remedy = _remedy(network, path, query.adjustable)
        yield sentence or f"{written(network, path)} is an open back-door path{remedy}"
    for node in sorted((given & query.forbidden) - blamed):
        path = _descent(query, node)
        source = "the outcome" if query.outcome in path else "a mediator"
        yield f"{labels[node]} descends from {source} ({written(network, path)}); adjusting for it distorts the effect"


def _paths_through_mediators(query: GraphQuery, given: Nodes) -> Iterator[Path]:
    """Those on which a mediator is a collider that `given` opens, as in the birth-weight paradox."""
    network = query.network
    opened = (query.causal & network.ancestors(given)) - query.ends
    meeting = [node for node in opened if len(network.parents[node]) > 1]
    # Each costs a pass over the graph, and the mediators have made the set invalid already.
    for node in sorted(meeting, key=lambda node: (node not in given, node))[:MAX_REASONS]:
        head = network.directed_path([query.treatment], [node], not_past=given)
        into_head = [(parent, step) for step in head[:-1] for parent in network.parents[step]]
        rest = network.without_effects_of(head).without(into_head)
        if head and (tail := rest.open_path([node], [query.outcome], given - {node})):
            yield [*head, *tail[1:]]


def _after_treatment(query: GraphQuery, nodes: Nodes, use: str) -> Iterator[str]:
    network = query.network
    for node in sorted((nodes & query.affected & network.observed) - query.ends):
        path = written(network, network.directed_path([query.treatment], [node]))
        yield f"{network.labels[node]} descends from the treatment ({path}), so it cannot be {use}"


def _misplaced(query: GraphQuery, chosen: Nodes, use: str, given: Nodes) -> Iterator[str]:
    """The faults that instruments and mediators share."""
    yield from _unusable(query, chosen, use)
    yield from _unusable(query, given, "adjusted for")
    for name in query.network.names(chosen & given):
        yield f"{name} cannot be both {use} and adjusted for"
    yield from _selection_faults(query, query.affected)
    yield from _after_treatment(query, given - chosen, "adjusted for")


def _instrument_faults(query: GraphQuery, instruments: Nodes, given: Nodes) -> Iterator[str]:
    network, labels = query.network, query.network.labels
    yield from _misplaced(query, instruments, "an instrument", given)
    yield from _after_treatment(query, instruments, "an instrument")
    instruments, given = instruments & query.covariates, (given & query.covariates) - instruments
    for path in _open_paths(query.noncausal, instruments, [query.outcome], given):
        link = f"{labels[path[0]]} is linked to {labels[query.outcome]} other than by the treatment's effect"
        remedy = _remedy(network, path, query.covariates - instruments)
        yield f"{link}: {_opened(network, path, given)[0] or written(network, path) + ' is open' + remedy}"
    for name in network.names(irrelevant(query, instruments, given)):
        adjusted = f" given {listed(network.names(given))}" if given else ""
        yield f"{name} is independent of the treatment{adjusted}, so it says nothing of its effect"


def _mediator_faults(query: GraphQuery, mediators: Nodes, given: Nodes) -> Iterator[str]:
    network, treatment, outcome = query.network, query.treatment, query.outcome
    yield from _misplaced(query, mediators, "a mediator", given)
    mediators = (mediators & network.observed) - query.ends
    given = (given & query.covariates) - mediators
    later = network.descendants(mediators)
    for name in network.names((later - query.affected) & (given | network.selected)):
        yield f"{name} descends from a mediator, so it cannot be conditioned on"
    if path := network.directed_path([treatment], [outcome], not_past=mediators):
        yield f"the causal path {written(network, path)} passes through no mediator"
    for cut, sources, targets, conditioned, pair in (
        ([treatment], [treatment], mediators, given, "the treatment and the mediator"),
        (mediators, mediators, [outcome], given | {treatment}, "the mediator and the outcome"),
    ):
        for path in _open_paths(network.without_effects_of(cut), sources, targets, conditioned):
            remedy = _remedy(network, path, query.covariates - later)
            fault = _opened(network, path, conditioned)[0] or f"{written(network, path)} is open{remedy}"
            yield f"{pair} are confounded: {fault}"
