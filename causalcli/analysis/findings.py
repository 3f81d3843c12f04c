"""Running each method on each subgroup."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from causalcli.analysis import describing
from causalcli.analysis.prepared import Prepared
from causalcli.errors import InputError, NotEstimableError
from causalcli.estimators.balance import balance
from causalcli.estimators.base import Request
from causalcli.estimators.inference import Inference, infer, naive_request
from causalcli.estimators.overlap import Overlap, judge_overlap, judged_estimand
from causalcli.estimators.shifts import effect_varies, robust_linear
from causalcli.estimators.staggered import staggered_adoption
from causalcli.estimators.subgroups import heterogeneity
from causalcli.expressions.values import Integers
from causalcli.models.groups import rows_by_group
from causalcli.models.linear import Regression
from causalcli.models.sample import Sample
from causalcli.results.base import Notice
from causalcli.results.estimate import Balance, Effect, EstimateResult

MAX_SUBGROUPS = 200
_MOST_PROPENSITY_COEFFICIENTS = 500


@dataclass(frozen=True, eq=False)
class Finding:
    """One method on one subgroup, or on everyone."""

    sample: Sample
    inference: Inference
    group: str | None = None
    rows: Integers | None = None  # the subgroup's, in the whole sample

    @property
    def request(self) -> Request:
        return self.inference.request

    @cached_property
    def as_difference(self) -> Inference:
        """The same analysis on the difference scale, where biases add."""
        if self.request.scale == "difference":
            return self.inference
        return infer(self.sample, replace(self.request, scale="difference"))

    @cached_property
    def overlap(self) -> list[Overlap] | None:
        """For each contrast; None where a propensity has no meaning."""
        sample, propensity = self.sample, self.inference.fit.propensity
        arms = len(sample.treatment.arms or ())
        if not arms or self.request.method in ("iv", "frontdoor") or sample.fixed_effects:
            return None
        size = (arms - 1) * len(sample.covariates)
        if propensity is None and not (0 < size <= _MOST_PROPENSITY_COEFFICIENTS or (sample.category and not size)):
            return None
        return judge_overlap(sample, propensity, self.request.seed)

    @cached_property
    def effects(self) -> list[Effect]:
        effects, estimand = self.inference.effects(self.group), judged_estimand(self.request.estimand)
        if self.overlap is None:
            return effects
        return [
            replace(one, supported=found.supports(estimand)) for one, found in zip(effects, self.overlap, strict=True)
        ]

    def notices(self) -> Iterator[Notice]:
        where = "" if self.group is None else f"in the subgroup {self.group}, "
        yield from (replace(notice, message=where + notice.message) for notice in self.inference.notices)
        for effect, overlap in zip(self.effects, self.overlap or (), strict=False):
            if not effect.supported:
                finding = overlap.finding(judged_estimand(effect.estimand))
                yield Notice("overlap", f"{where}the data do not support the {effect.estimand} estimate: {finding}.")
        instruments = self.inference.fit.instruments
        if instruments and instruments.weak:
            yield describing.weak_instrument(where, instruments)


@dataclass(frozen=True, eq=False)
class Findings:
    prepared: Prepared
    parts: list[Finding]  # by method, and then subgroup
    result: EstimateResult


def find(prepared: Prepared, origin: describing.Origin, *, final: bool = False) -> Findings:
    """With `final`, this is the answer to quote: statsmodels fits it, and it gives way to a better default."""
    question, sample = prepared.question, prepared.sample
    groups = _subgroups(prepared)
    requests = [replace(request, through_statsmodels=final) for request in prepared.requests]
    # Least squares names a term that determines the treatment or adds nothing, whichever method is to run.
    linear = None if question.methods[0] in ("ols", "iv") and not question.roles.by else Regression(sample).fit()
    parts = [part for request in requests for part in _on_each(groups, request)]
    naive = list(_on_each([(name, rows, one.unadjusted()) for name, rows, one in groups], naive_request(requests[0])))
    linear = linear or parts[0].inference.fit.linear
    assert linear is not None
    notices = [*describing.about_design(question, prepared.design, linear), *filter(None, [staggered_adoption(sample)])]
    answer = requests[0].method
    if final and answer == "ols" and not question.analysis.method and (better := _by_arm(parts)):
        parts, answer = [*parts, *better], "gformula"
        notices.append(describing.EFFECT_VARIES)
    tests = [
        test
        for start in range(0, len(parts) if question.roles.by else 0, len(groups))
        for test in heterogeneity(
            sample,
            [rows for _, rows, _ in groups if rows is not None],
            [part.inference for part in parts[start : start + len(groups)]],
        )
    ]
    result = describing.estimate_result(
        question,
        prepared.design,
        origin,
        naive=_by_contrast([part.inference.effects(part.group) for part in naive], len(groups)),
        estimates=_by_contrast([part.effects for part in parts], len(groups)),
        answer=answer,
        notices=[*notices, *(notice for part in parts for notice in part.notices())],
    )
    tables = (table for part in parts for table in _balance(prepared, part))
    return Findings(prepared, parts, replace(result, heterogeneity=tuple(tests), balance=tuple(tables)))


Subgroup = tuple[str | None, Integers | None, Sample]


def _subgroups(prepared: Prepared) -> list[Subgroup]:
    by = prepared.question.roles.by
    if by is None:
        return [(None, None, prepared.sample)]
    coder = prepared.design.coders[by]
    if coder.width(full=True) > MAX_SUBGROUPS:
        cause = f"--by {by.label} makes {coder.width(full=True):,} subgroups; the limit is {MAX_SUBGROUPS}"
        raise InputError(cause, f"group its values, as in --by '{by.expression.text} > 50'")
    members = rows_by_group(coder.codes(prepared.rows.values[by]))
    return [(name, rows, prepared.sample.take(rows)) for name, rows in zip(coder.levels, members, strict=True)]


def _on_each(groups: Sequence[Subgroup], request: Request) -> Iterator[Finding]:
    for name, rows, sample in groups:
        with _naming_subgroup(name):
            yield Finding(sample, infer(sample, request), name, rows)


@contextmanager
def _naming_subgroup(name: str | None) -> Iterator[None]:
    try:
        yield
    except NotEstimableError as error:
        if name is None:
            raise
        raise NotEstimableError(f"in the subgroup {name}, {error.cause}", error.fix) from None


def _balance(prepared: Prepared, part: Finding) -> list[Balance]:
    if part.inference.fit.weights is None:
        return []
    covariates = prepared.covariates_as_written.take(slice(None) if part.rows is None else part.rows)
    return balance(part.sample, covariates, part.inference.fit, part.request.method, part.group)


def _by_arm(parts: Sequence[Finding]) -> list[Finding]:
    """gformula's findings, if in any subgroup the effect varies enough to move least squares off the average."""
    if not any(effect_varies(part.sample, part.inference) for part in parts):
        return []
    return [replace(part, inference=_standardised(part)) for part in parts]


def _standardised(part: Finding) -> Inference:
    sample = part.sample
    request = Request("gformula", "ate", se=part.request.se if sample.clusters else None, level=part.request.level)
    if sample.category is None:
        try:
            return infer(replace(sample, modifiers=None), request)
        except NotEstimableError:
            pass  # some term cannot have a slope in each arm; the comparison's own model does without that one
    return replace(robust_linear(sample, sample.covariates), request=request)


def _by_contrast(effects: Sequence[Sequence[Effect]], groups: int) -> list[Effect]:
    """From method, subgroup, contrast to method, contrast, subgroup."""
    methods = (effects[start : start + groups] for start in range(0, len(effects), groups))
    return [effect for method in methods for contrast in zip(*method, strict=True) for effect in contrast]
