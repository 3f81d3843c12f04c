"""Pearl's front-door criterion, also given covariates. The search is Wienöbst, van der Zander and Liśkiewicz (2024).

The mediators cut every causal path; no back-door path joins the treatment to them; and the treatment blocks every
back-door path from them to the outcome.
"""

from causalcli.graphs.network import NONE, Nodes, reached
from causalcli.graphs.question import Question
from causalcli.graphs.separators import Separators


def front_door(question: Question, given: Nodes = NONE) -> Nodes | None:
    """A minimal set that meets the criterion given `given`, or None if there is none."""
    if not question.causal or question.selects_after_treatment:
        return None
    network, treatment, outcome = question.network, question.treatment, question.outcome
    given |= network.selected
    confounded = reached(network.without_effects_of([treatment]).walk([treatment], blocks=given, opens=given))
    usable = network.observed - question.ends - confounded - network.ancestors(given)
    given |= {treatment}
    usable -= reached(network.walk([outcome], blocks=given, opens=given, muted=usable))
    if network.directed_path([treatment], [outcome], not_past=usable):
        return None
    # Keep the last usable node of each causal path, and what blocks back-door paths from those.
    last = usable & reached(network.walk([outcome], blocks=usable | given, opens=NONE, within=NONE))
    mediators = last & network.descendants([treatment], not_past=last)
    return last & reached(network.walk(mediators, blocks=given, opens=given | last, blocks_descent=given | last))


def front_door_with_covariates(question: Question) -> tuple[Nodes, Nodes] | None:
    """Mediators that descend from the treatment where that is possible, and the covariates that they need."""
    for given in (_ancestral_covariates(question, NONE), NONE):
        mediators = front_door(question, given)
        if mediators is not None and (needed := covariates_for(question, mediators)) is not None:
            return mediators, needed
    return None


def covariates_for(question: Question, mediators: Nodes) -> Nodes | None:
    """Covariates given which `mediators` are a front door, or None."""
    network, treatment, outcome = question.network, question.treatment, question.outcome
    later = network.descendants([treatment, *mediators])
    if not mediators <= network.observed - question.ends or not later.isdisjoint(network.selected):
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
    # If any covariates serve then all the ancestral ones do, and so do those of them that the mediators touch.
    given = _ancestral_covariates(question, mediators) - later
    if not suffices(given):
        return None
    given &= Separators(after, mediators, [treatment, outcome], given).side(mediators, given | {treatment})
    for node in sorted(given, reverse=True):
        if suffices(given - {node}):
            given -= {node}
    return given


def _ancestral_covariates(question: Question, mediators: Nodes) -> Nodes:
    return question.covariates & question.network.ancestors(question.ends | mediators | question.network.selected)
