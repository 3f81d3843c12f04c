"""A report's section on hidden confounding."""

from collections.abc import Iterator
from functools import partial

from causalcli.designs.adjustment.confounding import page
from causalcli.designs.adjustment.confounding.pictures import contour_figure, heat_map_figure
from causalcli.designs.adjustment.confounding.records import ConfoundingResult
from causalcli.render.blocks import Paragraph
from causalcli.render.report_parts import Beside, Part, Picture
from causalcli.words import percent


def report_parts(result: ConfoundingResult) -> Iterator[Part]:
    yield from page.strength(result)
    contour = (
        "Each line joins the confounders that would, at worst, move the estimate to its label. Beyond the dashed line, "
        f"which passes through {percent(result.robustness_value)} on both axes, the effect is gone."
    )
    simulated = " ".join(block.text for block in page.grid_sentences(result) if isinstance(block, Paragraph))
    yield Beside(
        [
            Picture(partial(contour_figure, result), "By the confounder's strength", contour),
            Picture(partial(heat_map_figure, result), "With a simulated confounder", simulated),
        ]
    )
    yield from page.bounds(result)
