"""What was done about missing values, and how far that could be wrong."""

from collections.abc import Iterator

from causalcli.render.blocks import Block, Heading, Paragraph, TextTable
from causalcli.render.pages.phrases import has_label, under_arm
from causalcli.results.estimate import EstimateResult, GapsRepaired
from causalcli.results.sensitivity import SensitivityResult, TippingPoint
from causalcli.words import bare, counted, listed, number


def repair_facts(result: EstimateResult) -> Iterator[tuple[str, str]]:
    for one in result.missing_data or ():
        yield "gaps" if len(result.outcomes) == 1 else f"gaps, for {one.outcome}", _repair_text(one)


def _repair_text(one: GapsRepaired) -> str:
    if not one.cells:
        return "no outcome is missing, so no row is reweighted" if one.rule == "weight" else "none to impute"
    further = [*one.auxiliary, *(one.added_terms or ())]
    also = f"; also predicted from {listed(further)}" if further else ""
    if one.rule == "weight":
        lost = counted(sum(one.cells.values()), "missing outcome")
        return f"reweighted for {lost}, with weights of up to {number(one.largest_weight, 3)}{also}"
    cells = ", ".join(f"{column} {count:,}" for column, count in one.cells.items())
    complete = f"; {counted(one.complete_rows, 'complete case')}" if one.complete_rows else ""
    return f"imputed {one.imputations} times: {cells}{complete}{also}"


def repair_assumption(result: EstimateResult) -> str:
    """A sentence to follow the design's own assumption, or nothing."""
    repairs = [one for one in result.missing_data or () if one.cells]
    if not repairs or result.adjustment_valid:
        return ""
    if repairs[0].rule == "weight":
        return " Rows that lack the outcome must also be like those that have it, given the treatment and the terms."
    return " Whether a value is missing must also depend only on values that were recorded."


def tipping_blocks(result: SensitivityResult) -> Iterator[Block]:
    outcome, points = bare(result.named(result.effect.outcome)), result.tipping_points
    if not points:
        return
    yield Heading("If the missing outcomes are different")
    nearest = min(points, key=lambda point: abs(point.shift))
    lacking = "that lack" if has_label(result, result.treatment) else "and no"
    if nearest.possible:
        yield Paragraph(
            f"The effect is gone if the {counted(nearest.missing, 'row')} {_which(result, nearest)} {lacking} "
            f"{outcome} would have averaged {number(abs(nearest.shift), 3)} {'more' if nearest.shift > 0 else 'less'} "
            f"than similar rows that have it. That is {number(abs(nearest.standardised), 2)} standard deviations."
        )
    else:
        yield Paragraph(f"No values of the missing {outcome}, in one arm alone, could erase the effect.")
    rows = [
        [
            _which(result, point) if has_label(result, result.treatment) else point.rows,
            f"{point.missing:,}",
            number(point.shift, 3) + ("" if point.possible else " (impossible)"),
            number(point.shift_to_interval, 3),
        ]
        for point in points
    ]
    yield TextTable(["rows", "missing", "shift to no effect", "shift to lose significance"], rows, "lrrr")


def _which(result: SensitivityResult, point: TippingPoint) -> str:
    arms = {f"{result.treatment} = {arm}": arm for arm in result.effect.contrast or ()}
    return under_arm(result, arms[point.rows]) if point.rows in arms else f"with {result.named(point.rows)}"
