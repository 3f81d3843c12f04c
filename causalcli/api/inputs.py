"""What the analysis commands share: finding the spec and the data, and settling the options."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from causalcli import registry
from causalcli.analysis.describing import Origin, described
from causalcli.analysis.findings import Findings, find
from causalcli.analysis.model import model_fitter
from causalcli.analysis.prepared import Prepared, locating_rows, prepare, prepare_streamed, share, share_streamed
from causalcli.analysis.sharing import prepare_all
from causalcli.analysis.sparing import Gaps, chosen_columns, gaps_in, graph_columns, is_open, sparing_rows
from causalcli.api.default_data import default_data
from causalcli.errors import InputError
from causalcli.files import FilePath, Output, claimed
from causalcli.numerics.blocks import RowsNeededError
from causalcli.options.analysis import Reading
from causalcli.options.fields import Settings, reject_unknown
from causalcli.parallel import importing_meanwhile
from causalcli.process_wide import single_threaded_algebra
from causalcli.progress import note
from causalcli.question.header import Header
from causalcli.question.question import Question, pose
from causalcli.results.estimate import EstimateResult
from causalcli.spec.model import Spec
from causalcli.tables.opening import open_data
from causalcli.tables.table import Source, Table
from causalcli.tables.use import Use
from causalcli.words import listed

Returned = TypeVar("Returned")

DEFAULT_SPEC = "causal.yaml"
STREAM_ABOVE_CELLS = 15_000_000  # rows times columns used
_DISTRIBUTIONS = "scipy.special"  # every interval needs it, and it takes as long to load as 30 MB take to read
_STATE_THE_QUESTION = ("treatment", "outcome", "adjust", "adjust_all", "no_adjust", "formula")


@dataclass(frozen=True, eq=False)
class Analysed:
    by_outcome: Sequence[Findings]
    result: EstimateResult
    table: Table | None  # None if the rows were not held


@dataclass(frozen=True)
class Inputs:
    questions: Sequence[Question]  # one for each outcome
    source: Source
    files: tuple[FilePath | None, ...]  # the data and the spec
    outputs: Mapping[str, Output]  # by option; only those that were asked for

    @property
    def settings(self) -> Settings:
        return self.questions[0].settings

    @property
    def header(self) -> Header:
        return Header(self.source.columns, self.source.find, index_columns=self.source.index_columns)

    @property
    def uses(self) -> dict[str, Use]:
        uses = {name: use for question in self.questions for name, use in question.roles.uses.items()}
        return uses | {
            name: question.roles.uses[name] for question in self.questions for name in question.roles.outcome_columns
        }

    def held(self, also: Mapping[str, Use] | None = None, *, through_statsmodels: bool = False) -> Analysed:
        """The analysis with all its rows in memory, and with any columns that are wanted `also`."""
        with importing_meanwhile(_DISTRIBUTIONS):
            table = self.source.read({**(also or {}), **self.uses})
        if self._loses_rows(lambda count: count(table)):
            return self._sparing_rows(None).held(also, through_statsmodels=through_statsmodels)
        return self._analysed(
            prepare_all(self.questions, partial(prepare, table=table), partial(share, table=table)),
            table,
            through_statsmodels,
        )

    def at_any_size(
        self, then: Callable[[Analysed], Returned], scheduler: str | None = None, *, through_statsmodels: bool = False
    ) -> Returned:
        """`then` of the analysis: in blocks if the data are large and every step allows, and always on a cluster."""
        question = self.questions[0]
        in_blocks = (
            all(method.in_blocks for method in question.methods)
            and not question.roles.fixed_effects
            and not question.roles.by
        )
        if scheduler is not None and not in_blocks:
            names = listed(dict.fromkeys(method.name for method in registry.METHODS if method.in_blocks))
            raise InputError(f"--scheduler runs only {names}, without --fixed-effects or --by", "leave out --scheduler")
        if scheduler is not None or (in_blocks and not question.analysis.repairs_gaps and self._is_large()):
            from causalcli.analysis.passes import pieces_of

            try:
                with ExitStack() as cleanup:
                    with importing_meanwhile(_DISTRIBUTIONS) if scheduler is None else nullcontext():
                        pieces = cleanup.enter_context(pieces_of(self.source, self.uses, scheduler))
                    if not self._loses_rows(pieces.total):
                        steps = partial(prepare_streamed, pieces=pieces), partial(share_streamed, pieces=pieces)
                        return then(self._analysed(prepare_all(self.questions, *steps), None, through_statsmodels))
                return self._sparing_rows(scheduler).at_any_size(
                    then, scheduler, through_statsmodels=through_statsmodels
                )
            except RowsNeededError as error:
                if scheduler is not None:
                    raise
                note(error.cause)
        return then(self.held(through_statsmodels=through_statsmodels))

    def with_settled_terms(self) -> "Inputs":
        """With the graph's choice as `held` would leave it, for a command that adds to that choice."""
        loses_rows = self._loses_rows(lambda count: count(self.source.read(self.uses)))
        return self._sparing_rows(None) if loses_rows else self

    def _loses_rows(self, total: Callable[[Callable[[Table], Gaps]], Gaps]) -> bool:
        """Whether the columns that the graph chose have gaps that matter. `total` adds a count up over the data."""
        open_ones = filter(is_open, self.questions)
        return any(total(partial(gaps_in, one.roles, chosen_columns(one))).matter for one in open_ones)

    def _sparing_rows(self, scheduler: str | None) -> "Inputs":
        """With the graph's choice made again, after a look at the gaps in all of its columns."""
        from causalcli.analysis.passes import pieces_of

        columns = graph_columns(self.questions[0])
        with pieces_of(self.source, dict.fromkeys(columns, Use.CATEGORY) | self.uses, scheduler) as pieces:
            questions = [
                sparing_rows(one, self.header, pieces.total(partial(gaps_in, one.roles, columns)))
                if is_open(one)
                else one
                for one in self.questions
            ]
        return replace(self, questions=questions)

    def _is_large(self) -> bool:
        most, counts = STREAM_ABOVE_CELLS / len(self.uses), self.questions[0].roles.counts
        if counts is None or self.source.estimated_rows() > most:
            return self.source.estimated_rows() > most
        copies = self.source.read(dict.fromkeys(counts.columns, Use.COVARIATE)).columns[counts.columns[0]]
        return isinstance(copies, np.ndarray) and bool(np.nansum(copies) > most)

    def _analysed(self, by_outcome: Sequence[Prepared], table: Table | None, through_statsmodels: bool) -> Analysed:
        found = find(by_outcome, through_statsmodels=through_statsmodels)
        result = described(found, Origin(self.source.name, self.source.notices))
        return Analysed(found, replace(result, fit_model=model_fitter(found, copy=self.files[0] is None)), table)


@contextmanager
def opened(
    data: object, spec: FilePath | None, given: Mapping[str, Any], records: Sequence[type], **paths: FilePath | None
) -> Iterator[Inputs]:
    """`records` are the options that the command takes. `paths` are its outputs, which are `claimed` before reading."""
    reject_unknown(given, *records)
    loaded = _spec(data, spec, given)
    settings = Settings(given, loaded.analysis if loaded else {})
    for record in records:
        settings.of(record)  # a mistyped flag is refused before any waiting
    if data is None:
        data = default_data(loaded)
    files = (data if isinstance(data, str | os.PathLike) else None, loaded.file if loaded else None)
    with (
        claimed(paths, files) as outputs,
        open_data(data, settings.of(Reading)) as source,
        locating_rows(source),
        single_threaded_algebra(),
    ):
        header = Header(source.columns, source.find, index_columns=source.index_columns)
        questions = pose(settings, loaded, header)
        yield Inputs(questions, source, files, outputs)


def _spec(data: object, spec: FilePath | None, given: Mapping[str, Any]) -> Spec | None:
    bare = data is None and all(given.get(name) is None or given[name] is False for name in _STATE_THE_QUESTION)
    if spec is None and not (bare and Path(DEFAULT_SPEC).is_file()):
        return None
    from causalcli.spec.loading import load_spec

    loaded = load_spec(DEFAULT_SPEC if spec is None else spec)
    return loaded if spec is not None or loaded.data is not None else None
