"""What each section of a report says and shows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from causalcli.registry import design_named
from causalcli.render.blocks import Bullets, Code, Facts, Heading, Paragraph, TextTable, as_cell
from causalcli.render.formats import warning_blocks
from causalcli.render.pages import estimate, refute
from causalcli.render.pages.figures import analysis_name, figure_formats, interval_text
from causalcli.render.pages.missing import tipping_blocks
from causalcli.render.pages.phrases import subjects
from causalcli.render.pages.report import judgement
from causalcli.render.plots.balance import IMBALANCED, MAX_TERMS, Differences, balance_figure, differences
from causalcli.render.plots.forest import Comparison, comparison_of, forest_figure, grouped_effects, key_text
from causalcli.render.plots.overlap import overlap_figure
from causalcli.render.report_graph import condensed
from causalcli.render.report_parts import Beside, Folded, Panel, Part, Picture, Tiles
from causalcli.render.report_rows import rows_section
from causalcli.results.estimate import Balance
from causalcli.results.report import ReportResult, Topic
from causalcli.words import counted, listed

_MOST_BOXES, _MOST_ARROWS = 80, 400
_MOST_SPELLED_OUT, _MOST_COMPARISONS, _MOST_CHECKS = 3, 3, 40


def sections(result: ReportResult) -> dict[str, list[Part]]:
    """By title."""
    design = design_named(result.design)
    builders: dict[str | None, Callable[[ReportResult], Iterable[Part]]] = {
        "Answer": _answer,
        "Graph": _graph,
        "Rows": rows_section,
        "Estimates": _estimates,
        **{title: partial(_as_given, parts) for title, parts in design.report_sections(result).items()},
        design.comparisons_title: _comparisons,
        "Checks": _checks,
        design.sensitivity_title: _sensitivity,
        "Reproduce": _reproduce,
    }
    return {title: list(build(result)) for title, build in builders.items() if title}


def _as_given(parts: Sequence[Part], result: ReportResult) -> Sequence[Part]:
    return parts


def question(result: ReportResult) -> str:
    contrasts = list(dict.fromkeys(effect.contrast for effect in result.estimates))
    arms = [contrast for contrast in contrasts if contrast is not None]
    change = "were one unit higher"
    if arms:
        change = f"were {listed((first for first, _ in arms), 'or', limit=6)} rather than {arms[0][1]}"
    where = f", at each level of {result.by}" if result.by else ""
    return f"How would {listed(subjects(result))} differ if {result.treatment} {change}{where}?"


def _note(result: ReportResult, topic: Topic) -> list[Paragraph]:
    return [Paragraph(result.notes[topic])] if topic in result.notes else []


def _answer(result: ReportResult) -> Iterator[Part]:
    # A reader who stops after the first lines must not leave with a refuted number.
    if result.failures:
        yield Panel(judgement(result), "bad")
    quoted = result.quoted
    if result.answer in result.rejected_methods:
        yield Paragraph("The graph rejects this analysis, so its estimate does not answer the question.", "strong")
    elif any(check.method in (None, result.answer) and check.name != "expectation" for check in result.failures):
        yield Paragraph("Do not rely on what follows until that is resolved.", "strong")
    if len(quoted) > _MOST_SPELLED_OUT and len(result.outcomes) == 1:
        written, values = figure_formats(result)[result.outcome], [one.estimate for one in quoted]
        span = f"from {written(min(values))} to {written(max(values))}"
        yield Paragraph(f"There are {len(quoted):,} effects, {span}; see them side by side under Estimates.")
    yield from estimate.answer(result)
    if len(quoted) == 1:
        yield _headline(result)
    if not result.failures:
        yield Panel(judgement(result), "warn" if any(one.verdict == "warn" for one in result.checks) else "good")
    yield from warning_blocks(result)


def _headline(result: ReportResult) -> Tiles:
    written = figure_formats(result)[result.outcome]
    quoted = result.quoted[0]
    name = "estimate" if quoted.scale == "difference" else quoted.scale.replace("-", " ")
    label = f"{name} by {analysis_name(quoted)}" + (" (not causal)" if result.is_rejected(quoted) else "")
    figures = [
        (text, written(one.estimate), f"{result.level * 100:g}% interval {_unbroken(interval_text(one, written))}")
        for text, one in ((label, quoted), *(("naive comparison", naive) for naive in result.naive[:1]))
    ]
    rows = result.rows
    remark = "none left out" if rows.used == rows.read else f"of {rows.read:,} read"
    return Tiles([*figures, ("rows used", f"{rows.used:,}", remark)])


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def _graph(result: ReportResult) -> Iterator[Part]:
    yield from _note(result, "graph")
    if result.graph is None:
        return
    from causalcli.render.plots.graph import graph_figure

    if reasons := estimate.rejection(result):
        yield Panel(reasons, "bad")
    else:
        held = listed(one.name for one in result.graph.variables if one.adjusted)
        titles = (
            (title if len(names) > 1 else title.removesuffix("s"), names) for title, names in result.columns.items()
        )
        used = listed(f"the {title} {listed(names)}" for title, names in titles if names)
        steps = [f"uses {used}"] if used else []
        chosen = " The graph chose that set." if held and result.adjustment_chosen else ""
        steps.append(f"adjusts for {held or 'nothing'}")
        caveat = design_named(result.design).graph_caveat
        yield Paragraph(f"This graph accepts the analysis, which {listed(steps)}.{chosen} {caveat}".strip())
    drawn, merged = condensed(result.graph)
    if len(drawn.variables) + len(drawn.bidirected) > _MOST_BOXES or len(drawn.edges) > _MOST_ARROWS:
        sizes = f"{counted(len(result.graph.variables), 'variable')} and {counted(len(result.graph.edges), 'edge')}"
        yield Paragraph(f"With {sizes}, it is too large to read on a page. The spec, under Reproduce, has all of it.")
        return
    caption = "An arrow allows a direct effect. Each missing arrow is an assumption that there is none."
    if merged:
        caption += " Variables with the same causes and effects share a box."
    yield Picture(partial(graph_figure, drawn), "The assumed causes", caption, natural=True)
    if merged:
        yield Folded("Variables that share a box", [Bullets([", ".join(names) for names in merged.values()])])


def _estimates(result: ReportResult) -> Iterator[Part]:
    design = design_named(result.design)
    if readout := design.readout(result):
        picture = Picture(partial(design.picture, result), "The effects", "Each line is an interval.")
        yield from [Beside([picture, estimate.facts(result)]), *readout]
        return
    drawn = sum(map(len, grouped_effects(result).values()))
    caption = f"Lines are {result.level * 100:g}% intervals."
    if result.naive:
        caption += " Naive is the plain comparison, with nothing adjusted for."
    if result.rejected or any(effect.supported is False for effect in result.estimates):
        caption += " A cross marks an estimate that the graph or the overlap does not support."
    if drawn < len(result.naive) + len(result.estimates):
        caption += f" These are the first {drawn}; the table has them all."
    title = "Naive and adjusted estimates" if result.naive else "The estimates"
    yield Beside([Picture(partial(forest_figure, result), title, caption), estimate.facts(result)])
    yield from estimate.effects_tables(result)
    yield from estimate.other_effects(result)


def _comparisons(result: ReportResult) -> Iterator[Part]:
    yield from _note(result, "balance")
    groups: dict[Comparison, list[Balance]] = {}
    for table in result.comparisons:
        groups.setdefault(Comparison(table.outcome, table.contrast, table.group), []).append(table)
    shown = sorted(groups, key=lambda key: -_distance(groups[key][0]))[:_MOST_COMPARISONS]
    if len(shown) < len(groups):
        yield Paragraph(f"Of the {len(groups):,} comparisons, the {len(shown)} whose arms differ most are shown.")
    for key in (key for key in groups if key in shown):
        if heading := key_text(result, key):
            yield Heading(heading)
        yield from _comparison(result, groups[key])
    if result.balance:
        yield Folded("Balance in figures", list(estimate.balance_tables(result)))


def _distance(table: Balance) -> float:
    return max(map(abs, differences([table])[0].values()), default=0)


def _comparison(result: ReportResult, tables: Sequence[Balance]) -> Iterator[Part]:
    (before, afters), table = differences(tables), tables[0]
    pictures = []
    if before:
        outcomes: dict[str, list[str]] = {}
        for methods, after in afters.items():
            outcomes.setdefault(_imbalance(after), []).append(methods)
        text = [f"Unadjusted, {_imbalance(before)}."]
        text += [f"After {', and after '.join(methods)}, {outcome}." for outcome, methods in outcomes.items()]
        if not afters:
            text.append(f"The method {table.method} reweights no rows: its model of the outcome has to bridge any gap.")
        yield Paragraph(" ".join(text))
        caption = (
            f"The mean in arm {table.contrast[0]} less that in arm {table.contrast[1]}, in standard deviations. "
            f"Within the band, ±{IMBALANCED}, they are usually thought alike."
        )
        if len(before) > MAX_TERMS:
            caption += f" These are the {MAX_TERMS} least balanced of {len(before):,} columns."
        pictures.append(Picture(partial(balance_figure, tables), "Balance", caption))
    caption = (
        f"The propensity, by {table.propensity_model} on the adjustment terms, on a log-odds axis. "
        "Rows with nothing opposite them have no counterpart in the other arm."
    )
    yield Beside([*pictures, Picture(partial(overlap_figure, table), "Overlap", caption)])


def _imbalance(found: Differences) -> str:
    beyond = [name for name, value in found.items() if abs(value) > IMBALANCED]
    if not beyond:
        return f"the arms are within {IMBALANCED} standard deviations on every column"
    worst = max(beyond, key=lambda name: abs(found[name]))
    if len(beyond) == 1:
        return f"the arms differ on {worst}, by {abs(found[worst]):.2f} standard deviations"
    which = "every column" if len(beyond) == len(found) else f"{len(beyond):,} of {len(found):,} columns"
    return f"the arms differ on {which}, most on {worst} ({abs(found[worst]):.2f} standard deviations)"


def _checks(result: ReportResult) -> Iterator[Part]:
    for block in refute.check_tables(result):
        if isinstance(block, TextTable) and len(block.rows) > _MOST_CHECKS:
            flagged = [row for row in block.rows if any(as_cell(cell).tone in ("warn", "bad") for cell in row)]
            yield Paragraph(f"Of these {len(block.rows):,} checks, {len(flagged) or 'none'} failed or warned.")
            yield from [replace(block, rows=flagged)] * bool(flagged)
            yield Folded("All of them", [block])
        elif block != Heading("Checks"):
            yield block
    if tests := result.independencies:
        yield Folded(f"The {counted(len(tests), 'tested independence')}", [refute.independence_table(tests)])


def _sensitivity(result: ReportResult) -> Iterator[Part]:
    yield from _note(result, "sensitivity")
    for one in result.sensitivity:
        which = key_text(result, comparison_of(one.effect))
        for part in (*design_named(one.effect.design).sensitivity().report(one), *tipping_blocks(one)):
            yield Heading(f"{which}: {part.text}") if which and isinstance(part, Heading) else part


def _reproduce(result: ReportResult) -> Iterator[Part]:
    found = result.provenance
    yield Code(found.command)
    yield from map(Paragraph, found.notes)
    hashed = "of the file" if found.sha256_of == "file" else "of the columns used, since there was no single file"
    yield Facts(
        [
            ("data", result.data),
            ("SHA-256", f"{found.sha256} ({hashed})"),
            ("seed", str(found.seed)),
            ("versions", ", ".join(_unbroken(f"{name} {version}") for name, version in found.versions.items())),
        ]
    )
    if found.spec_text is not None:
        yield Heading(f"The spec, {result.spec}")
        yield Code(found.spec_text, multiline=True)
