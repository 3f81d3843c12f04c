"""The page of `estimate`. `refute` and `sensitivity` open with its first part."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, product

from causalcli.registry import design_named
from causalcli.render.blocks import Block, Bullets, Cell, Code, Facts, Heading, Paragraph, Row, TextTable
from causalcli.render.pages.answer import answer_sentences, further_sentences
from causalcli.render.pages.figures import analysis_name, contrast_text, coordinate_text, figure_formats, interval_text
from causalcli.render.pages.missing import repair_facts
from causalcli.render.pages.phrases import arm_name, by_name, group_text, outcome_name, subjects, treatment_name
from causalcli.results.estimate import IMBALANCED, Balance, Effect, EstimateResult, FittedModel, RowCounts
from causalcli.words import bare, counted, listed, number, p_value

Readers = dict[str, Callable[[Effect], str | Cell]]  # by the column's title

_SHOWN_TERMS = 15
_MOST_ARMS_IN_A_LINE = 4


def page(result: EstimateResult) -> list[Block]:
    summary = [Code(result.summary, multiline=True)] if result.summary else []
    return [*opening(result), *answer(result), *details(result), *summary]


def opening(result: EstimateResult) -> list[Block]:
    """The question, what it was asked of, and the table of effects."""
    return [Heading(title(result)), facts(result), *effects_tables(result), *rejection(result)]


def title(result: EstimateResult) -> str:
    return f"Effect of {treatment_name(result)} on {listed(subjects(result), limit=4)}"


def facts(result: EstimateResult) -> Facts:
    kinds = ", ".join(dict.fromkeys(effect.se_type for effect in result.estimates))
    clusters = f"; {counted(result.clusters, 'cluster')} of {result.cluster}" if result.clusters else ""
    if result.second_clusters:
        clusters += f", and {result.second_clusters:,} of {result.second_cluster}"
    sizes = _arm_sizes(result)
    pairs = [
        ("data", result.data),
        ("spec", result.spec),
        ("where", result.where),
        ("counts", result.counts),
        ("rows", _rows_text(result.rows, each=len({one.rows.used for one in result.outcomes}) > 1)),
        *repair_facts(result),
        ("arms", _arms_text(result, *sizes.values()) if _fit_in_a_line(sizes) else None),
        *_models(result),
        ("counts as 1", listed(f"{name} = {label}" for name, label in result.events.items())),
        *((title, ", ".join(labels)) for title, labels in result.columns.items()),
        ("fixed effects", ", ".join(result.fixed_effects)),
        ("weights", result.weights),
        ("errors", kinds + clusters),
    ]
    return Facts([(label, text) for label, text in pairs if text])


def _rows_text(rows: RowCounts, *, each: bool) -> str:
    parts = [f"{'up to ' if each else ''}{rows.used:,} used" + (f" of {rows.read:,}" if rows.used < rows.read else "")]
    if rows.excluded:
        parts.append(f"{rows.excluded:,} excluded")
    if rows.missing:
        parts.append("missing: " + ", ".join(f"{column} {count:,}" for column, count in rows.missing.items()))
    if rows.filled:
        parts.append("filled: " + ", ".join(f"{column} {count:,}" for column, count in rows.filled.items()))
    return "; ".join(parts)


def _models(result: EstimateResult) -> Iterator[tuple[str, str]]:
    """Outcomes that share a model share a line."""
    has_methods = len({one.method for one in result.models}) > 1
    chosen = " (terms chosen by the graph)" if result.adjustment_chosen else ""
    shapes: dict[tuple[str, str], list[FittedModel]] = {}
    for one in result.models:
        shape = one.model.replace(one.outcome, "each outcome") if one.model.count(one.outcome) == 1 else one.model
        if one.model.startswith(f"{one.outcome} ~ ") and "; " not in one.model:  # a term's name may hold the outcome's
            shape = one.model.replace(one.outcome, "each outcome", 1)
        shapes.setdefault((one.method, shape), []).append(one)
    for (method, shape), models in shapes.items():
        model = models[0].model if len(models) == 1 else shape
        if 1 < len(models) < len(result.outcomes):
            model = shape.replace("each outcome", f"each of {listed(one.outcome for one in models)}", 1)
        yield f"{method} model" if has_methods else "model", model + chosen
        chosen = ""


ArmSizes = dict[str, tuple[int, int | None]]  # each arm's rows and events


def _arm_sizes(result: EstimateResult) -> dict[tuple[str, str | None], ArmSizes]:
    """By outcome and subgroup."""
    sizes: dict[tuple[str, str | None], ArmSizes] = {}
    # The arm that the others are compared with comes last.
    for side, effect in product((0, 1), result.quoted):
        for arm, rows in list((effect.rows or {}).items())[side : side + 1]:
            sizes.setdefault((effect.outcome, effect.group), {})[arm] = (
                rows,
                effect.events[arm] if effect.events else None,
            )
    return sizes


def _fit_in_a_line(sizes: Mapping[tuple[str, str | None], ArmSizes]) -> bool:
    return len(sizes) == 1 and all(len(arms) <= _MOST_ARMS_IN_A_LINE for arms in sizes.values())


def _arms_text(result: EstimateResult, arms: ArmSizes) -> str:
    return "; ".join(f"{arm_name(result, arm)}: {_size_text(*size)}" for arm, size in arms.items())


def _size_text(rows: int, events: int | None) -> str:
    return counted(rows, "row") if events is None else f"{counted(events, 'event')} in {counted(rows, 'row')}"


def _arm_sizes_table(result: EstimateResult) -> Iterator[TextTable]:
    """For sizes that the facts have no room for."""
    sizes = _arm_sizes(result)
    if not sizes or _fit_in_a_line(sizes):
        return
    has_events = any(events is not None for arms in sizes.values() for _, events in arms.values())
    shown = [len(result.outcomes) > 1, bool(result.by), True, True, has_events]
    rows = [
        [
            result.named(outcome),
            str(group),
            arm_name(result, arm),
            f"{count:,}",
            "" if events is None else f"{events:,}",
        ]
        for (outcome, group), arms in sizes.items()
        for arm, (count, events) in arms.items()
    ]
    header = ["outcome", by_name(result), treatment_name(result), "rows", "events"]
    yield TextTable(
        list(compress(header, shown)), [list(compress(row, shown)) for row in rows], "".join(compress("lllrr", shown))
    )


def keyed_table(result: EstimateResult, effects: Sequence[Effect], figures: Readers) -> TextTable:
    """A row an effect, led by whichever parts of its key tell it from the others."""
    keys: list[tuple[str, Callable[[Effect], str | Cell]]] = [("analysis", lambda one: _marked_name(result, one))]
    if len(result.outcomes) > 1:
        keys.append(("outcome", lambda one: result.named(one.outcome)))
    if len({effect.contrast for effect in effects}) > 1:
        keys.append(("A vs B" if "if A" in figures else "contrast", lambda one: contrast_text(one.contrast)))
    for name in dict.fromkeys(name for effect in effects for name, _ in effect.coordinates):
        keys.append((name.replace("_", " "), partial(_coordinate, name)))
    if result.by:
        keys.append((by_name(result), lambda one: str(one.group)))
    columns = [*keys, *figures.items()]
    rows = [[read(effect) for _, read in columns] for effect in effects]
    return TextTable([title for title, _ in columns], rows, "l" * len(keys) + "r" * len(figures))


def _coordinate(name: str, effect: Effect) -> str:
    return coordinate_text(dict(effect.coordinates).get(name, ""))


def _marked_name(result: EstimateResult, effect: Effect) -> Cell:
    name = analysis_name(effect)
    if effect.is_of_complete_cases:
        return Cell(name)
    if result.is_rejected(effect):
        return Cell(f"{name} (not causal)", "bad")
    if effect.supported is False:
        return Cell(f"{name} (unsupported)", "bad")
    return Cell(name, "strong" if effect.method == result.answer else "plain")


def effects_tables(result: EstimateResult) -> list[Block]:
    if own := design_named(result.design).readout(result):
        return list(own)
    return [
        effects_table(result, [*result.naive, *(result.complete_cases or ()), *result.estimates]),
        *_arm_sizes_table(result),
    ]


def effects_table(result: EstimateResult, effects: Sequence[Effect]) -> TextTable:
    written, scale = figure_formats(result), effects[-1].scale
    heading = "estimate" if scale == "difference" else scale.replace("-", " ")
    if scale == "ratio" and all("elasticity" in one.details for one in effects if not one.is_naive):
        heading, scale, effects = "elasticity", "difference", list(map(_on_logs, effects))
    figures: Readers = {
        heading: lambda one: written[one.outcome](one.estimate),
        "std. error" if scale in ("difference", "lift") else "se of log": lambda one: written[one.outcome](one.se),
        f"{result.level * 100:g}% interval": lambda one: interval_text(one, written[one.outcome]),
        "p-value": lambda one: p_value(one.p_value),
    }
    if all("band_low" in effect.details for effect in effects):
        del figures["p-value"]
        figures["all at once"] = lambda one: interval_text(
            replace(one, ci_low=one.details["band_low"], ci_high=one.details["band_high"]), written[one.outcome]
        )
    if any(effect.p_adjusted is not None for effect in effects):
        figures["adjusted"] = lambda one: "" if one.is_naive or one.is_of_complete_cases else p_value(one.p_adjusted)
    return keyed_table(result, effects, figures)


def _on_logs(effect: Effect) -> Effect:
    point, low, high = (math.log(one) if one else -math.inf for one in (effect.estimate, effect.ci_low, effect.ci_high))
    return replace(effect, scale="difference", estimate=point, ci_low=low, ci_high=high)


def rejection(result: EstimateResult) -> list[Block]:
    if not result.adjustment_reasons:
        return []
    return [Paragraph("Not causal: the graph rejects this analysis.", "bad"), Bullets(result.adjustment_reasons)]


def answer(result: EstimateResult) -> list[Block]:
    return [
        *map(Paragraph, answer_sentences(result)),
        *design_details(result),
        *map(Paragraph, further_sentences(result)),
    ]


def design_details(result: EstimateResult) -> list[Block]:
    designs = map(design_named, dict.fromkeys(effect.design for effect in result.estimates))
    return [block for design in designs for block in design.details(result)]


def details(result: EstimateResult) -> Iterator[Block]:
    yield from other_effects(result)
    yield from balance_tables(result)


def other_effects(result: EstimateResult) -> Iterator[Block]:
    if design_named(result.design).readout(result):
        return
    if any(effect.p_adjusted is not None for effect in result.estimates):
        text = (
            "The adjusted p-value allows for each method's several comparisons, by Holm's rule. The intervals do not."
        )
        yield Paragraph(text, "quiet")
    for name, effects in result.series.items():
        if adds_to_answer(result, effects):
            yield Heading(name.replace("_", " ").capitalize())
            yield _without_empty_columns(effects_table(result, effects))
    with_means = [effect for effect in result.estimates if effect.arm_means]
    if len(with_means) > 1 or any(effect.effective_size for effect in with_means):
        what = f"Mean {bare(outcome_name(result, 'outcome'))}"
        yield Heading(f"{'Risk' if all(one.risk_of for one in result.outcomes) else what} under each treatment")
        yield _arms_table(result, with_means)
        if beyond := dict.fromkeys(effect.method for effect in with_means if effect.means_extrapolated):
            yield Paragraph(f"Those of {listed(beyond)} are extrapolated to rows with no like in one arm.", "warn")


def adds_to_answer(result: EstimateResult, effects: Sequence[Effect]) -> bool:
    """The effects by period or by cohort do not, where there is only one."""
    overall = {(one.outcome, one.method, one.contrast, one.group): one.estimate for one in result.estimates}
    return len(effects) > len(overall) or not all(
        math.isclose(one.estimate, overall.get((one.outcome, one.method, one.contrast, one.group), math.nan))
        for one in effects
    )


def _without_empty_columns(table: TextTable) -> TextTable:
    filled = [any(cell != "n/a" for cell in column) for column in zip(*table.rows, strict=True)]
    rows = [list(compress(row, filled)) for row in table.rows]
    return TextTable(list(compress(table.header, filled)), rows, "".join(compress(table.align, filled)))


def balance_tables(result: EstimateResult) -> Iterator[Block]:
    # Methods that share their weights, as ipw and aipw do, share one table; and so do outcomes that share their rows.
    sharing: dict[str, list[Balance]] = {}
    for table in result.balance:
        sharing.setdefault(repr((table.contrast, table.group, table.terms)), []).append(table)
    for tables in sharing.values():
        outcomes = list(dict.fromkeys(table.outcome for table in tables))
        which = "" if len(outcomes) == len(result.outcomes) else f" of {listed(map(result.named, outcomes))}"
        yield from _balance(result, tables[0], listed(dict.fromkeys(table.method for table in tables)) + which)


def _arm_mean(effect: Effect, side: int) -> float | None:
    return effect.arm_means[effect.contrast[side]] if effect.arm_means and effect.contrast else None


def _arms_table(result: EstimateResult, effects: Sequence[Effect]) -> TextTable:
    same, written = len({effect.contrast for effect in effects}) == 1, figure_formats(result)
    if effects[0].scale == "lift":  # the means are in the outcome's own units
        written = dict.fromkeys(written, number)
    arms = [arm_name(result, arm) for arm in effects[0].contrast] if same and effects[0].contrast else ["A", "B"]
    figures: Readers = {
        f"if {arms[0]}": lambda one: written[one.outcome](_arm_mean(one, 0)),
        f"if {arms[1]}": lambda one: written[one.outcome](_arm_mean(one, 1)),
    }
    if any(effect.effective_size for effect in effects):
        figures["effective rows"] = lambda one: " and ".join(f"{n:,.0f}" for n in (one.effective_size or {}).values())
    return keyed_table(result, effects, figures)


def _balance(result: EstimateResult, table: Balance, whose: str) -> Iterator[Block]:
    where = "" if table.group is None else f", {group_text(result, table.group)}"
    yield Heading(f"Balance for {whose} ({contrast_text(table.contrast)}{where})")
    ranges = "; ".join(
        f"{number(low, 2)} to {number(high, 2)} in arm {arm_name(result, arm)}"
        for arm, (low, high) in table.propensity_range.items()
    )
    text = f"The fitted chance of {arm_name(result, table.contrast[0])} runs from {ranges}."
    terms = [term for term in table.terms if not math.isnan(term.after)]
    worst = sorted(terms, key=lambda term: -abs(term.after))[:_SHOWN_TERMS]
    if terms:
        rows: list[Row] = [
            [
                result.named(term.term),
                f"{term.before:z.3f}",
                Cell(f"{term.after:z.3f}", "warn" if abs(term.after) > IMBALANCED else "plain"),
            ]
            for term in terms
            if term in worst
        ]
        yield TextTable(["term", "before", "after"], rows, "lrr")
        shown = f", for the {len(worst)} least balanced of {len(terms)} columns" if len(worst) < len(terms) else ""
        text = f"Standardised mean differences{shown}; beyond {IMBALANCED} is usually thought too much. {text}"
    yield Paragraph(text, "quiet")
