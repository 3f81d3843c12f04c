"""The odds ratio given covariates, from rows that were selected on the outcome.

It is causal if the covariates would be a valid set with no selection. Selection leaves it alone if that is independent
of the treatment, given the outcome and the covariates (Didelez, Kreiner and Keiding 2010).
"""

from collections.abc import Sequence
from dataclasses import replace

from causalcli.graphs import adjustment, reasons
from causalcli.graphs.advice import Judgement, choose_adjustment, judge_adjustment, recommended_set
from causalcli.graphs.dag import Dag
from causalcli.graphs.network import NONE
from causalcli.graphs.query import GraphQuery


def odds_ratio_set(graph: Dag, treatment: str, outcome: str, required: Sequence[str] = ()) -> tuple[str, ...] | None:
    """Covariates given which the odds ratio in the selected rows is the causal one, or None."""
    query, everyone = (
        GraphQuery(graph, treatment, outcome, required),
        GraphQuery(_unselected(graph), treatment, outcome),
    )
    network = query.network
    usable = set(everyone.network.names(everyone.adjustable))
    choosing = network.names(parent for node in network.selected for parent in network.parents[node])
    # The last is the fullest attempt: the ancestors of all that must be separated.
    for more in ((), choosing, network.names(network.ancestors([*query.ends, *network.selected]))):
        held = everyone.network.nodes(name for name in (*required, *more) if name in usable)
        found = adjustment.recommended(everyone, held)
        if found is not None and not _faults(graph, treatment, outcome, everyone.network.names(found)):
            return everyone.network.names(found)
    return None


def choose_for_odds_ratio(graph: Dag, treatment: str, outcome: str, required: Sequence[str] = ()) -> tuple[str, ...]:
    if recommended_set(graph, treatment, outcome, required) is None:
        found = odds_ratio_set(graph, treatment, outcome, required)
        if found is not None:
            return found
    return choose_adjustment(graph, treatment, outcome, required)


def judge_odds_ratio(graph: Dag, treatment: str, outcome: str, given: Sequence[str]) -> Judgement:
    usual = judge_adjustment(graph, treatment, outcome, given)
    if usual.valid or usual.nearest is not None:
        return usual if usual.valid or _faults(graph, treatment, outcome, given) else Judgement(True, (), tuple(given))
    if faults := _faults(graph, treatment, outcome, given):
        return Judgement(False, faults, odds_ratio_set(graph, treatment, outcome, given))
    return Judgement(True, (), tuple(given))


def is_free_of_selection(graph: Dag, treatment: str, outcome: str, given: Sequence[str]) -> bool:
    """Whether the odds ratio in the selected rows is the whole population's, and causal."""
    return not _faults(graph, treatment, outcome, given)


def _faults(graph: Dag, treatment: str, outcome: str, given: Sequence[str]) -> tuple[str, ...]:
    everyone = GraphQuery(_unselected(graph), treatment, outcome)
    if faults := reasons.against_adjustment(everyone, everyone.network.nodes(given)):
        return faults
    query = GraphQuery(graph, treatment, outcome, given)
    network, held = query.network, query.network.nodes([*given, outcome])
    path = replace(network, selected=NONE).open_path([query.treatment], network.selected, held)
    if path:
        return (f"the selection depends on the treatment apart from the outcome ({reasons.written(network, path)})",)
    return ()


def _unselected(graph: Dag) -> Dag:
    return replace(graph, selections=(), selected=frozenset(), latent=graph.latent | graph.selected, missing=())
