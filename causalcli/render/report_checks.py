"""A report's section on the checks: what each found, and what none can see."""

from collections.abc import Iterator
from dataclasses import replace

from causalcli.render.blocks import Bullets, Heading, Paragraph, TextTable, as_cell
from causalcli.render.pages import refute
from causalcli.render.pages.report import key
from causalcli.render.report_parts import Folded, Part
from causalcli.results.report import ReportResult
from causalcli.words import counted

_MOST_CHECKS = 40


def checks_section(result: ReportResult) -> Iterator[Part]:
    named = list(zip(refute.check_names(result), result.checks, strict=True))
    yield Paragraph("Each check tries to find fault with the analysis. Only what is listed here was tested.")
    if any(check.p_value is not None for check in result.checks):
        yield refute.threshold(result)
    # A resampling check that did not pass stays in sight.
    if in_sight := [(name, check) for name, check in named if check.mean is None or check.verdict != "pass"]:
        yield from _findings(refute.findings_table(in_sight))
        yield from key(result, (check.message for _, check in in_sight))
    if resampled := [(name, check) for name, check in named if check.mean is not None]:
        passed = sum(check.verdict == "pass" for _, check in resampled)
        summary = f"Resampling checks: {passed:,} of {len(resampled):,} passed"
        yield Folded(summary, list(refute.resampling_table(result, resampled)))
    if tests := result.independencies:
        yield Folded(f"The {counted(len(tests), 'tested independence')}", [refute.independence_table(tests)])
    yield Heading("What no check can test")
    yield Bullets([f"That {assumption}." for assumption in result.untested_in_labels])


def _findings(table: TextTable) -> Iterator[Part]:
    if len(table.rows) <= _MOST_CHECKS:
        yield table
        return
    flagged = [row for row in table.rows if any(as_cell(cell).tone in ("warn", "bad") for cell in row)]
    yield Paragraph(f"Of these {len(table.rows):,} checks, {len(flagged) or 'none'} failed or warned.")
    if flagged:
        yield replace(table, rows=flagged)
    yield Folded("All of them", [table])
