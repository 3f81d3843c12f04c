"""A study's result record, and what to warn of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from causalcli.analysis.describing import design_columns, rejection_reasons
from causalcli.results.base import Notice
from causalcli.results.study import StudyCell, StudyResult
from causalcli.studies.scoring.laboratory import Laboratory
from causalcli.words import listed, number

_COARSE_TRUTH = 0.25  # of the estimates' spread; at that, coverage loses under a point on average


def study_result(laboratories: Sequence[Laboratory], cells: Sequence[StudyCell]) -> StudyResult:
    laboratory, questions = laboratories[0], [one.question for one in laboratories]
    question = laboratory.question
    spec, roles, analysis = question.spec, question.roles, question.analysis
    assert spec is not None
    choices = {
        "formula": analysis.formula,
        **{title: ", ".join(labels) for title, labels in design_columns(roles).items()},
        "where": analysis.where,
        "fixed effects": ", ".join(factor.label for factor in roles.fixed_effects),
        "clusters": ", ".join(factor.label for factor in roles.clusters),
        "weights": roles.weights and roles.weights.label,
        "errors": analysis.se,
    }
    result = StudyResult(
        labels=question.labels,
        spec=spec.file,
        treatment=roles.treatment.label,
        outcome=", ".join(one.roles.outcome.label for one in questions),
        adjust=tuple(dict.fromkeys(term.label for one in questions for term in one.roles.adjust)),
        adjustment_valid=None if question.mapped is None else not any(one.objections for one in questions),
        adjustment_reasons=rejection_reasons(questions),
        by=roles.by.label if roles.by else None,
        where=analysis.where,
        answer=(laboratory.requests[-1] if question.by_default else laboratory.requests[0]).method.name,
        scale=analysis.reported_scale,
        level=analysis.level,
        runs=laboratory.runs,
        seed=laboratory.seed,
        swept=tuple(laboratory.swept),
        cells=tuple(cells),
        searched=tuple(cell for one in laboratories for cell in one.searched),
        choices=tuple((name, text) for name, text in choices.items() if text),
        adjustment_chosen=question.chosen,
        filtered=bool(spec.select or spec.missing),
    )
    return replace(result, warnings=tuple(_notices(result)))


def _notices(result: StudyResult) -> Iterator[Notice]:
    for method in dict.fromkeys(cell.method for cell in result.cells):
        worst = max((cell for cell in result.cells if cell.method == method), key=lambda cell: cell.failures)
        if worst.failures:
            others = " Bias, RMSE and coverage are of the other runs." if worst.failures < result.runs else ""
            yield Notice(
                "failed-fits",
                f"{method} failed in {worst.failures:,} of {result.runs:,} runs of {worst.n:,} rows, most often "
                f"because {worst.failed_because}.{others}",
            )
    aims = {
        f"{number(cell.variance_weighted, 3)} (not {number(cell.truth, 3)})": None
        for cell in result.cells
        if cell.variance_weighted is not None
    }
    if aims:
        advice = (
            f"The answer is {result.answer}'s."
            if result.answer != result.cells[0].method
            else "--method gformula aims at the average effect."
        )
        yield Notice(
            "effect-varies",
            f"the effect varies, so ols aims at a variance-weighted average, {listed(aims, limit=3)}, and its bias "
            f"includes that gap. {advice}",
        )
    coarse = [cell.n for cell in result.cells if cell.sd and cell.mc_se.truth > _COARSE_TRUTH * cell.sd]
    if coarse:
        message = f"at {min(coarse):,} rows the estimates are nearly as precise as the truth, so coverage may read low."
        yield Notice("coarse-truth", message)
