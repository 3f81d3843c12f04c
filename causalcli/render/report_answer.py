"""The top of a report: the question, the answer in words, figures and a picture, and whether to trust it."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from causalcli.expressions.terms import logged
from causalcli.registry import design_named
from causalcli.render.blocks import Block, Paragraph
from causalcli.render.pages import refute
from causalcli.render.pages.answer import assumption_sentence, further_sentences, headlines, statements
from causalcli.render.pages.figures import figure_formats, interval_text
from causalcli.render.pages.phrases import by_name, is_yes_or_no, method_title, subjects, treatment_name
from causalcli.render.pages.report import findings, key
from causalcli.render.plots.forest import comparison_of, forest_figure, grouped_effects, key_text
from causalcli.render.report_parts import Panel, Part, Picture, Tiles, unbroken
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.results.report import ReportResult
from causalcli.words import bare, listed, p_value, percent, sentence

_MOST_SENTENCES, _MOST_TILES = 6, 3
_LARGEST_LOG = 2  # beyond it, a percentage is no easier to read


def question(result: ReportResult) -> str:
    contrasts = list(dict.fromkeys(effect.contrast for effect in result.estimates))
    arms = [contrast for contrast in contrasts if contrast is not None]
    treatment = treatment_name(result)
    if not arms:
        change = f"if {treatment} were one unit higher"
    elif (arms[0][0] == result.treated_arm and not treatment.isidentifier()) or is_yes_or_no(result):
        sides = ("with", "without") if arms[0][0] == result.treated_arm else ("without", "with it")
        change = f"{sides[0]} {treatment}, rather than {sides[1]}"
    else:
        change = f"if {treatment} were {listed((first for first, _ in arms), 'or', limit=6)} rather than {arms[0][1]}"
    where = f", at each level of {by_name(result)}" if result.by else ""
    return f"How would {listed(subjects(result))} differ {change}{where}?"


def answer_section(result: ReportResult) -> Iterator[Part]:
    # A reader who stops after the first lines must not leave with a refuted number, or an untested one.
    if result.failures:
        yield Panel([*refute.verdict(result), *findings(result, result.failures)], "bad")
    elif result.unchecked_assumptions:
        yield _pass_panel(result)
    if result.answer in result.rejected_methods:
        yield Paragraph("The graph rejects this analysis, so its estimate does not answer the question.", "strong")
    elif any(check.method in (None, result.answer) and check.name != "expectation" for check in result.failures):
        yield Paragraph("Do not rely on what follows until that is resolved.", "strong")
    if effects := headlines(result):
        yield from _in_words(result, effects)
    if 0 < len(effects) <= _MOST_TILES:
        yield _tiles(result, effects)
    yield from design_named(result.design).report_pictures(result)
    if not result.failures and not result.unchecked_assumptions:
        yield _pass_panel(result)
    warnings = list(_warnings(result))
    yield from warnings
    yield from key(result, (one.text for one in warnings))


def _pass_panel(result: ReportResult) -> Panel:
    doubts = [check for check in result.checks if check.verdict == "warn"]
    # A check that only repeats a warning has its code, and the warning follows.
    own = findings(result, [check for check in doubts if check.code is None])
    blocks = [refute.passed(result), *own, *refute.tested(result), refute.limit(result)]
    return Panel(blocks, "warn" if doubts else "good")


def _in_words(result: ReportResult, effects: Sequence[Effect]) -> Iterator[Block]:
    overall = [one for one in effects if one.group is None]
    said = overall if overall and len(effects) > _MOST_TILES else effects
    if len(said) > _MOST_SENTENCES:
        clear = [one for one in said if _is_clear(result, one) and not _is_lost_among_many(result, one)]
        found = f"Of the {len(said):,} effects, {len(clear) or 'none'} {'are' if len(clear) > 1 else 'is'} clear."
        yield Paragraph(f"{found} They are all listed under Estimates.", "lead")
        said = clear if len(clear) <= _MOST_SENTENCES else []
    for effect, statement in zip(said, statements(result, said), strict=True):
        yield Paragraph(_lead(result, effect, statement), "lead")
    assumption = assumption_sentence(result, of_each=len(effects) > 1)
    adjusted = _adjusted_for(result)
    if result.adjust and f"adjusting for {adjusted} " not in assumption:
        assumption = f"The analysis adjusts for {adjusted}. {assumption}"
    yield Paragraph(assumption)
    yield from map(Paragraph, further_sentences(result))
    if result.where:
        yield Paragraph(f"The analysis is only of the rows where {result.where}.")


def _adjusted_for(result: ReportResult) -> str:
    """The columns, where they are known, and not each curve in them."""
    columns = [one.column for baseline in result.characteristics for one in baseline.characteristics]
    columns += [column for baseline in result.characteristics for column in baseline.left_out]
    return listed(dict.fromkeys(map(result.named, columns or result.adjust)))


def _is_clear(result: ReportResult, effect: Effect) -> bool:
    """With no interval and no test, it is not."""
    if not effect.pieces:
        return effect.p_value is not None and effect.p_value < 1 - result.level
    return not any(low <= effect.null_value <= high for low, high in effect.pieces)


def _is_lost_among_many(result: ReportResult, effect: Effect) -> bool:
    return (effect.p_adjusted or 0) >= 1 - result.level


def _lead(result: ReportResult, effect: Effect, statement: str) -> str:
    """Someone who skims must not take a number that may be chance for a finding."""
    if any(math.isinf(end) for piece in effect.pieces for end in piece):
        return statement
    which = " ".join([*(value for _, value in effect.coordinates if isinstance(value, str)), "effect"])
    best = f"The best estimate is that, {statement[0].lower()}{statement[1:]}"
    if not _is_clear(result, effect):
        statement = f"No clear {which}. {best}"
    elif _is_lost_among_many(result, effect):
        statement = f"No clear {which}, once the several comparisons are allowed for. {best}"
    column = logged(effect.outcome)
    is_in_logs = effect.scale == "difference" and "elasticity" not in effect.details
    if column and column.isidentifier() and is_in_logs and abs(effect.estimate) < _LARGEST_LOG:
        change = f"{percent(abs(math.expm1(effect.estimate)))} {'higher' if effect.estimate > 0 else 'lower'}"
        statement += f" That makes typical {bare(result.named(column))} about {change}."
    return statement


def _tiles(result: ReportResult, effects: Sequence[Effect]) -> Tiles:
    formats, first = figure_formats(result), effects[0]
    titled = [(key_text(result, comparison_of(one)), one) for one in effects]
    if len(effects) == 1:
        name = "effect" if first.scale == "difference" else first.scale.replace("-", " ")
        titled = [
            (f"{name}, by {method_title(result, first)}", first),
            *(("unadjusted", one) for one in result.naive[:1]),
        ]
    figures = []
    for title, one in titled:
        remark = f"{result.level * 100:g}% interval {unbroken(interval_text(one, formats[one.outcome]))}"
        if not one.pieces and one.confidence_set is None:
            remark = "no interval" if one.p_value is None else f"no interval; p-value {p_value(one.p_value)}"
        figures.append((title, formats[one.outcome](one.estimate), remark))
    return Tiles([*figures, design_named(result.design).rows_tile(result)], answers=len(effects))


def _warnings(result: ReportResult) -> Iterator[Paragraph]:
    """Less those that a check has put in the verdict already."""
    raised = {check.name for check in result.checks if check.verdict == "fail"}
    if not result.failures:
        raised = {check.name for check in result.checks if check.verdict == "warn"}
    for notice in result.warnings:
        if notice.threat and notice.check not in raised:
            yield Paragraph(f"Warning: {sentence(notice.message)}", "warn")
        elif not notice.threat:
            yield Paragraph(f"Note: {sentence(notice.message)}", "quiet")


def forest_picture(result: EstimateResult) -> Picture:
    drawn = sum(map(len, grouped_effects(result).values()))
    caption = f"Lines are {result.level * 100:g}% intervals, and the upright line marks no effect."
    if result.naive:
        caption += " Unadjusted is the plain comparison, which the tables call naive."
    if len(titles := {effect.method: method_title(result, effect) for effect in result.estimates}) > 1:
        caption += f" The methods are {listed(f'{title} ({name})' for name, title in titles.items())}."
        caption += " The answer is in bold."
    if result.rejected or any(effect.supported is False for effect in result.estimates):
        caption += " A cross marks an estimate that the graph or the overlap does not support."
    if drawn < len(result.naive) + len(result.estimates):
        caption += f" These are the first {drawn}; the table has them all."
    title = "The estimate" if len(result.estimates) == 1 else "The estimates"
    return Picture(partial(forest_figure, result), title, caption, natural=True)
