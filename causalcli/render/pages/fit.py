"""The page of `fit`."""

from causalcli.render.blocks import Block, Cell, Facts, Heading, Paragraph, Row, TextTable, Tone
from causalcli.results.fit import FitResult, LearnedVariable, MeanAndSd
from causalcli.words import number

_TONES: dict[str, Tone] = {"good": "good", "fair": "warn", "poor": "bad"}
_KEY = (
    "Data and model give the mean (sd). Shape is the largest gap between the two distributions, and links the "
    "largest gap in a correlation with a parent. A good fit does not show that the graph is right."
)


def page(result: FitResult) -> list[Block]:
    facts = [("graph", result.spec), ("data", f"{result.data}, {result.rows:,} rows")]
    if result.output:
        facts.append(("wrote", result.output))
    header = ["variable", "family", "data", "model", "shape", "links", "fit"]
    return [
        Heading("How well the learned spec reproduces the data"),
        Facts(facts),
        TextTable(header, [_row(variable) for variable in result.variables], "llrrrrl"),
        Paragraph(_KEY, "quiet"),
        *_ranges(result),
    ]


def _ranges(result: FitResult) -> list[Block]:
    rows: list[Row] = [
        [one.name, _range(one.observed), _range(one.simulated), f"{one.end_gap:.3f}", f"{one.heap_gap:.3f}"]
        for one in result.variables
        if one.observed and one.simulated and one.family != "binary"
    ]
    key = (
        "Ends is the larger gap in the share of rows at or beyond an end of the data's range. Heap is the share "
        "that the model piles on a limit, or takes past one that a parent sets, and the data do not."
    )
    header = ["variable", "range in the data", "range in the model", "ends", "heap"]
    return [TextTable(header, rows, "lrrrr"), Paragraph(key, "quiet")] if rows else []


def _range(values: MeanAndSd) -> str:
    return f"{values.min:,.6g} to {values.max:,.6g}"


def _row(variable: LearnedVariable) -> list[str | Cell]:
    return [
        variable.name,
        variable.family,
        _moments(variable.observed),
        _moments(variable.simulated),
        f"{variable.distribution_gap:.3f}",
        "" if variable.correlation_gap is None else f"{variable.correlation_gap:.3f}",
        Cell(variable.verdict, _TONES[variable.verdict]),
    ]


def _moments(moments: MeanAndSd | None) -> str:
    return "" if moments is None else f"{number(moments.mean, 3)} ({number(moments.sd, 2)})"
