"""What each estimate is scored against: its estimand's value in the population, before `select` and `missing`."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from causalcli.analysis.prepared import MAX_SUBGROUPS, Prepared, prepare
from causalcli.data.dataset import Dataset
from causalcli.design import Method
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.syntax import Chain, Expression, Name, Node, Number, Text
from causalcli.expressions.values import Floats, Labels
from causalcli.inference.fit import Request
from causalcli.parallel import ordered_map
from causalcli.results.estimate import Contrast, Key
from causalcli.results.truth import Figure
from causalcli.simulation.batches import jackknifed
from causalcli.simulation.condensing import sampler_of
from causalcli.simulation.interventions import intervened
from causalcli.simulation.linear import has_constant_effect
from causalcli.simulation.model import Model
from causalcli.simulation.roles import treatment_variable, with_outcome, with_variable
from causalcli.simulation.sampler import Sampler
from causalcli.simulation.truth import true_effect
from causalcli.tables.table import Table

_SETS, _ROWS = 16, 65_536  # that a weighted effect is found from
_UNTREATED, _FRESH = "the outcome at the reference treatment", "a fresh draw of the treatment"


class Truths:
    """`pilot` is a large sample of the model, which shows the contrasts and subgroups. `n` matters only with groups."""

    def __init__(self, model: Model, pilot: Prepared, n: int) -> None:
        self.question, self.roles, self.n = pilot.question, pilot.question.roles, n
        self.compared, self.coders = pilot.sample.treatment, pilot.encoding.coders
        arms, doses = self.compared.arms, pilot.sample.received
        self.reference = arms[0] if arms else float(np.sort(doses)[len(doses) // 2])
        self.treatment = treatment_variable(self.roles.treatment)
        self.is_filtered = bool(model.spec.select or model.spec.missing)
        everyone = replace(model, spec=replace(model.spec, select=None, missing={}))
        self.model, self.outcome = with_outcome(everyone, self.roles.outcome)
        self._averages: dict[tuple[str, Contrast, str | None], Figure] = {}
        self._weighted: dict[tuple[Method, str | None], Figure] = {}

    @property
    def is_whole(self) -> bool:
        """Whether the question is about everyone."""
        return self.roles.by is None and self.roles.where is None

    @cached_property
    def groups(self) -> dict[str | None, Node | None]:
        """Each subgroup, and the test for being in it."""
        by, chosen = self.roles.by, self.roles.where.expression.root if self.roles.where else None
        if by is None:
            return {None: chosen}
        coder = self.coders[by]
        if len(coder.levels) > MAX_SUBGROUPS:
            cause = f"--by {by.label} makes more than {MAX_SUBGROUPS} subgroups"
            raise InputError(cause, f"group its values, as in --by '{by.expression.text} > 0'")
        assert coder.keys is not None
        tests = {level: _equals(by.expression.root, key) for level, key in zip(coder.levels, coder.keys, strict=True)}
        return {level: Chain(("and",), (chosen, test)) if chosen else test for level, test in tests.items()}

    def average(self, estimand: str, scale: str, contrast: Contrast, group: str | None) -> Figure:
        """Over the population of `estimand`: ate, att, atc or ato."""
        if (estimand, contrast, group) not in self._averages:
            self._averages[estimand, contrast, group] = self._average(estimand, scale, contrast, group)
        return self._averages[estimand, contrast, group]

    def _average(self, estimand: str, scale: str, contrast: Contrast, group: str | None) -> Figure:
        model, figure = self.model, estimand
        if (member := self.groups[group]) is not None:
            model, figure = self._selecting(member, estimand, contrast), "selected"
        try:
            (truth,) = true_effect(model, self.treatment, self.outcome, contrast, scale, figure, self.n).values()
        except InputError as error:
            raise InputError(f"there is no true effect to score against: {error.cause}", error.fix) from None
        if truth is None:
            where = "" if group is None else f" in the subgroup {group}"
            if scale == "difference":
                raise NotEstimableError(f"no unit{where} counts towards the true {estimand}", "use --estimand ate")
            raise NotEstimableError(f"the true means{where} have no {scale}", "use --scale difference")
        return truth

    def _selecting(self, member: Node, estimand: str, contrast: Contrast) -> Model:
        """A model whose `select` keeps the estimand's population within a subgroup."""
        model, tests = self.model, [member]
        if contrast is not None and estimand != "ate":
            first, second = (label if self.treatment in model.levels else float(label) for label in contrast)
            own = Name(self.treatment)
            if estimand == "ato":  # two draws fall in opposite arms with a chance of 2 e (1 - e)
                model = with_variable(model, _FRESH, model.spec.functions[self.treatment])
                orders = ((first, second), (second, first))
                either = (Chain(("and",), (_equals(own, a), _equals(Name(_FRESH), b))) for a, b in orders)
                tests.append(Chain(("or",), tuple(either)))
            else:
                tests.append(_equals(own, first if estimand == "att" else second))
        choosing = self.roles.by or self.roles.where
        assert choosing is not None
        root = Chain(("and",), tuple(tests)) if len(tests) > 1 else member
        return replace(model, spec=replace(model.spec, select=Expression(root, choosing.expression.source)))

    def weighted(self, request: Request, key: Key) -> Figure:
        """The units' effects, averaged with the weights that a linear method gives them (Angrist and Imbens 1995).

        Being linear in the outcome, this is its estimate of the part that the treatment causes, Y - Y(t0).
        """
        method, group = request.method, key.group
        if has_constant_effect(self.model, self.treatment, self.outcome):  # then every weighting gives the same
            return self.average("ate", "difference", key.contrast, None)
        if (method, group) not in self._weighted:
            estimates = np.array(list(ordered_map(lambda run: self._on_caused_part(request, run), range(_SETS))))
            for name, column in zip(self.groups, estimates.T, strict=True):
                sums = np.array([np.ones(_SETS), column])
                figure = jackknifed(lambda count, total: total / count, sums, 1e3 * float(np.abs(column).max()))
                assert figure is not None
                self._weighted[method, name] = figure
        return self._weighted[method, group]

    @cached_property
    def _with_untreated(self) -> Sampler:
        sampler = sampler_of(self.model, dict.fromkeys([*self.roles.uses, self.outcome]))
        untreated = intervened(sampler.model, {self.treatment: self.reference})
        return replace(sampler, potential={_UNTREATED: (untreated, self.outcome)})

    def _on_caused_part(self, request: Request, run: int) -> Floats:
        """(subgroups,)."""
        rows = self._with_untreated.runs(self.model.spec.seed or 0, _ROWS, run, 1)
        prepared, untreated = prepare(self.question, Table(rows, _ROWS)), rows[_UNTREATED]
        baseline = np.asarray(untreated.as_numbers()) if isinstance(untreated, Labels) else untreated
        sample = prepared.sample
        sample = replace(sample, weights=None).with_outcome(sample.outcome - baseline[sample.positions])
        parts, by = [sample], self.roles.by
        if by is not None:
            coder = prepared.encoding.coders[by]
            labels = np.array(coder.levels, dtype=object)[coder.codes(prepared.rows.whole().values[by])]
            if set(self.groups) - set(coder.levels):
                raise NotEstimableError(f"a subgroup of {by.label} is too rare to have a true effect", "merge it")
            parts = [sample.take(np.flatnonzero(labels == name)) for name in self.groups]
        return np.array([request.fit(Dataset.of(part)).values[0] for part in parts])


def _equals(node: Node, value: str | float) -> Node:
    return Chain(("==",), (node, Text(value) if isinstance(value, str) else Number(float(value))))
