"""Choosing one variable's function from the families that its values allow."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from causalcli.errors import Place
from causalcli.expressions.parser import parse, quoted_name
from causalcli.expressions.values import Column, Floats, Integers, Labels, value_label
from causalcli.numerics.groups import FEW_VALUES
from causalcli.simulation.equations import Drawing, Equation
from causalcli.simulation.noise import Noise, Units
from causalcli.studies.fitting.bounded import bounded
from causalcli.studies.fitting.continuous import measurements
from causalcli.studies.fitting.discrete import counts, event, few_values, labelled
from causalcli.studies.fitting.evidence import Candidate, Evidence
from causalcli.studies.fitting.histogram import histogram
from causalcli.studies.fitting.likeness import MOST_HEAP, chance_gap, distribution_gap, end_gap, heap_gap
from causalcli.studies.fitting.limits import BY_CHANCE, Limits, limits_of
from causalcli.studies.fitting.parent_limits import ParentLimit, parent_limits
from causalcli.studies.fitting.terms import quoted_label, significant, straight_terms

_LEAST_ROWS = 10  # of other values for a function in two parts, and of zeros for their chance to follow the parents
_LARGEST_COUNT = 1e6
_DRAWS = 50_000
_MOST_CUT, _MOST_SHIFT = 0.02, 0.015  # what limits may change: a share of the draws; the mean, in standard deviations
_WITHIN_LIMITS = ("binary", "few values", "exact")
_POSITIVE, _COUNTS = ("lognormal", "gamma", "share"), ("poisson", "negative binomial")

Moved = Collection[str] | None


def learn_function(column: Column, parents: Mapping[str, Column], *, moved: Moved) -> tuple[str, str]:
    """The family's name and the function, which uses every parent. No value may be missing.

    `moved` holds the treatment and all that it causes, or is None if no treatment is named.
    """
    if isinstance(column, Labels) and len(column.levels) > 1:
        return "categorical", labelled(Evidence(column.codes.astype(float), parents), column.levels)
    if isinstance(column, Labels):
        weight = _using_all("1", parents)
        return "constant", f"categorical({quoted_name(column.levels[0])}={weight})" if parents else quoted_label(
            column.levels[0]
        )
    if column.min() == column.max():
        return "constant", _using_all(value_label(column[0]), parents)
    evidence, whole = Evidence(column, parents), bool((column == np.floor(column)).all())
    best = _possible(_best(_candidates(evidence, whole, moved), len(evidence)), evidence, whole, moved)
    return best.family, best.text


def _possible(best: Candidate, evidence: Evidence, whole: bool, moved: Moved) -> Candidate:
    """`best` held to the variable's range, and to each limit that a parent sets and that it would often pass."""
    if best.family in _WITHIN_LIMITS or best.family.startswith("zero or"):
        return best
    best, values = _within_range(best, evidence, whole, moved), evidence.values
    held = best
    for limit in parent_limits(values, evidence.parents):
        parent = np.asarray(evidence.parents[limit.parent])
        drawn = _drawn(held.text, evidence)
        beyond = np.mean(limit.past(drawn, {limit.parent: parent[_drawn_rows(evidence)]}) > 0)
        if beyond <= BY_CHANCE / len(values) + MOST_HEAP:
            continue  # the function stops about where the data do
        rounded = whole and bool(limit.offset % 1 or (parent % 1).any())
        is_first, held = held is best, replace(held, text=limit.holding(held.text, rounded=rounded))
        if rounded or not is_first:
            continue
        misfits = {text: _misfit(values, _drawn(text, evidence)) for text in _made_for(limit, evidence, whole, moved)}
        closest = min(misfits, key=misfits.__getitem__)
        if misfits[closest] <= max(_misfit(values, _drawn(held.text, evidence)), chance_gap(len(values))):
            held = replace(held, family="bounded", text=closest)
    if held is best or values.min() < 0:
        return held
    # A simulated parent may be lower than any that was observed.
    return replace(held, text=f"max({_floor(values, whole)}, {held.text})")


def _made_for(limit: ParentLimit, evidence: Evidence, whole: bool, moved: Moved) -> Iterator[str]:
    """The variable as a distance from its limit, and as a share of it. A cut would move its mean, and leave a heap."""
    values, ends = evidence.values, np.asarray(evidence.parents[limit.parent]) + limit.offset
    distances = np.maximum(-limit.past(values, evidence.parents), 0)
    distance = bounded(replace(evidence, values=distances), Limits(0, 2 * distances.max()), whole=whole)
    texts = [f"{limit.text} {'-' if limit.side > 0 else '+'} max(0, {distance})"]
    if limit.side > 0 and values.min() >= 0 and ends.min() > 0:
        share = bounded(replace(evidence, values=np.minimum(values / ends, 1)), Limits(0, 1), whole=False)
        texts.append(f"({limit.text})*clip({share}, 0, 1)")
    for text in (f"round({text})" if whole else text for text in texts):
        drawn = _drawn(text, evidence)
        limits = limits_of(values, drawn, whole=whole, effect=_effect(text, evidence, drawn, moved))
        if values.min() >= 0 and limits.low <= float(_floor(values, whole)):
            limits = replace(limits, low=-np.inf)  # the floor is added last
        held = limits.holding(text, drawn)
        pushes_back = held != text and held.startswith(("clip(", "max(" if limit.side > 0 else "min("))
        yield limit.holding(held, rounded=False) if pushes_back else held


def _floor(values: Floats, whole: bool) -> str:
    """Below every value, and above zero if they all are."""
    return value_label(min(values.min(), 1)) if whole else significant(values.min() / 2, 1)


def _within_range(best: Candidate, evidence: Evidence, whole: bool, moved: Moved) -> Candidate:
    """`best` held to the variable's limits or, if they would change it much, a function that is made for them."""
    values, drawn = evidence.values, _drawn(best.text, evidence)
    limits = limits_of(values, drawn, whole=whole, effect=_effect(best.text, evidence, drawn, moved))
    held = np.clip(drawn, limits.low, limits.high)
    gap, tolerance = _misfit(values, held), chance_gap(len(values))
    is_cut = (
        np.mean(held != drawn) > _MOST_CUT + 2 / len(values) or np.abs(held - drawn).mean() > _MOST_SHIFT * values.std()
    )
    is_off = is_cut or gap > 0.01 + tolerance or heap_gap(values, held)[1] > MOST_HEAP
    if not evidence.parents and is_off:
        text = histogram(values, max(tolerance / 2, 0.005), whole=whole)
        return replace(best, family="histogram", text=limits.holding(text, _drawn(text, evidence), has_floor=True))
    if is_cut and len(np.unique(values)) <= FEW_VALUES:
        return few_values(evidence)
    if evidence.parents and is_off:
        text = bounded(evidence, limits, whole=whole)
        text = f"round({text})" if whole else text
        again = _drawn(text, evidence)
        if is_cut or _misfit(values, np.clip(again, limits.low, limits.high)) < gap - 0.01:
            return replace(best, family="bounded", text=limits.holding(text, again))
    return replace(best, text=limits.holding(best.text, drawn, has_floor=best.family in _POSITIVE + _COUNTS))


def _misfit(values: Floats, drawn: Floats) -> float:
    return distribution_gap(values, drawn) + 2 * max(end_gap(values, drawn)[1], 0)


def _effect(text: str, evidence: Evidence, drawn: Floats, moved: Moved) -> float | None:
    """The furthest that a value in the observed range goes when the treatment's part is taken from another row."""
    if moved is None:
        return 0.0 if evidence.parents else None
    swapped = [name for name in evidence.parents if name in moved]
    if not swapped:
        return None
    is_seen = (evidence.values.min() <= drawn) & (drawn <= evidence.values.max())
    return float(np.abs(_drawn(text, evidence, swapped) - drawn)[is_seen].max(initial=0))


def _using_all(constant: str, parents: Mapping[str, Column]) -> str:
    return " + ".join([constant, *(f"0*{term.text}" for term in straight_terms(parents))])


def _best(candidates: Iterator[Candidate], rows: int) -> Candidate:
    return max(candidates, key=lambda candidate: np.nan_to_num(candidate.score(rows), nan=-np.inf))


def _candidates(evidence: Evidence, whole: bool, moved: Moved) -> Iterator[Candidate]:
    values = evidence.values
    distinct, zeros = len(np.unique(values)), values == 0
    if whole and distinct > 2 and values.min() == 0 and values.max() < _LARGEST_COUNT:
        yield from counts(evidence)
    if distinct <= FEW_VALUES:
        yield few_values(evidence)
        return
    has_two_parts = values.min() == 0 and zeros.sum() <= len(values) - _LEAST_ROWS
    if has_two_parts and zeros.sum() < _LEAST_ROWS:
        # A few zeros must not rule out the families that suit a long tail.
        positive = evidence.among(~zeros)
        has_two_parts = _best(_many_values(positive, whole, 1), len(positive)).family in _POSITIVE
    if has_two_parts:
        yield _two_parts(evidence, whole, moved)
    # A density cannot be weighed against the chance of an exact zero, unless the values are whole.
    if whole or not has_two_parts:
        yield from _many_values(evidence, whole, 0 if values.min() >= 0 else None)


def _many_values(evidence: Evidence, whole: bool, least: int | None) -> Iterator[Candidate]:
    if whole and least is not None and evidence.values.min() > 0 and evidence.values.max() < _LARGEST_COUNT:
        yield from counts(evidence, least)
    for candidate in _rounded(evidence) if whole else measurements(evidence, whole=False):
        text = f"round({candidate.text})" if whole and candidate.family != "exact" else candidate.text
        yield replace(candidate, text=text)


def _rounded(evidence: Evidence) -> Iterator[Candidate]:
    """A density overstates the chance of a small whole number. On values spread over their unit it cannot."""
    spread_out = {}
    if np.median(np.abs(evidence.values)) < 20 or evidence.values.std() < 20:
        jittered = evidence.values + np.random.default_rng(0).uniform(-0.5, 0.5, len(evidence))
        spread_out = {
            one.family: one.likelihood for one in measurements(replace(evidence, values=jittered), whole=False)
        }
    for candidate in measurements(evidence, whole=True):
        yield (
            replace(candidate, likelihood=spread_out.get(candidate.family, candidate.likelihood))
            if candidate.family != "exact"
            else candidate
        )


def _two_parts(evidence: Evidence, whole: bool, moved: Moved) -> Candidate:
    """Whether it is above zero, and if so how far (Cragg 1971)."""
    above = evidence.values > 0
    positive = evidence.among(above)
    first = event(evidence if (~above).sum() >= _LEAST_ROWS else Evidence(evidence.values), above)
    sizes = _many_values(positive, whole, 1)
    second = _best((one for one in sizes if whole or one.family in _POSITIVE), len(positive))
    second = _possible(second, positive, whole, moved)
    if not second.text.startswith(("clip(", "max(")) and second.family not in (_COUNTS if whole else _POSITIVE):
        # Only then does a zero show which part gave it, as a counterfactual needs.
        second = replace(second, text=f"max({_floor(positive.values, whole)}, {second.text})")
    return Candidate(
        f"zero or {second.family}",
        f"{second.text} if {first.text} else 0",
        first.likelihood + second.likelihood,
        first.parameters + second.parameters,
    )


def _drawn_rows(evidence: Evidence) -> Integers:
    """Sorted, so that the order of the file changes little."""
    return np.resize(np.argsort(evidence.values, kind="stable"), max(_DRAWS, len(evidence)))


def _drawn(text: str, evidence: Evidence, swapped: Collection[str] = ()) -> Floats:
    """Draws at the observed parents, with the same noise each time. The `swapped` parents come from other rows."""
    rows = _drawn_rows(evidence)
    others = np.random.default_rng(0).permutation(rows)
    parents = {name: column[others if name in swapped else rows] for name, column in evidence.parents.items()}
    equation = Equation("trial", parse(text, Place("a learned function")))
    return np.asarray(Drawing(equation, parents, Noise(Units(0, 0, len(rows))), {}).column())
