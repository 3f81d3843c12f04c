"""Do the data contradict the independences that the graph implies, and could that change the answer?"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from causalcli.gate.columns import TestedColumns
from causalcli.gate.context import Context, PendingTest
from causalcli.gate.dependence import Dependence
from causalcli.gate.thresholds import FEWEST_TESTED_ROWS
from causalcli.graphs.dag import Dag
from causalcli.inference.multiplicity import bonferroni
from causalcli.progress import tracked
from causalcli.question.graph import MappedGraph
from causalcli.question.question import Question
from causalcli.results.identify import Independence
from causalcli.results.refute import WORST_FIRST, Check, TestedIndependence
from causalcli.words import counted, listed

if TYPE_CHECKING:
    from causalcli.graphs.repairs import Link

NAME = "graph-fit"
MOST_TESTS = 300
_MOST_LISTED = 5_000


def run(context: Context) -> Iterator[Check | PendingTest]:
    mapped = context.prepared.question.mapped
    if mapped is None:
        yield Check(NAME, "skipped", "Needs --spec.")
        return
    claims, implied = _claims(mapped, [findings.prepared.question for findings in context.by_outcome])
    if not claims:
        yield Check(NAME, "skipped", "The graph implies no independence to test.")
        return
    data = TestedColumns(context.prepared)
    test = partial(_test, data, mapped)
    found = {claim: one for claim in tracked(claims, NAME, len(claims)) if (one := test(claim, thorough=False))}
    if not found:
        yield Check(NAME, "warn", "There are too few rows or clusters to test what the graph implies.", ran=False)
        return
    for claim, first in list(found.items()):
        # What looks like a missing edge may be a shape that the first model missed.
        if claim.given and first.is_large and bonferroni(first.p_value, len(found)) < context.gate.alpha:
            found[claim] = max(first, test(claim, thorough=True) or first, key=lambda one: one.p_value)
    found = {claim: replace(one, p_value=bonferroni(one.p_value, len(found))) for claim, one in found.items()}
    closest = min(found, key=lambda claim: (not found[claim].is_large, found[claim].p_value, -found[claim].correlation))
    tested = counted(len(found), "implied independence") + (f" (of {implied})" if implied != f"{len(found):,}" else "")
    pair = f"{closest.x} with {closest.y}{_given(closest)}"
    passing = f"Tested {tested}. The closest call is {pair} ({_size(found[closest].correlation)})."
    check = Check(NAME, "fail", passing, found[closest].p_value)
    yield _PendingFit(
        check,
        passing,
        found[closest].is_large,
        context=context,
        mapped=mapped,
        data=data,
        found=found,
        untested=len(claims) - len(found),
    )


@dataclass(frozen=True, kw_only=True)
class _PendingFit(PendingTest):
    """Which independences are broken, and so which repairs to try, waits for the level."""

    context: Context
    mapped: MappedGraph
    data: TestedColumns
    found: Mapping[Independence, Dependence]
    untested: int  # for want of rows

    def judged(self, level: float) -> Check:
        from causalcli.graphs.repairs import harmful_repairs

        broken = [claim for claim, one in self.found.items() if one.is_large and one.p_value < level]
        telling = cache(self.data.has_telling_gaps)
        gaps = {claim: list(filter(telling, self._excusing_columns(claim))) for claim in broken}
        harmful: dict[Independence, Sequence[Link]] = {}
        direct = [claim for claim in broken if not self._follows_from_others(claim, broken)]
        for group in ([one for one in direct if gaps[one]], [one for one in direct if not gaps[one]]):
            harmful |= harmful_repairs(self.mapped.graph, group, self._accepts)
        tests = [self._listed(claim, harmful.get(claim, ()), gaps.get(claim)) for claim in self.found]
        tests.sort(key=lambda one: (WORST_FIRST.index(one.verdict), -one.correlation))
        if broken:
            worst = Independence(tests[0].x, tests[0].y, tests[0].given)
            message = self._finding(worst, len(broken), harmful.get(worst, ()), gaps[worst])
            check = replace(self.check, verdict=tests[0].verdict, message=message, p_value=tests[0].p_value)
        else:
            check = super().judged(level)
        if self.untested:
            message = f"{check.message} There are too few rows or clusters to test {self.untested:,} more."
            check = replace(check, verdict="fail" if check.verdict == "fail" else "warn", message=message)
        return replace(check, independencies=tuple(tests))

    def _excusing_columns(self, claim: Independence) -> list[str]:
        """Its columns, if they lose enough rows to make a correlation this large.

        Dropping the most telling share q of two independent normal variables leaves them correlated by less than √q.
        """
        names = _columns(self.mapped, claim)
        dropped = 1 - self.data.complete(names).mean()
        return names if self.found[claim].correlation ** 2 <= dropped else []

    def _harmless_repairs(self, claim: Independence) -> list[str]:
        from causalcli.graphs.network import Network
        from causalcli.graphs.repairs import repaired, repairs_for

        graph = self.mapped.graph
        return [str(one) for one in repairs_for(Network.of(graph), claim) if self._accepts(repaired(graph, [one]))]

    def _follows_from_others(self, claim: Independence, broken: Sequence[Independence]) -> bool:
        """Whether the link is further up: a parent is in a broken claim too, and the parents explain the dependence.

        A link between the two themselves is then no repair, since the data contradict it.
        """
        graph, pair = self.mapped.graph, {claim.x, claim.y}
        usable = set(graph.observed) - pair - set(claim.given)
        parents = tuple(dict.fromkeys(cause for cause, effect in graph.edges if effect in pair and cause in usable))
        if not any(other != claim and {other.x, other.y} <= {*pair, *parents} for other in broken):
            return False
        wider = replace(claim, given=(*claim.given, *parents))
        tests = (_test(self.data, self.mapped, wider, thorough=thorough) for thorough in (False, True))
        return any(one and not (one.is_large and one.p_value < self.context.gate.alpha) for one in tests)

    def _accepts(self, graph: Dag) -> bool:
        """For every outcome and method. One that the spec's own graph rejects has failed already."""
        questions = (findings.prepared.question for findings in self.context.by_outcome)
        return all(
            question.adviser.accepts(method, question.roles, graph)
            for question in questions
            for method in {method.design: method for method in question.methods}.values()
            if question.adviser and method.name not in question.objections
        )

    def _listed(self, claim: Independence, harm: Sequence["Link"], gaps: Sequence[str] | None) -> TestedIndependence:
        """`gaps` is None for a claim that holds."""
        found = self.found[claim]
        return TestedIndependence(
            **vars(claim),
            correlation=found.correlation,
            p_value=found.p_value,
            verdict="pass" if gaps is None else "fail" if harm and not gaps else "warn",
            invalid_with=tuple(map(str, harm)),
        )

    def _finding(self, worst: Independence, broken: int, harm: Sequence["Link"], gaps: Sequence[str]) -> str:
        size = _size(self.found[worst].correlation)
        sentences = [f"{worst.x} and {worst.y} should be independent{_given(worst)}, and are not ({size})."]
        if broken > 1:
            sentences.append(f"In all, {broken:,} of the {len(self.found):,} tested independences are broken.")
        if harm:
            sentences.append(f"The graph may lack {listed(map(str, harm))}, and then this analysis is not valid.")
            if len(harm) == 1 and (harmless := self._harmless_repairs(worst)):
                sentences.append(
                    f"It stays valid if the link is {listed(harmless, 'or')}. Add the true one to the spec."
                )
        elif any(findings.prepared.question.objections for findings in self.context.by_outcome):
            sentences.append("The graph may lack an edge or a common cause there.")
        else:
            sentences.append("The analysis stays valid with each link that would explain this.")
        if gaps:
            sentences.append(
                f"But rows with gaps in {listed(gaps)} differ from the rest, and dropping them can do this too."
            )
        return " ".join(sentences)


def _given(claim: Independence) -> str:
    return f" given {listed(claim.given, limit=5)}" if claim.given else ""


def _size(correlation: float) -> str:
    return f"partial correlation {correlation:.2f}"


def _claims(mapped: MappedGraph, questions: Sequence[Question]) -> tuple[list[Independence], str]:
    """The claims to test, those about the treatment or an outcome first; and how many there are in all."""
    from causalcli.graphs.advice import implied_independencies

    graph, where = mapped.graph, questions[0].roles.where
    if where and (choosing := mapped.variables(where.columns)):
        graph = replace(graph, selections=(*graph.selections, choosing))
    claims = list(itertools.islice(implied_independencies(graph), _MOST_LISTED))
    count = f"over {len(claims):,}" if len(claims) == _MOST_LISTED else f"{len(claims):,}"
    ends = {mapped.treatment, *(question.mapped.outcome for question in questions if question.mapped)}
    held = [claim for claim in claims if {claim.x, claim.y, *claim.given} <= mapped.columns.keys()]
    held.sort(key=lambda claim: not {claim.x, claim.y} & ends)
    return held[:MOST_TESTS], count


def _columns(mapped: MappedGraph, claim: Independence) -> list[str]:
    return [mapped.columns[node] for node in (claim.x, claim.y, *claim.given)]


def _test(data: TestedColumns, mapped: MappedGraph, claim: Independence, *, thorough: bool) -> Dependence | None:
    """None if there are too few rows or clusters."""
    names = _columns(mapped, claim)
    rows = data.complete(names)
    if rows.sum() < FEWEST_TESTED_ROWS:
        return None
    x, y, *given = (data.variable(name, rows) for name in names)
    return data.tester(rows).dependence(x, y, given, thorough=thorough)
