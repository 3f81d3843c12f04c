"""The question, settled before a row is read: who plays which part, by which methods, and what the graph says."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from causalcli import registry
from causalcli.design import Design, Method
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.terms import Factor, column_term
from causalcli.options.analysis import Analysis
from causalcli.options.fields import Settings
from causalcli.options.gate import Gate
from causalcli.question.gaps import check_repair
from causalcli.question.graph import Adviser, MappedGraph
from causalcli.question.header import Header
from causalcli.question.latent import with_latent
from causalcli.question.methods import chosen_methods, declared_designs, refusal, with_own_scale
from causalcli.question.resolver import Resolver, with_modifiers, with_terms
from causalcli.question.roles import Roles
from causalcli.spec.model import Spec


@dataclass(frozen=True)
class Question:
    """About one outcome."""

    settings: Settings
    spec: Spec | None
    roles: Roles
    methods: tuple[Method, ...]
    by_default: bool  # the user named no method, so a design may find a better one than the first
    negative_controls: tuple[Factor, ...] = ()
    mapped: MappedGraph | None = None
    chosen: bool = False  # the graph chose what to adjust for
    objections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the graph's, to each method it rejects
    # Its choices that were left out for their gaps, and the rows that lack each. None until the data have been seen.
    spared: Mapping[str, int] | None = None
    adviser: Adviser | None = field(default=None, compare=False)
    labels: Mapping[str, str] = field(default_factory=dict)  # what pages call the columns

    @cached_property
    def analysis(self) -> Analysis:
        return self.settings.of(Analysis)

    @property
    def design(self) -> Design:
        return self.methods[0].design

    @property
    def adjustment_valid(self) -> bool | None:
        return None if self.mapped is None else not self.objections

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why the graph rejects any of the methods."""
        return tuple(dict.fromkeys(reason for reasons in self.objections.values() for reason in reasons))

    def only(self, method: Method) -> "Question":
        """As if the user had asked for this method alone."""
        objections = {name: reasons for name, reasons in self.objections.items() if name == method.name}
        return replace(self, methods=(method,), by_default=False, objections=objections)


def pose(settings: Settings, spec: Spec | None, header: Header) -> list[Question]:
    """A question for each outcome."""
    designs, spec = declared_designs(settings), with_latent(spec, settings)
    methods = chosen_methods(settings, designs)
    settings = with_own_scale(settings, methods)
    resolver = Resolver(settings, spec, header, designs)
    stated = resolver.states_adjustment
    # A negative control is never a covariate, under whichever command the spec is run.
    controls = header.factors(settings.of(Gate).negative_control, "negative_control")
    questions = []
    for roles in resolver.roles([column for factor in controls for column in factor.columns]):
        for method in methods:
            if roles.second_cluster is not None and "two-way" not in method.accepts:
                raise refusal(method, "two-way clustering", lambda other: "two-way" in other.accepts)
            if roles.outcome.per is not None and "ratio-outcome" not in method.accepts:
                cause = f"the method {method.name} cannot honour {roles.outcome.label}, a ratio of totals"
                raise InputError(cause, "that is for a randomised experiment: use --split, with the default method")
        check_repair(resolver.analysis, methods, roles)
        question = Question(
            settings, spec, roles, methods, not resolver.analysis.method, controls, labels=resolver.labels
        )
        if spec is not None and (spec.graph.edges or spec.graph.bidirected or spec.functions):
            question = _advised(
                question, Adviser(spec, header, roles, missing=resolver.analysis.missing), choose=not stated
            )
        questions.append(replace(question, roles=with_modifiers(question.roles, resolver.analysis, header)))
    return questions


def chosen_without(question: Question, header: Header, avoided: Collection[str]) -> Question | None:
    """With the graph's choice had these columns not been measured. None if the question needs one of them."""
    assert question.spec is not None
    bare = replace(question, roles=replace(question.roles, adjust=(), modifiers=None))
    try:
        found = _advised(
            bare, Adviser(question.spec, header, bare.roles, avoided, question.analysis.missing), choose=True
        )
        roles = with_modifiers(found.roles, question.analysis, header)
    except (InputError, NotEstimableError):
        return None
    return replace(found, roles=roles) if found.objections.keys() <= question.objections.keys() else None


def _advised(question: Question, adviser: Adviser, *, choose: bool) -> Question:
    roles = question.roles
    if choose:
        used = sorted(question.methods, key=lambda method: registry.DESIGNS.index(method.design))
        held = {*roles.conditioned_on, *roles.fixed_by_filter, *roles.outcome_columns}
        roles = with_terms(roles, [column_term(column) for column in adviser.choose(used) if column not in held])
    if question.analysis.repairs_gaps and not question.analysis.auxiliary:
        roles = replace(roles, auxiliary=tuple(map(column_term, adviser.causes_of_gaps(roles))))
    objections = {method.name: reasons for method in question.methods if (reasons := adviser.objections(method, roles))}
    return replace(question, roles=roles, mapped=adviser.mapped, adviser=adviser, chosen=choose, objections=objections)
