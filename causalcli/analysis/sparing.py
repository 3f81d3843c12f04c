"""Leaving out those of the graph's covariates that would cost rows, where a valid set can do without them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalcli.data.extract import extracted, row_count
from causalcli.expressions.values import any_missing, is_missing
from causalcli.question.header import Header
from causalcli.question.question import Question, chosen_without
from causalcli.question.roles import Roles
from causalcli.tables.table import Table

_AFFORDABLE = 0.01  # of the rows, for all the optional covariates together


@dataclass(frozen=True)
class Gaps:
    """Among the rows that have all that the user asked for: how many lack each combination of the other columns."""

    rows: int
    lacking: Counter[frozenset[str]]

    def __add__(self, other: "Gaps") -> "Gaps":
        return Gaps(self.rows + other.rows, self.lacking + other.lacking)

    def cost(self, columns: Collection[str]) -> int:
        return sum(count for blank, count in self.lacking.items() if not blank.isdisjoint(columns))

    @property
    def matter(self) -> bool:
        return self.lacking.total() > _AFFORDABLE * self.rows


def is_open(question: Question) -> bool:
    """Whether the graph's choice has yet to be held against the data's gaps."""
    drops_rows = question.analysis.missing != "impute" and not question.roles.fills_gaps
    return question.chosen and bool(question.roles.adjust) and question.spared is None and drops_rows


def gaps_in(roles: Roles, columns: Sequence[str], table: Table) -> Gaps:
    """`roles` has the graph's choice as its `adjust`."""
    asked = replace(roles, adjust=()).model_uses
    extract = extracted(roles, table, whole=False)
    usable = ~any_missing(extract.columns, asked)
    blanks = {name: blank for name in columns if (blank := is_missing(extract.columns[name]) & usable).any()}
    lacking: Counter[frozenset[str]] = Counter()
    if blanks:
        names, marks = np.array(list(blanks), dtype=object), np.array(list(blanks.values()))
        rows = np.flatnonzero(marks.any(axis=0))
        packed = np.ascontiguousarray(np.packbits(marks[:, rows], axis=0).T)
        _, first, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
        counts = np.bincount(codes, None if extract.copies is None else extract.copies[rows])
        for row, count in zip(rows[first], counts, strict=True):
            lacking[frozenset(names[marks[:, row]])] = int(count)
    return Gaps(row_count(usable, extract.copies), lacking)


def chosen_columns(question: Question) -> list[str]:
    return [column for term in question.roles.adjust for column in term.columns]


def graph_columns(question: Question) -> list[str]:
    """Those that the graph could choose among."""
    mapped = question.mapped
    return [mapped.columns[node] for node in mapped.graph.observed] if mapped else []


def sparing_rows(question: Question, header: Header, gaps: Gaps) -> Question:
    """With the most precise valid set that costs hardly more rows than the cheapest. `gaps` is of `graph_columns`."""
    costs = {column: cost for column in graph_columns(question) if (cost := gaps.cost([column]))}
    avoided: list[str] = []
    best = question
    for column in sorted(costs, key=lambda column: -costs[column]):
        if found := chosen_without(question, header, [*avoided, column]):
            best, avoided = found, [*avoided, column]
    most = gaps.cost(chosen_columns(best)) + _AFFORDABLE * gaps.rows
    if gaps.cost(chosen_columns(question)) <= most:
        return replace(question, spared={})
    for column in avoided[::-1]:
        others = [one for one in avoided if one != column]
        found = chosen_without(question, header, others)
        if found and gaps.cost(chosen_columns(found)) <= most:
            best, avoided = found, others
    return replace(best, spared={column: costs[column] for column in chosen_columns(question) if column in avoided})
