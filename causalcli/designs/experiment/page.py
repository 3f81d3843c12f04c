"""The readout: one compact table of effects, and then the arms' sizes and what the covariates bought."""

from collections.abc import Callable, Iterator, Sequence

from causalcli.designs.experiment.records import Arm, Precision
from causalcli.render.blocks import Block, Cell, Heading, Paragraph, Row, TextTable
from causalcli.render.pages.estimate import effects_table
from causalcli.render.pages.figures import figure_formats, interval_text
from causalcli.render.pages.phrases import arm_name, by_name, is_yes_or_no, treatment_name, where_text
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.words import number, p_value, plural

Column = tuple[str, Callable[[Effect], str | Cell]]


def readout(result: EstimateResult) -> Iterator[Block]:
    yield _effects(result, [effect for effect in result.estimates if effect.group is None])
    if segments := [effect for effect in result.estimates if effect.group is not None]:
        yield Heading(f"Segments by {by_name(result)}")
        yield _effects(result, segments)
    if notes := " ".join(_notes(result)):
        yield Paragraph(notes, "quiet")
    yield arm_sizes(result)
    yield from _precision(result)


def compliance(result: EstimateResult) -> Iterator[Block]:
    """The effect on those who comply, beside the effect of being assigned."""
    yield effects_table(result, [*result.naive, *result.estimates])
    if any(effect.p_adjusted is not None for effect in result.estimates):
        yield Paragraph("The adjusted p-values allow for the several comparisons, by Holm's rule.", "quiet")
    for effect in result.estimates:
        where, outcome = where_text(result, effect.group, ", "), result.named(effect.outcome)
        for taken, whole in zip(effect.first_stage or (), effect.reduced_form or (), strict=True):
            yield Paragraph(
                f"By intention to treat{where}, {result.named(whole.term)} changes {outcome} by "
                f"{number(whole.estimate, 3)} (std. error {number(whole.se, 2)}), and {treatment_name(result)} by "
                f"{number(taken.estimate, 3)}."
            )
    yield arm_sizes(result)


def _keys(result: EstimateResult, effects: Sequence[Effect]) -> list[Column]:
    def metric(effect: Effect) -> str | Cell:
        name = result.named(effect.outcome)
        return Cell(f"{name} (not causal)", "bad") if result.is_rejected(effect) else name

    keys: list[Column] = [("metric", metric)]
    if len({effect.method for effect in effects}) > 1:
        keys.append(("method", lambda one: Cell(one.method, "strong" if one.method == result.answer else "plain")))
    if effects[0].group is not None:
        keys.append((by_name(result), lambda one: str(one.group)))
    return [*keys, ("arm", lambda one: arm_name(result, one.contrast[0]) if one.contrast else "")]


def _table(keys: Sequence[Column], figures: Sequence[Column], effects: Sequence[Effect]) -> TextTable:
    columns = [*keys, *figures]
    rows = [[read(effect) for _, read in columns] for effect in effects]
    return TextTable([title for title, _ in columns], rows, "l" * len(keys) + "r" * len(figures))


def _effects(result: EstimateResult, effects: Sequence[Effect]) -> TextTable:
    written, first = figure_formats(result), effects[0]
    assert first.contrast is not None
    baseline, is_adjusted = first.contrast[1], len(effects) > 1 and any(one.p_adjusted is not None for one in effects)

    def mean(effect: Effect) -> str:
        value = effect.arm_means[baseline] if effect.arm_means else None
        return written[effect.outcome](value) if effect.scale == "difference" else number(value)

    figures: list[Column] = [
        (_mean_title(result, baseline), mean),
        (scale_name(first), lambda one: written[one.outcome](one.estimate)),
        (f"{result.level * 100:g}% interval", lambda one: interval_text(one, written[one.outcome])),
        (
            "adjusted p" if is_adjusted else "p-value",
            lambda one: p_value(one.p_adjusted if is_adjusted else one.p_value),
        ),
    ]
    return _table(_keys(result, effects), figures, effects)


def _mean_title(result: EstimateResult, baseline: str) -> str:
    if is_yes_or_no(result):
        return f"mean if {arm_name(result, baseline)}"
    return f"{baseline} mean" if baseline[:1].isalpha() else f"mean at {baseline}"


def scale_name(effect: Effect) -> str:
    return "effect" if effect.scale == "difference" else effect.scale.replace("-", " ")


def _notes(result: EstimateResult) -> Iterator[str]:
    overall = [effect for effect in result.quoted if effect.group is None]
    if len(overall) > 1:
        yield f"The p-values allow for the {len(overall)} comparisons, by Holm's rule; each interval is for one alone."
    if len(overall) < len(result.quoted):
        yield "The segments' p-values are adjusted among themselves."
    if horizon := overall[0].details.get("sequential"):
        yield f"The intervals and p-values hold however often you look, and are tightest near {horizon:,} rows."
        if result.heterogeneity:
            yield "The test that the segments differ holds for one look only."


def arms_of(result: EstimateResult) -> list[Arm]:
    return [arm for arm in result.records["split"] if isinstance(arm, Arm)]


def arm_sizes(result: EstimateResult) -> TextTable:
    arms = arms_of(result)
    total = max(sum(arm.assigned for arm in arms), 1)
    rows: list[Row] = [
        [arm_name(result, arm.arm), f"{arm.assigned:,}", f"{arm.assigned / total:.1%}", f"{arm.planned:.1%}"]
        for arm in arms
    ]
    return TextTable(["arm", f"{plural(arms[0].unit, 2)} assigned", "share", "planned"], rows, "lrrr")


def _precision(result: EstimateResult) -> Iterator[Block]:
    plain = [effect for effect in result.naive if effect.group is None]
    if not plain:
        return
    written, found = figure_formats(result), (one for one in result.records["precision"] if isinstance(one, Precision))
    removed = {
        (one.outcome, one.contrast): f"{one.variance_removed:z.0%}" for one in found if one.method == result.answer
    }
    figures: list[Column] = [
        (f"unadjusted {scale_name(plain[0])}", lambda one: written[one.outcome](one.estimate)),
        ("variance removed", lambda one: removed.get((one.outcome, one.contrast), "n/a")),
    ]
    yield _table(_keys(result, plain), figures, plain)
