"""What `report` prints: the estimates, the verdict, and where the rest went."""

from collections.abc import Sequence

from causalcli.render.blocks import Block, Bullets, Code, Facts, Heading
from causalcli.render.pages.estimate import effects_tables, facts, title
from causalcli.render.pages.refute import check_names, verdict
from causalcli.results.refute import Check
from causalcli.results.report import ReportResult

_MOST_FINDINGS = 5


def page(result: ReportResult) -> list[Block]:
    written = [] if result.output is None else [Code(f"Wrote {result.output}")]
    read = Facts([pair for pair in facts(result).pairs if pair[0] in ("data", "spec", "where", "rows", "arms")])
    judgement = [*verdict(result), *findings(result, result.failures)]
    return [Heading(title(result)), read, *effects_tables(result), *judgement, *written]


def findings(result: ReportResult, checks: Sequence[Check]) -> list[Block]:
    """Of some of the result's checks: the first few."""
    named = zip(check_names(result), result.checks, strict=True)
    lines = [f"{name}: {check.message}" for name, check in named if check in checks]
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS - 1 :] = [f"and {len(lines) - _MOST_FINDINGS + 1:,} more, in the report's checks."]
    return [Bullets(lines)] if lines else []
