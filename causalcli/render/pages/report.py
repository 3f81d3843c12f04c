"""What `report` prints: the estimates, the verdict, and where the rest went."""

import re
from collections.abc import Iterable, Sequence

from causalcli.render.blocks import Block, Bullets, Code, Facts, Heading, Paragraph
from causalcli.render.pages.estimate import effects_tables, facts, title
from causalcli.render.pages.refute import check_names, finding, verdict
from causalcli.results.refute import Check
from causalcli.results.report import ReportResult
from causalcli.words import listed

_MOST_FINDINGS = 5
_EMPTY_WORDS = {"a", "an", "the", "being", "having"}


def page(result: ReportResult) -> list[Block]:
    written = [] if result.output is None else [Code(f"Wrote {result.output}")]
    read = Facts([pair for pair in facts(result).pairs if pair[0] in ("data", "spec", "where", "rows", "arms")])
    judgement = [*verdict(result), *findings(result, result.failures)]
    return [Heading(title(result)), read, *effects_tables(result), *judgement, *written]


def findings(result: ReportResult, checks: Sequence[Check]) -> list[Block]:
    """Of some of the result's checks: the first few."""
    named = zip(check_names(result), result.checks, strict=True)
    lines = [f"{name}: {finding(check)}" for name, check in named if check in checks]
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS - 1 :] = [f"and {len(lines) - _MOST_FINDINGS + 1:,} more, in the report's checks."]
    return [Bullets(lines), *key(result, lines)] if lines else []


def key(result: ReportResult, messages: Iterable[str]) -> list[Paragraph]:
    """Findings speak of columns by their own names. This gives the labels that say more than those do."""
    text = " ".join(messages)
    meanings = [
        f"{name} is {label}"
        for name, label in result.labels.items()
        if _words(label) - _words(name) and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)
    ]
    return [Paragraph(f"Here {listed(meanings, limit=len(meanings))}.", "quiet")] if meanings else []


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold())) - _EMPTY_WORDS
