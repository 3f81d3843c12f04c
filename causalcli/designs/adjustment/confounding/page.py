"""What a page says of hidden confounding."""

from collections.abc import Iterator

from causalcli.designs.adjustment.confounding.records import Bound, ConfoundingResult
from causalcli.render.blocks import Block, Cell, Facts, Heading, Hint, Paragraph, Row, TextTable
from causalcli.render.pages.figures import Written, explained, figure_format
from causalcli.words import listed, number, percent

_NEGLIGIBLE_R2 = 0.001


def page(result: ConfoundingResult) -> list[Block]:
    return [*strength(result), *bounds(result), *grid(result)]


def strength(result: ConfoundingResult) -> Iterator[Block]:
    treatment, outcome, level = (
        result.named(result.treatment),
        result.named(result.effect.outcome),
        f"{result.level * 100:g}%",
    )
    of_weights = result.robustness_of == "weights"
    meaning = (
        f"A confounder that explained this much {explained(treatment, outcome, of_weights)} would erase the effect."
    )
    pairs = [(f"robustness value {percent(result.robustness_value)}", f"{meaning} One weaker on both could not.")]
    if result.robustness_value_alpha is not None:
        meaning = f"This much would bring the {level} interval to no effect."
        already = f"The {level} interval already allows that there is no effect."
        pairs.append(
            (
                f"for significance {percent(result.robustness_value_alpha)}",
                meaning if result.robustness_value_alpha else already,
            )
        )
    needed = "the weights" if of_weights else treatment
    meaning = f"Even if it explained all that remains of {outcome}, a confounder would need this much of {needed}."
    pairs.append((f"partial R² {percent(result.partial_r2)}", meaning))
    yield Heading("How strong would a hidden confounder have to be?")
    yield Facts([*pairs, *_e_values(result, level)])
    if of_weights:
        yield Paragraph(
            f"For this estimate, strength is a share of the weights, and not of {treatment}. A confounder that all but "
            f"rules out one treatment for some rows explains much of the weights, though little of {treatment} itself."
        )


def _e_values(result: ConfoundingResult, level: str) -> Iterator[tuple[str, str]]:
    if result.e_value is None:
        return
    both = f"both {result.named(result.treatment)} and {result.named(result.effect.outcome)}"
    meaning = f"A confounder would need a risk ratio this large with {both} to erase the effect."
    if result.e_value_is_approximate:
        meaning += " It is approximate, since the outcome is not 0/1."
    if result.effect.contrast is None:
        meaning += f" It is for one unit of {result.named(result.treatment)}."
    yield f"E-value {number(result.e_value, 3)}", meaning
    if result.e_value_limit is not None:
        meaning = f"This risk ratio would bring the {level} interval to no effect."
        if result.e_value_limit == 1:
            meaning = f"The {level} interval already allows that there is no effect."
        yield f"for the interval {number(result.e_value_limit, 3)}", meaning


def bounds(result: ConfoundingResult) -> Iterator[Block]:
    if not result.bounds:
        return
    written = figure_format([result.effect])
    rows = [
        [f"{bound.multiple:g} × {result.named(bound.benchmark)}", *_bound_cells(bound, written)]
        for bound in result.bounds
    ]
    header = [
        "as strong as",
        f"R² {result.robustness_of}",
        "R² outcome",
        "estimate",
        f"{result.level * 100:g}% interval",
    ]
    yield Heading("If it were as strong as a measured term")
    yield TextTable(header, rows, "lrrrr")
    notes = ["Each estimate is the worst that a confounder with those two R²s could do."]
    if result.grid_is_approximate:
        notes.append("Each interval allows for the error in the bias, but takes the two R²s as given.")
    if idle := _idle_benchmarks(result):
        notes.append(
            f"Little of {result.named(result.effect.outcome)} is explained by {listed(map(result.named, idle))}, "
            "so a small move is no reassurance: a confounder that explained more of it would do more."
        )
    if any(one.capped for one in result.bounds):
        notes.append("One that is capped could explain all that is left of the outcome.")
    if any(not one.feasible for one in result.bounds):
        notes.append(
            f"An impossible one would explain more than all of the {result.robustness_of}. That is no reassurance, "
            "since a weaker one could then bias the estimate without limit."
        )
    yield Paragraph(" ".join(notes), "quiet")
    if any(not one.feasible for one in result.bounds):
        yield Hint("To try a weaker one, --multiples takes fractions.")


def _idle_benchmarks(result: ConfoundingResult) -> list[str]:
    """Those that are strong enough on the treatment's side to erase the effect, and all but nothing on the other."""
    strong = (one for one in result.bounds if (one.r2_treatment or 0) > result.robustness_value)
    return list(dict.fromkeys(one.benchmark for one in strong if (one.r2_outcome or 0) < _NEGLIGIBLE_R2))


def _bound_cells(bound: Bound, written: Written) -> list[str]:
    if not bound.feasible:
        return ["", "", "impossible", ""]
    strengths = [percent(bound.r2_treatment or 0), "100% (capped)" if bound.capped else percent(bound.r2_outcome or 0)]
    if bound.estimate is None:
        return [*strengths, "reversed", "no limit"]
    return [*strengths, written(bound.estimate), f"[{written(bound.ci_low)}, {written(bound.ci_high)}]"]


def grid(result: ConfoundingResult) -> Iterator[Block]:
    yield Heading("The estimate, adjusted for a simulated confounder")
    yield Paragraph(f"Columns: its coefficient on {result.named(result.effect.outcome)}")
    yield _heat_map(result)
    yield from grid_sentences(result)


def _heat_map(result: ConfoundingResult) -> TextTable:
    found, effect, written = result.grid, result.effect, figure_format([result.effect])
    distance = effect.distance
    reach = max((abs(distance(end)) for end in (found.min, found.max) if end is not None), default=0) or 1

    def cell(value: float | None) -> Cell:
        if value is None:
            return Cell("n/a ", "quiet")
        flipped = (value - effect.null_value) * (effect.estimate - effect.null_value) < 0
        return Cell(written(value) + ("*" if flipped else " "), shade=distance(value) / reach)

    rows: list[Row] = [
        [f"{strength:.4g}", *map(cell, row)] for strength, row in zip(found.on_treatment, found.estimates, strict=True)
    ]
    header = [f"on {result.named(result.treatment)}", *(f"{strength:.4g} " for strength in found.on_outcome)]
    return TextTable(header, rows, "r" * len(header))


def grid_sentences(result: ConfoundingResult) -> Iterator[Block]:
    found, effect, written = result.grid, result.effect, figure_format([result.effect])
    treatment, outcome = result.named(result.treatment), result.named(result.effect.outcome)
    if found.min is None or found.max is None:
        yield Paragraph(
            "No confounder on this grid is possible: each would explain more variance than is left.", "warn"
        )
    else:
        flips = "flips (*)" if found.min < effect.null_value < found.max else "holds on this grid, and would flip"
        yield Paragraph(
            f"The estimate ranges from {written(found.min)} to {written(found.max)}. Its sign {flips} once the two "
            f"coefficients multiply to {'more' if found.flips_at > 0 else 'less'} than {number(found.flips_at, 3)}."
        )
    units = f"probability for {treatment}" if result.treatment_has_arms else f"those of {treatment}"
    text = (
        f"The confounder is standard normal. Rows give its coefficient on {treatment}, and columns on {outcome}. "
        f"Both are slopes of the best straight line, in the columns' own units ({units})."
    )
    if any(None in row for row in found.estimates):
        text += " n/a would explain more variance than is left."
    if result.grid_is_approximate:
        text += f" The bias is that of least squares, and approximate for {effect.method}."
    yield Paragraph(text, "quiet")
