"""What a page says of the instruments."""

from collections.abc import Iterator

from causalcli.render.blocks import Block, Heading, Paragraph, Row, TextTable
from causalcli.render.pages.phrases import treatment_name, where_text
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.words import number

_MOST_SHOWN = 10
_INTERVALS = {
    "anderson-rubin": "The interval and p-value are Anderson and Rubin's, which hold at any strength.",
    "jackknife-score": "The interval and p-value are from the jackknife score test, which holds at any strength.",
}


def first_stages(result: EstimateResult) -> Iterator[Block]:
    for effect in result.estimates:
        if effect.effective_f is None:
            continue
        which = f" for {result.named(effect.outcome)}" if len(result.outcomes) > 1 else ""
        yield Heading(f"First stage and reduced form{which}{where_text(result, effect.group)}")
        yield _coefficients(result, effect)
        sentences = [f"The effective first-stage F is {number(effect.effective_f, 3)}."]
        if effect.interval_type:
            sentences.append(_INTERVALS[effect.interval_type])
        if (count := len(effect.first_stage or ())) > _MOST_SHOWN:
            sentences.append(f"These are the first {_MOST_SHOWN} of {count:,} instruments.")
        yield Paragraph(" ".join(sentences))


def _coefficients(result: EstimateResult, effect: Effect) -> TextTable:
    rows: list[Row] = [
        [
            result.named(first.term),
            number(first.estimate, 3),
            number(first.se, 2),
            number(reduced.estimate, 3),
            number(reduced.se, 2),
        ]
        for first, reduced in zip(effect.first_stage or (), effect.reduced_form or (), strict=True)
    ]
    header = [
        "instrument",
        f"on {treatment_name(result)}",
        "std. error",
        f"on {result.named(effect.outcome)}",
        "std. error",
    ]
    return TextTable(header, rows[:_MOST_SHOWN], "lrrrr")
