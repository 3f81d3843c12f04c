"""A question with its rows, held in memory or read in blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from causalcli.analysis.outcome_faults import check_scale, refuse_copy
from causalcli.analysis.requests import requests
from causalcli.data.dataset import Dataset
from causalcli.data.encoding import Encoding, learn_encoding
from causalcli.data.extract import Extract, extracted
from causalcli.data.profile import Profile, profile
from causalcli.data.rows import Rows, complete_rows
from causalcli.data.sample import Columns, Sample
from causalcli.errors import InputError, Place, RowError
from causalcli.expressions.values import Integers
from causalcli.inference.fit import Request
from causalcli.memo import Memoised
from causalcli.numerics.blocks import Blocks, Held, RowsNeededError
from causalcli.numerics.chunks import MANY_ROWS
from causalcli.numerics.groups import rows_by_group
from causalcli.question.question import Question
from causalcli.tables.table import Source, Table

if TYPE_CHECKING:
    from causalcli.analysis.missing.repair import Repair
    from causalcli.analysis.passes import Pieces

Derived = TypeVar("Derived")

MAX_SUBGROUPS = 200


@dataclass(frozen=True, eq=False)
class Subgroup:
    name: str | None
    rows: slice | Integers  # in the whole sample
    data: Dataset


@dataclass(eq=False)
class Shared:
    """Rows that carry several outcomes, and what the first pass over them found."""

    rows: Blocks[Rows]
    profile: Profile
    extract: Extract | None = None
    sample: Sample | None = None  # the first that was made of them, if they are held


@dataclass(frozen=True, eq=False)
class Prepared(Memoised):
    question: Question
    rows: Blocks[Rows]
    encoding: Encoding
    data: Dataset
    requests: list[Request]
    held: Extract | None = None
    again: "Callable[[Question], Prepared] | None" = None  # the same data, for a question about some of its columns
    # The sum of a function over the tables as they were read, before any row is chosen or dropped.
    over_tables: Callable[[Callable[[Table], Any]], Any] = field(kw_only=True)
    shared_rows: Blocks[Rows] | None = None  # the same rows, with the other outcomes that have them
    repair: "Repair | None" = None  # of missing values; `data` then only stand in for what it estimates from

    @property
    def extract(self) -> Extract:
        """Every row that the question is about, complete or not."""
        if self.held is None:
            raise RowsNeededError("looking at incomplete rows")
        return self.held

    @property
    def sample(self) -> Sample:
        return self.data.whole()

    @cached_property
    def subgroups(self) -> dict[str | None, Subgroup]:
        """By name. Without --by there is one, named None."""
        by = self.question.roles.by
        if by is None:
            return {None: Subgroup(None, slice(None), self.data)}
        coder = self.encoding.coders[by]
        if coder.width(full=True) > MAX_SUBGROUPS:
            cause = f"--by {by.label} makes {coder.width(full=True):,} subgroups; the limit is {MAX_SUBGROUPS}"
            raise InputError(cause, f"group its values, as in --by '{by.expression.text} > 50'")
        members = zip(coder.levels, rows_by_group(coder.codes(self.rows.whole("--by").values[by])), strict=True)
        return {name: Subgroup(name, rows, Dataset.of(self.sample.take(rows))) for name, rows in members}

    @cached_property
    def covariates_as_written(self) -> Columns:
        """The user's own columns, centred."""
        if self.encoding.covariates.is_as_written:
            return self.sample.expanded().covariates
        raw = in_user_units(self.question, self.rows.whole()).covariates
        return Columns(raw.values - raw.values.mean(axis=1, keepdims=True), raw.names, raw.terms)


def share(question: Question, table: Table) -> Shared:
    refuse_missing = question.analysis.missing == "error"
    extract = extracted(question.roles, table, refuse_missing=refuse_missing).written_out()
    rows = Held(complete_rows(question.roles, extract, refuse_missing=refuse_missing))
    return Shared(rows, profile(question.roles, rows), extract)


def prepare(question: Question, table: Table, shared: Shared | None = None) -> Prepared:
    """Holding the rows."""
    if question.analysis.repairs_gaps:
        from causalcli.analysis.missing import repaired

        found = repaired(question, extracted(question.roles, table).written_out())
        return replace(found, again=partial(prepare, table=table), over_tables=partial(_of, table))
    return _prepared(question, table, shared or share(question, table))


def prepare_extract(question: Question, extract: Extract) -> Prepared:
    """Of its complete rows."""
    rows = Held(complete_rows(question.roles, extract))
    table = Table(extract.columns, len(extract.positions))
    return _prepared(question, table, Shared(rows, profile(question.roles, rows), extract))


def _prepared(question: Question, table: Table, shared: Shared) -> Prepared:
    rows = shared.rows
    encoding = learn_encoding(question.roles, rows, question.analysis.contrast, found=shared.profile)
    first, whole = shared.sample, rows.whole()
    if first is None:
        # Absorbing works on a copy of the columns, and can make that from the rows.
        shared.sample = encoding.sample(whole, deferred=bool(question.roles.fixed_effects) and len(whole) >= MANY_ROWS)
    else:
        shared.sample = encoding.with_own_outcome(first, whole)
    data = Dataset.over(Held(shared.sample), encoding.tally.used)
    asked = _checked_requests(question, encoding, data)
    again = partial(prepare, table=table)
    return Prepared(question, rows, encoding, data, asked, shared.extract, again, over_tables=partial(_of, table))


def _of(table: Table, function: Callable[[Table], Derived]) -> Derived:
    return function(table)


def share_streamed(question: Question, pieces: "Pieces") -> Shared:
    found = profile(question.roles, pieces.rows(question))
    return Shared(replace(pieces.rows(question, found.keys), probe=found.probe), found)


def prepare_streamed(question: Question, pieces: "Pieces", shared: Shared | None = None) -> Prepared:
    if question.analysis.repairs_gaps:
        raise RowsNeededError(f"--missing {question.analysis.missing}")
    found = shared.profile if shared else None
    encoding = learn_encoding(question.roles, pieces.rows(question), question.analysis.contrast, found=found)
    rows = replace(pieces.rows(question, encoding.profile.keys), probe=encoding.profile.probe)
    data = Dataset.over(rows.derived(partial(encoding.sample, deferred=True)), encoding.tally.used)
    asked = _checked_requests(question, encoding, data)
    again, together = partial(prepare_streamed, pieces=pieces), shared.rows if shared else None
    return Prepared(question, rows, encoding, data, asked, again=again, over_tables=pieces.total, shared_rows=together)


def _checked_requests(question: Question, encoding: Encoding, data: Dataset) -> list[Request]:
    refuse_copy(encoding, data)
    check_scale(encoding, question.analysis.scale or "difference")
    asked = requests(question, data.example)
    for request in asked:  # a method may have a scale of its own
        check_scale(encoding, request.scale)
    return asked


def in_user_units(question: Question, rows: Rows) -> Sample:
    """The sample with nothing centred, and no category absorbed."""
    return learn_encoding(question.roles, Held(rows), question.analysis.contrast, raw=True).sample(rows)


@contextmanager
def locating_rows(source: Source) -> Iterator[None]:
    """Give a fault in one row its place in the file."""
    try:
        yield
    except RowError as error:
        raise InputError(error.cause, error.fix, Place(f"{source.name}, {source.locate(error.row)}")) from None
