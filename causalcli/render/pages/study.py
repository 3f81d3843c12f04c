"""The page of `study`."""

import math
from collections.abc import Callable, Iterator, Sequence

from causalcli.render.blocks import Block, Bullets, Cell, Facts, Heading, Paragraph, TextTable, as_cell
from causalcli.render.pages.figures import contrast_text, coordinates_text
from causalcli.results.study import USUAL_POWER, SampleSize, StudyCell, StudyResult
from causalcli.words import listed, number, percent

Keyed = StudyCell | SampleSize
Columns = dict[str, Callable[[StudyCell], str | Cell]]

_WIDEST_TABLE = 80
_ESTIMANDS = {
    "ate": "the average effect (ATE)",
    "att": "the average effect on the treated (ATT)",
    "atc": "the average effect on the controls (ATC)",
    "ato": "the average effect with overlap weights (ATO)",
    "late": "the average effect on those whom the instrument moves (LATE)",
}


def page(result: StudyResult) -> list[Block]:
    blocks: list[Block] = [Heading(f"Study of the {result.named_effect}"), _facts(result)]
    blocks += [*_scores(result), Paragraph(" ".join(_legend(result)), "quiet")]
    if result.adjustment_reasons:
        blocks += [Paragraph("The graph rejects this analysis.", "bad"), Bullets(result.adjustment_reasons)]
    return [*blocks, *_verdicts(result), *_sample_sizes(result), *_detectable(result), *_row_effects(result)]


def _row_effects(result: StudyResult) -> Iterator[Block]:
    if not result.row_effects:
        return
    rows = [
        [
            f"{one.n:,}",
            *(f"{one.params[name]:g}" for name in result.swept),
            contrast_text(one.contrast),
            *(number(one.true_sd, 3), number(one.rmse, 3), percent(one.coverage), percent(one.found)),
            f"{one.runs - one.failures} of {one.runs}",
        ]
        for one in result.row_effects
    ]
    header = ["n", *result.swept, "contrast", "true sd", "rmse", "coverage", "variation found", "runs"]
    yield Heading("Effects for each row, on fresh units")
    yield TextTable(header, rows, "r" * len(header))


def distinctions(result: StudyResult) -> list[tuple[str, Callable[[Keyed], str]]]:
    """What, besides the size, tells the cells apart: a title and a reader for each."""
    keys: list[tuple[str, Callable[[Keyed], str]]] = [(name, _param_reader(name)) for name in result.swept]
    if len({cell.outcome for cell in result.cells}) > 1:
        keys.append(("outcome", lambda one: result.named(one.outcome)))
    keys.append(("method", lambda one: one.method))
    if len({cell.contrast for cell in result.cells}) > 1:
        keys.append(("contrast", lambda one: contrast_text(one.contrast)))
    if any(cell.coordinates for cell in result.cells):
        keys.append(("at", lambda one: coordinates_text(one.coordinates)))
    if result.by:
        keys.append((result.named(result.by), lambda one: str(one.group)))
    return keys


def _param_reader(name: str) -> Callable[[Keyed], str]:
    return lambda one: f"{one.params[name]:.10g}"


def _facts(result: StudyResult) -> Facts:
    first, sizes = result.cells[0], {cell.n for cell in result.cells}
    fixed = ", ".join(f"{name} = {value:g}" for name, value in first.params.items() if name not in result.swept)
    of_each = f"of {first.n:,} rows" if len(sizes) == 1 else "of each size"
    compared = contrast_text(first.contrast) if len({cell.contrast for cell in result.cells}) == 1 else ""
    adjusted = ", ".join(result.adjust) or "nothing"
    pairs = [
        ("spec", result.spec),
        ("params", fixed),
        ("runs", f"{result.runs:,} data sets {of_each}, from seed {result.seed}"),
        ("adjusted for", f"{adjusted} (chosen by the graph)" if result.adjustment_chosen else adjusted),
        *result.choices,
        ("contrast", compared),
        ("truth", _truth(result)),
    ]
    return Facts([(label, text) for label, text in pairs if text])


def _truth(result: StudyResult) -> str:
    methods: dict[str, dict[str, None]] = {}
    for cell in result.cells:
        methods.setdefault(cell.estimand, {})[cell.method] = None
    several = len(methods) > 1
    text = "; ".join(
        _ESTIMANDS.get(name, name) + (f" for {listed(own)}" if several else "") for name, own in methods.items()
    )
    if result.scale != "difference":
        text += f", as {'an' if result.scale == 'odds-ratio' else 'a'} {result.scale.replace('-', ' ')}"
    if result.by:
        text += ", in each subgroup"
    if result.filtered:
        text += ", before any row is left out"
    return f"{_true_value(result.cells[0])}, {text}" if _has_one_truth(result) else text


def _has_one_truth(result: StudyResult) -> bool:
    return len({cell.truth for cell in result.cells}) == 1


def _true_value(cell: StudyCell) -> str:
    return f"{cell.truth:.6g}" if not cell.mc_se.truth else _with_error(cell.truth, cell.mc_se.truth)


def _with_error(value: float | None, error: float | None, decimals: int | None = None) -> str:
    if value is None or error is None:
        return "n/a"
    decimals = _decimals([error]) if decimals is None else decimals
    if decimals > 6 or abs(value) >= 1e7:
        return f"{number(value, 3)} ({number(error, 1)})"
    return f"{value:z.{decimals}f} ({error:.{decimals}f})"


def _decimals(errors: Sequence[float | None]) -> int:
    """Enough for the first digit of the smallest error."""
    return max(-math.floor(math.log10(min(filter(None, errors), default=1e-3))), 0)


def _share(value: float | None, error: float | None) -> str:
    return "n/a" if value is None or error is None else f"{value:.1%} ({100 * error:.1f})"


def _scores(result: StudyResult) -> list[TextTable]:
    """One table if it fits a terminal; otherwise one for the estimates, and one for the shares of runs."""
    errors, shares = _error_columns(result), _share_columns(result)
    whole = _table(result, errors | shares)
    return [whole] if _width(whole) <= _WIDEST_TABLE else [_table(result, errors), _table(result, shares)]


def _width(table: TextTable) -> int:
    columns = zip(table.header, *table.rows, strict=True)
    return sum(max(len(as_cell(value).text) for value in column) + 2 for column in columns) - 2


def _error_columns(result: StudyResult) -> Columns:
    cells = result.cells
    decimals = _decimals([cell.mc_se.bias for cell in cells])
    rmse_decimals = _decimals([cell.mc_se.rmse for cell in cells])
    columns: Columns = {} if _has_one_truth(result) else {"truth": _true_value}
    return columns | {
        "bias": lambda one: _with_error(one.bias, one.mc_se.bias, decimals),
        "RMSE": lambda one: _with_error(one.rmse, one.mc_se.rmse, rmse_decimals),
    }


def _share_columns(result: StudyResult) -> Columns:
    cells = result.cells
    columns: Columns = {
        "coverage": lambda one: Cell(
            _share(one.coverage, one.mc_se.coverage), "bad" if result.undercovers(one) else "plain"
        ),
        "power": lambda one: _share(one.power, one.mc_se.power),
    }
    if any(cell.failures for cell in cells):
        columns["failed"] = lambda one: f"{one.failures:,} ({one.mc_se.failures:.0f})"
    if any(cell.refuted is not None for cell in cells):
        columns["refuted"] = lambda one: _share(one.refuted, one.mc_se.refuted)
    return columns


def _table(result: StudyResult, columns: Columns) -> TextTable:
    cells, keys = result.cells, distinctions(result)
    on_the_right = len(result.swept)
    if len({cell.n for cell in cells}) > 1:
        keys = [("n", lambda cell: f"{cell.n:,}"), *keys]
        on_the_right += 1
    rows = [[*(read(cell) for _, read in keys), *(read(cell) for read in columns.values())] for cell in cells]
    header = [*(title for title, _ in keys), *columns]
    return TextTable(header, rows, ("r" * on_the_right).ljust(len(keys), "l") + "r" * len(columns))


def _legend(result: StudyResult) -> Iterator[str]:
    yield f"Monte Carlo errors are in brackets. Coverage is how often the {result.level * 100:g}% interval holds the"
    yield f"truth, and power how often it excludes {result.null_value:g}."
    if any(cell.truth == result.null_value for cell in result.cells):
        yield "Where there is no effect, that is the rate of false alarms."
    if result.scale != "difference":
        yield "Bias, RMSE and the truth's error are on the log scale."
    if not any(cell.failures for cell in result.cells):
        yield "No fit failed."


def _verdicts(result: StudyResult) -> Iterator[Block]:
    for method in dict.fromkeys(cell.method for cell in result.cells):
        own = [cell for cell in result.cells if cell.method == method]
        short = [cell for cell in own if result.undercovers(cell)]
        if short:
            worst = min(short, key=lambda cell: cell.coverage or 0)
            biased = abs(worst.bias or 0) > max(3 * (worst.mc_se.bias or 0), 0.25 * (worst.sd or 0))
            why = "the estimates are biased" if biased else "they are too narrow"
            often = f"{'as little as ' if len(own) > 1 else ''}{percent(worst.coverage or 0)}"
            yield Paragraph(f"The intervals of {method} hold the truth in {often} of runs: {why}.", "bad")
        rates: dict[str, float] = {}
        for cell in own:
            rates |= {name: max(rate, rates.get(name, 0)) for name, rate in (cell.refuted_by or {}).items()}
        if rates:
            fired = listed(f"{name} ({percent(rates[name])})" for name in sorted(rates, key=lambda name: -rates[name]))
            at_most = ", at their most frequent" if len(own) > 1 else ""
            yield Paragraph(f"The checks that refuted {method}{at_most}: {fired}.")


def _sample_sizes(result: StudyResult) -> Iterator[Block]:
    if not result.sample_sizes or result.target_power is None:
        return
    keys = distinctions(result)
    rows = [
        [*(read(size) for _, read in keys), f"{size.n:,} ({size.mc_se:,.0f})" if size.n else f"none: {size.reason}"]
        for size in result.sample_sizes
    ]
    yield Heading(f"Rows needed for {result.target_power * 100:g}% power")
    yield TextTable([*(title for title, _ in keys), "rows"], rows, "l" * (len(keys) + 1))
    if smaller := sorted({size.extrapolated_from for size in result.sample_sizes if size.extrapolated_from}):
        simulated = listed(f"{n:,}" for n in smaller)
        yield Paragraph(f"Sizes beyond those simulated are extrapolated from the errors at {simulated} rows.", "quiet")
    sizes = {size.extrapolated_from or size.n for size in result.sample_sizes}
    if any(cell.n in sizes and result.undercovers(cell) for cell in result.cells):
        yield Paragraph("Where the intervals miss the truth, this is the power to find a wrong answer.", "bad")


def _detectable(result: StudyResult) -> Iterator[Block]:
    cells = [cell for cell in result.cells if cell.n in result.sizes_given and cell.detectable is not None]
    if not cells:
        return

    def written(value: float) -> str:
        if result.scale == "lift":
            return f"{number(100 * value, 3)}%"
        return number(value, 3 if result.scale == "difference" else 4)

    keys = distinctions(result)
    rows = [[f"{cell.n:,}", *(read(cell) for _, read in keys), written(cell.detectable or 0)] for cell in cells]
    yield Heading(f"Smallest effect detectable with {(result.target_power or USUAL_POWER) * 100:g}% power")
    name = "difference" if result.scale == "difference" else result.scale.replace("-", " ")
    yield TextTable(["n", *(title for title, _ in keys), name], rows, "r" + "l" * len(keys) + "r")
