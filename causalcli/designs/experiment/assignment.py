"""How many rows or clusters each arm was given, before any was dropped, and the test of that against the plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from causalcli.analysis.prepared import Prepared
from causalcli.data.extract import extracted
from causalcli.data.rows import factor_values, groups_of
from causalcli.designs.experiment import ExperimentOptions, sequential
from causalcli.designs.experiment.plan import EQUAL, shares
from causalcli.designs.experiment.records import Arm
from causalcli.errors import InputError
from causalcli.expressions.contrasts import MAX_ARMS, level_index
from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Integers, any_missing
from causalcli.numerics.groups import Groups, Keys, grouped, key_labels
from causalcli.question.question import Question
from causalcli.question.roles import Roles
from causalcli.tables.table import Table
from causalcli.words import listed, plural

_ClusterRows = list[tuple[Keys, Integers]]  # from each block: clusters, and how many rows each has in one arm


@dataclass(frozen=True)
class Assignment:
    arms: tuple[Arm, ...]
    p_value: float
    rows: Mapping[str, int]  # in each arm
    mixed: int = 0  # clusters that were assigned whole, and yet have rows in several arms

    @property
    def by_cluster(self) -> bool:
        return self.arms[0].unit == "cluster"

    @property
    def in_words(self) -> str:
        sizes = listed((f"{arm.assigned:,} in {arm.arm}" for arm in self.arms), limit=6)
        planned = listed((f"{100 * arm.planned:.3g}%" for arm in self.arms), limit=6)
        return f"the {plural(self.arms[0].unit, 2)} number {sizes}, where the plan is {planned}"


def assigned_factor(roles: Roles) -> Factor:
    """The treatment; or, where not everyone complied, the instrument."""
    instruments = roles.design_terms.get("instrument")
    if not instruments:
        return roles.treatment
    if len(instruments) > 1 or len(instruments[0].factors) > 1:
        raise InputError("with --split, --instrument is the one column of assigned arms", "name only that")
    return instruments[0].factors[0]


def assignment_of(prepared: Prepared) -> Assignment:
    rows, clusters, mixed = _counts(prepared)
    counts, unit = (rows, "row") if clusters is None else (clusters, "cluster")
    plan = _plan(prepared.question, list(counts))
    arms = tuple(Arm(label, unit, counts.get(label, 0), share) for label, share in plan.items())
    return Assignment(arms, _tested(prepared.question, arms, sum(rows.values())), rows, mixed)


def _counts(prepared: Prepared) -> tuple[dict[str, int], dict[str, int] | None, int]:
    """Each arm's rows; its clusters, if they are what was assigned; and how many of those are in several arms."""
    roles, tally = prepared.question.roles, prepared.encoding.tally
    factor = assigned_factor(roles)
    if factor == roles.treatment and not (tally.missing or tally.weightless or roles.second_cluster):
        census, arms = prepared.data.census, prepared.encoding.treatment.arms or ()
        if census.clusters is None:
            return dict(zip(arms, census.rows, strict=True)), None, 0
        if sum(census.clusters.by_arm) == len(census.clusters.sizes):
            return dict(zip(arms, census.rows, strict=True)), dict(zip(arms, census.clusters.by_arm, strict=True)), 0
    by_key, by_cluster = prepared.over_tables(partial(_in_table, roles, factor))
    keys = sorted(by_key)
    labels = key_labels(np.array(keys, dtype=object))
    rows = {label: by_key[key] for label, key in zip(labels, keys, strict=True)}
    if not by_cluster:
        return rows, None, 0
    parts = [(arm, names, sizes) for arm, key in enumerate(keys) for names, sizes in by_cluster.get(key, ())]
    codes = np.unique(np.concatenate([part[1] for part in parts]), return_inverse=True)[1]
    found = np.zeros((len(keys), codes.max() + 1), dtype=bool)
    found[np.concatenate([np.full(len(names), arm) for arm, names, _ in parts]), codes] = True
    mixed = int((found.sum(axis=0) > 1).sum())
    # Had rows been assigned one by one, about this many clusters would have rows in several arms.
    sizes, chances = np.bincount(codes, np.concatenate([part[2] for part in parts])), np.array([*rows.values()])
    by_chance = len(sizes) - sum(float((chance**sizes).sum()) for chance in chances / chances.sum())
    if mixed > by_chance / 2:
        return rows, None, 0
    return rows, dict(zip(labels, found[:, found.sum(axis=0) == 1].sum(axis=1).tolist(), strict=True)), mixed


def _in_table(
    roles: Roles, factor: Factor, table: Table
) -> tuple[dict[str | float, int], dict[str | float, _ClusterRows]]:
    extract = extracted(roles, table, whole=False)
    blank = any_missing(extract.columns, factor.columns)
    known = np.flatnonzero(~blank)
    columns = {name: extract.columns[name][known] for name in factor.columns}
    values = factor_values(factor, columns, extract.positions[known], whole=False)
    arms = values if isinstance(values, Groups) else grouped(values)
    if len(arms.keys) > MAX_ARMS:
        raise InputError(
            f"--split is about arms, and {factor.label} has over {MAX_ARMS} values", "name a column of arms"
        )
    copies = np.ones(len(known)) if extract.copies is None else extract.copies[known]
    rows = dict(zip(arms.keys.tolist(), map(round, np.bincount(arms.codes, copies)), strict=True))
    by_cluster: dict[str | float, _ClusterRows] = {}
    if roles.cluster is not None:
        named = ~any_missing(extract.columns, roles.cluster.columns)[known]
        for code, key in enumerate(arms.keys.tolist()):
            members = (arms.codes == code) & named
            if members.any():
                own = groups_of(roles.cluster, extract.columns, known[members])
                by_cluster[key] = [(own.keys, np.bincount(own.codes, copies[members]).astype(np.int64))]
    return rows, by_cluster


def _plan(question: Question, seen: Sequence[str]) -> dict[str, float]:
    """Each arm's share. One that is planned and has no rows stays in, unless --where chooses among the arms."""
    text, roles = question.settings.of(ExperimentOptions).split, question.roles
    factor = assigned_factor(roles)
    if text is None or text == EQUAL:
        return dict.fromkeys(seen, 1 / len(seen))
    plan: dict[str, float] = {}
    for label, share in shares(text).items():
        try:
            label = seen[level_index(seen, label)]
        except InputError:
            if roles.where and set(roles.where.columns) & set(factor.columns):
                continue
        plan[label] = plan.get(label, 0) + share
    if lacking := [label for label in seen if label not in plan]:
        cause = f"--split gives no share to {listed(map(repr, lacking))} in {factor.label}"
        raise InputError(cause, f"give each of {listed(seen)} its share, or leave an arm out with --where")
    return {label: plan[label] / sum(plan.values()) for label in dict.fromkeys([*seen, *plan])}


def _tested(question: Question, arms: Sequence[Arm], rows: int) -> float:
    """With two arms, the exact binomial test; with more, the likelihood ratio's."""
    counts, plan = np.array([arm.assigned for arm in arms]), np.array([arm.planned for arm in arms])
    total = int(counts.sum())
    squares = max(2 * float(special.xlogy(counts, counts / (max(total, 1) * plan)).sum()), 0)
    if len(arms) == 2 and question.settings.of(ExperimentOptions).sequential is None:
        tails = (
            special.betainc(count, total - count + 1, share) if count else 1.0
            for count, share in zip(counts, plan, strict=True)
        )
        return min(2 * float(min(tails)), 1.0)
    return chi_squared_p(question, squares, len(arms) - 1, rows)


def chi_squared_p(question: Question, squares: float, dimensions: int, rows: int) -> float:
    """A check that runs every night is peeked at too, so under --sequential its p-value holds at any time."""
    horizon = question.settings.of(ExperimentOptions).sequential
    if horizon is None:
        return float(special.chdtrc(dimensions, squares))
    return sequential.p_value(squares, sequential.gain(question.analysis.level, rows / horizon), dimensions=dimensions)
