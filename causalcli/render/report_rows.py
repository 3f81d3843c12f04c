"""The report's section on who was studied: the flow of rows, the baseline table and the weights."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from causalcli.registry import design_named
from causalcli.render.blocks import Cell, Heading, Paragraph, Row, TextTable
from causalcli.render.pages.figures import contrast_text
from causalcli.render.pages.phrases import arm_name, arm_text, by_name, treatment_name, under_arm
from causalcli.render.report_parts import Folded, Part
from causalcli.results.estimate import IMBALANCED
from causalcli.results.population import Baseline, Characteristic, Flow, Summary, Weights
from causalcli.results.report import ReportResult
from causalcli.words import listed, number

_MOST_ARMS, _MOST_IN_SIGHT = 6, 40


def rows_section(result: ReportResult) -> Iterator[Part]:
    for flow in (one for one in result.flow if one.lost or one.arms or len(result.flow) > 1):
        yield Heading(_titled("Flow of rows", flow.outcomes, result))
        yield _flow_table(flow, result)
        if len(flow.lost) > 1:
            yield Paragraph("A row that is left out for several reasons is counted under the first.", "quiet")
    for baseline in result.characteristics:
        yield Heading(_titled("Baseline characteristics", baseline.outcomes, result))
        yield from _baseline(baseline, result)
    if result.weight_summary:
        yield Heading("Weights")
        yield _in_sight(_weights_table(result), "All the weights")
        text = (
            "Each arm's weights are scaled to a mean of 1. Its effective rows are as informative as so many unweighted."
        )
        yield Paragraph(text, "quiet")


def _titled(title: str, outcomes: Sequence[str], result: ReportResult) -> str:
    return title if len(outcomes) == len(result.outcomes) else f"{title}, for {listed(map(result.named, outcomes))}"


def _in_sight(table: TextTable, summary: str) -> Part:
    return table if len(table.rows) <= _MOST_IN_SIGHT else Folded(f"{summary} ({len(table.rows):,} lines)", [table])


def _flow_table(flow: Flow, result: ReportResult) -> TextTable:
    rows: list[Row] = [[Cell("read", "strong"), f"{flow.read:,}"]]
    for one in flow.lost:
        reason = one.reason if one.blank is None else f"missing {result.named(one.blank)}"
        rows.append([f"less those {reason}", f"\N{MINUS SIGN}{one.rows:,}"])
    # A panel may yet set aside some units, and a cutoff uses only the rows near it.
    kept = "analysed" if design_named(result.design).compares_rows else "passed to the method"
    rows.append([Cell(kept, "strong"), f"{flow.used:,}"])
    if len(flow.arms) <= _MOST_IN_SIGHT:
        rows += [[under_arm(result, arm), f"{count:,}"] for arm, count in flow.arms.items()]
    return TextTable(["step", "rows"], rows, "lr")


def _baseline(baseline: Baseline, result: ReportResult) -> Iterator[Part]:
    arms = list(baseline.arms)[:_MOST_ARMS]
    header = ["characteristic", f"all ({baseline.rows:,})"]
    header += [f"{arm_text(result, arm)} ({baseline.arms[arm]:,})" for arm in arms]
    if arms:
        header.append("std. difference")
    if baseline.characteristics:
        rows = [_characteristic(result.named(one.column), one, arms) for one in baseline.characteristics]
        yield _in_sight(TextTable(header, rows, "l" + "r" * (len(header) - 1)), "The table")
    notes = ["Mean (standard deviation), or count (percentage), among the rows analysed and with no weights."]
    if any(one.imputations for one in result.missing_data or ()):
        notes.append("Gaps are filled as in the first imputation.")
    if len(baseline.arms) > 2:
        notes.append("The standardised difference is the largest among the arms that are compared.")
    if len(arms) < len(baseline.arms):
        notes.append(f"These are the first {len(arms)} of {len(baseline.arms)} arms.")
    if baseline.left_out:
        notes.append(f"There are too many levels of {listed(map(result.named, baseline.left_out))} to show.")
    yield Paragraph(" ".join(notes), "quiet")


def _characteristic(column: str, one: Characteristic, arms: Sequence[str]) -> Row:
    name = column if one.level is None else f"{column} = {one.level}"
    cells: list[str | Cell] = [
        name,
        *(_written(own, one.overall) for own in (one.overall, *map(one.arms.__getitem__, arms))),
    ]
    if arms and one.difference is None:
        cells.append("n/a")
    elif one.difference is not None:
        cells.append(Cell(f"{one.difference:z.2f}", "warn" if abs(one.difference) > IMBALANCED else "plain"))
    return cells


def _written(summary: Summary, overall: Summary) -> str:
    """To three digits of the overall standard deviation."""
    if math.isnan(summary.mean):
        return "n/a"
    if summary.sd is None:
        return f"{summary.count:,} ({summary.mean:.1%})"
    if not 1e-4 < (overall.sd or 0) < 1e12 or math.isnan(summary.sd):
        return f"{number(summary.mean)} ({number(summary.sd, 3)})"
    decimals = max(2 - math.floor(math.log10(overall.sd or 1)), 0)
    return f"{summary.mean:z,.{decimals}f} ({summary.sd:,.{decimals}f})"


def _weights_table(result: ReportResult) -> TextTable:
    """Methods and outcomes that share their weights share a line."""
    sharing: dict[Weights, list[Weights]] = {}
    for one in result.weight_summary:
        sharing.setdefault(replace(one, outcome="", method=one.method and ""), []).append(one)
    given = result.weights or "missingness"
    labels: list[tuple[str, Callable[[list[Weights]], str]]] = [
        ("weights", lambda same: listed(dict.fromkeys(one.method or given for one in same)))
    ]
    if any(len({one.outcome for one in same}) < len(result.outcomes) for same in sharing.values()):
        labels.append(("outcome", lambda same: listed(dict.fromkeys(result.named(one.outcome) for one in same))))
    if len({one.contrast for one in sharing} - {None}) > 1:
        labels.append(("contrast", lambda same: contrast_text(same[0].contrast) if same[0].contrast else ""))
    if result.by:
        labels.append((by_name(result), lambda same: same[0].group or "all"))
    labels.append((treatment_name(result), lambda same: arm_name(result, same[0].arm) if same[0].arm else "all"))
    rows = [
        [
            *(read(same) for _, read in labels),
            f"{one.rows:,}",
            f"{one.effective_size:,.0f}",
            *(f"{value:,.2f}" for value in (one.min, one.median, one.percentile_99, one.max)),
        ]
        for one, same in sharing.items()
    ]
    header = [*(title for title, _ in labels), "rows", "effective", "least", "median", "99th percentile", "most"]
    return TextTable(header, rows, "l" * len(labels) + "r" * 6)
