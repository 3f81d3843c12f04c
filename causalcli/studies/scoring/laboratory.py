"""Running a study's trials, for each size and each setting of the params."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean

from causalcli.analysis.prepared import Prepared, prepare
from causalcli.analysis.sparing import gaps_in, graph_columns, is_open, sparing_rows
from causalcli.analysis.truths import Truths
from causalcli.cluster import Mapper
from causalcli.errors import CausalError, InputError, NotEstimableError
from causalcli.inference.fit import Request
from causalcli.memory import require_memory
from causalcli.numerics.groups import grouped, is_constant_within
from causalcli.options.gate import Gate
from causalcli.options.vocabulary import CLUSTER_ERRORS
from causalcli.parallel import thread_count
from causalcli.progress import tracked
from causalcli.question.header import Header
from causalcli.question.question import Question
from causalcli.results.study import SampleSize, StudyCell
from causalcli.simulation.batches import batches_for
from causalcli.simulation.condensing import sampler_of
from causalcli.simulation.model import Model
from causalcli.simulation.sampler import Sampler, make_sampler
from causalcli.spec.model import Spec
from causalcli.studies.scoring.sample_size import MOST_ROWS, Search, detectable
from causalcli.studies.scoring.scores import scored
from causalcli.studies.scoring.targets import Target, requests_of, targets_of
from causalcli.studies.scoring.trial import Outcomes, Trial
from causalcli.tables.cells import folded
from causalcli.tables.table import Table
from causalcli.words import counted

_PILOT_ROWS = 16_384
_TRUTH_PRECISION, _MOST_TRUTHS = 0.01, 25  # relative; and the most draws of the truth that are spent on that


def simulated_header(spec: Spec) -> Header:
    """The columns that `simulate` writes, found by name as in a file."""
    columns = spec.graph.observed

    def find(name: str) -> str | None:
        matches = [name] if name in columns else [column for column in columns if folded(column) == folded(name)]
        return matches[0] if len(matches) == 1 else None

    return Header(columns, find)


def with_spec_gaps(question: Question, model: Model, seed: int) -> Question:
    """The graph's choice of covariates, as `estimate` would make it on data with the spec's gaps."""
    if question.spec is None or not question.spec.missing or not is_open(question):
        return question
    table = Table(make_sampler(model).runs(seed, _PILOT_ROWS, 0, 1), _PILOT_ROWS)
    gaps = gaps_in(question.roles, graph_columns(question), table)
    return sparing_rows(question, simulated_header(question.spec), gaps)


def assigned_group(question: Question, model: Model, seed: int) -> str | None:
    """The largest of the spec's groups whose rows always share their treatment, unless the errors are spoken for."""
    roles, analysis = question.roles, question.analysis
    groups = [name for name in model.group_sizes if name in model.spec.graph.observed]
    if not groups or roles.cluster or roles.design_columns or analysis.se not in (None, *CLUSTER_ERRORS):
        return None
    if not all("cluster" in method.accepts for method in question.methods):
        return None
    everyone = replace(model, spec=replace(model.spec, select=None, missing={}))
    rows = make_sampler(everyone).runs(seed, _PILOT_ROWS, 0, 1)
    received = [grouped(rows[name]).codes for name in roles.treatment.columns]
    for name in sorted(groups, key=model.group_sizes.__getitem__, reverse=True):
        if model.group_sizes[name] > 1 and all(is_constant_within(one, grouped(rows[name]).codes) for one in received):
            return name
    return None


@dataclass(frozen=True, eq=False)
class _Pilot:
    """What a large sample of the model shows."""

    truths: Truths
    targets: tuple[Target, ...]
    covariates: int  # columns


@dataclass
class Laboratory:
    """For one outcome."""

    question: Question
    runs: int
    seed: int
    gate: Gate | None
    swept: Sequence[str]
    spread: Mapper
    power: float  # that the smallest detectable effect has
    searched: list[StudyCell] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)  # see `choose_answer`
    _last_sample: tuple[tuple[float, ...], Prepared] | None = None
    _pilots: dict[tuple[float, ...], _Pilot] = field(default_factory=dict)

    def cells(self, models: Sequence[Model], sizes: Sequence[int]) -> list[StudyCell]:
        return self._scored([self._trial(model, n) for n in sizes for model in models], "running the study")

    def sample_sizes(self, model: Model, start: int) -> Iterator[tuple[SampleSize, StudyCell]]:
        """For each target, the size, and the scores at that or at the largest size that was simulated."""
        level, step = self.question.analysis.level, max(model.group_sizes.values(), default=1)
        for target in self._trial(model, start).targets:
            search = Search(
                self.power, level, self.runs, step, partial(target.request.design.critical_value, target.request)
            )
            n, reason, tried = None, "the true effect is zero", dict[int, StudyCell]()

            def score(n: int, target: Target = target, tried: dict[int, StudyCell] = tried) -> StudyCell:
                trial = replace(self._trial(model, n, target), gate=None)
                (tried[n],) = self._scored([trial], f"trying {counted(n, 'row')}")
                return tried[n]

            if abs(target.linked) > 3 * target.truth.mc_se:
                n, reason = search.size(score, start, target.linked), f"no size up to {MOST_ROWS:,} rows gives errors"
            simulated = n or max(tried, default=start)
            cell, error = tried.get(simulated), n and n * search.precision(n)
            if n is None and cell is not None and not cell.failures:
                n, error = self._extrapolated(search, cell, model, target)
            if cell is None or self.gate:
                (cell,) = self._scored([self._trial(model, simulated, target)], "running the study")
            self.searched += tried.values()
            size = SampleSize(
                params=cell.params,
                outcome=target.key.outcome,
                method=target.key.method,
                contrast=target.key.contrast,
                group=target.key.group,
                coordinates=target.key.coordinates,
                n=n,
                mc_se=error,
                reason=None if n else reason,
                extrapolated_from=simulated if n and n != simulated else None,
            )
            yield size, cell

    def _extrapolated(
        self, search: Search, cell: StudyCell, model: Model, target: Target
    ) -> tuple[int | None, float | None]:
        """The size and its Monte Carlo error. So small an effect is known only roughly, so its truth is drawn again."""
        found, pilot = [target], self.pilot_sample(model, cell.n)
        wanted = min(math.ceil((target.truth.mc_se / (_TRUTH_PRECISION * target.linked)) ** 2), _MOST_TRUTHS)
        for draw in range(1, wanted):
            reseeded = replace(model, spec=replace(model.spec, seed=((model.spec.seed or 0) + draw) % 2**64))
            again = targets_of(Truths(reseeded, pilot, cell.n), pilot, [target.request])
            found += (one for one in again if one.key == target.key)
        truth = fmean(one.linked for one in found)
        rows = search.extrapolated(cell, truth)
        if math.isinf(rows):
            return None, None
        n = math.ceil(float(f"{rows:.3g}") / search.step) * search.step
        of_truth = target.truth.mc_se / math.sqrt(len(found)) / abs(truth)
        return n, 2 * n * math.hypot(of_truth, 1 / math.sqrt(2 * self.runs * cell.n / search.step))

    def _trial(self, model: Model, n: int, like: Target | None = None) -> Trial:
        """For every target, or only the one `like` this."""
        fix = "use a smaller -n, or fewer threads (CAUSAL_THREADS)"
        require_memory(32 * n * len(model.equations) * thread_count(), f"a study of {n:,} rows", fix)
        with self.naming(model):
            pilot = self._pilot(model, n)
        question, targets = self.question, pilot.targets
        if like is not None:
            question = question.only(like.request.method)
            targets = tuple(one for one in targets if one.key == like.key)
            if not targets:
                raise InputError("the arms or subgroups change with the number of rows", "leave out --power")
        return Trial(self._sampler(model), question, targets, n, pilot.covariates, self.seed, self.gate)

    def _sampler(self, model: Model) -> Sampler:
        """The gate may hold any variable against the graph. The methods read only their own columns."""
        return make_sampler(model) if self.gate else sampler_of(model, self.question.roles.uses)

    def pilot_sample(self, model: Model, n: int) -> Prepared:
        key = (n if model.group_sizes else 0, *model.params.values())
        if self._last_sample is None or self._last_sample[0] != key:
            rows = n if model.group_sizes else _PILOT_ROWS
            runs = math.ceil(_PILOT_ROWS / rows)
            table = Table(self._sampler(model).runs(self.seed, rows, 0, runs), rows * runs)
            self._last_sample = key, prepare(self.question, table)
        return self._last_sample[1]

    def _pilot(self, model: Model, n: int) -> _Pilot:
        """Only where rows come in groups can the size of a data set change the truth."""
        key = (batches_for(model, n).length, *model.params.values())
        if key not in self._pilots:
            pilot = self.pilot_sample(model, n)
            truths = Truths(model, pilot, n)
            self._pilots[key] = _Pilot(
                truths, targets_of(truths, pilot, self.requests or pilot.requests), len(pilot.sample.covariates)
            )
        return self._pilots[key]

    def _scored(self, trials: Sequence[Trial], label: str) -> list[StudyCell]:
        counts = [sum(1 for _ in trial.pieces(self.runs)) for trial in trials]
        pieces = ((trial, runs) for trial in trials for runs in trial.pieces(self.runs))
        outcomes = tracked(self.spread(_run, pieces), label, sum(counts))
        cells: list[StudyCell] = []
        for trial, count in zip(trials, counts, strict=True):
            with self.naming(trial.sampler.model):
                found = scored(trial, list(itertools.islice(outcomes, count)))
            for target, cell in zip(trial.targets, found, strict=True):
                request = target.request
                scale = "lift" if self.question.analysis.is_lift else request.scale
                least = detectable(cell, request.design.critical_value(request, cell.n), self.power, scale)
                cells.append(self._with_own_aim(trial, target, replace(cell, detectable=least)))
        return cells

    def _with_own_aim(self, trial: Trial, target: Target, cell: StudyCell) -> StudyCell:
        """Where a method is biased and the effect varies, find whether it is aiming at another average."""
        biased = cell.bias is not None and abs(cell.bias) > 3 * (cell.mc_se.bias or 0)
        if biased and cell.mc_se.truth:
            truths = self._pilot(trial.sampler.model, trial.n).truths
            with suppress(CausalError):
                aim = target.request.method.own_average(truths, target.request, target.key)
                if aim and abs(aim.value - cell.truth) > 4 * math.hypot(aim.mc_se, cell.mc_se.truth):
                    return replace(cell, variance_weighted=aim.value)
        return cell

    @contextmanager
    def naming(self, model: Model) -> Iterator[None]:
        """Say at which swept values an error arose."""
        try:
            yield
        except CausalError as error:
            where = ", ".join(f"{name} = {model.params[name]:g}" for name in self.swept)
            kind = NotEstimableError if isinstance(error, NotEstimableError) else InputError
            raise kind(f"with {where}, {error.cause}" if where else error.cause, error.fix, error.place) from None


def choose_answer(laboratories: Sequence[Laboratory], model: Model, n: int) -> None:
    """Once for every outcome, size and setting of the params, as `estimate` would on a large sample of this model."""
    with laboratories[0].naming(model):
        pilots = [laboratory.pilot_sample(model, n) for laboratory in laboratories]
    for laboratory, requests in zip(laboratories, requests_of(pilots), strict=True):
        laboratory.requests = requests


def _run(piece: tuple[Trial, range]) -> Outcomes:
    trial, runs = piece
    return trial.run(runs)
