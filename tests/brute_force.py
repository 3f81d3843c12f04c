"""Small random graphs, and the graphical criteria checked by trying every subset with networkx's d-separation."""

import random
from itertools import chain, combinations

import networkx as nx

from causalcli.graphs.dag import Dag


def random_graph(seed, largest=8):
    """A graph with latent nodes, and sometimes `<->` edges or a selection, and its treatment and outcome."""
    rng = random.Random(seed)
    names = [f"V{number}" for number in range(rng.randint(4, largest))]
    density = rng.uniform(0.2, 0.55)
    edges = [pair for pair in combinations(names, 2) if rng.random() < density]
    treatment, outcome = sorted(rng.sample(names[1:], 2), reverse=rng.random() < 0.08)
    others = [name for name in names if name not in (treatment, outcome)]
    latent = frozenset(name for name in others if rng.random() < 0.2)
    bidirected = {pair for pair in combinations(names, 2) if rng.random() < 0.05}
    if rng.random() < 0.4:
        bidirected.add(tuple(sorted((treatment, outcome))))
        edges = [edge for edge in edges if edge != (treatment, outcome)]
    selections, selected, chance = (), frozenset(), rng.random()
    if chance < 0.2:
        selections = (tuple(rng.sample(names, rng.randint(1, 2))),)
    elif chance < 0.3:
        selections = ((rng.choice(others),),)
        selected = frozenset(selections[0])
    rng.shuffle(names)
    return Dag(tuple(names), tuple(edges), tuple(sorted(bidirected)), latent, selections, selected), treatment, outcome


def subsets(names):
    names = sorted(names)
    return map(frozenset, chain.from_iterable(combinations(names, size) for size in range(len(names) + 1)))


class Oracle:
    def __init__(self, dag, treatment, outcome):
        self.treatment, self.outcome = treatment, outcome
        self.graph = graph = nx.DiGraph(dag.edges)
        graph.add_nodes_from(dag.nodes)
        graph.add_edges_from((pair, name) for pair in dag.bidirected for name in pair)
        self.selected = set(dag.selected)
        if dag.selections and not dag.selected:
            graph.add_edges_from((name, "selection") for name in dag.selections[0])
            self.selected = {"selection"}
        self.others = set(dag.observed) - {treatment, outcome}
        self.affected = nx.descendants(graph, treatment)
        self.causal = self.affected & (nx.ancestors(graph, outcome) | {outcome})
        self.noncausal = self.cut((treatment, node) for node in self.causal)

    def cut(self, edges):
        graph = self.graph.copy()
        graph.remove_edges_from(list(edges))
        return graph

    def below(self, nodes):
        return set(nodes).union(*(nx.descendants(self.graph, node) for node in nodes))

    def separated(self, graph, left, right, given):
        return nx.is_d_separator(graph, set(left), set(right), set(given) | self.selected)

    def adjusts(self, given):
        if not self.below(self.causal).isdisjoint({*given, *self.selected}):
            return False
        return self.separated(self.noncausal, [self.treatment], [self.outcome], given)

    def instruments(self, chosen, given):
        return (
            self.affected.isdisjoint({*chosen, *given, *self.selected})
            and self.separated(self.noncausal, chosen, [self.outcome], given)
            and not any(self.separated(self.graph, [one], [self.treatment], given) for one in chosen)
        )

    def front_door(self, mediators, given):
        treatment, outcome = self.treatment, self.outcome
        return (
            self.below({treatment, *mediators}).isdisjoint({*given, *self.selected})
            and not nx.has_path(nx.restricted_view(self.graph, mediators, []), treatment, outcome)
            and self.separated(self.cut(self.graph.out_edges(treatment)), [treatment], mediators, given)
            and self.separated(self.cut(self.graph.out_edges(mediators)), mediators, [outcome], {treatment, *given})
        )
