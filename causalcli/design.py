"""What a study design declares, and what each of its methods does.

The pipeline, the gate, studies and pages ask a design or a method what it can do, never what it is called. What a
design does not declare is refused. A design's own declaration loads no numpy: its methods import their work late.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal

from causalcli.errors import InputError, NotEstimableError
from causalcli.options.fields import flag

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalcli.analysis.findings import Findings, Recognised, Switch
    from causalcli.analysis.prepared import Prepared
    from causalcli.analysis.sensitivity import Sensitivity
    from causalcli.analysis.truths import Truths
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.expressions.terms import Factor
    from causalcli.expressions.values import Floats, Mask
    from causalcli.gate.context import RunCheck
    from causalcli.gate.replicates import BulkReplicates
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.finding import Finding
    from causalcli.inference.fit import Fit, Request
    from causalcli.numerics.groups import Grouping
    from causalcli.question.formulas import Formulas
    from causalcli.question.graph import GraphRoles
    from causalcli.question.question import Question
    from causalcli.question.resolver import Resolver
    from causalcli.render.blocks import Block
    from causalcli.render.pages.figures import Written
    from causalcli.render.report_parts import Part
    from causalcli.results.base import Notice
    from causalcli.results.estimate import Balance, Effect, EstimateResult, Key, TrueEffect
    from causalcli.results.report import ReportResult
    from causalcli.results.truth import Figure as TrueFigure
    from causalcli.simulation.model import Model


@dataclass(frozen=True)
class DesignColumn:
    """An option that gives columns a part of the design's own.

    `terms` become a matrix, `sample.terms[option]`; a `number` or `category` is one column, `sample.columns[option]`.
    """

    option: str
    kind: Literal["terms", "number", "category"]
    title: str  # in the facts above a table
    moves_with_treatment: bool = False  # when a placebo shuffles that
    # As an event is, beside its time. It is shuffled with the outcome, and stands for it in a graph that lacks that.
    part_of_outcome: bool = False


@dataclass(frozen=True)
class Method(ABC):
    """One way to estimate, as a `design` offers it."""

    design: Design

    name: ClassVar[str]
    summary: ClassVar[str]
    title: ClassVar[str | None] = None  # for a picture or a report, where the summary is no name
    unadjusted_title: ClassVar[str | None] = None  # where that speaks of adjusting, and nothing is adjusted for
    estimands: ClassVar[tuple[str, ...]]  # the first is the method's own
    treatments: ClassVar[tuple[str, ...]]  # of: binary, many-level, dose
    errors: ClassVar[tuple[str, ...]]  # without clusters; the first is the default
    # Shared options that not every method takes; `formula` is a curve or interaction of the treatment, and
    # `ratio-outcome` a ratio of totals. With `two-way` clusters, all its inference must go through `infer`.
    accepts: ClassVar[tuple[str, ...]]
    scale: ClassVar[str | None] = None  # the only one that it has, if that is not the difference
    in_blocks: ClassVar[bool] = False  # it works from sums, so the rows need not be held
    shares_rows: ClassVar[bool] = False  # its outcomes are prepared together, where they have the same rows
    is_least_squares: ClassVar[bool] = False  # its fit is a `LeastSquaresFit`
    shows_statsmodels: ClassVar[bool] = False  # it has `statsmodels_results`
    slow: ClassVar[bool] = False  # the gate and studies repeat it fewer times
    rough: ClassVar[bool] = False  # the estimate jumps with small changes to the data, by as much as its replicates do
    permutes: ClassVar[bool] = False  # with one treated cluster, least squares' permutation test speaks for it
    invalid_checks: ClassVar[Mapping[str, str]] = {}  # those of its design's that do not hold for it, and why
    check_subjects: ClassVar[Mapping[str, str]] = {}  # what its `own_checks` test, where that is not as in its design
    assumption_checks: ClassVar[Mapping[str, str]] = {}  # likewise

    @abstractmethod
    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        """`errors` is the kind of standard error that the influence values are for; None asks for estimates alone."""

    @abstractmethod
    def model(self, formulas: Formulas, sample: Sample) -> str:
        """What is really fitted, in a line."""

    def find(self, data: Dataset, request: Request) -> Finding:
        """The fit with errors that suit the data. A method with inference of its own replaces this."""
        from causalcli.inference.infer import infer

        return infer(data, request)

    def in_one_pass(self, by_outcome: Sequence[Prepared]) -> Sequence[Prepared]:
        """With any sums that are best made at once, for outcomes that have the same rows. See `shares_rows`."""
        return by_outcome

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        """As its design does, unless it needs less of the graph. So with the next two."""
        return self.design.choose(graph)

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        return self.design.judge(graph, given)

    def is_free_of_selection(self, graph: GraphRoles, given: Sequence[str]) -> bool:
        """Whether it estimates the same thing in the selected rows as in everyone, however the effect varies."""
        return False

    def own_checks(self) -> Mapping[str, RunCheck]:
        """Those of its design's checks that it does in its own way."""
        return {}

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        """Its design's assumptions, unless it rests on others."""
        return self.design.untestable(treatment, outcome)

    def difference_request(self, request: Request) -> Request:
        """What gives the difference in means for the same question, perhaps by another method."""
        return replace(request, scale="difference")

    def fit_with_lost_rows(
        self, data: Dataset, request: Request, everyone: Sample, kept: Mask
    ) -> tuple[Fit, Floats] | None:
        """For --missing weight, if the method can learn from rows with no outcome; `data` are those `kept`, weighted.

        It gives the fit, with what it learned taken as known, and (k, n) influence values for that learning.
        """
        return None

    def own_estimand(self, sample: Sample) -> str:
        return self.estimands[0]

    def check_request(self, request: Request, sample: Sample) -> None:  # noqa: B027
        """Refuse what the attributes above cannot rule out."""

    def ratio_request(self, request: Request, sample: Sample) -> Request | None:
        """What gives the ratio of the arms' means for the same question, perhaps by another method."""
        return replace(request, scale="ratio") if "scale" in self.accepts else None

    def statsmodels_results(self, sample: Sample, outcome: str, errors: str) -> object:
        """For `result.model`, from a sample in the user's own units."""
        raise NotImplementedError

    def study_keys(self, pilot: Prepared, request: Request) -> Sequence[Key]:
        """The estimates that a study scores, given a large simulated sample."""
        return request.keys(pilot.sample.treatment)

    def own_average(self, truths: Truths, request: Request, key: Key) -> TrueFigure | None:
        """Where the effect varies, what it aims at, if that is not the truth that a study scores it against."""
        return None

    def bulk_replicates(self, sample: Sample, request: Request) -> BulkReplicates | None:
        """A faster way to the gate's replicates than refitting each."""
        return None

    def can_batch(self, question: Question, covariates: int, n: int) -> bool:
        """Whether `batched` can fit a study's runs of `n` rows and so many covariate columns."""
        return False

    def batched(self, runs: Prepared, request: Request, n: int, count: int) -> Floats:
        """(3, count, contrasts): estimates, standard errors and critical values. NaN for a run to be fitted alone."""
        raise NotImplementedError


@dataclass(frozen=True)
class Design(ABC):
    """How the data came to be, and so what makes an estimate causal."""

    name: ClassVar[str]
    methods: ClassVar[tuple[type[Method], ...]]  # the first is the default
    options: ClassVar[type | None] = None  # a record of `option` fields; giving any of them declares the design
    needs: ClassVar[tuple[str, ...]] = ()  # the options that it cannot do without
    columns: ClassVar[tuple[DesignColumn, ...]] = ()
    stands_alone: ClassVar[bool] = True  # otherwise --method may list its methods beside other such designs'
    combines: ClassVar[
        tuple[str, ...]
    ] = ()  # it is declared by the flags of all these designs, and has none of its own
    checks: ClassVar[tuple[str, ...]] = ()  # those that apply: its `own_checks`, and any that the gate shares
    check_subjects: ClassVar[Mapping[str, str]] = {}  # what each of its own checks tests, in a few words
    # The checks of the assumption that it rests on, each with that as a clause that can follow "that".
    assumption_checks: ClassVar[Mapping[str, str]] = {}
    checks_once: ClassVar[tuple[str, ...]] = ()  # those that are the same for every outcome
    checks_on_request: ClassVar[tuple[str, ...]] = ()  # those that run only when --check names them
    repeats_naive: ClassVar[bool] = True  # the plain comparison is shown even when nothing is adjusted for
    adds_segments: ClassVar[bool] = False  # with --by the answer is still everyone's, and the subgroups follow it
    comparisons_title: ClassVar[str | None] = "Balance and overlap"  # of the report's section, if it has one
    splits_effect: ClassVar[bool] = False  # so a set that is valid for the total effect may not be enough
    treatment_starts: ClassVar[bool] = False  # the arms are before and after a start, so sentences omit their codes
    assigns_arms: ClassVar[bool] = False  # the treatment's values are arms, even if they are numbers
    fills_gaps: ClassVar[bool] = False  # covariates only add precision, so a blank one is filled and flagged
    repairs: ClassVar[tuple[str, ...]] = ()  # the rules of --missing that it takes, of weight and impute
    in_place_of_graph: ClassVar[str] = ""  # a sentence on what identifies the effect, where a graph does not
    graph_caveat: ClassVar[str] = ""  # a sentence on what a graph's acceptance leaves open
    compares_rows: ClassVar[bool] = False  # each row is a unit with a baseline, so a report describes the arms' rows
    chance_word: ClassVar[str] = "chance"  # for the mean of a 0/1 outcome
    sensitivity_title: ClassVar[str] = "Hidden confounding"  # of the report's section

    # The question

    def method(self, name: str) -> Method | None:
        return next((method(self) for method in self.methods if method.name == name), None)

    def default_method(self, question: Mapping[str, object]) -> Method:
        """`question` holds the shared analysis options, by name."""
        return self.methods[0](self)

    def treatment(self, resolver: Resolver, named: Factor | None) -> Factor | None:
        """The treatment, given the one that is `named`, if any is. A design's own columns may imply one."""
        return named

    def calculated_columns(self, resolver: Resolver) -> Mapping[str, Factor]:
        """Any of its `columns` that it works out for itself, by option."""
        return {}

    def implied_labels(self, resolver: Resolver, stated: Mapping[str, str]) -> Mapping[str, str]:
        """For terms that it works out for itself, given the spec's labels."""
        return {}

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        """The variables to adjust for, when the user leaves that to the graph."""
        raise self._no_graph()

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        """Whether the graph accepts this design with these variables held fixed."""
        raise self._no_graph()

    def _no_graph(self) -> InputError:
        return InputError(f"a graph cannot judge the {self.name} design", "leave out --spec, or the spec's edges")

    # The estimates

    def known_chances(self, prepared: Prepared) -> Mapping[str, float] | None:
        """Each arm's chance, by label, where the design has fixed it for every row."""
        return None

    def screen(self, prepared: Prepared) -> None:  # noqa: B027
        """Refuse data that no method could answer from, before any runs."""

    def explained(self, prepared: Prepared, error: NotEstimableError) -> NotEstimableError:
        """Why a method has no answer, where the design can say more than the method did."""
        return error

    def naive(self, request: Request) -> Request | None:
        """The plain comparison to show beside the estimates. It is run on the rows with nothing adjusted for."""
        return None

    def recognise(self, findings: Findings) -> Recognised | None:
        """Whether another design's findings really rest on this one's assumption. Every design is asked."""
        return None

    def switch(self, findings: Sequence[Findings]) -> Switch | None:
        """A better answer than the default method's, from its findings on each outcome. Every design is asked."""
        return None

    def annotated(self, finding: Finding, index: int, effect: Effect) -> Effect:
        """The effect, with any interval that is the design's own, whichever method found it."""
        return effect

    def critical_value(self, request: Request, rows: float) -> float:
        """For planning: how many standard errors an interval reaches, with so many rows."""
        from statistics import NormalDist

        return NormalDist().inv_cdf((1 + request.level) / 2)

    def review(self, finding: Finding, effects: Sequence[Effect]) -> Sequence[Effect]:
        """The effects as they are reported, once any costly diagnostics have had their say."""
        return effects

    def notices(self, findings: Findings) -> Iterable[Notice]:
        """Warnings about one outcome's analysis as a whole."""
        return ()

    def finding_notices(self, finding: Finding) -> Iterable[Notice]:
        return ()

    def balance(self, prepared: Prepared, finding: Finding) -> Sequence[Balance]:
        return ()

    def row_weights(self, finding: Finding) -> Floats | None:
        """(contrasts, n), if the method weights or matches rows. Their signs and scale do not matter."""
        return None

    def records(self, findings: Findings) -> Mapping[str, Sequence[object]]:
        """Lists that join the JSON, and `result.records`, by name: whatever it finds that is not an effect."""
        return {}

    # The gate

    def own_checks(self) -> Mapping[str, RunCheck]:
        return {}

    @abstractmethod
    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        """The assumptions that no check can see, each as a clause that can follow "that"."""

    def also_untestable(self, result: EstimateResult) -> Sequence[str]:
        """Those that only some of its analyses make."""
        return ()

    def resampling_unit(self, sample: Sample) -> Grouping | None:
        """What the resampling checks draw whole; None is the row."""
        return sample.clusters and sample.clusters.ways[-1]

    def sensitivity(self) -> Sensitivity:
        """Raises InputError, with the reason, if there is none."""
        raise InputError(f"the {self.name} design has no sensitivity analysis", "test it with 'causal refute'")

    # The truth

    def true_effects(self, model: Model, question: Question, keys: Sequence[Key]) -> Iterable[TrueEffect]:
        """What the spec's functions imply for these estimates. Given no keys: whatever `truth` should add."""
        return ()

    def scored_against(self, truths: Truths, request: Request, key: Key) -> TrueEffect:
        """What a study holds this estimate to."""
        found = list(self.true_effects(truths.model, truths.question, [key])) if truths.is_whole else []
        if not found:
            raise InputError(f"the {self.name} design has no true effect to score this against", "see 'causal truth'")
        return found[0]

    # Words and pictures

    @abstractmethod
    def assumption(self, result: EstimateResult, effect: Effect) -> str:
        """A sentence on what has to be true for the number to be the causal effect."""

    def is_headline(self, effect: Effect) -> bool:
        """Whether an effect of the answer gets a `statement`, and is not just a part of another's."""
        return True

    def statement(self, result: EstimateResult, effect: Effect, written: Written) -> str:
        """One effect as a sentence."""
        from causalcli.render.pages.answer import average_effect

        return average_effect(result, effect, written)

    def readout(self, result: EstimateResult) -> Sequence[Block] | None:
        """Tables of its own, in place of those of the effects and the arms' means."""
        return None

    def details(self, result: EstimateResult) -> Iterable[Block]:
        """What a page says after the answer."""
        return ()

    def comparisons(self, findings: Findings) -> tuple[Sequence[Balance], str | None]:
        """For the report: how alike the arms are, and a sentence on what is missing from that."""
        return (), "This method does not rest on the treated being like the untreated, so they are not compared."

    def rows_tile(self, result: ReportResult) -> tuple[str, str, str]:
        """A label, a figure and a remark: the rows that the answer rests on."""
        rows = result.rows
        return "rows used", f"{rows.used:,}", "none left out" if rows.used == rows.read else f"of {rows.read:,} read"

    def report_pictures(self, result: ReportResult) -> Sequence[Part]:
        """What a report shows with its answer."""
        from causalcli.render.report_answer import forest_picture

        return [forest_picture(result)]

    def report_sections(self, result: ReportResult) -> Mapping[str, Sequence[Part]]:
        """By title. They follow the estimates."""
        return {}

    def picture(self, result: EstimateResult) -> Figure:
        from causalcli.render.plots.forest import titled_forest_figure

        return titled_forest_figure(result)

    @property
    def flags(self) -> list[str]:
        """That declare it."""
        return [flag(name) for name in self.needs]
