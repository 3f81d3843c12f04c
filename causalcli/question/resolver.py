"""The one reading of the options' text as roles. Every command asks it which column plays which part."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from causalcli.design import Design
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.syntax import Name, Node
from causalcli.expressions.terms import Factor, Term, as_product, column_factor, column_term
from causalcli.options.analysis import Analysis
from causalcli.options.fields import Settings, flag
from causalcli.options.time_names import is_period_name
from causalcli.options.usual_names import USUAL_NAMES, usual_name
from causalcli.options.vocabulary import CLUSTER_ERRORS
from causalcli.question.header import GraphHeader, Header
from causalcli.question.roles import Roles, fixed_columns, involves
from causalcli.spec.model import Spec
from causalcli.words import listed


class Resolver:
    """Each part is read when it is first wanted, so a command is held only to the options that it uses."""

    def __init__(self, settings: Settings, spec: Spec | None, header: Header, designs: Sequence[Design] = ()) -> None:
        self.settings, self.spec, self.header, self.designs = settings, spec, header, designs
        self.analysis = settings.of(Analysis)

    @cached_property
    def labels(self) -> dict[str, str]:
        """The spec's, by column or term. A variable that was not measured may have one too."""
        if self.spec is None or not self.spec.labels:
            return {}
        from causalcli.spec.labels import among, labels_by_term  # which brings the YAML reader

        header, variable = self.header, among(frozenset(self.spec.graph.nodes))
        kind = "variables" if isinstance(header, GraphHeader) else "columns"
        found = labels_by_term(self.spec.labels, lambda name: header.find(name) or variable(name), header.columns, kind)
        for design in self.designs:
            found = {**design.implied_labels(self, found), **found}
        return found

    @cached_property
    def states_adjustment(self) -> bool:
        given = [name for name in ("adjust_all", "no_adjust", "formula") if getattr(self.analysis, name)]
        if self.analysis.adjust is not None:
            given.append("adjust")
        if len(given) > 1:
            raise InputError(f"{listed(map(flag, given))} each say what to adjust for", "give one of them")
        return bool(given)

    @cached_property
    def _formula(self) -> tuple[Factor, tuple[Term, ...]] | None:
        return self.header.formula(self.analysis.formula) if self.analysis.formula else None

    @cached_property
    def treatment(self) -> Factor | None:
        found = self._named_treatment()
        for design in self.designs:
            found = design.treatment(self, found)
        return found

    def _named_treatment(self) -> Factor | None:
        """The option, else the spec's, else a formula's first term, else a usual name."""
        header, stated = self.header, self.analysis.treatment
        if self._formula is None:
            stated = stated or (self.spec.treatment if self.spec else None)
            return header.factor(stated, "treatment") if stated else self._usual("treatment")
        terms = self._formula[1]
        factors = [factor for term in terms for factor in term.factors]
        from_spec = header.find(self.spec.treatment) if self.spec and self.spec.treatment else None
        if stated:
            treatment = header.factor(stated, "treatment")
        elif own := [factor for factor in factors if factor.columns == (from_spec,)]:
            treatment = replace(own[0], spline=None)
        elif terms and len(terms[0].factors) == 1:
            treatment = factors[0] if factors[0].spline is None else column_factor(factors[0].columns[0])
        else:
            fix = "put it first, or name it with --treatment"
            raise InputError("the formula does not start with the treatment", fix)
        as_category = replace(treatment, category=True)
        return next((factor for factor in factors if factor == as_category), treatment)

    @cached_property
    def outcomes(self) -> tuple[Factor, ...]:
        """The option's or the formula's, else the spec's, else one with a usual name."""
        stated = self.header.outcomes(self.analysis.outcome)
        if self._formula is not None:
            outcome = self._formula[0]
            if stated not in ((), (outcome,)):
                cause = f"--outcome is {listed(one.label for one in stated)}, but the formula's is {outcome.label}"
                raise InputError(cause, "leave out --outcome, or write the terms with --adjust")
            return (outcome,)
        if stated:
            return stated
        found = self.header.factor(self.spec.outcome, "outcome") if self.spec and self.spec.outcome else None
        return tuple(filter(None, [found or self._usual("outcome")]))

    def _usual(self, role: str) -> Factor | None:
        if self.spec and (marked := self.spec.candidates.get(role)):
            first, (second, place) = next(iter(marked)), list(marked.items())[1]
            fix = f"choose one, as in {flag(role)} {shlex.quote(first)}, or mark only one"
            raise InputError(f"{second} is a second {'exposure' if role == 'treatment' else role}", fix, place)
        found = usual_name(role, self.header.columns, self.header.find)
        return column_factor(found) if found in self.header.columns and found else None

    @cached_property
    def design_terms(self) -> dict[str, tuple[Term, ...]]:
        found = {option: self.header.terms(value, option) for option, kind, value in self._declared if kind == "terms"}
        return {option: terms for option, terms in found.items() if terms}

    @cached_property
    def design_columns(self) -> dict[str, Factor]:
        return {
            option: self.header.column(value, option) if kind == "category" else self.header.factor(value, option)
            for option, kind, value in self._declared
            if kind != "terms" and value
        } | self._calculated

    @cached_property
    def _calculated(self) -> dict[str, Factor]:
        each = (design.calculated_columns(self) for design in self.designs)
        return {option: factor for own in each for option, factor in own.items()}

    @cached_property
    def _declared(self) -> list[tuple[str, str, Any]]:
        return [
            (column.option, column.kind, getattr(self.settings.of(design.options), column.option))
            for design in self.designs
            for column in design.columns
            if design.options
        ]

    @cached_property
    def fixed_effects(self) -> tuple[Factor, ...]:
        names = self.header.split(self.analysis.fixed_effects)
        return tuple(dict.fromkeys(self.header.grouping(name, "fixed_effects") for name in names))

    @cached_property
    def clusters(self) -> tuple[Factor, ...]:
        names = self.header.split(self.analysis.cluster)
        found = tuple(dict.fromkeys(self.header.grouping(name, "cluster") for name in names))
        if len(found) > 2:
            cause = f"--cluster names {len(found)} columns, and errors can be clustered in at most two ways"
            raise InputError(cause, "keep two; a column that lies within another, as towns do in states, adds nothing")
        if self.analysis.cluster and not found:
            raise InputError("--cluster names no column", "name one, or leave it out")
        return found

    @cached_property
    def by(self) -> Factor | None:
        return replace(self.header.factor(self.analysis.by, "by"), category=True) if self.analysis.by else None

    @cached_property
    def where(self) -> Factor | None:
        return self.header.condition(self.analysis.where, "where") if self.analysis.where else None

    def terms(self, spoken_for: Sequence[str] = ()) -> tuple[Term, ...]:
        """Those that the user listed. `spoken_for` are further columns that --adjust-all must leave alone."""
        analysis, header = self.analysis, self.header
        if self._formula is not None:
            return self._formula[1]
        if not analysis.adjust_all:
            return header.terms(analysis.adjust or (), "adjust")
        outcomes = (part for outcome in self.outcomes for part in (outcome, outcome.per))
        single = (self.treatment, *outcomes, *self.fixed_effects, *self.design_columns.values(), self.by)
        taken = {column for factor in single if factor for column in factor.columns}
        taken |= {column for terms in self.design_terms.values() for term in terms for column in term.columns}
        named = (header.find(name) for name in (analysis.weights, analysis.counts) if name)
        taken |= {column for factor in self.clusters for column in factor.columns}
        taken |= {column for term in header.terms(analysis.auxiliary, "auxiliary") for column in term.columns}
        taken |= {*fixed_columns(self.where), *spoken_for, *filter(None, named), *header.index_columns}
        return tuple(column_term(column) for column in header.columns if column not in taken)

    def roles(self, spoken_for: Sequence[str] = ()) -> list[Roles]:
        """For each outcome."""
        analysis, header, treatment = self.analysis, self.header, self.treatment
        if treatment is None or not self.outcomes:
            role = "treatment" if treatment is None else "outcome"
            cause = f"which column is the {role}? None is called {listed(USUAL_NAMES[role], 'or')}"
            raise InputError(cause, f"name it with --{role}; the columns are {listed(header.columns, limit=30)}")
        terms, effects = self.terms(spoken_for), self.fixed_effects
        if not analysis.formula and any(design.assigns_arms for design in self.designs):
            treatment = replace(treatment, category=True)
        # Clusters of periods would miss what a unit's rows have in common over time.
        units = [one for one in effects if not any(map(is_period_name, one.columns))] or effects
        implied = units[0] if effects and analysis.se in (None, *CLUSTER_ERRORS) else None
        shared = Roles(
            treatment,
            self.outcomes[0],
            treatment_terms=() if analysis.formula else (Term((treatment,), treatment.label),),
            design_terms=self.design_terms,
            design_columns=self.design_columns,
            fixed_effects=effects,
            cluster=self.clusters[0] if self.clusters else implied,
            second_cluster=self.clusters[1] if len(self.clusters) > 1 else None,
            weights=header.column(analysis.weights, "weights", category=False) if analysis.weights else None,
            by=self.by,
            baseline=analysis.baseline,
            fills_gaps=any(design.fills_gaps for design in self.designs),
            where=self.where,
            auxiliary=header.terms(analysis.auxiliary, "auxiliary"),
            counts=header.column(analysis.counts, "counts", category=False) if analysis.counts else None,
        )
        return [with_terms(replace(shared, outcome=outcome), terms) for outcome in self.outcomes]


def with_terms(roles: Roles, terms: Sequence[Term]) -> Roles:
    """Sort `terms` into those of the treatment and those adjusted for."""
    treatment, own, adjust = roles.treatment, list(roles.treatment_terms), list(roles.adjust)
    for term in (_in_terms_of(treatment, term) for term in terms):
        if term.factors == (treatment,) and roles.treatment_terms:
            cause = f"{term.label} is the treatment, so it cannot be adjusted for as well"
            raise NotEstimableError(cause, "leave it out of --adjust")
        (own if any(involves(factor, treatment) for factor in term.factors) else adjust).append(term)
    if not own:
        raise InputError(f"the treatment {treatment.label} is not in the formula", "add it, or name another")
    roles = replace(roles, treatment_terms=tuple(own), adjust=tuple(adjust))
    _check_parts(roles)
    return roles


def _in_terms_of(treatment: Factor, term: Term) -> Term:
    """`term`, with the treatment itself in place of other ways of writing it."""
    parts, factors = Counter(as_product(treatment)), Counter(term.factors)
    if parts.total() > 1 and parts <= factors:
        return Term((treatment, *(factors - parts).elements()), term.label)
    root = treatment.expression.root
    same = (
        treatment if one.expression.root == root and not one.spline and treatment.category else one
        for one in term.factors
    )
    return replace(term, factors=tuple(same))


def _check_parts(roles: Roles) -> None:
    treatment, outcome = roles.treatment, roles.outcome
    if set(outcome.columns) <= set(treatment.columns):
        raise InputError(f"{outcome.label} is both the treatment and the outcome", "name two different columns")
    for term in roles.treatment_terms:
        for factor in term.factors:
            if involves(factor, treatment) and _has_other_names(factor.expression.root, treatment.expression.root):
                cause = f"{factor.label} mixes the treatment with other columns"
                raise InputError(cause, f"write an interaction as a product, such as {treatment.label}:x")
    others = [(term.label, term.columns) for term in roles.terms if term.factors != (treatment,)]
    others += [(factor.label, factor.columns) for factor in (*roles.fixed_effects, roles.by) if factor]
    for label, columns in others:
        if any(set(part.columns) <= set(columns) for part in (outcome, outcome.per) if part):
            raise InputError(f"{label} uses the outcome, {outcome.label}", "the outcome can have no other part")
    for option, terms in roles.design_terms.items():
        for term in terms:
            if any(involves(factor, treatment) for factor in term.factors):
                raise InputError(f"{term.label} cannot be its own {option}", "name another column")


def _has_other_names(node: Node, known: Node) -> bool:
    return node != known and (isinstance(node, Name) or any(_has_other_names(one, known) for one in node.children))


def with_modifiers(roles: Roles, analysis: Analysis, header: Header) -> Roles:
    """What standardisation lets the effect vary with. A formula is the whole model, so it adds nothing to one."""
    words = [word.lower() for word in header.split(analysis.interact) if word not in header.columns]
    if analysis.formula or not roles.is_plain:
        if analysis.interact:
            raise InputError("--interact and the model's own terms both say what interacts", "use one of them")
        return replace(roles, modifiers=())
    if not analysis.interact or (words in (["all"], ["none"]) and len(header.split(analysis.interact)) == 1):
        return replace(roles, modifiers=() if words == ["none"] else None)
    modifiers, adjusted = header.terms(analysis.interact, "interact"), {term.key for term in roles.adjust}
    for term in modifiers:
        if term.key not in adjusted:
            raise InputError(f"--interact: {term.label} is not an adjustment term", "add it to --adjust as well")
    return replace(roles, modifiers=modifiers)
