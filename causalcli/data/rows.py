"""A table's complete rows, with every factor of the analysis worked out on them."""

import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli.data.extract import Extract, Tally, gap_error, row_count
from causalcli.data.filling import with_gaps_filled
from causalcli.errors import InputError, RowError
from causalcli.expressions.evaluate import Evaluator
from causalcli.expressions.moments import CellError
from causalcli.expressions.parser import quoted_name
from causalcli.expressions.syntax import Call, Chain, Name
from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Column, Floats, Integers, Labels, Mask, cell_text, is_missing
from causalcli.numerics.chunks import taken
from causalcli.numerics.groups import Groups, KnownKeys, combinations, grouped
from causalcli.question.roles import Roles

Values = Floats | Groups


@dataclass(frozen=True, eq=False)
class Rows:
    values: Mapping[Factor, Values]
    positions: Integers  # of each row in the source
    tally: Tally
    copies: Floats | None = None  # how many identical rows each stands for

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | Integers) -> "Rows":
        values = {factor: column[rows] for factor, column in self.values.items()}
        positions = self.positions[rows].copy() if isinstance(rows, slice) else taken(self.positions, rows)
        return Rows(values, positions, self.tally, None if self.copies is None else self.copies[rows])


def complete_rows(
    roles: Roles,
    extract: Extract,
    *,
    refuse_missing: bool = False,
    whole: bool = True,
    known: Mapping[Factor, KnownKeys] | None = None,
) -> Rows:
    """`whole` says that the extract is all of the data, and so holds every label that there is."""
    columns = {name: extract.columns[name] for name in roles.model_uses}
    positions, copies = extract.positions, extract.copies
    missing = Counter(extract.tally.missing)
    dropped: Mask = np.zeros(len(positions), dtype=bool)
    for name, column in columns.items():
        blank = is_missing(column)
        if blank.any() and name not in (*roles.treatment.may_be_blank, *roles.outcome.may_be_blank):
            if refuse_missing:
                raise gap_error(name, int(positions[blank.argmax()]))
            if name in roles.required:
                missing[name] += row_count(blank, copies)
                dropped |= blank
    weightless = 0
    if roles.weights is not None:
        zero = (_weights(roles.weights, columns, positions) == 0) & ~dropped
        weightless = row_count(zero, copies)
        dropped |= zero
    used = extract.tally.used - row_count(dropped, copies)
    if dropped.any():
        kept = np.flatnonzero(~dropped)
        columns, positions = {name: column[kept] for name, column in columns.items()}, positions[kept]
        copies = None if copies is None else copies[kept]
    values, filled = {}, Counter[str]()
    for factor in roles.factors:
        work_out = partial(factor_values, factor, whole=whole, is_outcome=factor in roles.measured)
        keys = (known or {}).get(factor)
        if factor in roles.fillable:
            values[factor], values[roles.fillable[factor]], blank = with_gaps_filled(
                factor, columns, positions, work_out, keys, as_text=factor == roles.by
            )
            filled |= Counter({factor.label: row_count(blank, copies)})
        else:
            values[factor] = work_out(columns, positions, known=keys)
    tally = replace(extract.tally, used=used, missing=missing, weightless=weightless, filled=filled)
    return Rows(values, positions, tally, copies)


def factor_values(
    factor: Factor,
    columns: Mapping[str, Column],
    positions: Integers,
    *,
    whole: bool = True,
    known: KnownKeys | None = None,
    is_outcome: bool = False,
) -> Values:
    """The factor on rows that are complete in its columns."""
    if factor.calculate is not None:
        values = factor.calculate(columns)
    elif isinstance(factor.expression.root, Name):
        values = columns[factor.expression.root.name]
    elif isinstance(factor.expression.root, Chain) and ":" in factor.expression.root.operators:
        values = combinations([columns[name] for name in factor.columns])
    else:
        evaluator = Evaluator(factor.expression, columns)
        evaluator.knows_all_levels = whole
        try:
            calculated = evaluator.run()
        except CellError as error:
            raise RowError(error.cause, str(error.fix), int(positions[error.index])) from None
        assert not isinstance(calculated, float)  # a factor uses at least one column
        values = calculated
        undefined = values.codes < 0 if isinstance(values, Labels) else ~np.isfinite(values)
        if undefined.any():
            row = int(undefined.argmax())
            where = ", ".join(f"{name} is {cell_text(columns[name], row)}" for name in factor.columns)
            fix = _way_round(factor, columns, row, is_outcome=is_outcome)
            raise RowError(f"{factor.label} is not a finite number where {where}", fix, int(positions[row]))
    if factor.category or isinstance(values, Labels):
        return known.grouped(values) if known else grouped(values)
    return values


def groups_of(factor: Factor, columns: Mapping[str, Column], rows: Integers) -> Groups:
    """Of a column, or a combination of several, in these `rows`, which have them all."""
    own = [columns[name][rows] for name in factor.columns]
    return grouped(own[0] if len(own) == 1 else combinations(own))


def _way_round(factor: Factor, columns: Mapping[str, Column], row: int, *, is_outcome: bool) -> str:
    """Never to add 1 before a log, which makes the effect depend on the units; nor to choose rows by the outcome."""
    match factor.expression.root:
        case Call("log", (Name(name),)) if cell_text(columns[name], row) == "0":
            typed = quoted_name(name)
            if is_outcome:
                return f"use -y {shlex.quote(typed)} --method poisson, which allows zeros and gives a ratio"
            logged = f"log(where({typed} > 0, {typed}, 1))"
            return f"use {typed} itself; or, to adjust for it, both 'I({typed} == 0)' and '{logged}'"
    if is_outcome:
        return "use an outcome that is defined on every row; leaving such rows out would bias the comparison"
    return "use a term that is defined on every row, or leave such rows out with --where"


def _weights(factor: Factor, columns: Mapping[str, Column], positions: Integers) -> Floats:
    weights = columns[factor.columns[0]]
    if isinstance(weights, Labels):
        raise InputError(f"--weights: {factor.label} is text", "name a column of numbers, none of them negative")
    if (weights < 0).any():
        row = int((weights < 0).argmax())
        raise RowError(
            f"the weight {factor.label} is {weights[row]:g}", "a weight cannot be negative", int(positions[row])
        )
    return weights
