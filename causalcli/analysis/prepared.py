"""A question with its rows in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from causalcli.analysis.methods import requests
from causalcli.analysis.question import Question
from causalcli.errors import InputError, Place
from causalcli.estimators.base import Request
from causalcli.models.design import Design, learn_design
from causalcli.models.rows import RowError, Rows, complete_rows
from causalcli.models.sample import Columns, Sample
from causalcli.tables.table import Source, Table

Outcome = TypeVar("Outcome")


@dataclass(frozen=True, eq=False)
class Prepared:
    question: Question
    table: Table  # every row that was read, complete or not
    rows: Rows
    design: Design
    sample: Sample
    requests: list[Request]

    def in_user_units(self) -> Sample:
        """The same sample with nothing centred or absorbed."""
        return _design(self.question, self.rows, raw=True).sample(self.rows)

    @cached_property
    def covariates_as_written(self) -> Columns:
        """The user's own columns, centred."""
        if self.design.covariates.is_as_written:
            return self.sample.expanded().covariates
        raw = self.in_user_units().covariates
        return replace(raw, values=raw.values - raw.values.mean(axis=1, keepdims=True))


def prepare(question: Question, table: Table) -> Prepared:
    analysis, roles = question.analysis, question.roles
    rows = complete_rows(roles, table, refuse_missing=analysis.missing == "error")
    design = _design(question, rows)
    sample = design.sample(rows)
    return Prepared(question, table, rows, design, sample, requests(analysis, question.methods, roles, sample))


def _design(question: Question, rows: Rows, *, raw: bool = False) -> Design:
    def one_block(function: Callable[[Rows], Outcome], /) -> Iterator[Outcome]:
        yield function(rows)

    return learn_design(question.roles, one_block, question.analysis.contrast, raw=raw)


@contextmanager
def locating_rows(source: Source) -> Iterator[None]:
    """Give a fault in one row its place in the file."""
    try:
        yield
    except RowError as error:
        raise InputError(error.cause, error.fix, Place(f"{source.name}, {source.locate(error.row)}")) from None
