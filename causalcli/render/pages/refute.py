"""The page of `refute`."""

from collections.abc import Iterable, Iterator, Sequence

from causalcli.render.blocks import Block, Cell, Heading, Paragraph, Row, TextTable, Tone
from causalcli.render.pages.estimate import effects_tables, facts, title
from causalcli.render.pages.figures import contrast_text, coordinates_text, explained, figure_formats
from causalcli.render.pages.phrases import by_name, outcome_name, treatment_name
from causalcli.results.refute import Check, RefuteResult, TestedIndependence
from causalcli.words import listed, number, p_value, percent, plural, sentence

_TONES: dict[str, Tone] = {"pass": "good", "warn": "warn", "fail": "bad", "skipped": "quiet"}
_MOST_BROKEN = 5


def page(result: RefuteResult) -> list[Block]:
    return [
        Heading(title(result)),
        facts(result),
        *effects_tables(result),
        *check_tables(result),
        *_worst_independencies(result),
        *verdict(result),
    ]


def check_names(result: RefuteResult) -> list[str]:
    """Each check's name, with whichever of method, contrast and subgroup tell it from the others."""
    checks = result.checks
    methods = len({check.method for check in checks} - {None}) > 1
    contrasts = len({check.contrast for check in checks} - {None}) > 1
    names = []
    for check in checks:
        group = check.group is not None and f"{by_name(result)} {check.group}"
        contrast = contrasts and check.contrast and contrast_text(check.contrast)
        outcome = len(result.outcomes) > 1 and check.outcome and result.named(check.outcome)
        parts = [outcome, methods and check.method, contrast, coordinates_text(check.coordinates), group, check.code]
        detail = ", ".join(part for part in parts if part)
        names.append(f"{check.name} ({detail})" if detail else check.name)
    return names


def check_tables(result: RefuteResult) -> Iterator[Block]:
    named = list(zip(check_names(result), result.checks, strict=True))
    others = [(name, check) for name, check in named if check.mean is None and check.verdict != "skipped"]
    skipped = [(name, check) for name, check in named if check.verdict == "skipped"]
    resampled = [(name, check) for name, check in named if check.mean is not None]
    if others or skipped:
        yield Heading("Checks")
    if others:
        yield findings_table(others)
    if any(passes_with_small_p(check) for _, check in others):
        yield threshold(result)
    if skipped:
        yield _not_run(skipped, {check.name for check in result.checks if check.verdict != "skipped"})
    if resampled:
        yield Heading("Resampling checks")
        yield from resampling_table(result, resampled)
        yield from (Paragraph(f"{name}: {one.message}", "bad") for name, one in resampled if one.verdict == "fail")


def findings_table(named: Sequence[tuple[str, Check]]) -> TextTable:
    rows: list[Row] = [[name, _verdict(check), finding(check)] for name, check in named]
    return TextTable(["check", "verdict", "finding"], rows, "lll")


def _not_run(skipped: Sequence[tuple[str, Check]], ran: set[str]) -> Paragraph:
    """A check that ran for something else is named in full."""
    by_reason: dict[str, dict[str, None]] = {}
    for name, check in skipped:
        reason = check.message[0].lower() + check.message[1:].removesuffix(".")
        by_reason.setdefault(reason, {})[name if check.name in ran else check.name] = None
    parts = (f"{listed(names)} ({reason})" for reason, names in by_reason.items())
    return Paragraph(f"Not run: {'; '.join(parts)}.", "quiet")


def finding(check: Check) -> str:
    if check.p_value is None:
        return check.message
    return f"{check.message} (p{'=' if check.p_value >= 0.001 else ''}{p_value(check.p_value)})"


def independence_table(tests: Sequence[TestedIndependence]) -> TextTable:
    rows: list[Row] = [
        [
            f"{one.x} and {one.y}" + (f", given {listed(one.given, limit=5)}" if one.given else ""),
            _verdict(one),
            f"{one.correlation:.2f}",
            p_value(one.p_value),
            listed(one.invalid_with),
        ]
        for one in tests
    ]
    header = ["independence", "verdict", "correlation", "p-value", "invalid with"]
    width = len(header) if any(one.invalid_with for one in tests) else -1
    return TextTable(header[:width], [row[:width] for row in rows], "llrrl"[:width])


def _worst_independencies(result: RefuteResult) -> Iterator[Block]:
    """A lone one is in the check's own finding."""
    broken = [one for one in result.independencies if one.verdict != "pass"]
    if len(broken) > 1:
        yield Heading("Broken independences")
        yield independence_table(broken[:_MOST_BROKEN])
    if len(broken) > _MOST_BROKEN:
        yield Paragraph(f"{len(broken) - _MOST_BROKEN:,} more are in --format json and in the report.", "quiet")


def _verdict(check: Check | TestedIndependence) -> Cell:
    return Cell(check.verdict.upper() if check.verdict == "fail" else check.verdict, _TONES[check.verdict])


def resampling_table(result: RefuteResult, named: Sequence[tuple[str, Check]]) -> Iterator[Block]:
    formats = figure_formats(result)
    rows: list[Row] = [
        [
            name,
            _verdict(check),
            formats[check.outcome or result.outcome](check.expected),
            formats[check.outcome or result.outcome](check.mean),
            number(check.sd, 2),
            p_value(check.p_value),
            f"{check.runs:,}",
        ]
        for name, check in named
    ]
    yield TextTable(["check", "verdict", "expected", "mean", "spread", "p-value", "runs"], rows, "llrrrrr")
    notes = ["These re-estimate on shuffled or resampled rows. They test the estimator, and cannot see confounding."]
    if any(check.verdict == "pass" and (check.p_value or 0) < 0.05 for _, check in named):
        notes.append("A small p-value alone is no failure: the shift must also be large enough to matter.")
    yield Paragraph(" ".join(notes), "quiet")


def threshold(result: RefuteResult) -> Paragraph:
    level = f"{result.alpha / result.tests:.2g}"
    if result.tests > 1:
        level += f" ({result.alpha:g} shared among {result.tests:,} tests)"
    text = (
        f"A test fails only if what it finds is large enough to matter and its p-value is below {level}, so that "
        f"chance alone fails no more than {result.alpha * 100:g}% of sound analyses."
    )
    if result.resampling_rule == "t-test":
        text += f" The resampling checks are an exception here: each fails on any p-value below {result.alpha:g}."
    return Paragraph(text, "quiet")


def passes_with_small_p(check: Check) -> bool:
    """A reader who is used to 0.05 will wonder why."""
    return check.verdict == "pass" and check.p_value is not None and check.p_value < 0.05


def verdict(result: RefuteResult) -> Iterator[Block]:
    if result.failures:
        yield _failed(result)
        return
    yield passed(result)
    yield from tested(result)
    yield Paragraph(f"Not tested: {'; '.join(f'that {assumption}' for assumption in result.untested_in_labels)}.")
    yield limit(result)


def _the_checks(checks: Iterable[Check]) -> str:
    """Such as "the overlap and influence checks"; empty for none."""
    names = list(dict.fromkeys(check.name for check in checks))
    return f"the {listed(names)} {plural('check', len(names))}" if names else ""


def _unchecked(result: RefuteResult) -> str:
    """A clause, if the design's own assumption could not be tested."""
    if not result.unchecked_assumptions:
        return ""
    unable = {check.name for check in result.checks if not check.ran}
    ran = {check.name for check in result.checks if check.ran and check.verdict != "skipped"}
    extent = " for every estimate" if unable <= ran else ""
    return f"the design's own assumption, that {listed(result.unchecked_assumptions)}, could not be tested{extent}"


def _failed(result: RefuteResult) -> Paragraph:
    """A check that could not run has refuted nothing."""
    parts = ["Verdict: FAIL."]
    if unchecked := _unchecked(result):
        parts.append(sentence(unchecked))
    refuting = [check for check in result.failures if check.ran]
    if {check.name for check in refuting} == {"expectation"}:  # a claim that is not shown may still be true
        parts.append("The expectation check failed: the data do not establish the claim.")
    elif refuting:
        parts.append(f"Refuted by {_the_checks(refuting)}.")
    if unable := _the_checks(check for check in result.failures if not check.ran):
        parts.append(sentence(f"{unable} could not run"))
    if any(check.verdict == "warn" for check in result.failures):
        parts.append("With --strict, a warning fails too.")
    return Paragraph(" ".join(parts), "bad")


def passed(result: RefuteResult) -> Paragraph:
    warned = _the_checks(check for check in result.checks if check.verdict == "warn")
    if unchecked := _unchecked(result):
        return Paragraph(
            f"Verdict: {unchecked}. No check failed, but that does not support the estimate: see {warned}.", "strong"
        )
    return Paragraph(f"Verdict: pass. Not refuted{f', but see {warned}' if warned else ''}.", "strong")


def tested(result: RefuteResult) -> list[Paragraph]:
    lists = {"Could not be tested": result.could_not_test, "Tested": result.tested}
    return [Paragraph(f"{title}: {'; '.join(subjects)}.") for title, subjects in lists.items() if subjects]


def limit(result: RefuteResult) -> Paragraph:
    """What a pass leaves open."""
    start = "That does not make the estimate right"
    if result.robustness_value is None:
        return Paragraph(f"{start}: the method's own assumptions cannot be tested from these data.")
    is_alone = len(result.quoted) == 1 and len({check.method for check in result.checks} - {None}) < 2
    share = explained(treatment_name(result), outcome_name(result, "an outcome"), result.robustness_of == "weights")
    strength, which = f"{percent(result.robustness_value)} {share}", "it" if is_alone else "the weakest"
    return Paragraph(f"{start}: a hidden confounder that explained {strength} would erase {which}.")
