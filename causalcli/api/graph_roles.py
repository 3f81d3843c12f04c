"""The options of `identify` and `graph`, as variables of a spec's graph."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from causalcli.errors import InputError, Place
from causalcli.expressions.terms import Term, parse_factor, parse_formula, parse_terms
from causalcli.options.analysis import Analysis
from causalcli.options.fields import flag, resolve
from causalcli.options.usual_names import usual_name
from causalcli.spec.model import Spec
from causalcli.words import listed

Parsed = TypeVar("Parsed")
Names = tuple[str, ...]


@dataclass(frozen=True)
class GraphRoles:
    treatment: str | None
    outcome: str | None
    adjusted: Names | None  # None if nothing says what to adjust for
    instruments: Names
    mediators: Names
    held: Names  # fixed effects and subgroups, which are adjusted for whatever else is


def graph_roles(spec: Spec, given: Mapping[str, object]) -> GraphRoles:
    """`given` overrides the spec's `analysis`. A term counts as the variables that it uses."""
    if not spec.graph.nodes:
        raise InputError("the spec has no graph", "add edges, as in '- W -> T, Y'", Place(spec.file))
    analysis = resolve(Analysis, given, spec.analysis)
    if analysis.adjust and analysis.no_adjust:
        raise InputError("--adjust and --no-adjust contradict each other", "give one of them")
    reader = _Reader(spec, given)
    modelled: tuple[str | None, str | None] = (None, None)
    adjusted: Names | None = () if analysis.no_adjust else None
    if formula := analysis.formula:
        response, terms = reader.placed("formula", lambda: parse_formula(formula, reader.find, spec.graph.nodes))
        adjusted = _used(terms)
        modelled = next(iter(adjusted), None), next(iter(response.columns), None)
    treatment = reader.one("treatment", analysis.treatment or spec.treatment or modelled[0])
    outcome = reader.one("outcome", analysis.outcome or modelled[1] or spec.outcome)
    instruments = reader.several("instrument", analysis.instrument)
    mediators = reader.several("mediator", analysis.mediator)
    if analysis.adjust is not None:
        adjusted = reader.several("adjust", analysis.adjust)
    elif analysis.formula or analysis.adjust_all:
        taken = {treatment, outcome, *instruments, *mediators, analysis.cluster, analysis.weights}
        adjusted = tuple(name for name in adjusted or spec.graph.observed if name not in taken)
    held = reader.several("fixed_effects", analysis.fixed_effects) + reader.several("by", filter(None, [analysis.by]))
    if adjusted is not None:
        adjusted = tuple(dict.fromkeys(adjusted + held))
    return GraphRoles(treatment, outcome, adjusted, instruments, mediators, held)


def _used(terms: Iterable[Term]) -> Names:
    return tuple(dict.fromkeys(column for term in terms for column in term.columns))


class _Reader:
    def __init__(self, spec: Spec, given: Mapping[str, object]) -> None:
        self.spec, self.given, self.nodes = spec, given, frozenset(spec.graph.nodes)

    def find(self, name: str) -> str | None:
        name = unicodedata.normalize("NFC", name)
        return name if name in self.nodes else None

    def placed(self, option: str, parse: Callable[[], Parsed]) -> Parsed:
        """Errors speak of the graph, and point into the spec if the option came from there."""
        try:
            return parse()
        except InputError as error:
            setting = self.spec.analysis.get(option) if self.given.get(option) is None else None
            cause = error.cause.replace("there is no column", "the graph has no variable", 1)
            fix = error.fix and error.fix.replace("the columns are", "its variables are", 1)
            raise InputError(cause, fix, setting.place if setting else error.place) from None

    def several(self, option: str, items: Iterable[str]) -> Names:
        return _used(self.placed(option, lambda: parse_terms(items, self.find, self.spec.graph.nodes, flag(option))))

    def one(self, option: str, text: str | None) -> str | None:
        if text is None:
            return usual_name(option, self.spec.graph.observed)
        used = self.placed(option, lambda: parse_factor(text, self.find, self.spec.graph.nodes, flag(option))).columns
        if len(used) > 1:
            raise InputError(f"the {option} {text} uses {listed(used)}", "make it one variable of the graph")
        return used[0]
