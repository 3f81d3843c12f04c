"""The page of `truth`."""

from collections.abc import Sequence

from causalcli.render.blocks import Block, Facts, Heading, Paragraph, TextTable
from causalcli.render.pages.figures import contrast_text, coordinates_text
from causalcli.results.estimate import TrueEffect
from causalcli.results.truth import TrueEffects, TruthResult
from causalcli.words import number


def page(result: TruthResult) -> list[Block]:
    facts = [("spec", result.spec), ("units", f"{result.units:,}, each under every treatment value")]
    if result.params:
        facts.append(("params", ", ".join(f"{name} = {value:g}" for name, value in result.params.items())))
    blocks: list[Block] = [
        Heading(f"True effect of {result.named(result.treatment)} on {result.named(result.outcome)}"),
        Facts(facts),
    ]
    error = "MC error" if result.scale == "difference" else "MC error (log)"
    for effects in result.effects:
        compared = " vs ".join(effects.contrast) if effects.contrast else "one unit more"
        blocks.append(TextTable([compared, result.scale, error, "meaning"], _rows(result, effects), "lrrl"))
    if result.estimands:
        blocks.append(_own_estimands(result.estimands, error))
    if len(result.effects) == 1 and (first := result.effects[0]).naive and result.scale == "difference":
        gap = first.naive.value - first.ate.value
        if abs(gap) > 4 * (first.naive.mc_se + first.ate.mc_se):
            blocks.append(Paragraph(f"With unlimited data, the naive comparison would be off by {number(gap)}."))
    for one in result.variation or ():
        spread = f"Given the modifiers, effects ({contrast_text(one.contrast)}) have a standard deviation of"
        fifths = ", ".join(number(mean, 3) for mean in one.fifths)
        blocks.append(Paragraph(f"{spread} {number(one.sd, 3)}. Their means by fifth are {fifths}."))
    return blocks


def _own_estimands(truths: Sequence[TrueEffect], error: str) -> TextTable:
    has_contrasts = len({truth.contrast for truth in truths}) > 1
    rows = []
    for truth in truths:
        labels = [
            truth.estimand,
            contrast_text(truth.contrast) if has_contrasts else "",
            coordinates_text(truth.coordinates),
        ]
        rows.append(
            [", ".join(filter(None, labels)), number(truth.value), number(truth.mc_se, 2) if truth.mc_se else "exact"]
        )
    return TextTable(["estimand", "value", error], rows, "lrr")


def _rows(result: TruthResult, effects: TrueEffects) -> list[list[str]]:
    first, second = effects.contrast or ("", "")
    treatment = result.named(result.treatment)
    whose = f"those with {treatment} {'=' if treatment == result.treatment else 'at'}"
    figures = [
        ("ATE", effects.ate, "everyone, before selection" if effects.selected else "everyone"),
        ("ATT", effects.att, f"{whose} {first}"),
        ("ATC", effects.atc, f"{whose} {second}"),
        ("selected", effects.selected, "those whom select keeps"),
        ("naive", effects.naive, "the rows as written, not adjusted"),
    ]
    return [
        [name, number(figure.value), number(figure.mc_se, 2) if figure.mc_se else "exact", meaning]
        for name, figure, meaning in figures
        if figure is not None
    ]
