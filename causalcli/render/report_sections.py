"""What each section of a report says and shows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from causalcli.registry import design_named
from causalcli.render.blocks import Bullets, Code, Facts, Heading, Paragraph
from causalcli.render.pages import estimate, heterogeneity
from causalcli.render.pages.missing import tipping_blocks
from causalcli.render.pages.phrases import arm_text, method_title
from causalcli.render.plots.balance import MAX_TERMS, Differences, balance_figure, differences
from causalcli.render.plots.forest import Comparison, comparison_of, key_text
from causalcli.render.plots.heterogeneity import heterogeneity_plot
from causalcli.render.plots.overlap import overlap_figure
from causalcli.render.report_answer import answer_section
from causalcli.render.report_checks import checks_section
from causalcli.render.report_graph import condensed
from causalcli.render.report_parts import Beside, Folded, Panel, Part, Picture, unbroken
from causalcli.render.report_rows import rows_section
from causalcli.render.report_wording import without_hints
from causalcli.results.estimate import IMBALANCED, Balance
from causalcli.results.report import ReportResult, Topic
from causalcli.words import counted, listed, sentence

_MOST_BOXES, _MOST_ARROWS = 80, 400
_MOST_COMPARISONS = 3


def sections(result: ReportResult) -> dict[str, list[Part]]:
    """By title. One that has nothing to show is left out, and the reason is folded away at the end."""
    design = design_named(result.design)
    found: dict[str, Iterable[Part]] = {
        "Answer": [*answer_section(result), *_variation(result)],
        "Estimates": _estimates(result),
        **design.report_sections(result),
        "Who benefits": _benefits(result),
        "Graph": _graph(result),
        "Rows": rows_section(result),
        design.comparisons_title or "": _comparisons(result),
        "Checks": checks_section(result),
        design.sensitivity_title: _sensitivity(result),
        "Reproduce": _reproduce(result),
    }
    return {title: shown for title, parts in found.items() if title and (shown := list(parts))}


def _note(result: ReportResult, topic: Topic) -> list[Paragraph]:
    return [Paragraph(result.notes[topic])] if topic in result.notes else []


def _omissions(result: ReportResult) -> list[str]:
    shown = {
        "graph": result.graph,
        "balance": result.comparisons,
        "sensitivity": result.sensitivity,
        "benefits": result.benefits,
    }
    return [note for topic, note in result.notes.items() if not shown[topic]]


def _variation(result: ReportResult) -> Iterator[Part]:
    if (who := result.benefits) is None:
        return
    if who.modifiers:
        yield Paragraph(f"The effect varies, most of all with {who.named(who.modifiers[0].term)}. See Who benefits.")
    elif not who.varies.found:
        yield Paragraph("There is no evidence that the effect differs from one kind of row to another.")


def _benefits(result: ReportResult) -> Iterator[Part]:
    if (who := result.benefits) is None:
        return
    yield Paragraph(
        f"The effect was allowed to vary with {listed(map(who.named, who.candidates), limit=20)}. This section uses "
        f"double machine learning on {counted(who.rows.used, 'row')}, so its average can differ from one by "
        "another method."
    )
    reasons = () if result.adjustment_reasons else who.adjustment_reasons
    own = [*reasons, *(notice.message for notice in who.warnings)]
    known = {notice.message for notice in result.warnings}
    if added := [sentence(text) for text in map(without_hints, own) if text not in known]:
        yield Panel([Bullets(added)], "bad" if reasons else "warn")
    if who.varies.found:
        caption = "Dots are estimates, and bars and bands are their intervals."
        yield Picture(partial(heterogeneity_plot, who), "How the effect varies", caption)
    yield from heterogeneity.answers(who)
    ruled = [name for name in who.candidates if any(name in leaf.rule for leaf in who.tree)]
    if key := [f"{name} is {who.named(name)}" for name in ruled if who.named(name) != name]:
        yield Paragraph(f"In the rules, {listed(key)}.", "quiet")


def _graph(result: ReportResult) -> Iterator[Part]:
    if result.graph is None:
        return
    from causalcli.render.plots.graph import graph_figure

    if reasons := estimate.rejection(result):
        yield Panel(reasons, "bad")
    else:
        held = listed(result.named(one.name) for one in result.graph.variables if one.adjusted)
        titles = (
            (title if len(names) > 1 else title.removesuffix("s"), names) for title, names in result.columns.items()
        )
        used = listed(
            f"the {title.replace('_', ' ')} {listed(map(result.named, names))}" for title, names in titles if names
        )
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
    yield from estimate.effects_tables(result)
    yield from estimate.design_details(result)
    yield from estimate.other_effects(result)
    yield Heading("How they were made")
    titles = {effect.method: method_title(result, effect) for effect in result.estimates}
    methods = "; ".join(f"{title} ({name})" for name, title in titles.items())
    pairs = [(label.replace("_", " "), text) for label, text in estimate.facts(result).pairs if label != "spec"]
    yield Facts([("method", methods), *pairs])


def _comparisons(result: ReportResult) -> Iterator[Part]:
    if not result.comparisons:
        return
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
    tables = [replace(one, terms=tuple(replace(t, term=result.named(t.term)) for t in one.terms)) for one in tables]
    (before, afters), table = differences(tables), tables[0]
    first, second = (arm_text(result, arm) for arm in table.contrast)
    pictures = []
    if before:
        outcomes: dict[str, list[str]] = {}
        for methods, after in afters.items():
            outcomes.setdefault(_imbalance(after), []).append(methods)
        text = [f"Unadjusted, {_imbalance(before)}."]
        text += [f"After {', and after '.join(methods)}, {outcome}." for outcome, methods in outcomes.items()]
        if not afters:
            text.append("This method reweights no rows: its model of the outcome has to bridge any gap.")
        yield Paragraph(" ".join(text))
        caption = (
            f"The mean in one arm ({first}) less that in the other ({second}), in standard deviations. "
            f"Within the band, ±{IMBALANCED}, they are usually thought alike."
        )
        if len(before) > MAX_TERMS:
            caption += f" These are the {MAX_TERMS} least balanced of {len(before):,} columns."
        pictures.append(Picture(partial(balance_figure, tables), "Balance", caption))
    caption = (
        f"The propensity, or chance of the treatment, by {table.propensity_model} on the terms, on a log-odds axis. "
        "Rows with nothing opposite them have no counterpart in the other arm."
    )
    yield Beside([*pictures, Picture(partial(overlap_figure, table, partial(arm_text, result)), "Overlap", caption)])


def _imbalance(found: Differences) -> str:
    beyond = [name for name, value in found.items() if abs(value) > IMBALANCED]
    if not beyond:
        return f"the arms are within {IMBALANCED} standard deviations on every column"
    worst = max(beyond, key=lambda name: abs(found[name]))
    if len(beyond) == 1:
        return f"the arms differ on {worst}, by {abs(found[worst]):.2f} standard deviations"
    which = "every column" if len(beyond) == len(found) else f"{len(beyond):,} of {len(found):,} columns"
    return f"the arms differ on {which}, most on {worst} ({abs(found[worst]):.2f} standard deviations)"


def _sensitivity(result: ReportResult) -> Iterator[Part]:
    if result.sensitivity:
        yield from _note(result, "sensitivity")
    for one in result.sensitivity:
        which = key_text(result, comparison_of(one.effect))
        for part in (*design_named(one.effect.design).sensitivity().report(one), *tipping_blocks(one)):
            yield Heading(f"{which}: {part.text}") if which and isinstance(part, Heading) else part


def _reproduce(result: ReportResult) -> Iterator[Part]:
    found = result.provenance
    hashed = "of the file" if found.sha256_of == "file" else "of the columns used, since there was no single file"
    yield Facts(
        [
            ("data", result.data),
            ("SHA-256", f"{found.sha256} ({hashed})"),
            ("seed", str(found.seed)),
            ("versions", ", ".join(unbroken(f"{name} {version}") for name, version in found.versions.items())),
        ]
    )
    yield Folded("The command that made this report", [Code(found.command), *map(Paragraph, found.notes)])
    if found.spec_text is not None:
        yield Folded(f"The spec, {result.spec}", [Code(found.spec_text, multiline=True)])
    if omissions := _omissions(result):
        yield Folded("What this report leaves out", [Bullets(omissions)])
